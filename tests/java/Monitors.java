// Mutual exclusion, recursion, wait and notify, and the states that a thread shows meanwhile.
// @javac -XDstringConcat=inline
public class Monitors {
    static final Object LOCK = new Object();
    static long counter;
    static int slot, released;

    static synchronized void staticAdd() {
        counter++;
    }

    static int nest(Object lock, int depth) throws InterruptedException {
        synchronized (lock) {
            if (depth > 0) return nest(lock, depth - 1) + 1;
            lock.wait(1);
            return 0;
        }
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
        System.out.println(state);
    }

    abstract static class Worker extends Thread {
        abstract void work() throws InterruptedException;

        @Override public void run() {
            try {
                work();
            } catch (InterruptedException interrupted) {
                System.out.println("interrupted, holding the lock: " + Thread.holdsLock(LOCK) + ", flag: " + isInterrupted());
            }
        }

        Thread started() {
            start();
            return this;
        }
    }

    static void contend() throws InterruptedException {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Worker() {
                @Override void work() {
                    for (int n = 0; n < 10_000; n++) {
                        synchronized (Monitors.class) {
                            long before = counter;
                            if (n % 500 == 0) Thread.yield();
                            counter = before + new int[n & 7].length;
                            staticAdd();
                        }
                    }
                }
            }.started();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(counter);
    }

    static void handOver() throws InterruptedException {
        Thread producer = new Worker() {
            @Override void work() throws InterruptedException {
                for (int n = 1; n <= 1000; n++) {
                    synchronized (LOCK) {
                        while (slot != 0) LOCK.wait();
                        slot = n;
                        LOCK.notify();
                    }
                }
            }
        }.started();
        long hash = 0;
        for (int n = 1; n <= 1000; n++) {
            synchronized (LOCK) {
                while (slot == 0) LOCK.wait();
                hash = hash * 31 + slot;
                slot = 0;
                LOCK.notify();
            }
        }
        producer.join();
        System.out.println(hash);
    }

    static Thread waiter(long milliseconds) {
        return new Worker() {
            @Override void work() throws InterruptedException {
                synchronized (LOCK) {
                    while (slot == 0) LOCK.wait(milliseconds);
                    released++;
                }
            }
        }.started();
    }

    public static void main(String[] args) throws InterruptedException {
        contend();
        handOver();
        Thread first, second;
        synchronized (LOCK) {
            first = waiter(0);
            await(first, Thread.State.BLOCKED);
            System.gc();
        }
        await(first, Thread.State.WAITING);
        await(second = waiter(1_000_000), Thread.State.TIMED_WAITING);
        Thread third = waiter(0);
        await(third, Thread.State.WAITING);
        third.interrupt();
        third.join();
        synchronized (LOCK) {
            slot = 1;
            LOCK.notifyAll();
        }
        first.join();
        second.join();
        Object lock = new Object();
        System.out.println(released + " " + first.getState() + " " + nest(lock, 600) + " " + Thread.holdsLock(lock));
        for (int misuse = 0; misuse < 4; misuse++) {
            try {
                if (misuse == 0) lock.notify();
                if (misuse == 1) lock.wait();
                synchronized (misuse == 2 ? null : lock) {
                    lock.wait(-1);
                }
            } catch (RuntimeException refused) {
                System.out.println(refused.getClass().getName());
            }
        }
    }
}
