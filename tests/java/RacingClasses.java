// Threads that load, link, initialise and resolve the same things at once all get the same answers.
// @cpus 4
// @sources race
// @javac -XDstringConcat=inline
import java.lang.reflect.Array;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

public class RacingClasses {
    static final int THREADS = Race.THREADS;
    static final Object[][] seen = new Object[THREADS][];
    public static final AtomicInteger initializations = new AtomicInteger(), failures = new AtomicInteger();
    static Race.Loader loader;
    static Supplier<?> user;

    public static class OwnBase {
        static final int[] TABLE = new int[1000];
        static {
            initializations.incrementAndGet();
            for (int i = 0; i < TABLE.length; i++) TABLE[i] = i;
        }
    }

    public static class OwnDerived extends OwnBase {
        static long sum;
        static {
            for (int value : TABLE) sum += value;
        }
    }

    public static class OwnBroken {
        static int value;
        static {
            if (failures.incrementAndGet() > 0) throw new IllegalStateException();
        }
    }

    public static class OwnFickle {}

    public static class OwnUser implements Supplier<Object[]> {
        @Override
        public Object[] get() {
            Runnable linked = () -> {};
            boolean failed = false;
            Object fickle;
            try {
                fickle = OwnFickle.class;
            } catch (NoClassDefFoundError refused) {
                fickle = NoClassDefFoundError.class;
            }
            try {
                OwnBroken.value++;
            } catch (ExceptionInInitializerError | NoClassDefFoundError expected) {
                failed = true;
            }
            if (!failed || OwnDerived.sum != 499_500) throw new AssertionError("a class was used before it was initialised");
            return new Object[] {linked, fickle, OwnDerived.class, new OwnBase[0][0][0].getClass(), "a constant"};
        }
    }

    /** It finds one class for every other caller, so that success and failure race. */
    static class Fickle extends Race.Loader {
        static {
            registerAsParallelCapable();
        }

        final AtomicInteger calls;

        Fickle(int round) {
            super("RacingClasses$Own");
            calls = new AtomicInteger(round);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.endsWith("Fickle") && calls.getAndIncrement() % 2 == 0) {
                Thread.yield();
                throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
        }
    }

    static void agree(int thread, int round) {
        for (int i = 0; i < seen[0].length; i++) Race.check(seen[thread][i] == seen[0][i], "threads disagree on answer " + i);
    }

    static final String[] LIBRARY = {
        "java.util.BitSet", "java.util.Base64", "java.util.Stack", "java.util.Timer", "java.util.UUID", "java.util.PriorityQueue",
        "java.util.concurrent.Phaser", "java.util.concurrent.DelayQueue", "java.util.concurrent.ConcurrentSkipListMap",
        "java.io.PipedReader", "java.io.LineNumberReader", "java.io.StreamTokenizer", "java.text.ChoiceFormat", "java.time.MonthDay",
    };

    public static void main(String[] args) throws Exception {
        int rounds = Race.rounds("a new loader's classes", THREADS, 5, (thread, round) -> {
            if (thread == 0) user = (loader = new Fickle(round)).make("User", Supplier.class);
        }, (thread, round) -> seen[thread] = (Object[]) user.get(), RacingClasses::agree);
        Race.check(initializations.get() == rounds && failures.get() == rounds, "an initialiser ran twice");

        Race.rounds("the boot loader's classes and their arrays", THREADS, LIBRARY.length, (thread, round) -> {
            Class<?> type = Class.forName(LIBRARY[round % LIBRARY.length], true, null);
            Object array = Array.newInstance(type, new int[1 + round / LIBRARY.length % 100]);
            seen[thread] = new Object[] {type, array.getClass(), type.getName()};
            Race.check(array instanceof Object[] && !(array instanceof Runnable[]), "a type test is wrong");
        }, RacingClasses::agree);

        Race.rounds("interned strings", THREADS, 5, (thread, round) -> {
            seen[thread] = new Object[200];
            for (int i = 0; i < seen[thread].length; i++) seen[thread][i] = (round + "/" + i).intern();
        }, RacingClasses::agree);
    }
}
