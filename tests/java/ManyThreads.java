// 10,000 sleeping threads fit in 256 MB, and each has its whole stack again when it wakes.
// @modes mixed
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

public class ManyThreads {
    static int depth(int left) { return left == 0 ? 0 : 1 + depth(left - 1); }

    public static void main(String[] args) throws Exception {
        var threads = new Thread[10_000];
        var asleep = new CountDownLatch(threads.length);
        var sum = new AtomicLong();
        for (int i = 0; i < threads.length; i++) {
            int number = i;
            threads[i] = new Thread(() -> {
                asleep.countDown();
                try {
                    Thread.sleep(Long.MAX_VALUE);
                } catch (InterruptedException expected) {
                    sum.addAndGet(number + depth(number % 100 == 0 ? 2000 : 5));
                }
            });
            threads[i].start();
        }
        asleep.await();
        System.gc();
        for (Thread thread : threads) thread.interrupt();
        for (Thread thread : threads) thread.join();
        System.out.println(sum);
    }
}
