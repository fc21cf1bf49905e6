import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs threads against each other. A race lasts for a time, so a test prints only what must hold after any number of rounds. */
final class Race {
    static final int THREADS = 4;
    private static final long NANOSECONDS = 60_000_000;

    interface Part {
        void run(int thread) throws Throwable;
    }

    interface Round {
        void run(int thread, int round) throws Throwable;
    }

    private final AtomicInteger arrivals = new AtomicInteger();
    private final int threads;
    private volatile int lastRound = Integer.MAX_VALUE;

    private Race(int threads) {
        this.threads = threads;
    }

    static void check(boolean holds, String what) {
        if (!holds) throw new AssertionError(what);
    }

    /** Runs the part on each thread, and reports that all went well. */
    static void once(String name, int threads, Part part) throws InterruptedException {
        Thread[] all = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            int thread = i;
            all[i] = new Thread() {
                @Override
                public void run() {
                    try {
                        part.run(thread);
                    } catch (Throwable failure) {
                        failure.printStackTrace();
                        Runtime.getRuntime().halt(1);
                    }
                }
            };
            all[i].start();
        }
        for (Thread thread : all) thread.join();
        System.out.println(name);
    }

    /** Runs the steps in order, again and again. All threads start each step together. Gives the number of rounds. */
    static int rounds(String name, int threads, int least, Round... steps) throws InterruptedException {
        Race race = new Race(threads);
        long end = System.nanoTime() + NANOSECONDS;
        once(name, threads, thread -> {
            int meetings = 0;
            for (int round = 0; round <= race.lastRound; round++) {
                for (Round step : steps) {
                    race.meet(++meetings);
                    step.run(thread, round);
                }
                if (thread == 0 && round + 1 >= least && System.nanoTime() > end) race.lastRound = round;
                race.meet(++meetings);
            }
        });
        return race.lastRound + 1;
    }

    private void meet(int meeting) {
        arrivals.incrementAndGet();
        for (int turn = 0; arrivals.get() < meeting * threads; turn++) {
            if (turn > 200) Thread.yield();
        }
    }

    /** Defines its own copy of each class whose name starts with a prefix. */
    static class Loader extends ClassLoader {
        static {
            registerAsParallelCapable();
        }

        private final String prefix;

        Loader(String prefix) {
            this.prefix = prefix;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith(prefix)) return super.loadClass(name, resolve);
            synchronized (getClassLoadingLock(name)) {
                Class<?> known = findLoadedClass(name);
                if (known != null) return known;
                try (InputStream file = getSystemResourceAsStream(name.concat(".class"))) {
                    byte[] bytes = file.readAllBytes();
                    return defineClass(name, bytes, 0, bytes.length);
                } catch (IOException failure) {
                    throw new UncheckedIOException(failure);
                }
            }
        }

        <T> T make(String name, Class<T> type) throws ReflectiveOperationException {
            return type.cast(Class.forName(prefix.concat(name), true, this).getConstructor().newInstance());
        }
    }
}
