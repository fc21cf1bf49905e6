import ibrik.bridge.Bridge;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** What the tests share. Each ends by printing "passed". */
class Checks {
    interface Action {
        void run() throws Exception;
    }

    static void check(boolean holds, String claim) {
        if (!holds) {
            throw new AssertionError("it is not true that " + claim);
        }
    }

    static void equal(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError("expected " + expected + ", and got " + actual);
        }
    }

    static void fails(Class<? extends Throwable> type, String message, Action action) {
        try {
            action.run();
        } catch (Throwable failure) {
            if (failure.getClass() == type && String.valueOf(failure.getMessage()).contains(message)) {
                return;
            }
            throw new AssertionError("expected " + type.getName() + ": " + message, failure);
        }
        throw new AssertionError("expected " + type.getName());
    }

    static long objects() {
        return Bridge.statistics().objects();
    }

    /** One full collection, with its verdict, finalizers and destructors. */
    @SuppressWarnings("removal")
    static void collect() {
        System.gc();
        Bridge.awaitVerdict();
        System.runFinalization();
    }

    /** Finalizers, which run when they please, and silent removals each hold objects for one more collection. */
    static void collectUntil(BooleanSupplier isDone, String claim) {
        for (int round = 0; round < 100 && !isDone.getAsBoolean(); round++) {
            LockSupport.parkNanos(round * 1_000_000L);
            collect();
        }
        check(isDone.getAsBoolean(), claim + "; " + Bridge.statistics());
    }

    static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** Has a failure on any thread end the test. */
    static void failOnAnyThread() {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
    }
}
