import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.attribute.RuntimeVisibleAnnotationsAttribute;
import java.lang.classfile.instruction.DiscontinuedInstruction.*;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Classes that are too large or too deeply nested for the machine. Each is refused with an error, or else works. */
public class Excess {
    static final ClassFile FILES = ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS);

    /** Makes the class {@code C7} from the number 7. */
    static final class Maker extends ClassLoader {
        final IntFunction<Consumer<ClassBuilder>> contents;

        Maker(IntFunction<Consumer<ClassBuilder>> contents) { this.contents = contents; }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!name.startsWith("C")) throw new ClassNotFoundException(name);
            byte[] bytes = FILES.build(ClassDesc.of(name), contents.apply(Integer.parseInt(name.substring(1))));
            return defineClass(name, bytes, 0, bytes.length);
        }

        Class<?> make(int number) throws ClassNotFoundException { return Class.forName("C" + number, true, this); }
    }

    static ClassDesc named(int number) { return ClassDesc.of("C" + number); }

    static RuntimeVisibleAnnotationsAttribute marked(String name) {
        return RuntimeVisibleAnnotationsAttribute.of(Annotation.of(ClassDesc.of("ibrik.value", name)));
    }

    /** Each value type holds so many of the one before. */
    static Maker values(int... widths) {
        return new Maker(number -> type -> {
            type.withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_FINAL).with(marked("ValueType"));
            for (int i = 0; i < widths[Math.min(number, widths.length - 1)]; i++) {
                type.withField("f" + i, number == 0 ? CD_long : named(number - 1), field -> {
                    field.withFlags(ClassFile.ACC_FINAL);
                    if (number > 0) field.with(marked("Flattenable"));
                });
            }
        });
    }

    /** Runs a method of a version whose verifier needs no stack map. */
    static Object run(Consumer<CodeBuilder> body) throws Exception {
        var maker = new Maker(number -> type -> type.withVersion(49, 0).withFlags(ClassFile.ACC_PUBLIC)
            .withMethodBody("run", MethodTypeDesc.of(CD_void), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, body));
        return maker.make(0).getMethod("run").invoke(null);
    }

    /** Each of its blocks has a frame of its own, with 60,000 locals. */
    static Object runWithFrames(int count) throws Exception {
        return run(code -> {
            for (int i = 0; i < count; i++) {
                Label next = code.newLabel();
                (i % 2 == 0 ? code.iconst_0().istore(60_000) : code.fconst_0().fstore(60_000)).goto_(next).labelBinding(next);
            }
            code.return_();
        });
    }

    /** So many handlers each cover so many blocks, the last of which collects. */
    static Object runWithHandlers(int count) throws Exception {
        return run(code -> {
            Label start = code.newBoundLabel();
            for (int i = 0; i < count; i++) {
                Label next = code.newLabel();
                code.goto_(next).labelBinding(next);
            }
            Label end = code.invokestatic(ClassDesc.of("java.lang.System"), "gc", MTD_void).return_().newBoundLabel();
            for (int i = 0; i < count; i++) code.exceptionCatchAll(start, end, code.newBoundLabel()).athrow();
        });
    }

    /** Each subroutine calls the next one twice, so inlining doubles the code with each level. */
    static Object runWithSubroutines(int levels) throws Exception {
        return run(code -> {
            Label next = code.newLabel();
            code.with(JsrInstruction.of(next)).return_();
            for (int level = 0; level < levels; level++) {
                code.labelBinding(next).astore(level);
                next = code.newLabel();
                if (level + 1 < levels) code.with(JsrInstruction.of(next)).with(JsrInstruction.of(next));
                code.with(RetInstruction.of(level));
            }
        });
    }

    /** A hot loop keeps so many arrays alive across so many allocations: little bytecode, and very much machine code. */
    static Object runWithLiveArrays(int count) throws Exception {
        return run(code -> {
            Label again = code.loadConstant(40_000).istore(count).newBoundLabel();
            for (int i = 0; i < count; i++) code.iconst_1().newarray(TypeKind.INT).astore(i);
            for (int i = 0; i < count; i++) code.aload(i).invokevirtual(CD_Object, "hashCode", MethodTypeDesc.of(CD_int)).pop();
            code.iinc(count, -1).iload(count).ifne(again);
            code.invokestatic(ClassDesc.of("java.lang.System"), "gc", MTD_void).return_();
        });
    }

    static void expect(String what, Class<?> expected, Callable<?> attempt) {
        Throwable outcome = null;
        try {
            attempt.call();
        } catch (Throwable failure) {
            outcome = failure instanceof InvocationTargetException ? failure.getCause() : failure;
        }
        if (expected == null ? outcome != null : !expected.isInstance(outcome)) throw new AssertionError(what + " gives " + outcome, outcome);
        System.out.println(what + ": " + (outcome == null ? "works" : outcome.getClass().getName()));
    }

    public static void main(String[] arguments) throws Exception {
        var classes = new Maker(number -> type -> type.withSuperclass(number == 0 ? CD_Object : named(number - 1)));
        var interfaces = new Maker(number -> type -> {
            type.withFlags(ClassFile.ACC_INTERFACE | ClassFile.ACC_ABSTRACT);
            if (number > 0) type.withInterfaceSymbols(named(number - 1));
        });
        var wrappers = values(1);
        for (var maker : new Maker[] {classes, interfaces, wrappers}) {
            expect("a chain of 1000, from its start", null, () -> {
                for (int number = 0; number < 1000; number++) maker.make(number);
                return null;
            });
            expect("a chain of a million, from its end", StackOverflowError.class, () -> maker.make(1_000_000));
        }
        var diamonds = new Maker(number -> type -> {
            if (number < 80) type.withFlags(ClassFile.ACC_INTERFACE | ClassFile.ACC_ABSTRACT);
            if (number > 1) type.withInterfaceSymbols(named(number - 1), named(number - 2));
        });
        expect("a class on 80 interfaces that each extend the two before", null, () -> {
            for (int number = 0; number <= 80; number++) diamonds.make(number);
            return null;
        });
        expect("a value of 100 KB", null, () -> values(128, 100).make(1));
        expect("a value of 3 MB", OutOfMemoryError.class, () -> values(128, 3000).make(1));
        expect("a value of 5 MB", ClassFormatError.class, () -> values(128, 5000).make(1));
        expect("a few large frames", null, () -> runWithFrames(4));
        expect("more frames than memory holds", OutOfMemoryError.class, () -> runWithFrames(130));
        expect("300 handlers around 300 blocks", null, () -> runWithHandlers(300));
        expect("more handlers than memory holds", OutOfMemoryError.class, () -> runWithHandlers(2000));
        expect("subroutines that double 8 times", null, () -> runWithSubroutines(8));
        expect("subroutines that double 40 times", OutOfMemoryError.class, () -> runWithSubroutines(40));
        expect("a method that takes more memory to compile than there is", null, () -> runWithLiveArrays(180));
        expect("locking without end", StackOverflowError.class, () -> run(code -> {
            Label again = code.newBoundLabel();
            code.ldc("lock").monitorenter().goto_(again);
        }));
        expect("256 dimensions", IllegalArgumentException.class, () -> Array.newInstance(int.class, new int[256]));
        expect("the longest array", OutOfMemoryError.class, () -> new byte[Integer.MAX_VALUE]);
    }
}
