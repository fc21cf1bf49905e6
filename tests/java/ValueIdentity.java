// Values have no identity: ==, identity hashes, locks and references, also in code compiled before any value existed.
// @ibrik-only
// @sources values
import ibrik.value.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.atomic.*;

public class ValueIdentity {
    static boolean same(Object first, Object second) { return first == second; }

    static boolean differ(Object first, Object second) { return first != second; }

    static int hash(Object object) { return System.identityHashCode(object); }

    static int lock(Object object) { synchronized (object) { return 1; } }

    static Object weak(Object object) { return new WeakReference<>(object).get(); }

    static Object swap(Object[] array, Object element) {
        Object old = array[1];
        array[1] = element;
        return old;
    }

    public static void main(String[] arguments) throws Throwable {
        Object[] objects = {new Object(), "text", new int[0]}, array = new Object[2];
        var reference = new AtomicReference<>();
        Check.hot("before any value type", n -> {
            Object first = objects[n % 3], second = objects[n / 3 % 3];
            Check.that(same(first, second) != differ(first, second) && hash(first) == hash(first));
            Check.that(lock(first) == 1 && weak(first) == first && reference.compareAndSet(swap(array, first), first));
        });
        // This frame is compiled and running when the first value class loads.
        int matches = 0;
        for (int n = 0; n < 100_000; n++) {
            if (n == 90_000) Arrays.setAll(objects, index -> firstValue());
            if (objects[n % 3] == objects[(n + 1) % 3]) matches++;
        }
        Check.equal(10_000, matches);
        Later.run();
    }

    static Object firstValue() {
        try {
            return Class.forName("Samples$Tiny").getDeclaredConstructor(byte.class).newInstance((byte) 1);
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
    }

    @ValueType record Floats(float single, double twice) {}

    @ValueType record Box(Object content) {}

    @ValueType record Twin(byte bits) {}

    /** It inherits equals and hashCode. */
    @ValueType
    static final class Bare {
        static volatile boolean finalised;
        final int number;

        Bare(int number) { this.number = number; }

        @Override @SuppressWarnings("removal") protected void finalize() { finalised = true; }
    }

    static class Cell { @Flattenable Samples.Nest flat; Samples.Nest plain; }

    static class Later {
        static void run() throws Throwable {
            oldCode();
            substitutability();
            refusals();
            atomics();
        }

        static void alike(Object first, Object second) {
            Check.that(same(first, second) && !differ(second, first) && hash(first) == hash(second));
        }

        static void oldCode() {
            alike(Samples.Vec.of(1), Samples.Vec.of(1));
            Check.fails(IdentityException.class, () -> lock(Samples.Vec.of(1)));
            Check.fails(IdentityException.class, () -> weak(Samples.Vec.of(1)));
            var flat = Values.newFlatArray(Samples.Vec.class, 2);
            alike(new Samples.Vec(0, 0, 0), swap(flat, Samples.Vec.of(3)));
            alike(Samples.Vec.of(3), flat[1]);
            Check.fails(NullPointerException.class, () -> swap(flat, null));
        }

        static Object nested(int depth, Object core) {
            for (int level = 0; level < depth; level++) core = new Box(core);
            return core;
        }

        static void substitutability() throws Throwable {
            Object token = new Object();
            float otherNaN = Float.intBitsToFloat(0x7fc00001);
            Check.hot("substitutability", n -> {
                Check.that(Samples.Vec.of(n) == Samples.Vec.of(n) && Samples.Vec.of(n) != Samples.Vec.of(n + 1));
                Check.that(Samples.Nest.of(n) == Samples.Nest.of(n) && Samples.Odd.of(n) != new Samples.Odd((char) -n, n % 2 == 0));
                Check.that(new Floats(Float.NaN, Double.NaN) == new Floats(Float.NaN, Double.NaN));
                Check.that(new Floats(Float.NaN, n) != new Floats(otherNaN, n) && new Floats(n, 0.0) != new Floats(n, -0.0));
                Check.that(new Box(token) == new Box(token) && new Box(new int[0]) != new Box(new int[0]) && new Box(null) != new Box(token));
                Check.that(new Box(Samples.Vec.of(n)) == new Box(Samples.Vec.of(n)) && new Box(Samples.Tiny.of(n)) != new Box(new Twin((byte) n)));
                Check.that(differ(Samples.Tiny.of(n), new Twin((byte) n)) && differ(Samples.Tiny.of(n), null) && differ(token, new Box(token)));
                Check.that(new Bare(n).equals(new Bare(n)) && new Bare(n).hashCode() == hash(new Bare(n)));
                alike(Samples.Widths.of(n), Samples.Widths.of(n));
                alike(new Samples.Empty(), new Samples.Empty());
            });
            alike(Samples.Deep.of(4), Samples.Deep.of(4));
            alike(nested(20_000, token), nested(20_000, token));
            Check.that(differ(nested(20_000, token), nested(20_000, "text")));

            int before = hash(new Box(token));
            var hashes = new HashSet<Integer>();
            for (int n = 0; n < 1000; n++) hashes.add(hash(Samples.Vec.of(n)));
            System.gc();
            Thread.sleep(20);
            Check.that(hash(new Box(token)) == before && hashes.size() > 990 && !Bare.finalised);
            var map = new IdentityHashMap<Object, Integer>();
            for (int n = 0; n < 200; n++) map.merge(Samples.Nest.of(n % 50), 1, Integer::sum);
            Check.that(map.size() == 50 && map.get(Samples.Nest.of(7)) == 4);
        }

        static void refusals() throws Throwable {
            Object value = Samples.Named.of(1), token = new Object();
            Check.hot("refusals", n -> {
                Object either = Check.seldom(n) ? Samples.Vec.of(n) : token;
                try {
                    synchronized (either) { Check.that(either == token); }
                } catch (IdentityException exception) {
                    Check.that(either != token && exception.getMessage().contains("Samples$Vec"));
                }
            });
            Check.that(!Thread.holdsLock(value));
            Check.fails(IllegalMonitorStateException.class, value::wait);
            Check.fails(IllegalMonitorStateException.class, () -> value.wait(1));
            Check.fails(IllegalMonitorStateException.class, value::notify);
            Check.fails(IllegalMonitorStateException.class, value::notifyAll);
            Check.fails(IdentityException.class, () -> new WeakReference<>(value, new ReferenceQueue<>()));
            Check.fails(IdentityException.class, () -> new SoftReference<>(value));
            Check.fails(IdentityException.class, () -> new PhantomReference<>(value, null));
            Check.fails(IdentityException.class, () -> Cleaner.create().register(value, () -> {}));
            var map = new WeakHashMap<Object, Object>();
            Check.fails(IdentityException.class, () -> map.put(value, token));
            map.put(token, value);
            Check.that(map.size() == 1 && map.get(token) == Samples.Named.of(1) && !map.containsKey(value));
            // An array of values has an identity like any other.
            var flat = Values.newFlatArray(Samples.Vec.class, 1);
            Check.that(lock(flat) == 1 && weak(flat) == flat && differ(flat, flat.clone()));
        }

        static void atomics() throws Throwable {
            var cell = new Cell();
            var flatArray = Values.newFlatArray(Samples.Nest.class, 2);
            var plainArray = new Samples.Nest[2];
            cell.flat = cell.plain = flatArray[1] = plainArray[1] = Samples.Nest.of(0);
            var reference = new AtomicReference<>(Samples.Nest.of(0));
            Check.hot("compare and set", n -> {
                Samples.Nest old = Samples.Nest.of(n), next = Samples.Nest.of(n + 1);
                Check.that(FLAT.compareAndSet(cell, old, next) && !FLAT.compareAndSet(cell, old, old));
                Check.that((Samples.Nest) PLAIN.compareAndExchange(cell, old, next) == old && cell.plain == next);
                Check.that(ELEMENT.compareAndSet(flatArray, 1, old, next) && ELEMENT.compareAndSet(plainArray, 1, old, next));
                Check.that(reference.compareAndSet(old, next) && !reference.compareAndSet(old, old));
                while (!PLAIN.weakCompareAndSet(cell, Samples.Nest.of(n + 1), next)) Thread.onSpinWait();
            });
        }

        static final VarHandle FLAT, PLAIN, ELEMENT = MethodHandles.arrayElementVarHandle(Samples.Nest[].class);

        static {
            try {
                FLAT = MethodHandles.lookup().findVarHandle(Cell.class, "flat", Samples.Nest.class);
                PLAIN = MethodHandles.lookup().findVarHandle(Cell.class, "plain", Samples.Nest.class);
            } catch (ReflectiveOperationException exception) {
                throw new AssertionError(exception);
            }
        }
    }
}
