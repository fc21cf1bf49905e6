// 100,000 parked virtual threads fit in 2 GB.
// @memory 2G
// @modes mixed
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

public class ManyVirtualThreads {
    public static void main(String[] args) throws Exception {
        var threads = new Thread[100_000];
        CountDownLatch parked = new CountDownLatch(threads.length), released = new CountDownLatch(1);
        var sum = new AtomicLong();
        for (int i = 0; i < threads.length; i++) {
            int number = i;
            threads[i] = Thread.startVirtualThread(() -> {
                parked.countDown();
                try {
                    released.await();
                    sum.addAndGet(number);
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            });
        }
        parked.await();
        released.countDown();
        for (Thread thread : threads) thread.join();
        System.out.println(sum + " " + threads[0].isVirtual());
    }
}
