// Which error a wrong class gives, and when: on loading, linking, initialising or running. Each case has its own
// loader, and each call is repeated, so that it is also compiled.
// @stress 50000
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.attribute.*;
import java.lang.constant.*;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.InvocationTargetException;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.function.Consumer;

public class LinkageErrors {
    static final ClassDesc MAIN = named("p.Main"), A = named("p.A"), B = named("p.B"), C = named("p.C"), FAR = named("q.Far");
    static final ClassDesc I = named("p.I"), J = named("p.J"), K = named("p.K"), MISSING = named("p.Missing"), SELF = named("LinkageErrors");
    static final MethodTypeDesc GET = MethodTypeDesc.of(CD_Object), TAKE_A = MethodTypeDesc.of(CD_void, A);
    static final int PUBLIC = ACC_PUBLIC, ABSTRACT = ACC_PUBLIC | ACC_ABSTRACT, STATIC = ACC_PUBLIC | ACC_STATIC;
    static final StringBuffer events = new StringBuffer();

    static ClassDesc named(String name) {
        return ClassDesc.of(name);
    }

    /** The outline of a class. Stack maps are written only where a case gives them. */
    static class Type {
        final ClassDesc self;
        ClassDesc parent = CD_Object;
        int flags = ACC_PUBLIC | ACC_SUPER, version = 69, constructor = PUBLIC;
        Consumer<ClassBuilder> parts = type -> {};
        java.util.function.UnaryOperator<byte[]> edit = bytes -> bytes;

        Type(ClassDesc self) { this.self = self; }
        Type with(Consumer<ClassBuilder> part) { parts = parts.andThen(part); return this; }
        Type with(ClassElement element) { return with(type -> type.with(element)); }
        Type flags(int value) { flags = value; return this; }
        Type version(int value) { version = value; return this; }
        Type constructor(int value) { constructor = value; return this; }
        Type extend(ClassDesc value) { parent = value; return this; }
        Type edit(java.util.function.UnaryOperator<byte[]> value) { edit = value; return this; }
        Type implement(ClassDesc... interfaces) { return with(type -> type.withInterfaceSymbols(interfaces)); }
        Type field(int access) { return with(type -> type.withField("f", CD_Object, access)); }
        Type run(Consumer<CodeBuilder> body) { return method("run", GET, STATIC, body.andThen(CodeBuilder::areturn)); }

        Type method(String name, MethodTypeDesc signature, int access, Consumer<CodeBuilder> body) {
            return with(type -> type.withMethodBody(name, signature, access, body));
        }

        /** Adds `m`, which returns the name of its class. */
        Type m(int access) {
            if ((access & ACC_ABSTRACT) != 0) return with(type -> type.withMethod("m", GET, access, method -> {}));
            return method("m", GET, access, code -> code.ldc(self.displayName()).areturn());
        }

        Type noting() {
            return method(CLASS_INIT_NAME, MTD_void, ACC_STATIC, code -> note(code, "init " + self.displayName()).return_());
        }

        byte[] bytes() {
            return edit.apply(ClassFile.of(StackMapsOption.DROP_STACK_MAPS).build(self, type -> {
                parts.accept(type.withVersion(version, 0).withFlags(flags).withSuperclass(parent));
                if ((flags & ACC_INTERFACE) != 0) return;
                type.withMethodBody(INIT_NAME, MTD_void, constructor, code -> code.aload(0).invokespecial(parent, INIT_NAME, MTD_void).return_());
            }));
        }
    }

    static class Loader extends ClassLoader {
        final Map<String, byte[]> classes = new HashMap<>();

        Loader(ClassLoader parent, Type... types) {
            super(parent);
            for (Type type : types) classes.put(type.self.descriptorString().replaceAll("^L|;", "").replace('/', '.'), type.bytes());
        }

        Class<?> define(String name) {
            return defineClass(name, classes.get(name), 0, classes.get(name).length);
        }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.matches("[pq]\\..*") && findLoadedClass(name) == null) note(name.substring(2));
            if (!classes.containsKey(name)) return super.loadClass(name, resolve);
            return findLoadedClass(name) instanceof Class<?> loaded ? loaded : define(name);
        }
    }

    static Type type(ClassDesc name) { return new Type(name); }
    static Type face(ClassDesc name) { return new Type(name).flags(ABSTRACT | ACC_INTERFACE); }
    static Type main(Consumer<CodeBuilder> body) { return new Type(MAIN).run(body); }
    static CodeBuilder create(CodeBuilder code, ClassDesc type) { return code.new_(type).dup().invokespecial(type, INIT_NAME, MTD_void); }
    static Type virtual(ClassDesc receiver, ClassDesc named) { return main(code -> create(code, receiver).invokevirtual(named, "m", GET)); }
    static Type through(ClassDesc receiver, ClassDesc named) { return main(code -> create(code, receiver).invokeinterface(named, "m", GET)); }
    static Type constant(ConstantDesc constant) { return main(code -> code.ldc(constant)); }
    static Type staticCall(ClassDesc named) { return main(code -> code.invokestatic(named, "m", GET)); }

    static Type special(ClassDesc named, boolean isInterface) {
        return main(code -> create(code, MAIN).invokespecial(named, "m", GET, isInterface));
    }

    static CodeBuilder note(CodeBuilder code, String text) {
        return code.ldc(text).invokestatic(SELF, "note", MethodTypeDesc.of(CD_void, CD_String));
    }

    public static void note(String text) {
        events.append(" [").append(text).append(']');
    }

    static String outcome(Callable<?> action) {
        try {
            return action.call() instanceof String text ? text : "ok";
        } catch (Throwable thrown) {
            if (thrown instanceof InvocationTargetException) thrown = thrown.getCause();
            String cause = thrown.getCause() == null ? "" : "/" + thrown.getCause().getClass().getSimpleName();
            return thrown.getClass().getSimpleName() + cause;
        }
    }

    /** Prints what each step gives, with what was loaded and initialised for it. */
    static void steps(String title, Callable<?>... steps) {
        for (Callable<?> step : steps) {
            String outcome = outcome(step);
            events.append(' ').append(outcome).append(';');
        }
        System.out.println(title + ":" + events);
        events.setLength(0);
    }

    static void check(String title, Type... types) {
        check(title, new Loader(LinkageErrors.class.getClassLoader(), types));
    }

    static void check(String title, ClassLoader loader) {
        Class<?>[] main = {null};
        Callable<?> load = () -> main[0] = Class.forName("p.Main", false, loader), run = () -> main[0].getMethod("run").invoke(null);
        String loading = outcome(load);
        if (main[0] == null) steps(title, () -> loading, load);
        else steps(title, () -> loading, () -> main[0].getDeclaredFields(), run, run, () -> {
            int length = events.length();
            for (int i = 0; i < 40; i++) outcome(run);
            events.setLength(length);
            return outcome(run);
        });
    }

    static Type empty() { return main(CodeBuilder::aconst_null); }
    static Type patched(int index, int value) { return empty().edit(bytes -> { bytes[index] = (byte) value; return bytes; }); }

    static Type renamed(Type type, String from, String to) {
        var latin = java.nio.charset.StandardCharsets.ISO_8859_1;
        return type.edit(bytes -> new String(bytes, latin).replace(from, to).getBytes(latin));
    }

    static void formats() {
        check("magic", patched(0, 0));
        check("too new", patched(7, 70));
        check("too old", patched(7, 44));
        check("minor version", patched(5, 1));
        check("preview", empty().with(type -> type.withVersion(69, 65535)));
        check("constant tag", patched(10, 2));
        check("trailing byte", empty().edit(bytes -> Arrays.copyOf(bytes, bytes.length + 1)));
        check("bad UTF-8", renamed(empty(), "run", "r\u00ffn"));
        check("bad method name", renamed(empty(), "run", "r;n"));
        check("bad descriptor", renamed(empty(), "()V", "(V)"));
        check("other name", renamed(empty(), "p/Main", "p/Mein"));
        check("final and abstract", empty().flags(ABSTRACT | ACC_FINAL));
        check("module flag", empty().flags(ACC_MODULE));
        check("public and private", empty().m(PUBLIC | ACC_PRIVATE));
        check("two methods", empty().m(PUBLIC).m(PUBLIC));
        check("two fields", empty().field(0).field(0));
        check("final and volatile", empty().field(ACC_FINAL | ACC_VOLATILE));
        check("no code", empty().with(type -> type.withMethod("m", GET, PUBLIC, method -> {})));
        check("abstract with code", empty().method("m", GET, ABSTRACT, code -> code.aconst_null().areturn()));
        check("static constructor", empty().constructor(STATIC));
        check("interface with a parent", face(MAIN).extend(A), type(A));
        check("interface with an instance field", face(MAIN).field(PUBLIC));
        check("default method before Java 8", face(MAIN).version(51).m(PUBLIC));
        check("interface twice", empty().implement(named("java.io.Serializable"), named("java.io.Serializable")));
        check("array as parent", empty().extend(A.arrayType()), type(A));
        check("wrong constant", empty().with(type -> type.withField("f", CD_int, field -> field.withFlags(STATIC).with(ConstantValueAttribute.of("x")))));
        check("host and member", empty().with(NestHostAttribute.of(A)).with(NestMembersAttribute.ofSymbols(B)));
        check("handle before Java 7", constant(GET).version(50));
        check("bad format and missing parent", empty().extend(MISSING).m(PUBLIC).m(PUBLIC));
    }

    static void supertypes() {
        check("order of loading", empty().extend(A).implement(I, J), type(A).implement(K), face(I), face(J), face(K));
        check("own parent", empty().extend(MAIN));
        check("circle of classes", empty().extend(A), type(A).extend(B), type(B).extend(MAIN));
        check("circle of interfaces", empty().implement(I), face(I).implement(J), face(J).implement(I));
        check("class as interface", empty().extend(B).implement(A, I), type(A), type(B), face(I));
        check("missing interface", empty().implement(MISSING));
        check("hidden parent", empty().extend(FAR), type(FAR).flags(0));
        check("hidden interface", empty().implement(FAR), face(FAR).flags(ACC_INTERFACE | ACC_ABSTRACT));
        check("hidden and final parent", empty().extend(FAR), type(FAR).flags(ACC_FINAL));
        check("hidden parent with a final method", empty().extend(FAR).m(PUBLIC), type(FAR).flags(0).m(PUBLIC | ACC_FINAL));
        check("unexported parent", empty().extend(named("sun.net.www.MessageHeader")));
        check("final method", empty().extend(B).m(PUBLIC), type(B).extend(A), type(A).m(ACC_FINAL));
        check("final method out of reach", virtual(MAIN, MAIN).extend(FAR).m(PUBLIC), type(FAR).m(ACC_FINAL));
        check("final method under a static one", empty().extend(A).m(STATIC), type(A).m(PUBLIC | ACC_FINAL));
        check("static final method", empty().extend(A).m(PUBLIC), type(A).m(STATIC | ACC_FINAL));
        check("final method behind a private one", empty().extend(B).m(PUBLIC), type(B).extend(A).m(ACC_PRIVATE), type(A).m(PUBLIC | ACC_FINAL));
        check("interface against Object", face(MAIN).with(type -> type.withMethod("notify", MTD_void, ABSTRACT, method -> {})));
        var onlyMain = PermittedSubclassesAttribute.ofSymbols(MAIN);
        check("permitted", empty().extend(A), type(A).with(onlyMain));
        check("not permitted", empty().extend(B), type(B).extend(A), type(A).with(onlyMain));
        check("sealed before Java 17", empty().extend(B), type(B).extend(A), type(A).with(onlyMain).version(60));
        check("sealed interface", empty().implement(J), face(J).implement(I), face(I).with(onlyMain));
        check("sealed in another package", empty().flags(0).extend(FAR), type(FAR).with(onlyMain));
        check("sealed in another module", new Loader(new Loader(null, type(A).with(onlyMain)), empty().extend(A)));
        check("sealed and final", empty().flags(ACC_FINAL).with(onlyMain));
    }

    static void verification() {
        Consumer<CodeBuilder> branch = code -> code.iconst_0().ifThen(CodeBuilder::nop).aconst_null();
        Type broken = type(A).m(STATIC).run(CodeBuilder::iconst_0);
        check("int as object", main(CodeBuilder::iconst_0).noting());
        check("no stack map", main(branch));
        check("no stack map in Java 6", main(branch).version(50));
        check("int as object in Java 5", main(CodeBuilder::iconst_0).version(49));
        check("falls off the end", empty().method("m", GET, 0, CodeBuilder::nop));
        check("uninitialised", main(code -> code.new_(CD_Object)));
        check("constructor without super", empty().method(INIT_NAME, TAKE_A, 0, CodeBuilder::return_));
        check("throws a string", empty().method("m", GET, 0, code -> code.ldc("x").athrow()));
        check("broken parent", empty().extend(A), broken);
        check("broken interface", empty().implement(I), face(I).run(CodeBuilder::iconst_0));
        check("broken callee", staticCall(A), broken);
        check("broken class as a constant", constant(A), broken);
        check("broken class in an array", main(code -> code.iconst_1().anewarray(A)), broken);
        check("broken class without the method", main(code -> code.invokestatic(A, "other", GET)), broken);
        check("broken class of a null receiver", main(code -> code.aconst_null().getfield(A, "f", CD_Object)), type(A).field(PUBLIC).run(CodeBuilder::iconst_0));
        for (int version : new int[] {69, 49}) {
            for (ClassDesc target : List.of(A, I, C, MISSING)) {
                var signature = MethodTypeDesc.of(target, B);
                Type main = empty().version(version).method("m", signature, STATIC, code -> code.aload(0).areturn());
                check("B as " + target.displayName() + " in " + version, main, type(A), type(B).extend(A), type(C), face(I));
            }
        }
        check("special on a stranger", special(A, false), type(A).m(PUBLIC));
        check("special on an indirect interface", special(I, true).implement(J), face(J).implement(I), face(I).m(PUBLIC));
        Class<?>[] type = {null};
        steps("reflecting", () -> type[0] = new Loader(null, broken).loadClass("p.A"), () -> type[0].getInterfaces(), () -> type[0].getDeclaredClasses(),
            () -> type[0].getDeclaredMethods(), () -> type[0].getConstructors(), () -> type[0].getAnnotations(),
            () -> MethodHandles.lookup().findStatic(type[0], "m", java.lang.invoke.MethodType.methodType(Object.class)));
    }

    static void access() {
        var hostA = NestHostAttribute.of(A);
        var memberMain = NestMembersAttribute.ofSymbols(MAIN);
        check("nestmate", virtual(A, A).with(hostA), type(A).m(ACC_PRIVATE).with(memberMain));
        check("nestmate's interface", through(B, I).with(NestHostAttribute.of(I)), face(I).m(ACC_PRIVATE).with(memberMain), type(B).implement(I).m(PUBLIC));
        check("private on a non-implementer", through(B, I).with(NestHostAttribute.of(I)), face(I).m(ACC_PRIVATE).with(memberMain), type(B));
        check("disowned", virtual(A, A).with(hostA), type(A).m(ACC_PRIVATE));
        check("nest before Java 11", virtual(A, A).with(hostA).version(54), type(A).m(ACC_PRIVATE).with(memberMain));
        check("missing host", virtual(A, A).with(NestHostAttribute.of(MISSING)), type(A).m(ACC_PRIVATE));
        check("host in another package", virtual(FAR, FAR).with(NestHostAttribute.of(FAR)), type(FAR).m(ACC_PRIVATE).with(memberMain));
        Type guarded = type(FAR).m(ACC_PROTECTED).field(ACC_PROTECTED);
        check("protected, stranger", virtual(FAR, FAR), guarded);
        check("protected, own", virtual(MAIN, FAR).extend(FAR), guarded);
        check("protected, parent's", virtual(FAR, FAR).extend(FAR), guarded);
        check("protected, sibling's", virtual(A, A).extend(FAR), type(A).extend(FAR), guarded);
        check("protected field, parent's", main(code -> create(code, FAR).getfield(FAR, "f", CD_Object)).extend(FAR), guarded);
        check("protected static, sibling's", staticCall(A).extend(FAR), type(A).extend(FAR), type(FAR).m(ACC_PROTECTED | ACC_STATIC));
        check("protected constructor", main(code -> create(code, FAR)).extend(FAR), type(FAR).constructor(ACC_PROTECTED));
        check("clone of an array", main(code -> code.iconst_1().anewarray(A).invokevirtual(CD_Object, "clone", GET)), type(A));
        check("clone through an interface", main(code -> create(code, A).invokeinterface(I, "clone", GET)), type(A).implement(I), face(I));
        check("package of another loader", new Loader(new Loader(null, type(A).m(0)), virtual(A, A)));
        check("array of a hidden class", constant(FAR.arrayType(2)), type(FAR).flags(0));
        check("null cast to a hidden class", main(code -> code.aconst_null().checkcast(FAR)), type(FAR).flags(0));
        check("method type with a hidden class", constant(MethodTypeDesc.of(FAR)), type(FAR).flags(0));
        check("unexported class", constant(named("jdk.internal.misc.Unsafe")));
        for (int version : new int[] {52, 53}) {
            check("own final field in " + version, main(code -> code.aconst_null().putstatic(MAIN, "f", CD_Object).aconst_null()).field(STATIC | ACC_FINAL).version(version));
        }
        check("other's final field", main(code -> code.aconst_null().putstatic(A, "f", CD_Object).aconst_null()), type(A).field(STATIC | ACC_FINAL).noting());
    }

    static void selection() {
        Type plainI = face(I).m(ABSTRACT), defaultI = face(I).m(PUBLIC), defaultJ = face(J).m(PUBLIC), both = type(A).implement(I, J);
        check("interface as class", virtual(A, I), type(A).implement(I), defaultI);
        check("class as interface", through(A, A), type(A).m(PUBLIC));
        check("static as virtual", virtual(A, A), type(A).m(STATIC));
        check("static through an interface", through(A, I), type(A).implement(I), face(I).m(STATIC));
        check("interface's static, inherited", staticCall(A), type(A).implement(I), face(I).m(STATIC));
        check("interface's static, as a class's", staticCall(I), face(I).m(STATIC));
        check("static as instance field", main(code -> create(code, A).getfield(A, "f", CD_Object)), type(A).field(STATIC));
        check("inherited constructor", main(code -> code.new_(B).dup().aconst_null().invokespecial(B, INIT_NAME, TAKE_A)), type(B).extend(A),
            type(A).method(INIT_NAME, TAKE_A, PUBLIC, code -> code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_()));
        check("new abstract", main(code -> create(code, A)), type(A).flags(ABSTRACT).noting());
        check("only the declaring interface", through(A, J), type(A).implement(I), face(J).implement(I), defaultI);
        check("Object's method on a non-implementer", main(code -> code.ldc("x").invokeinterface(I, "toString", MethodTypeDesc.of(CD_String))), face(I));
        check("Object's final method on a non-implementer", main(code -> code.ldc("x").invokeinterface(I, "getClass", MethodTypeDesc.of(CD_Class))), face(I));
        check("unimplemented", through(A, I), type(A).implement(I), plainI);
        check("unimplemented, virtual", virtual(A, A), type(A).implement(I), plainI);
        for (int access : new int[] {0, ACC_PROTECTED, ACC_PRIVATE, STATIC, ABSTRACT}) {
            check("implemented with flags " + access, through(A, I), type(A).implement(I).m(access), defaultI);
            check("overridden with flags " + access, virtual(B, A), type(B).extend(A).m(access), type(A).m(PUBLIC));
            if (access == 0 || access == ACC_PROTECTED) continue;
            check("default overridden with flags " + access, virtual(B, A), type(B).extend(A).m(access), type(A).implement(I), defaultI);
        }
        check("two defaults", through(A, I), both, defaultI, defaultJ);
        check("two defaults, virtual", virtual(A, A), both, defaultI, defaultJ);
        check("two defaults, special", special(A, false).extend(A), both, defaultI, defaultJ);
        check("two defaults, special on an interface", special(K, true).implement(K), face(K).implement(I, J), defaultI, defaultJ);
        check("default and abstract", through(A, I), both, plainI, defaultJ);
        check("default made abstract", through(A, I), type(A).implement(J), defaultI, face(J).implement(I).m(ABSTRACT));
        check("more specific default", through(B, I), type(B).extend(A).implement(I), type(A).implement(J), defaultI, face(J).implement(I).m(PUBLIC));
        check("special on abstract", special(A, false).extend(A), type(A).flags(ABSTRACT).m(ABSTRACT));
        check("special on an abstract interface", special(I, true).implement(I), plainI);
        check("special past a parent", special(A, false).extend(B), type(B).extend(A).m(PUBLIC), type(A).m(PUBLIC));
        check("special past a static", special(A, false).extend(B), type(B).extend(A).m(STATIC), type(A).m(PUBLIC));
        check("special on a non-implementer", main(code -> create(code, A).invokestatic(I, "run", MethodTypeDesc.of(CD_Object, I), true)), type(A),
            face(I).m(ACC_PRIVATE).method("run", MethodTypeDesc.of(CD_Object, I), STATIC, code -> code.aload(0).invokespecial(I, "m", GET, true).areturn()));
        check("null and missing method", main(code -> code.aconst_null().invokevirtual(A, "m", GET)), type(A));
        check("order of initialising", main(code -> create(code, A)), type(A).extend(B).implement(I, J).noting(), type(B).noting(),
            face(I).implement(K).noting(), face(J).m(PUBLIC).noting(), face(K).m(ACC_PRIVATE).noting());
        check("failed initialiser", staticCall(B), type(B).extend(A).m(STATIC),
            type(A).method(CLASS_INIT_NAME, MTD_void, ACC_STATIC, code -> code.aconst_null().athrow()));
    }

    public static Object bootstrap(Lookup lookup, String name, Object type, Object... arguments) throws Exception {
        note("bootstrap " + name);
        return switch (name) {
            case "exception" -> throw new java.io.IOException();
            case "error" -> throw new AssertionError();
            case "linkage" -> throw new NoSuchFieldError();
            case "nothing" -> null;
            case "site" -> new java.lang.invoke.ConstantCallSite(MethodHandles.constant(Object.class, "linked"));
            case "other" -> new java.lang.invoke.ConstantCallSite(MethodHandles.constant(int.class, 1));
            default -> name + Arrays.toString(arguments);
        };
    }

    static void dynamics() {
        var signature = MethodTypeDesc.of(CD_Object, CD_MethodHandles_Lookup, CD_String, CD_Object, CD_Object.arrayType());
        var bootstrap = MethodHandleDesc.ofMethod(DirectMethodHandleDesc.Kind.STATIC, SELF, "bootstrap", signature);
        for (String name : List.of("text", "exception", "error", "linkage", "nothing", "site", "other")) {
            check("constant " + name, constant(DynamicConstantDesc.ofNamed(bootstrap, name, CD_String)));
            check("call site " + name, main(code -> code.invokedynamic(DynamicCallSiteDesc.of(bootstrap, name, GET))));
        }
        var inner = DynamicConstantDesc.ofNamed(bootstrap, "inner", CD_String, 1, 2L, 3f, A, GET);
        check("nested constants", constant(DynamicConstantDesc.ofNamed(bootstrap, "outer", CD_Object, inner, inner)), type(A));
        check("null as an int", main(code -> code.ldc(DynamicConstantDesc.ofNamed(bootstrap, "nothing", CD_int)).pop().aconst_null()));
        check("constant of a missing type", constant(DynamicConstantDesc.ofNamed(bootstrap, "text", MISSING)));
        check("constant of a hidden type", constant(DynamicConstantDesc.ofNamed(bootstrap, "nothing", FAR)), type(FAR).flags(0));
        check("missing argument", constant(DynamicConstantDesc.ofNamed(bootstrap, "text", CD_String, MISSING)));
        check("missing bootstrap", constant(DynamicConstantDesc.of(MethodHandleDesc.ofMethod(DirectMethodHandleDesc.Kind.STATIC, SELF, "absent", signature))));
        check("call site with a missing type", main(code -> code.invokedynamic(DynamicCallSiteDesc.of(bootstrap, "site", MethodTypeDesc.of(MISSING)))));
        for (var kind : DirectMethodHandleDesc.Kind.values()) {
            if (kind == DirectMethodHandleDesc.Kind.CONSTRUCTOR) continue;
            boolean isField = kind.name().endsWith("ETTER");
            var handle = isField ? MethodHandleDesc.ofField(kind, A, "f", CD_Object) : MethodHandleDesc.ofMethod(kind, A, "m", GET);
            for (int access : new int[] {PUBLIC | ACC_FINAL, STATIC, ACC_PRIVATE}) check(kind + " with flags " + access, constant(handle), type(A).m(access).field(access));
            check(kind + " missing", constant(handle), type(A));
        }
    }

    static void constraints() {
        Type sharedA = type(A), taker = type(FAR).method("take", TAKE_A, PUBLIC, CodeBuilder::return_).with(type -> type.withField("f", A, STATIC)).run(code -> code.ldc(A));
        Consumer<CodeBuilder> own = code -> code.ldc(A).pop(), theirs = code -> code.invokestatic(FAR, "run", GET).pop();
        Consumer<CodeBuilder> call = code -> create(code, FAR).aconst_null().invokevirtual(FAR, "take", TAKE_A), read = code -> code.getstatic(FAR, "f", A).pop();
        for (var order : List.of(List.of(own, theirs, call), List.of(own, theirs, read), List.of(call, own, theirs), List.of(theirs, read, own), List.of(own, call))) {
            Type main = main(code -> { order.forEach(step -> step.accept(code)); code.aconst_null(); });
            check("two classes of one name", new Loader(new Loader(null, sharedA, taker), main, sharedA));
        }
        Type user = main(own.andThen(theirs).andThen(CodeBuilder::aconst_null)).method("take", TAKE_A, PUBLIC, CodeBuilder::return_);
        check("override across loaders", new Loader(new Loader(null, sharedA, taker), user.extend(FAR), sharedA));
        Type contract = face(FAR).with(type -> type.withMethod("take", TAKE_A, ABSTRACT, method -> {})).run(code -> code.ldc(A));
        Type implementer = main(code -> code.ldc(A).pop().invokestatic(FAR, "run", GET, true)).implement(FAR).method("take", TAKE_A, PUBLIC, CodeBuilder::return_);
        check("implementation across loaders", new Loader(new Loader(null, sharedA, contract), implementer, sharedA));
    }

    /** Says whether the virtual machine holds its lock, and answers oddly for some names. */
    static class Odd extends Loader {
        Odd(Type... types) { super(null, types); }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.startsWith("p.")) note("locked " + Thread.holdsLock(this));
            return switch (name) {
                case "p.A" -> String.class;
                case "p.B" -> null;
                case "p.C" -> throw new IllegalStateException();
                default -> super.loadClass(name, resolve);
            };
        }
    }

    /** Two threads are inside at once, and both define the class. */
    static class Parallel extends ClassLoader {
        static { registerAsParallelCapable(); }
        final CyclicBarrier inside = new CyclicBarrier(2);

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.equals("p.A")) return super.loadClass(name, resolve);
            outcome(inside::await);
            byte[] bytes = type(A).bytes();
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static void loaders() throws Exception {
        for (ClassDesc name : List.of(A, B, C)) check("odd answer for " + name.displayName(), new Odd(constant(name)));
        var late = new Loader(null, constant(A));
        check("absent at first", late);
        late.classes.put("p.A", type(A).bytes());
        steps("arrives", () -> late.loadClass("p.A"), () -> late.define("p.A"));
        check("stays absent", late);
        var parallel = new Parallel();
        Callable<String> load = () -> outcome(() -> Class.forName("p.A", false, parallel));
        try (var pool = java.util.concurrent.Executors.newFixedThreadPool(2)) {
            System.out.println("race: " + pool.invokeAll(List.of(load, load)).stream().map(result -> result.resultNow()).sorted().toList());
        }
    }

    static void hidden() throws Exception {
        Type host = type(A).m(ACC_PRIVATE | ACC_STATIC).run(code -> code.invokestatic(CD_MethodHandles, "lookup", MethodTypeDesc.of(CD_MethodHandles_Lookup)));
        var lookup = (Lookup) new Loader(null, host).loadClass("p.A").getMethod("run").invoke(null);
        var takeSelf = MethodTypeDesc.of(CD_Object, MAIN);
        Type[] types = {
            staticCall(A), staticCall(MAIN).m(ACC_STATIC), constant(MAIN.arrayType()), constant(takeSelf), main(CodeBuilder::iconst_0), empty().extend(MAIN), type(FAR),
            main(code -> create(code, MAIN).invokestatic(MAIN, "m", takeSelf)).method("m", takeSelf, STATIC, code -> code.aload(0).areturn()),
            staticCall(A).with(NestHostAttribute.of(A)),
        };
        for (Type type : types) {
            steps("hidden", () -> lookup.defineHiddenClass(type.bytes(), false),
                () -> lookup.defineHiddenClass(type.bytes(), true).lookupClass().getMethod("run").invoke(null),
                () -> lookup.defineHiddenClass(type.bytes(), true, Lookup.ClassOption.NESTMATE).lookupClass().getMethod("run").invoke(null));
        }
        steps("defined by a lookup", () -> lookup.defineClass(main(CodeBuilder::iconst_0).bytes()), () -> lookup.findClass("p.Main"));
    }

    /** `p.Main` in one module uses `q.Far` in another. */
    static void modules(boolean reads, boolean exports) throws Exception {
        var user = java.lang.module.ModuleDescriptor.newModule("user").exports("p");
        var used = java.lang.module.ModuleDescriptor.newModule("used").packages(Set.of("q"));
        var references = new HashMap<String, java.lang.module.ModuleReference>();
        for (var builder : List.of(reads ? user.requires("used") : user, exports ? used.exports("q") : used)) {
            references.put(builder.build().name(), new java.lang.module.ModuleReference(builder.build(), null) {
                @Override public java.lang.module.ModuleReader open() { throw new UnsupportedOperationException(); }
            });
        }
        var finder = new java.lang.module.ModuleFinder() {
            @Override public Optional<java.lang.module.ModuleReference> find(String name) { return Optional.ofNullable(references.get(name)); }
            @Override public Set<java.lang.module.ModuleReference> findAll() { return Set.copyOf(references.values()); }
        };
        var configuration = ModuleLayer.boot().configuration().resolve(finder, java.lang.module.ModuleFinder.of(), references.keySet());
        for (Type main : List.of(staticCall(FAR), empty().extend(FAR))) {
            var loader = new Loader(null, main, type(FAR).m(STATIC));
            var controller = ModuleLayer.defineModules(configuration, List.of(ModuleLayer.boot()), name -> loader);
            check("reads " + reads + ", exports " + exports, loader);
            Module from = controller.layer().findModule("user").get(), to = controller.layer().findModule("used").get();
            controller.addReads(from, to).addExports(to, "q", from);
            check("after granting both", loader);
        }
    }

    public static void main(String[] args) throws Exception {
        formats();
        supertypes();
        verification();
        access();
        selection();
        dynamics();
        constraints();
        loaders();
        hidden();
        for (int i = 0; i < 4; i++) modules(i / 2 == 1, i % 2 == 1);
    }
}
