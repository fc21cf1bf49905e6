import com.github.benmanes.caffeine.cache.*;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Caffeine expires by a clock of ours, evicts under parallel use, and drops weak keys. */
public class Driver {
    public static void main(String[] args) throws Exception {
        var clock = new AtomicLong();
        LoadingCache<Integer, String> timed = Caffeine.newBuilder().executor(Runnable::run).ticker(clock::get)
            .expireAfterWrite(5000, TimeUnit.NANOSECONDS).recordStats().build(Integer::toHexString);
        var random = new java.util.Random(2);
        while (clock.incrementAndGet() < 200_000) timed.get(random.nextInt(3000));
        System.out.println(timed.stats().hitCount() + " " + timed.stats().loadCount());

        LoadingCache<Integer, Long> bounded = Caffeine.newBuilder().maximumSize(500).build(key -> (long) key * key);
        System.out.println(IntStream.range(0, 200_000).parallel().mapToLong(i -> bounded.get(i * 31 % 2000)).sum());

        Cache<Object, String> weak = Caffeine.newBuilder().weakKeys().build();
        for (int i = 0; i < 100; i++) weak.put(i == 0 ? clock : new Object(), "value");
        for (; weak.estimatedSize() > 1; weak.cleanUp()) System.gc();
        System.out.println(weak.getIfPresent(clock));
    }
}
