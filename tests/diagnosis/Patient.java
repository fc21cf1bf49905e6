import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Has the ailment that its arguments name. With {@code obey}, a line of its input names it. */
public class Patient {
    static final class Treasure {
        long worth;
    }

    record Link(Link next, long[] load) {}

    static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));
    static final Treasure[] TREASURES = new Treasure[4321];
    static Link chain;
    static volatile Object garbage;
    static volatile long sum;

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("obey")) {
            System.out.println("ready");
            arguments = INPUT.readLine().split(" ");
        }
        switch (arguments[0]) {
            case "crash" -> crash(Integer.parseInt(arguments[1]));
            case "exit" -> System.exit(Integer.parseInt(arguments[1]));
            case "stuck" -> getStuck();
            case "work" -> work();
            case "read" -> read(new Hprof(Path.of(arguments[1])));
            case "full" -> {
                byte[] message = "full\n".getBytes();
                System.out.write(message, 0, 0);
                System.in.available();
                fill(true);
                System.out.write(message, 0, message.length);
                System.in.read();
            }
            default -> {
                for (int i = 0; i < 2; i++) daemon("churner", Patient::churn);
                fill(false);
                chain = null;
                System.out.println("survived");
            }
        }
    }

    @SuppressWarnings("removal")
    static long poke(sun.misc.Unsafe unsafe, long address) {
        return unsafe.getLong(address);
    }

    /** Reads page zero, after so many harmless reads. */
    @SuppressWarnings("removal")
    static void crash(int rehearsals) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        System.gc();
        long[] addresses = {unsafe.allocateMemory(8), 8};
        for (int i = 1; ; i++) sum += poke(unsafe, addresses[i / (rehearsals + 1)]);
    }

    static Thread daemon(String name, Runnable body) {
        return Thread.ofPlatform().name(name).daemon().start(body);
    }

    /** One deadlock, of a monitor and a lock, beside a thread that never rests. */
    static void getStuck() throws Exception {
        for (int i = 0; i < TREASURES.length; i++) TREASURES[i] = new Treasure();
        var lock = new ReentrantLock();
        var hasMonitor = new CountDownLatch(1);
        daemon("monitor holder", () -> {
            synchronized (TREASURES[0]) {
                hasMonitor.countDown();
                while (!lock.isLocked()) Thread.yield();
                lock.lock();
            }
        });
        hasMonitor.await();
        var second = daemon("lock holder", () -> {
            lock.lock();
            synchronized (TREASURES[0]) { sum++; }
        });
        while (!lock.hasQueuedThreads() || second.getState() != Thread.State.BLOCKED) Thread.sleep(10);
        daemon("spinner", () -> { while (true) sum++; });
        Thread.sleep(10);
        System.out.println("stuck");
        System.out.println("it is " + INPUT.readLine());
    }

    static long grind(long state) {
        for (int i = 0; i < 100_000; i++) state = state * 6364136223846793005L + (state >>> 17);
        return state;
    }

    static void work() {
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end; ) sum = grind(sum + 1);
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end; ) System.gc();
    }

    static void churn() {
        while (true) {
            try {
                garbage = new Link(new Link(null, new long[3]), null);
                Thread.yield();
            } catch (OutOfMemoryError expected) {
                return;
            }
        }
    }

    static void fill(boolean toTheBrim) {
        try {
            while (true) chain = new Link(chain, toTheBrim ? null : new long[100]);
        } catch (OutOfMemoryError expected) {
            sum++;
        }
    }

    static void read(Hprof dump) {
        long length = 0;
        for (long link = (Long) dump.staticField("Patient", "chain"); link != 0; link = (Long) dump.field(link, "next")) length++;
        boolean isWhole = length > 5000 && dump.danglingReferences() == 0 && dump.frames.contains("Patient.fill");
        System.out.println(isWhole ? "the dump is whole" : length + " links, " + dump.danglingReferences() + " dangling, " + dump.frames);
    }
}
