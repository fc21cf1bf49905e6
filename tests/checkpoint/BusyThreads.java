import ibrik.Checkpoint;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/**
 * Threads that spend nearly all their time within a generator, in compiled code, are not saved in the middle of a call.
 * Of the calls around the restore, the runner finds both ends or neither in the other restore.
 */
public class BusyThreads {
    /** The runner leaves a snapshot alone for longer. */
    static final long LEAST_GAP = 1000;
    static final int KEPT = 4;
    static final CountDownLatch WARM = new CountDownLatch(5);

    static final class Drawer extends Thread {
        final Supplier<RandomGenerator> source;
        final long[][] ends = new long[KEPT][2];

        Drawer(String name, Supplier<RandomGenerator> source) {
            super(name);
            this.source = source;
        }

        @Override public void run() {
            RandomGenerator generator = source.get();
            ByteBuffer bytes = ByteBuffer.allocate(512);
            for (int calls = 0, after = 0; after < KEPT / 2; calls++) {
                generator.nextBytes(bytes.array());
                ends[calls % KEPT][0] = bytes.getLong(0);
                ends[calls % KEPT][1] = bytes.getLong(bytes.limit() - 8);
                if (calls == 40) WARM.countDown();
                if (isRestored()) after++;
            }
            Report.differs(getName(), generator.nextLong());
            for (long[] call : ends) System.out.println("whole\t" + call[0] + "\t" + call[1]);
        }
    }

    static final long BOOT = System.currentTimeMillis() - System.nanoTime() / 1_000_000;

    /** A delay between the two readings only makes the answer come later. */
    static boolean isRestored() {
        return System.currentTimeMillis() - System.nanoTime() / 1_000_000 - BOOT > LEAST_GAP;
    }

    public static void main(String[] arguments) throws Exception {
        SecureRandom shared = SecureRandom.getInstance("SHA1PRNG");
        List.of(new Drawer("Random", Random::new), new Drawer("SplittableRandom", SplittableRandom::new),
                new Drawer("ThreadLocalRandom", ThreadLocalRandom::current),
                new Drawer("a shared SecureRandom", () -> shared), new Drawer("the same again", () -> shared))
                .forEach(Thread::start);
        WARM.await();
        Checkpoint.here();
    }
}
