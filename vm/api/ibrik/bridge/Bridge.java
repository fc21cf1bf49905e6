package ibrik.bridge;

import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;

/**
 * Watches and steers the collection of extensions' counted objects.
 *
 * <p>A collection that does not reach such an object keeps it, with all that it refers to, until a <em>verdict</em> has
 * checked its count. Meanwhile no reference to any of that is cleared or enqueued, no finalizer runs, and
 * {@link java.lang.ref.Reference#get} blocks.
 *
 * <p>Without an extension, as on another Java virtual machine, there is never anything to wait for.
 */
public final class Bridge {
    /** What waits for verdicts. */
    public enum Flag {
        /** The clearing of soft, weak and phantom references, and so their queues and all cleaners. */
        FORCE_DELAYED_WEAKREF_CALLBACKS,
        /** Finalizers. */
        FORCE_DELAYED_FINALIZATION
    }

    /**
     * Figures since the start.
     *
     * @param objects the counted objects whose destructors have not run
     * @param bytes the native memory that they and the counted references to Java objects take
     * @param verdicts the verdicts that are over
     * @param resurrections how often a count has shown an object to be alive that the collector had not reached
     * @param blockedGets the calls of {@code get} that have begun to wait for a verdict
     */
    public record Statistics(long objects, long bytes, long verdicts, long resurrections, long blockedGets) {}

    private static final boolean PRESENT = probe();
    private static final Set<Flag> FORCED = EnumSet.noneOf(Flag.class);

    private Bridge() {}

    /** {@return whether any extension is linked} */
    public static boolean isPresent() {
        return PRESENT;
    }

    /**
     * {@return whether a flag is on} The bridge has both on while native code holds any object, and then delays only what
     * that could reach.
     *
     * @param flag the flag
     */
    public static synchronized boolean isOn(Flag flag) {
        return FORCED.contains(Objects.requireNonNull(flag, "flag")) || PRESENT && needsDelays();
    }

    /**
     * Forces a flag on, so that it delays every reference or finalizer of the program, or leaves it to the bridge again.
     *
     * @param flag the flag
     * @param forced whether to force it on
     */
    public static synchronized void force(Flag flag, boolean forced) {
        FORCED.remove(Objects.requireNonNull(flag, "flag"));
        if (forced) {
            FORCED.add(flag);
        }
        if (PRESENT) {
            force(FORCED.contains(Flag.FORCE_DELAYED_WEAKREF_CALLBACKS), FORCED.contains(Flag.FORCE_DELAYED_FINALIZATION));
        }
    }

    /** Waits for the verdict on all collections so far, and for the destructors of what has died. */
    public static void awaitVerdict() {
        if (PRESENT) {
            settle();
        }
    }

    /**
     * Runs an action with verdicts postponed, so that a test can see what waits for them. One begins all the same if
     * memory runs short, if anyone calls {@link #awaitVerdict}, or if this thread's own {@code get} would block.
     *
     * @param action usually calls {@link System#gc} first
     */
    public static void postponingVerdicts(Runnable action) {
        if (PRESENT) {
            postpone(action);
        } else {
            action.run();
        }
    }

    /** {@return the figures at this moment} */
    public static Statistics statistics() {
        return PRESENT
                ? new Statistics(objects(), bytes(), verdicts(), resurrections(), blockedGets())
                : new Statistics(0, 0, 0, 0, 0);
    }

    private static boolean probe() {
        try {
            return objects() >= 0;
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
    }

    static void startDestructors() {
        if (PRESENT) {
            new Destructors().start();
        }
    }

    private static final class Destructors extends Thread {
        Destructors() {
            super(null, null, "Native Destructors", 0, false);
            setDaemon(true);
            setContextClassLoader(null);
        }

        @Override
        public void run() {
            while (true) {
                try {
                    runDestructors();
                } catch (Throwable failure) {
                    report(failure);
                }
            }
        }

        private void report(Throwable failure) {
            try {
                getUncaughtExceptionHandler().uncaughtException(this, failure);
            } catch (Throwable ignored) {
                // As for a thread that dies. The other destructors must run even if the heap is full.
            }
        }
    }

    private static native long objects();

    private static native long bytes();

    private static native long verdicts();

    private static native long resurrections();

    private static native long blockedGets();

    private static native boolean needsDelays();

    private static native void force(boolean references, boolean finalization);

    private static native void settle();

    private static native void postpone(Runnable action);

    private static native void runDestructors();
}
