// Classes that javac does not make, or only from sources that were compiled apart.
// @javac -XDstringConcat=inline
// @stress 50000
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.attribute.ConstantValueAttribute;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.function.Consumer;

public class OddClasses extends ClassLoader {
    Class<?> define(String name, Consumer<ClassBuilder> contents) {
        byte[] bytes = ClassFile.of(StackMapsOption.DROP_STACK_MAPS).build(ClassDesc.of(name), contents);
        return defineClass(name, bytes, 0, bytes.length);
    }

    static ClassBuilder withInterfaces(ClassBuilder type, String... names) {
        return type.withInterfaceSymbols(Arrays.stream(names).map(ClassDesc::of).toList());
    }

    /** It declares the constant {@code origin}, which holds its name, if it {@code hasField}. */
    void defineInterface(String name, boolean hasField, String... parents) {
        define(name, type -> {
            withInterfaces(type.withFlags(ACC_INTERFACE | ACC_ABSTRACT), parents);
            if (!hasField) return;
            type.withField("origin", CD_String,
                field -> field.withFlags(ACC_PUBLIC | ACC_STATIC | ACC_FINAL).with(ConstantValueAttribute.of(name)));
        });
    }

    /** Gives what the method's body returns or throws. */
    Object run(String name, Consumer<ClassBuilder> contents, Consumer<CodeBuilder> body) throws Exception {
        var type = define(name, contents.andThen(builder -> builder.withFlags(ACC_PUBLIC)
            .withMethodBody("run", MethodTypeDesc.of(CD_Object), ACC_PUBLIC | ACC_STATIC, body)));
        try {
            return type.getMethod("run").invoke(null);
        } catch (InvocationTargetException failure) {
            return failure.getCause();
        }
    }

    /** Before version 51, the flags of a class's initialiser mean nothing. */
    Object initializerWithFlags(int flags) throws Exception {
        var self = ClassDesc.of("Old" + flags);
        return run(self.displayName(), type -> type.withVersion(49, 0).withField("state", CD_String, ACC_STATIC)
                .withMethodBody("<clinit>", MTD_void, flags, code -> code.ldc("set").putstatic(self, "state", CD_String).return_()),
            code -> code.getstatic(self, "state", CD_String).areturn());
    }

    /** The search for a field goes through all that is above one interface before it comes to the next. */
    Object ambiguousField() throws Exception {
        defineInterface("Far", true);
        defineInterface("First", false, "Far");
        defineInterface("Second", true);
        defineInterface("Both", false, "First", "Second");
        return run("Seeker", type -> withInterfaces(type, "Both"),
            code -> code.getstatic(ClassDesc.of("Seeker"), "origin", CD_String).areturn());
    }

    Object staticCall(ClassDesc owner, String name) throws Exception {
        return run("Static" + name, type -> {}, code -> code.invokestatic(owner, name, MethodTypeDesc.of(CD_Object)).areturn()).getClass();
    }

    /** Meets null in {@code rows[indices[indices[...]]].length}. */
    Object nestedIndices(int depth) throws Exception {
        var failure = (NullPointerException) run("Nested" + depth, type -> {}, code -> {
            code.iconst_1().newarray(java.lang.classfile.TypeKind.INT).astore(0).iconst_1().anewarray(CD_int.arrayType()).astore(1);
            code.aload(1).iconst_0();
            for (int i = 0; i < depth; i++) code.aload(0).swap().iaload();
            code.aaload().arraylength().aconst_null().areturn();
        });
        String message = failure.getMessage();
        return message.substring(0, Math.min(100, message.length()));
    }

    public static void main(String[] arguments) throws Exception {
        var loader = new OddClasses();
        for (int flags : new int[] {0, ACC_PUBLIC | ACC_SYNCHRONIZED, ACC_STATIC | ACC_NATIVE, ACC_ABSTRACT}) {
            System.out.println(loader.initializerWithFlags(flags));
        }
        System.out.println(loader.ambiguousField());
        System.out.println(loader.staticCall(CD_MethodHandle, "invokeExact"));
        System.out.println(loader.staticCall(CD_VarHandle, "get"));
        System.out.println(loader.nestedIndices(3));
        System.out.println(loader.nestedIndices(1000));
    }
}
