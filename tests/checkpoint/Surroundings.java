import ibrik.Checkpoint;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Date;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** A restore on more CPUs and memory, some time later: timers, the JDK's figures and code for one CPU. */
public class Surroundings {
    static final long PERIOD = 50;
    static final long HOUR = 3_600_000;
    static final int INCREMENTS = 300_000;

    static final class Counter extends TimerTask {
        final AtomicInteger runs = new AtomicInteger();

        @Override public void run() {
            runs.incrementAndGet();
        }
    }

    static final AtomicLong ATOMIC = new AtomicLong();
    static long locked;

    static void increment() {
        for (int i = 0; i < INCREMENTS; i++) {
            ATOMIC.incrementAndGet();
            synchronized (ATOMIC) {
                locked++;
            }
        }
    }

    static long uptime() {
        return System.nanoTime() / 1_000_000;
    }

    static Object cached(String name) throws ReflectiveOperationException {
        Field field = InetAddress.class.getDeclaredField(name);
        field.setAccessible(true);
        return field.get(null);
    }

    static Map<?, ?> answers() throws ReflectiveOperationException {
        return (Map<?, ?>) cached("cache");
    }

    public static void main(String[] arguments) throws Exception {
        increment();
        increment();
        ForkJoinPool.commonPool().submit(() -> {}).get();
        ByteBuffer.allocateDirect(1);
        long memory = Runtime.getRuntime().maxMemory();
        InetAddress.getLocalHost();
        InetAddress.getByName("localhost");
        Report.check(!answers().isEmpty() && cached("cachedLocalHost") != null, "addresses are cached");
        // This one is in compiled code at the checkpoint.
        CountDownLatch restored = new CountDownLatch(1);
        Thread other = Thread.ofPlatform().start(() -> {
            do increment(); while (restored.getCount() > 0);
            increment();
        });

        Timer timer = new Timer(true);
        Counter relative = new Counter(), dated = new Counter(), distant = new Counter(), appointment = new Counter();
        long start = uptime(), date = System.currentTimeMillis();
        timer.scheduleAtFixedRate(relative, 0, PERIOD);
        timer.scheduleAtFixedRate(dated, new Date(date), PERIOD);
        timer.schedule(distant, HOUR);
        timer.schedule(appointment, new Date(date + HOUR));

        Checkpoint.here();

        long gap = System.currentTimeMillis() - date - (uptime() - start);
        Report.check(gap > 10 * PERIOD, "the wall clock has moved on");
        for (Counter task : new Counter[] {relative, dated}) {
            for (int goal = task.runs.get() + 3; task.runs.get() < goal; ) Thread.sleep(5);
            Report.check(task.runs.get() <= (uptime() - start) / PERIOD + 3, "a timer leaves out what it has missed");
        }
        Report.check((dated.scheduledExecutionTime() - date) % PERIOD == 0, "a task with a date keeps its phase");
        Report.check(distant.scheduledExecutionTime() > date + HOUR + 10 * PERIOD, "a delay goes on where it was");
        Report.check(appointment.scheduledExecutionTime() == date + HOUR, "a date stays");
        timer.cancel();

        restored.countDown();
        increment();
        other.join();
        Report.check(locked == ATOMIC.get() && locked % INCREMENTS == 0, "no increment is lost");

        int cpus = Runtime.getRuntime().availableProcessors();
        Report.differs("CPUs", cpus);
        Report.check(ForkJoinPool.getCommonPoolParallelism() == Math.max(1, cpus - 1), "the common pool fits");
        Report.differs("memory", Runtime.getRuntime().maxMemory());
        if (Runtime.getRuntime().maxMemory() > 2 * memory) {
            Report.check(ByteBuffer.allocateDirect((int) memory + 4096).isDirect(), "direct buffers may use it");
        }
        Report.check(answers().isEmpty() && cached("cachedLocalHost") == null, "addresses are looked up again");
    }
}
