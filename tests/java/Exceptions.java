// Handlers, finally blocks and unwinding through locks, with stack traces from cold and from inlined frames.
// @javac -XDstringConcat=inline
public class Exceptions {
    static final Object LOCK = new Object();
    static int cleanups;

    static class Quiet extends RuntimeException {
        Quiet() {
            super("quiet", null, false, false);
        }
    }

    static class Resource implements AutoCloseable {
        final String name;

        Resource(String name) {
            this.name = name;
            if (name.isEmpty()) throw new IllegalArgumentException("no name");
        }

        @Override public void close() {
            throw new IllegalStateException("closing " + name);
        }
    }

    static int leaf(int[] array, int index, int divisor) {
        if (divisor < 0) throw new IllegalArgumentException("negative");
        int element = array[index];
        return element
            / divisor;
    }

    static int middle(int[] array, int index, int divisor) {
        try {
            return leaf(array, index, divisor) + 1;
        } finally {
            cleanups++;
        }
    }

    static synchronized int outer(int[] array, int index, int divisor) {
        synchronized (LOCK) {
            return middle(array, index, divisor) + 1;
        }
    }

    static void trace(int[] array, int index, int divisor) {
        try {
            outer(array, index, divisor);
        } catch (NullPointerException absent) {
            for (StackTraceElement frame : absent.getStackTrace()) System.out.println("null at " + frame);
        } catch (RuntimeException other) {
            other.printStackTrace(System.out);
        }
        if (Thread.holdsLock(LOCK) || Thread.holdsLock(Exceptions.class)) throw new AssertionError("a lock is still held");
    }

    static void traceAll(int[] array) {
        trace(array, 0, -1);
        trace(array, 2, 1);
        trace(array, 0, 0);
        trace(null, 0, 1);
    }

    static int descend(int depth, RuntimeException thrown) {
        if (depth == 0) throw thrown;
        try {
            return descend(depth - 1, thrown);
        } catch (ClassCastException | ArithmeticException never) {
            return -1;
        }
    }

    /** The handlers must see each local as it was at the throw. */
    static long flow(int n, RuntimeException quiet) {
        long step = 1;
        double real = 0.5;
        for (int i = 0; i < 3; i++) {
            try {
                try {
                    step = step * 7 + 1;
                    if ((n + i) % 3 == 0) descend(n & 3, quiet);
                    real *= 3;
                    if ((n + i) % 5 == 0) throw quiet;
                    if (n % 7 == i) continue;
                    if (n % 11 == i) return step;
                } finally {
                    step = step * 7 + 2;
                    if (n % 13 == i) break;
                }
            } catch (Quiet caught) {
                step = step * 7 + (long) real;
            }
        }
        return -step;
    }

    static void message(int which, Object text, Object[] numbers) {
        try {
            switch (which) {
                case 0 -> System.out.println((Integer) text);
                case 1 -> System.out.println((Resource) text);
                case 2 -> numbers[0] = text;
                case 3 -> numbers[-1] = null;
                case 4 -> System.out.println(1L % (which - 4));
                case 5 -> ((String) text).charAt(9);
                default -> throw null;
            }
        } catch (RuntimeException thrown) {
            System.out.println(thrown instanceof NullPointerException ? thrown.getClass() : thrown);
        }
    }

    public static void main(String[] args) {
        int[] array = {6, 8};
        traceAll(array);
        for (int i = 0; i < 30_000; i++) trace(array, i & 1, 2);
        traceAll(array);
        long hash = cleanups;
        var quiet = new Quiet();
        for (int n = 0; n < 20_000; n++) hash = hash * 31 + flow(n, quiet);
        System.out.println(hash + " " + quiet.getStackTrace().length);
        for (int which = 0; which < 7; which++) message(which, "text", new Integer[1]);
        try (var first = new Resource("first"); var second = new Resource("")) {
            System.out.println(first.name + second.name);
        } catch (RuntimeException thrown) {
            new Error("wrapped", thrown).printStackTrace(System.out);
        }
    }
}
