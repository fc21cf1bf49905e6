// Classes from several loaders and packages: package-private overriding, access checks, and the errors that follow
// when a class differs from the one that its user was compiled against.
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.Consumer;
import java.util.function.IntSupplier;

public class Linking extends ClassLoader {
    static final MethodTypeDesc TO_INT = MethodTypeDesc.of(CD_int);
    static final ClassDesc SUPPLIER = ClassDesc.of("java.util.function.IntSupplier");
    static final ClassDesc A = ClassDesc.of("p.A"), MISSING = ClassDesc.of("p.Missing");
    static int callers;

    Linking(ClassLoader parent) {
        super(parent);
    }

    /** A class whose method `m` returns `value`; `getAsInt` runs `body`, unless that is null. */
    static byte[] build(String name, ClassDesc parent, int access, int value, Consumer<CodeBuilder> body) {
        return ClassFile.of().build(ClassDesc.of(name), type -> {
            type.withFlags(ACC_PUBLIC | ACC_SUPER).withSuperclass(parent).withInterfaceSymbols(SUPPLIER);
            type.withField("fixed", CD_int, ACC_PUBLIC | ACC_FINAL).withField("own", CD_int, ACC_PRIVATE | ACC_STATIC);
            type.withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, code -> code.aload(0).invokespecial(parent, INIT_NAME, MTD_void).return_());
            type.withMethodBody("m", TO_INT, access, code -> code.bipush(value).ireturn());
            type.withMethod("absent", TO_INT, ACC_PUBLIC | ACC_STATIC | ACC_NATIVE, method -> {});
            if (body != null) type.withMethodBody("getAsInt", TO_INT, ACC_PUBLIC, body.andThen(CodeBuilder::ireturn));
        });
    }

    Class<?> define(String name, byte[] bytes) {
        return defineClass(name, bytes, 0, bytes.length);
    }

    IntSupplier create(String name, ClassDesc parent, int access, int value, Consumer<CodeBuilder> body) throws Exception {
        return (IntSupplier) define(name, build(name, parent, access, value, body)).getConstructor().newInstance();
    }

    /** An error comes when the instruction runs, and comes again. */
    void call(String title, Consumer<CodeBuilder> body) throws Exception {
        IntSupplier caller = create("q.Caller" + callers++, CD_Object, 0, 0, body);
        for (int i = 0; i < 2; i++) report(title, caller::getAsInt);
    }

    static void report(String title, java.util.concurrent.Callable<?> action) throws Exception {
        try {
            System.out.println(title + ": " + action.call());
        } catch (LinkageError | ClassNotFoundException error) {
            System.out.println(title + ": " + error.getClass().getName());
        }
    }

    public static void main(String[] args) throws Exception {
        var loader = new Linking(Linking.class.getClassLoader());
        IntSupplier[] receivers = {
            loader.create("p.A", CD_Object, 0, 1, code -> code.aload(0).invokevirtual(A, "m", TO_INT)),
            loader.create("q.OtherPackage", A, ACC_PUBLIC, 2, null),
            loader.create("p.BackInPackage", ClassDesc.of("q.OtherPackage"), ACC_PUBLIC, 3, null),
            loader.create("p.Widened", A, ACC_PUBLIC, 4, null),
            loader.create("q.ThroughWidened", ClassDesc.of("p.Widened"), ACC_PUBLIC, 5, null),
            new Linking(loader).create("p.OtherLoader", A, ACC_PUBLIC, 6, null),
            loader.create("p.Private", A, ACC_PRIVATE, 7, null),
        };
        int[] totals = new int[receivers.length];
        for (int i = 0; i < 28_000; i++) totals[i % totals.length] += receivers[i % totals.length].getAsInt();
        System.out.println(java.util.Arrays.toString(totals));

        loader.call("missing class", code -> code.invokestatic(MISSING, "m", TO_INT));
        loader.call("missing class, not reached", code -> code.iconst_0().ifThen(then -> then.new_(MISSING).pop()).iconst_1());
        loader.call("missing method", code -> code.invokestatic(A, "other", TO_INT));
        loader.call("missing field", code -> code.getstatic(A, "other", CD_int));
        loader.call("missing native", code -> code.invokestatic(A, "absent", TO_INT));
        loader.call("private field", code -> code.getstatic(A, "own", CD_int));
        loader.call("final field", code -> code.aconst_null().iconst_1().putfield(A, "fixed", CD_int).iconst_1());
        loader.call("package method", code -> code.aconst_null().invokevirtual(A, "m", TO_INT));
        loader.call("hidden class", code -> code.ldc(ClassDesc.of("java.lang.AbstractStringBuilder")).pop().iconst_1());
        loader.call("not static", code -> code.invokestatic(A, "getAsInt", TO_INT));
        loader.call("not a static field", code -> code.getstatic(A, "fixed", CD_int));
        loader.call("not an implementer", code -> code.ldc("text").invokeinterface(SUPPLIER, "getAsInt", TO_INT));
        loader.call("new interface", code -> code.new_(SUPPLIER).pop().iconst_1());
        ClassDesc left = ClassDesc.of("q.Left"), right = ClassDesc.of("q.Right"), both = ClassDesc.of("q.Both");
        for (ClassDesc side : new ClassDesc[] {left, right}) {
            loader.define(null, ClassFile.of().build(side, type -> type.withFlags(ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT)
                .withMethodBody("m", TO_INT, ACC_PUBLIC, code -> code.iconst_1().ireturn())));
        }
        loader.define(null, ClassFile.of().build(both, type -> type.withFlags(ACC_PUBLIC).withInterfaceSymbols(left, right)
            .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, code -> code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_())));
        report("two defaults", () -> loader.create("q.Heir", both, ACC_PUBLIC, 0, code -> code.aload(0).invokespecial(both, "m", TO_INT)).getAsInt());
        report("abstract", () -> loader.create("q.Abstract", CD_Object, 0, 0, null).getAsInt());
        report("final parent", () -> loader.create("q.Text", CD_String, 0, 0, null));
        report("interface parent", () -> loader.create("q.Odd", SUPPLIER, 0, 0, null));
        report("missing parent", () -> loader.create("q.Orphan", MISSING, 0, 0, null));
        report("twice", () -> loader.create("p.A", CD_Object, 0, 0, null));
        byte[] good = build("q.Good", CD_Object, 0, 0, null), future = good.clone();
        future[7] = 99;
        report("wrong name", () -> loader.define("q.Bad", good));
        report("truncated", () -> loader.define("q.Good", java.util.Arrays.copyOf(good, good.length - 3)));
        report("future", () -> loader.define("q.Good", future));
        report("one name, two loaders", () -> loader.define("q.Good", good) == new Linking(null).define("q.Good", good));
        report("array", () -> Class.forName("[[Lp.A;", false, loader).getClassLoader() == loader);
        report("unknown", () -> Class.forName("p/A", false, loader));
    }
}
