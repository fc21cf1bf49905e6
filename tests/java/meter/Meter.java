import java.lang.management.*;

/** Counts the bytes that code allocates. */
final class Meter {
    /** The turns that one pass should have. */
    static final int LENGTH = 1000;
    private static final int PASSES = 1000;

    private Meter() {}

    static long used() { return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory(); }

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    /** A million turns, which would take 16 MB or more if each made one object. */
    static void allocatesNothing(String name, Runnable pass) {
        for (int round = 0; round < 10; round++) {
            long collections = collections(), before = used();
            for (int n = 0; n < PASSES; n++) pass.run();
            if (used() - before < 100_000 && collections() == collections) {
                System.out.println(name + " allocates nothing");
                return;
            }
        }
        throw new AssertionError(name + " keeps allocating");
    }
}
