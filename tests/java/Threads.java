// A thread's life: start, join, sleep, interrupts, parking, thread-local values, and turns for threads that never block.
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

public class Threads {
    static volatile int turn;
    static volatile boolean done;

    static Thread start(Runnable body) {
        var thread = new Thread(body);
        thread.start();
        return thread;
    }

    static void sleep(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException interrupted) {
            System.out.println(interrupted + " " + Thread.currentThread().isInterrupted());
        }
    }

    /** On one CPU this ends only if the timer takes the CPU from a spinning loop. */
    static void spin(int parity) {
        for (int mine = parity; mine < 10; mine += 2) {
            while (turn != mine) {}
            turn = mine + 1;
        }
    }

    /** Counts its spins, which on one CPU are few only if the hint passes the CPU on. */
    static long relay(AtomicInteger baton, int parity) {
        long spins = 0;
        for (int mine = parity; mine < 200; mine += 2) {
            for (; baton.get() != mine; spins++) Thread.onSpinWait();
            baton.set(mine + 1);
        }
        return spins;
    }

    public static void main(String[] args) throws InterruptedException {
        Thread main = Thread.currentThread();
        System.out.println(main.getName() + " " + main.getPriority() + " " + main.isDaemon() + " " + main.getState() + " "
            + main.getThreadGroup().getName() + " " + main.getThreadGroup().getParent().getName());

        long before = System.nanoTime(), wallBefore = System.currentTimeMillis();
        sleep(30);
        System.out.println("slept " + (System.nanoTime() - before >= 30_000_000) + " " + (System.currentTimeMillis() - wallBefore >= 25)
            + ", after 2020: " + (wallBefore > 1_600_000_000_000L));
        main.interrupt();
        sleep(100_000);
        Thread sleeper = start(() -> sleep(100_000));
        sleeper.join(5);
        while (sleeper.getState() != Thread.State.TIMED_WAITING) Thread.yield();
        System.out.println(sleeper.getName() + " " + sleeper.isAlive() + " "
            + java.util.Arrays.stream(sleeper.getStackTrace()).anyMatch(frame -> frame.getClassName().equals("Threads")));
        sleeper.interrupt();
        sleeper.join();
        try {
            sleeper.start();
        } catch (IllegalThreadStateException again) {
            System.out.println("started twice, " + sleeper.getState() + " " + sleeper.isAlive());
        }

        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkNanos(1_000_000);
        LockSupport.parkUntil(System.currentTimeMillis() + 2);
        Thread parked = start(() -> {
            while (!Thread.currentThread().isInterrupted()) LockSupport.park("blocker");
            System.out.println("unparked " + Thread.interrupted() + " " + Thread.interrupted());
        });
        while (LockSupport.getBlocker(parked) == null) Thread.yield();
        parked.interrupt();
        parked.join();

        Thread spinner = start(() -> spin(1));
        spin(0);
        spinner.join();
        Thread busy = start(() -> {
            while (!done) Thread.onSpinWait();
        });
        System.gc();
        done = true;
        busy.join();

        var inherited = new InheritableThreadLocal<Integer>();
        var own = ThreadLocal.withInitial(() -> 1000);
        own.set(-1);
        int[] results = new int[200];
        Thread[] crowd = new Thread[results.length];
        for (int i = 0; i < crowd.length; i++) {
            inherited.set(i);
            crowd[i] = start(() -> {
                sleep(inherited.get() % 5);
                results[inherited.get()] = own.get() + inherited.get();
            });
        }
        for (Thread thread : crowd) thread.join();
        System.out.println(turn + " " + java.util.Arrays.hashCode(results) + " " + own.get());

        var baton = new AtomicInteger();
        Thread partner = start(() -> relay(baton, 1));
        long spins = relay(baton, 0);
        partner.join();
        boolean passesOn = System.getProperty("java.vm.name").equals("Ibrik") && Runtime.getRuntime().availableProcessors() == 1;
        System.out.println(baton + " " + (!passesOn || spins < 10_000));

        Thread failing = new Thread(() -> Integer.parseInt("x"), "failing");
        failing.setUncaughtExceptionHandler((thread, thrown) -> System.out.println(thread.getName() + " " + thrown));
        failing.start();
        failing.join();
        Thread.ofVirtual().start(() -> System.out.println("virtual " + Thread.currentThread().isVirtual())).join();
    }
}
