// java.util.concurrent: atomics, locks, queues, pools and futures under contention.
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.LongStream;

public class Concurrency {
    static final int THREADS = 4, STEPS = 5000;
    static long guarded, written;

    record Cell(int value, Cell next) {}

    static class Fibonacci extends RecursiveTask<Integer> {
        final int n;

        Fibonacci(int n) {
            this.n = n;
        }

        @Override protected Integer compute() {
            if (n < 2) return n;
            var forked = new Fibonacci(n - 1).fork();
            return new Fibonacci(n - 2).compute() + forked.join();
        }
    }

    static void contend(ExecutorService pool) throws Exception {
        var count = new AtomicInteger();
        var slots = new AtomicLongArray(4);
        var adder = new LongAdder();
        var stack = new AtomicReference<Cell>();
        var map = new ConcurrentHashMap<Integer, Integer>();
        var lock = new ReentrantLock();
        var readWrite = new ReentrantReadWriteLock();
        var barrier = new CyclicBarrier(THREADS);
        var tasks = new ArrayList<Callable<Integer>>();
        for (int id = 0; id < THREADS; id++) {
            tasks.add(() -> {
                for (int i = 0; i < STEPS; i++) {
                    int value = i;
                    count.incrementAndGet();
                    slots.addAndGet(i & 3, (long) i << 30);
                    adder.add(i);
                    stack.updateAndGet(top -> new Cell(value, top));
                    map.merge(i % 7, i, Integer::sum);
                    lock.lock();
                    long before = guarded;
                    if (i % 200 == 0) Thread.yield();
                    guarded = before + 1;
                    lock.unlock();
                    if (i % 1000 == 0) {
                        barrier.await();
                        readWrite.writeLock().lock();
                        written++;
                        readWrite.writeLock().unlock();
                    }
                }
                return 1;
            });
        }
        for (Future<Integer> done : pool.invokeAll(tasks)) done.get();
        long stacked = 0;
        for (Cell cell = stack.get(); cell != null; cell = cell.next()) stacked += cell.value();
        System.out.println(List.of(count, slots, adder, stacked, new TreeMap<>(map), guarded, written));
    }

    public static void main(String[] args) throws Exception {
        try (var pool = Executors.newFixedThreadPool(THREADS)) {
            contend(pool);
            var queue = new ArrayBlockingQueue<Integer>(3);
            pool.submit(() -> {
                for (int i = 0; i < 1000; i++) queue.put(i);
                return null;
            });
            long hash = 0;
            for (int i = 0; i < 1000; i++) hash = hash * 31 + queue.take();
            System.out.println(hash + " " + queue.poll(2, TimeUnit.MILLISECONDS));

            var started = new CountDownLatch(1);
            Future<?> stuck = pool.submit(() -> {
                started.countDown();
                return new SynchronousQueue<>().take();
            });
            started.await();
            System.out.println(stuck.cancel(true) + " " + new Semaphore(0).tryAcquire(1, TimeUnit.MILLISECONDS));
            System.out.println(CompletableFuture.supplyAsync(() -> 6, pool)
                .thenCombine(CompletableFuture.supplyAsync(() -> 0), (a, b) -> "" + a / b)
                .exceptionally(thrown -> thrown.getCause().toString()).get());
        }
        try (var timer = Executors.newSingleThreadScheduledExecutor(); var forks = new ForkJoinPool(3)) {
            System.out.println(timer.schedule(() -> "later", 5, TimeUnit.MILLISECONDS).get() + " " + forks.invoke(new Fibonacci(18)));
        }
        System.out.println(LongStream.range(0, 30_000).parallel().map(n -> n * n % 11).sum());
    }
}
