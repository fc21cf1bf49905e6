// Monitors, parking, interrupts and the lives of threads, while other CPUs do the same. A lost wake-up is a hang.
// @cpus 4
// @sources race
// @javac -XDstringConcat=inline
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class RacingLocks {
    static final int THREADS = Race.THREADS, TURNS = 2000;

    static final class Counter {
        int count;

        synchronized void add(int depth) {
            if (depth == 0) count++;
            else add(depth - 1);
        }
    }

    static Counter[] counters;
    static int turn, tokens;
    static volatile int baton;

    public static void main(String[] args) throws Exception {
        exclusion();
        locksAndHashes();
        waiting();
        parking();
        lives();
        yielding();
    }

    /** With nobody to make way for, it must cost far less than a sleep. */
    static void yielding() {
        int quick = 0;
        for (int i = 0; i < 20_000; i++) {
            long start = System.nanoTime();
            Thread.yield();
            if (System.nanoTime() - start < 200_000) quick++;
        }
        Race.check(quick > 10_000, "most yields slept");
    }

    static void exclusion() throws Exception {
        Counter inMonitor = new Counter(), inLock = new Counter();
        ReentrantLock lock = new ReentrantLock();
        int rounds = Race.rounds("monitors and locks exclude", THREADS, 2, (thread, round) -> {
            for (int i = 0; i < TURNS; i++) {
                inMonitor.add(i % 64 == 0 ? 2 : 0);
                lock.lock();
                inLock.count++;
                lock.unlock();
                // The others then queue.
                if (i % 500 == 0) synchronized (inMonitor) { Thread.yield(); }
            }
        });
        Race.check(inMonitor.count == rounds * THREADS * TURNS && inLock.count == inMonitor.count, "an increment was lost");
    }

    /** The lock, the hash and the age share a word. */
    static void locksAndHashes() throws Exception {
        int[][] hashes = new int[THREADS][500];
        Race.rounds("locking, hashing and ageing keep each other's bits", THREADS, 3, (thread, round) -> {
            if (thread != 0) return;
            counters = new Counter[hashes[0].length];
            for (int i = 0; i < counters.length; i++) counters[i] = new Counter();
        }, (thread, round) -> {
            for (int i = 0; i < counters.length; i++) {
                if (thread % 2 == 0) counters[i].add(0);
                hashes[thread][i] = System.identityHashCode(counters[i]);
                counters[i].add(0);
                if (thread == 1 && round == 1 && i == 250) System.gc();
            }
        }, (thread, round) -> {
            Race.check(Arrays.equals(hashes[thread], hashes[0]), "an object had two hashes");
            for (Counter counter : counters) Race.check(counter.count == THREADS * 3 / 2, "an increment was lost");
        });
    }

    static void waiting() throws Exception {
        Object ring = new Object();
        Race.rounds("notifyAll passes a turn round", THREADS, 2, (thread, round) -> {
            for (int i = 0; i < 50; i++) {
                synchronized (ring) {
                    while (turn % THREADS != thread) ring.wait();
                    turn++;
                    ring.notifyAll();
                }
            }
        });
        // Thread 0 gives tokens, one `notify` each. The others give up by interrupt or time-out, and pass the notice on.
        Object pool = new Object();
        var takers = new AtomicReferenceArray<Thread>(THREADS);
        Race.rounds("notify meets time-outs and interrupts", THREADS, 2, (thread, round) -> takers.set(thread, Thread.currentThread()), (thread, round) -> {
            for (int i = 0; i < (thread == 0 ? 40 * (THREADS - 1) : 40); i++) {
                if (thread == 0 && i % 3 == 0) takers.get(1).interrupt();
                synchronized (pool) {
                    while (thread != 0 && tokens == 0) {
                        try {
                            pool.wait(thread == 2 ? 1 : 0);
                        } catch (InterruptedException expected) {
                            Race.check(thread == 1 && Thread.holdsLock(pool), "an interrupt went astray");
                        }
                    }
                    tokens += thread == 0 ? 1 : -1;
                    if (thread == 0) pool.notify();
                }
                if (thread == 0 && i % 4 == 0) Thread.yield();
            }
        }, (thread, round) -> Race.check(tokens == 0, "a token is left"));
    }

    static void parking() throws Exception {
        var threads = new AtomicReferenceArray<Thread>(THREADS);
        Race.rounds("unpark and interrupt always wake", THREADS, 2, (thread, round) -> threads.set(thread, Thread.currentThread()), (thread, round) -> {
            Thread next = threads.get((thread + 1) % THREADS);
            for (int i = 0; i < 50; i++) {
                while (baton % THREADS != thread) {
                    LockSupport.park();
                    Thread.interrupted();
                }
                baton = baton + 1;
                if (i % 2 == 0) LockSupport.unpark(next);
                else next.interrupt();
            }
        });
    }

    static int descend(int depth) {
        if (depth == 0) LockSupport.parkNanos(20_000);
        return depth == 0 ? 0 : descend(depth - 1) + 1;
    }

    /** Two threads start and join others, which the other two look at and wake, whether they are alive or not. */
    static void lives() throws Exception {
        var latest = new AtomicReferenceArray<Thread>(2);
        var finished = new AtomicInteger();
        int rounds = Race.rounds("threads start and end while they are looked at", THREADS, 2, (thread, round) -> {
            for (int i = 0; i < 10; i++) {
                if (thread < 2) {
                    Runnable work = () -> finished.addAndGet(descend(200) / 200);
                    Thread child = (i % 2 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).unstarted(work);
                    latest.set(thread, child);
                    child.start();
                    child.join();
                    Race.check(child.getState() == Thread.State.TERMINATED, "a joined thread lives");
                } else if (latest.get(i % 2) instanceof Thread other) {
                    LockSupport.unpark(other);
                    for (StackTraceElement frame : other.getStackTrace()) {
                        Race.check(!frame.getClassName().equals("Race"), "the frames are another thread's");
                    }
                    Race.check(Thread.activeCount() > 0, "no thread is listed");
                }
            }
        });
        Race.check(finished.get() == 20 * rounds, "a thread did not run");
    }
}
