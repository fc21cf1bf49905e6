// Without a full collection, G1 frees old garbage, notifies old references and unloads classes, and keeps what is in use.
// @ibrik-only
// @options -XX:+UseG1GC -Xmx96m
// @modes mixed eager wide-references
import java.lang.management.ManagementFactory;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;

public class ConcurrentCycle {
    public static class Plugin implements IntSupplier {
        static int calls;

        public int getAsInt() { return ++calls; }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static final AtomicInteger FINALIZED = new AtomicInteger(), CLEANED = new AtomicInteger();

    static final class Finalizable {
        final int[] content = {42};

        @Override
        @SuppressWarnings("removal")
        protected void finalize() { FINALIZED.addAndGet(content[0]); }
    }

    /** What it holds lives long enough to be promoted. */
    static final Object[] RING = new Object[4000];
    static int turn;
    static byte[] bytes;
    static IntSupplier recent;

    static IntSupplier plugin() throws ReflectiveOperationException {
        return (IntSupplier) new Loader().define(bytes).getConstructor().newInstance();
    }

    static void check(boolean holds, String claim) {
        if (!holds) throw new AssertionError(claim);
    }

    /** Classes and interned strings come and go meanwhile, so that some are made in each phase of a cycle. */
    static void churnUntil(BooleanSupplier done, String claim) throws ReflectiveOperationException {
        for (int round = 0; !done.getAsBoolean(); round++) {
            check(round < 20_000, claim);
            String name = ("name " + round % 50).intern();
            for (int i = 0; i < 200; i++) RING[turn++ % RING.length] = new byte[4000];
            check(recent.getAsInt() == 2 && name.equals("name " + round % 50), "what is in use stays");
            (recent = plugin()).getAsInt();
        }
    }

    public static void main(String[] args) throws Exception {
        try (var stream = ConcurrentCycle.class.getResourceAsStream("ConcurrentCycle$Plugin.class")) {
            bytes = stream.readAllBytes();
        }
        (recent = plugin()).getAsInt();
        IntSupplier kept = plugin();
        var doomed = new ArrayList<>(List.of(new Object(), new Finalizable(), new long[1 << 18], plugin().getClass()));
        var references = doomed.stream().map(WeakReference::new).toList();
        var keptClass = new WeakReference<>(kept.getClass());
        Cleaner.create().register(doomed.get(0), CLEANED::incrementAndGet);

        churnUntil(() -> turn > 40_000, "the ring turns");
        check(references.stream().noneMatch(reference -> reference.refersTo(null)), "strongly held objects stay");
        doomed.clear();
        churnUntil(() -> references.stream().allMatch(reference -> reference.refersTo(null)), "references are cleared");
        churnUntil(() -> FINALIZED.get() == 42 && CLEANED.get() == 1, "finalizer and cleaner run");

        check(kept.getAsInt() == 1 && keptClass.get() == kept.getClass(), "a class with an instance stays");
        check(ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > 0, "classes are unloaded");
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            check((collector.getCollectionCount() == 0) == collector.getName().equals("Full"), "no collection is full");
        }
        System.out.println("done");
    }
}
