// Soft, weak, final and phantom references, and cleaners: what is cleared, when, and what must survive.
// @options -Xmx32m
// @stress 20000
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

public class References {
    static final Semaphore EVENTS = new Semaphore(0);
    static volatile Phoenix risen;
    static Object kept, garbage;

    static class Phoenix {
        final int[] payload = {42};

        @Override
        @SuppressWarnings("removal")
        protected void finalize() {
            risen = this;
            EVENTS.release();
        }
    }

    static boolean collectUntilEvent() throws InterruptedException {
        for (int attempt = 0; attempt < 200; attempt++) {
            System.gc();
            if (EVENTS.tryAcquire(100, TimeUnit.MILLISECONDS)) return true;
        }
        return false;
    }

    static void weak() throws InterruptedException {
        var queue = new ReferenceQueue<Object>();
        kept = new Object();
        var live = new WeakReference<>(kept, queue);
        var dead = new WeakReference<>(new Object(), queue);
        var soft = new SoftReference<>(new Object());
        var behindSoft = new WeakReference<>(soft.get());
        System.gc();
        System.out.println("weak " + (live.get() == kept) + " " + dead.get() + " " + (queue.remove() == dead) + " " + queue.poll());
        System.out.println("behind a soft one " + (behindSoft.get() == soft.get()) + " " + behindSoft.refersTo(null));
        // Compiled code must not take the referent for an ordinary field, which a loop need read only once.
        var young = new WeakReference<>(new Object());
        for (int n = 0; young.get() != null; n++) {
            garbage = new byte[200];
            if (n % 200_000 == 199_999) System.gc();
        }
        live.clear();
        System.out.println("cleared " + live.get() + " " + live.enqueue() + " " + live.enqueue() + " " + (queue.poll() == live));
    }

    static void soft() {
        var cache = new ArrayList<SoftReference<byte[]>>();
        for (int i = 0; i < 200; i++) cache.add(new SoftReference<>(new byte[1 << 19]));
        System.out.println("soft " + cache.getFirst().refersTo(null) + " " + new byte[12 << 20].length);
    }

    static List<Reference<Phoenix>> watch(ReferenceQueue<Phoenix> queue) {
        var phoenix = new Phoenix();
        return List.of(new WeakReference<>(phoenix), new PhantomReference<>(phoenix, queue));
    }

    static void resurrection() throws InterruptedException {
        var queue = new ReferenceQueue<Phoenix>();
        List<Reference<Phoenix>> watchers = watch(queue);
        System.out.println("finalized " + collectUntilEvent());
        System.gc();
        System.out.println(risen.payload[0] + " " + watchers.get(0).get() + " " + watchers.get(1).refersTo(risen) + " " + queue.poll());
        risen = null;
        Reference<?> phantom;
        do System.gc(); while ((phantom = queue.remove(100)) == null);
        System.out.println("phantom " + (phantom == watchers.get(1)) + " " + phantom.refersTo(null) + ", finalized again: " + (risen != null));
    }

    static void table() throws InterruptedException {
        var map = new WeakHashMap<Object, Integer>();
        var keys = new ArrayList<Object>();
        for (int i = 0; i < 20_000; i++) {
            Object key = new Object();
            map.put(key, i);
            if (i % 100 == 0) keys.add(key);
        }
        for (System.gc(); map.size() > keys.size(); System.gc()) Thread.sleep(10);
        System.out.println("table " + map.size() + " " + keys.stream().mapToInt(map::get).sum());
    }

    public static void main(String[] args) throws InterruptedException {
        weak();
        soft();
        resurrection();
        table();
        Cleaner.create().register(new Object(), EVENTS::release);
        System.out.println("cleaned " + collectUntilEvent());
    }
}
