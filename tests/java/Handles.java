// Method handles of each kind, their combinators, and call sites that change under hot code.
import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.List;

public class Handles {
    static final Lookup LOOKUP = lookup();
    static final MethodType BINARY = methodType(int.class, int.class, int.class);
    static final MethodHandle ADD = find("add"), DIVIDE = find("divide");
    static final MutableCallSite SITE = new MutableCallSite(ADD);
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final SwitchPoint SWITCH = new SwitchPoint();
    static final MethodHandle GUARDED = SWITCH.guardWithTest(ADD, DIVIDE);
    static long shared;

    private double weight;

    static MethodHandle find(String name) {
        try {
            return LOOKUP.findStatic(Handles.class, name, BINARY);
        } catch (ReflectiveOperationException absent) {
            throw new IllegalArgumentException(absent.getClass().getName());
        }
    }

    static int add(int a, int b) { return a + b; }
    static int divide(int a, int b) { return a / b; }
    static boolean less(int a, int b) { return a < b; }

    private String describe(long a, float b, char c, Object d) {
        return weight + " " + a + " " + b + " " + c + " " + d;
    }

    @Override public int hashCode() {
        return 5;
    }

    abstract static class Job implements Runnable {
        static final Lookup LOOKUP = lookup();
    }

    static class Lazy {
        static { System.out.println("Lazy is initialised"); }
        static void touch() {}
    }

    static void kinds() throws Throwable {
        var self = (Handles) LOOKUP.findConstructor(Handles.class, methodType(void.class)).invokeExact();
        LOOKUP.findSetter(Handles.class, "weight", double.class).invoke(self, 3);
        LOOKUP.findStaticSetter(Handles.class, "shared", long.class).invokeExact(1L << 40);
        var describe = LOOKUP.findVirtual(Handles.class, "describe", methodType(String.class, long.class, float.class, char.class, Object.class));
        System.out.println(describe.invokeWithArguments(self, shared, 1.5f, 'c', null) + " " + describe + " " + LOOKUP.revealDirect(describe));
        System.out.println((int) LOOKUP.findVirtual(CharSequence.class, "length", methodType(int.class)).invoke("four"));
        System.out.println((int) LOOKUP.findVirtual(Object.class, "hashCode", methodType(int.class)).invoke(self));
        System.out.println(((String) LOOKUP.findSpecial(Object.class, "toString", methodType(String.class), Handles.class).invoke(self)));
        System.out.println(LOOKUP.unreflect(List.class.getMethod("of", Object[].class)).invoke(1, "b", 3.0));
        System.out.println((int) ADD.asSpreader(int[].class, 2).invokeExact(new int[] {4, 5}) + " " + invoker(BINARY).invoke(ADD, (byte) 1, 2));
        MethodHandle touch = LOOKUP.findStatic(Lazy.class, "touch", methodType(void.class));
        System.out.println("found");
        touch.invokeExact();
        try {
            System.out.println(Job.LOOKUP.findSpecial(Runnable.class, "run", methodType(void.class), Job.class));
        } catch (IllegalAccessException refusal) {
            System.out.println(refusal.getCause().getClass());
        }
        try {
            System.out.println((long) ADD.invokeExact(1, 2));
        } catch (WrongMethodTypeException wrong) {
            System.out.println(wrong.getMessage());
        }
        try {
            find("absent");
        } catch (IllegalArgumentException absent) {
            System.out.println(absent.getMessage());
        }
    }

    static int changing(int n) throws Throwable {
        if (n == 25_000) SITE.setTarget(DIVIDE);
        if (n == 27_000) SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
        return (int) CURRENT.invokeExact(n, 3) + (int) GUARDED.invokeExact(n, 7);
    }

    public static void main(String[] args) throws Throwable {
        kinds();
        MethodHandle less = LOOKUP.findStatic(Handles.class, "less", BINARY.changeReturnType(boolean.class));
        MethodHandle[] combined = {
            guardWithTest(less, ADD, permuteArguments(DIVIDE, BINARY, 0, 1)),
            catchException(permuteArguments(DIVIDE, BINARY, 1, 0), ArithmeticException.class,
                dropArguments(constant(int.class, -1), 0, ArithmeticException.class)),
            filterReturnValue(filterArguments(ADD, 1, insertArguments(DIVIDE, 1, 2)), insertArguments(ADD, 0, 100)),
            foldArguments(dropArguments(ADD, 1, int.class), DIVIDE),
            dropArguments(countedLoop(constant(int.class, 4), constant(int.class, 1), ADD), 0, int.class, int.class),
        };
        long hash = 0, changes = 0;
        for (int n = 0; n < 30_000; n++) {
            hash = hash * 31 + (int) combined[n % 5].invokeExact(n % 999, 50);
            changes = changes * 31 + changing(n);
        }
        System.out.println(hash + " " + changes);
        try {
            System.out.println((int) CURRENT.invokeExact(1, 0));
        } catch (ArithmeticException thrown) {
            thrown.printStackTrace(System.out);
        }
    }
}
