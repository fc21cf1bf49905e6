import io.reactivex.rxjava3.core.Flowable;
import io.reactivex.rxjava3.schedulers.Schedulers;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** RxJava moves items between threads under back pressure, with timers and retries. */
public class Driver {
    public static void main(String[] args) {
        System.out.println(Flowable.range(0, 200_000).subscribeOn(Schedulers.io()).observeOn(Schedulers.computation())
            .groupBy(n -> n % 4).flatMapSingle(group -> group.observeOn(Schedulers.io()).reduce(0L, (sum, n) -> sum * 3 + n))
            .toSortedList().blockingGet());
        System.out.println(Flowable.range(1, 50_000).parallel(3).runOn(Schedulers.newThread()).map(n -> (long) n * n).reduce(Long::sum).blockingSingle());
        System.out.println(Flowable.interval(1, TimeUnit.MILLISECONDS).onBackpressureBuffer().zipWith(Flowable.just("a", "b", "c"), (n, s) -> s + n).toList().blockingGet());
        var tries = new AtomicInteger();
        System.out.println(Flowable.fromCallable(() -> 60 / (tries.incrementAndGet() / 4)).retry(5).blockingFirst() + " after " + tries);
        System.out.println(Flowable.never().timeout(5, TimeUnit.MILLISECONDS).onErrorReturn(Throwable::getClass).blockingFirst());
    }
}
