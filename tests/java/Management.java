// The management beans: their figures follow what the program does, and they find its locks and deadlocks.
// @javac -XDstringConcat=inline
// @options -Dcolour=blue -XX:ActiveProcessorCount=3 --add-opens java.base/java.io=ALL-UNNAMED
// @stress 50000
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import java.io.FileInputStream;
import java.lang.management.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

public class Management {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static byte[] kept;

    static class Late {}
    static class Left {}
    static class Right {}

    interface Work {
        void run() throws InterruptedException;
    }

    static Thread start(String name, Work work) {
        return Thread.ofPlatform().name(name).daemon().start(() -> {
            try {
                work.run();
            } catch (InterruptedException ended) {
                // It is how the test ends a thread.
            }
        });
    }

    static void cross(Object first, Object second, CountDownLatch both) throws InterruptedException {
        synchronized (first) {
            synchronized (first) {
                both.countDown();
                both.await();
                synchronized (second) {
                    System.out.println("no deadlock");
                }
            }
        }
    }

    static void describe(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
        ThreadInfo info = THREADS.getThreadInfo(new long[] {thread.threadId()}, true, false)[0];
        System.out.println(info.getThreadName() + " " + info.getThreadState() + " " + info.getLockInfo().getClassName() + " " + info.getLockOwnerName()
            + " " + Arrays.stream(info.getLockedMonitors()).map(MonitorInfo::getClassName).distinct().toList()
            + " " + (info.getBlockedCount() + info.getWaitedCount() > 0) + " " + info.getStackTrace()[0].getMethodName());
    }

    static void threads() throws InterruptedException {
        long started = THREADS.getTotalStartedThreadCount();
        int daemons = THREADS.getDaemonThreadCount();
        System.out.println(THREADS.findMonitorDeadlockedThreads() + " " + THREADS.getThreadInfo(1L << 40));
        Object left = new Left(), right = new Right(), bell = new Object();
        var both = new CountDownLatch(2);
        var lock = new ReentrantLock();
        lock.lock();
        Thread one = start("one", () -> cross(left, right, both)), two = start("two", () -> cross(right, left, both));
        Thread waiter = start("waiter", () -> { synchronized (bell) { while (true) bell.wait(); } });
        Thread parker = start("parker", lock::lockInterruptibly);
        // A thread may be blocked for a moment on its way, so the deadlock itself is awaited.
        while (THREADS.findMonitorDeadlockedThreads() == null) Thread.sleep(1);
        System.out.println(Arrays.stream(THREADS.getThreadInfo(THREADS.findMonitorDeadlockedThreads())).map(ThreadInfo::getThreadName).sorted().toList());
        describe(one, Thread.State.BLOCKED);
        describe(two, Thread.State.BLOCKED);
        while (!lock.hasQueuedThreads()) Thread.sleep(1);
        describe(parker, Thread.State.WAITING);
        describe(waiter, Thread.State.WAITING);
        System.out.println((THREADS.getTotalStartedThreadCount() >= started + 4) + " " + (THREADS.getDaemonThreadCount() - daemons));
        System.out.println(THREADS.getThreadInfo(parker.threadId(), 2).getStackTrace().length + " " + (THREADS.dumpAllThreads(true, false).length == THREADS.getThreadCount()));
        waiter.interrupt();
        waiter.join();
        System.out.println(THREADS.getPeakThreadCount() > THREADS.getThreadCount());
        THREADS.resetPeakThreadCount();
        System.out.println(THREADS.getPeakThreadCount() == THREADS.getAllThreadIds().length);
    }

    static void synchronizers() throws InterruptedException {
        var lock = new ReentrantLock();
        var monitor = new Left();
        var both = new CountDownLatch(2);
        Thread locker = start("locker", () -> { lock.lock(); both.countDown(); both.await(); synchronized (monitor) { lock.unlock(); } });
        Thread enterer = start("enterer", () -> { synchronized (monitor) { both.countDown(); both.await(); lock.lockInterruptibly(); } });
        while (THREADS.findDeadlockedThreads() == null) Thread.sleep(1);
        var infos = THREADS.getThreadInfo(THREADS.findDeadlockedThreads(), true, true);
        System.out.println(Arrays.stream(infos).map(info -> info.getThreadName() + " " + info.getLockOwnerName() + " "
            + Arrays.stream(info.getLockedSynchronizers()).map(LockInfo::getClassName).toList()).sorted().toList());
        System.out.println(THREADS.findMonitorDeadlockedThreads() == null);
        enterer.interrupt();
        locker.join();
        enterer.join();
    }

    static void stalls() throws Exception {
        var monitor = new Right();
        System.out.println(THREADS.getThreadInfo(Thread.currentThread().threadId()).getWaitedTime());
        THREADS.setThreadContentionMonitoringEnabled(true);
        synchronized (monitor) {
            Thread late = start("late", () -> { Thread.sleep(30); synchronized (monitor) { monitor.notify(); } });
            while (!String.valueOf(THREADS.getThreadInfo(late.threadId()).getLockName()).contains("Right")) Thread.sleep(1);
            Thread.sleep(30);
            ThreadInfo info = THREADS.getThreadInfo(late.threadId());
            System.out.println((info.getWaitedTime() >= 25) + " " + (info.getBlockedTime() >= 25));
            Path dump = Files.createTempDirectory("dump").resolve("threads");
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
            String text = Files.readString(dump);
            System.out.println(text.contains("\"late\" BLOCKED") + " " + text.contains("waiting to lock <Management$Right"));
            Files.delete(dump);
            Files.delete(dump.getParent());
            while (late.isAlive()) monitor.wait(1);
        }
    }

    static void clocks() throws InterruptedException {
        long id = Thread.currentThread().threadId(), start = THREADS.getCurrentThreadCpuTime(), wall = System.nanoTime();
        while (THREADS.getThreadCpuTime(id) - start < 20_000_000) Thread.onSpinWait();
        System.out.println(System.nanoTime() - wall >= 19_000_000);
        Thread sleeper = start("sleeper", () -> Thread.sleep(100_000));
        start = THREADS.getCurrentThreadCpuTime();
        Thread.sleep(400);
        long slept = THREADS.getThreadCpuTime(sleeper.threadId());
        System.out.println((THREADS.getCurrentThreadCpuTime() - start < 200_000_000) + " " + (slept > 0) + " " + THREADS.getThreadUserTime(1L << 40));
        sleeper.interrupt();
        sleeper.join();
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static long total(Map<String, MemoryUsage> pools) {
        return pools.values().stream().mapToLong(MemoryUsage::getUsed).sum();
    }

    static void memory() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        long collections = collections();
        memory.gc();
        long used = memory.getHeapMemoryUsage().getUsed();
        kept = new byte[20 << 20];
        System.out.println((collections() > collections) + " " + (memory.getHeapMemoryUsage().getUsed() - used > 19 << 20));
        kept = null;
        memory.gc();
        System.out.println((memory.getHeapMemoryUsage().getUsed() - used < 10 << 20) + " " + (memory.getNonHeapMemoryUsage().getUsed() > 0) + " " + memory.isVerbose());
        System.out.println(ManagementFactory.getPlatformMXBeans(com.sun.management.GarbageCollectorMXBean.class).stream().map(collector -> collector.getLastGcInfo())
            .anyMatch(info -> info != null && info.getDuration() >= 0 && info.containsKey("GcThreadCount") && total(info.getMemoryUsageBeforeGc()) - total(info.getMemoryUsageAfterGc()) > 19 << 20));
        var pools = ManagementFactory.getMemoryPoolMXBeans();
        System.out.println(pools.stream().anyMatch(pool -> pool.getType() == MemoryType.HEAP && pool.getPeakUsage().getUsed() >= 20 << 20));
        System.out.println(pools.stream().allMatch(pool -> pool.getMemoryManagerNames().length > 0 && (pool.getCollectionUsage() != null) == (pool.getType() == MemoryType.HEAP)));
        System.out.println(ManagementFactory.getMemoryManagerMXBeans().stream().allMatch(manager -> manager.getMemoryPoolNames().length > 0));
        System.out.println(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption("ObjectAlignmentInBytes").getValue());
    }

    static void machine() throws Exception {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        System.out.println(runtime.getInputArguments().contains("-Dcolour=blue") + " " + (runtime.getPid() == ProcessHandle.current().pid())
            + " " + (Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000));
        System.out.println(runtime.getInputArguments().contains("--add-opens=java.base/java.io=ALL-UNNAMED"));
        System.out.println((ManagementFactory.getCompilationMXBean() == null) == runtime.getInputArguments().contains("-Xint"));
        System.out.println(new com.sun.security.auth.module.UnixSystem().getUsername().equals(System.getProperty("user.name")));
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long loaded = classes.getTotalLoadedClassCount();
        new Late();
        System.out.println(classes.getTotalLoadedClassCount() > loaded);
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        System.out.println(system.getAvailableProcessors() + " " + Runtime.getRuntime().availableProcessors());
        long open = system.getOpenFileDescriptorCount();
        try (var file = new FileInputStream("/dev/null")) {
            System.out.println((system.getOpenFileDescriptorCount() > open) + " " + (system.getFreeMemorySize() < system.getTotalMemorySize()));
        }
    }

    public static void main(String[] args) throws Exception {
        memory();
        machine();
        clocks();
        stalls();
        synchronizers();
        threads();
    }
}
