package demo;

import ibrik.value.ValueType;
import java.lang.ref.*;
import java.util.*;

/** The identity lint must warn of exactly the lines that end in a comment. */
class Careless {
    @ValueType
    record Point(int x) {
        void lockSelf() { synchronized (this) {} } // locking
    }

    static class Cache extends WeakHashMap<Object, Object> {}

    Point field;
    static Point[][] grid;

    static Point make() { return new Point(1); }

    void locks(long wide, Point parameter, Object unknown, boolean choice) throws InterruptedException {
        synchronized (parameter) {} // locking
        synchronized (field) {} // locking
        synchronized (make()) {} // locking
        synchronized (grid[0][1]) {} // locking
        synchronized (grid[0]) {}
        synchronized ((Point) unknown) {} // locking
        synchronized (unknown) {}
        Object local = choice ? new Point(2) : null;
        for (int i = 0; i < wide; i++) {
            synchronized (local) {} // locking
        }
        local = choice ? parameter : "text";
        synchronized (local) {}
        local = parameter;
        try {
            parameter.wait(wide, 1); // waiting on
        } catch (RuntimeException exception) {
            local.notifyAll(); // notifying
            exception.notify();
        }
    }

    void references(Point point, ReferenceQueue<Object> queue, Cleaner cleaner, Cache cache) {
        new WeakReference<>(point); // a weak reference to
        new SoftReference<>(point, queue); // a soft reference to
        new PhantomReference<>(point, queue); // a phantom reference to
        new WeakReference<>(new Point[] {point});
        cleaner.register(point, () -> {}); // registering a cleaner for
        Map<Object, Object> weak = new WeakHashMap<>(), strong = new HashMap<>();
        weak.put(point, "value"); // a WeakHashMap key of
        weak.put("key", point);
        strong.put(point, "value");
        cache.computeIfAbsent(point, key -> key); // a WeakHashMap key of
    }

    public static void main(String[] arguments) {
        System.out.println(ibrik.value.Values.defaultValue(Point.class));
    }
}
