import java.util.function.IntSupplier;

/** Times trivial natives. The arguments are the seconds for each and, on HotSpot, the JNI library. */
public class NativeCalls {
    static final int CALLS = 1_000_000;

    static native int add(int left, int right);

    static native Object same(Object object);

    static int numbers() {
        int sum = 0;
        for (int call = 0; call < CALLS; call++) {
            sum = add(sum, 1);
        }
        return sum;
    }

    static int objects() {
        Object object = new Object();
        int sum = 0;
        for (int call = 0; call < CALLS; call++) {
            sum += same(object) == object ? 1 : 0;
        }
        return sum;
    }

    /** Prints the name and the nanoseconds for a call, in the best round. */
    static void time(String name, double seconds, IntSupplier round) {
        long best = Long.MAX_VALUE, end = System.nanoTime() + (long) (seconds * 1e9);
        do {
            long start = System.nanoTime();
            if (round.getAsInt() != CALLS) {
                throw new AssertionError(name + " gave a wrong result");
            }
            best = Math.min(best, System.nanoTime() - start);
        } while (System.nanoTime() < end);
        System.out.println(name + "\t" + (double) best / CALLS);
    }

    @SuppressWarnings("restricted")
    public static void main(String[] args) {
        if (args.length > 1) {
            System.load(args[1]);
        }
        time("int add(int, int)", Double.parseDouble(args[0]), NativeCalls::numbers);
        time("Object same(Object)", Double.parseDouble(args[0]), NativeCalls::objects);
    }
}
