// Flat fields hold what was stored, by every route, and leave their neighbours alone.
// @sources values
import ibrik.value.*;
import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;

public class ValueFields {
    static class Base implements Serializable {
        long wide;
        byte narrow;
        @Flattenable Samples.Odd odd;
    }

    static class Middle extends Base {
        @Flattenable Samples.Tiny tiny;
        @Flattenable Samples.Named named;
        boolean flag;
        @Flattenable Samples.Empty empty;
    }

    static class Holder extends Middle implements Cloneable {
        @Flattenable Samples.Widths widths;
        short small;
        @Flattenable Samples.Deep deep;
        @Flattenable volatile Samples.Vec shared;
        @Flattenable Samples.Vec vec;
        Samples.Vec plain;
        String text;

        Holder fill(int n) {
            wide = ~n; narrow = (byte) n; flag = n % 2 == 0; small = (short) ~n; text = n % 2 == 0 ? "even" : "odd";
            odd = Samples.Odd.of(n); tiny = Samples.Tiny.of(~n); named = Samples.Named.of(n); empty = new Samples.Empty();
            widths = Samples.Widths.of(n); deep = Samples.Deep.of(n);
            shared = Samples.Vec.of(n + 1); vec = Samples.Vec.of(n); plain = n % 2 == 0 ? null : vec;
            return this;
        }

        void verify(int n) {
            Check.that(wide == ~n && narrow == (byte) n && flag == (n % 2 == 0) && small == (short) ~n);
            Check.that(odd.letter() == (char) -n && odd.flag() == (n % 2 == 1) && tiny.bits() == (byte) ~n);
            Check.that(widths.b() == (byte) -n && widths.c() == (char) -n && widths.s() == (short) -n);
            Check.that(deep.second().named().rank == n + 1 && deep.first().vec().z() == -n - 1);
            Check.equal(n % 2 == 0 ? "even" : "odd", text);
            Check.equal(Samples.Named.of(n), named);
            Check.equal(new Samples.Empty(), empty);
            Check.equal(Samples.Widths.of(n), widths);
            Check.equal(Samples.Deep.of(n), deep);
            Check.equal(Samples.Vec.of(n + 1), shared);
            Check.equal(n % 2 == 0 ? null : Samples.Vec.of(n), plain);
        }

        @Override public Holder clone() throws CloneNotSupportedException { return (Holder) super.clone(); }
    }

    @ValueType
    record Money(long cents, String currency) {
        @Flattenable static final Money ZERO = new Money(0, "EUR");
        @Flattenable static Money total = ZERO;
        @Flattenable static volatile Money latest = ZERO;
        @Flattenable static Samples.Nest nest = Samples.Nest.of(1);

        Money {
            if (cents < 0) throw new IllegalArgumentException("debt");
        }
    }

    /** Its constructor reads what it has written, calls its own methods and lets itself be seen. */
    @ValueType
    static final class Built {
        static Built last;
        @Flattenable final Samples.Vec origin;
        final double twice;

        Built(int seed) {
            origin = Samples.Vec.of(seed);
            twice = doubled();
            last = this;
        }

        private double doubled() { return 2 * origin.x(); }
    }

    @ValueType
    record Block(@Flattenable Samples.Deep a, @Flattenable Samples.Deep b, @Flattenable Samples.Deep c, @Flattenable Samples.Deep d) {}

    @ValueType
    record Huge(@Flattenable Block a, @Flattenable Block b, @Flattenable Block c, @Flattenable Block d) {}

    @Flattenable static Huge huge;

    static final VarHandle VEC, NAMED, TOTAL;
    static final MethodHandle GET, SET, MAKE;

    static {
        try {
            var lookup = MethodHandles.lookup();
            VEC = lookup.findVarHandle(Holder.class, "vec", Samples.Vec.class);
            NAMED = lookup.findVarHandle(Holder.class, "named", Samples.Named.class);
            TOTAL = lookup.findStaticVarHandle(Money.class, "total", Money.class);
            GET = lookup.findGetter(Holder.class, "deep", Samples.Deep.class);
            SET = lookup.findSetter(Holder.class, "deep", Samples.Deep.class);
            MAKE = lookup.findConstructor(Money.class, MethodType.methodType(void.class, long.class, String.class));
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
    }

    public static void main(String[] arguments) throws Throwable {
        var holder = new Holder();
        Check.hot("instance fields", n -> holder.fill(n).verify(n));
        Check.hot("a read is a copy", n -> {
            holder.vec = Samples.Vec.of(n);
            var before = holder.vec;
            holder.vec = new Samples.Vec(before.y(), before.z(), holder.vec.x());
            Check.equal(Samples.Vec.of(n), before);
            Check.that(holder.vec.z() == n && holder.vec.x() == n * 0.5);
        });
        Check.hot("statics", n -> {
            Money.latest = Money.total = new Money(Money.total.cents() + n + Money.ZERO.cents(), Money.latest.currency());
            Check.equal(Samples.Nest.of(n + 1), Money.nest);
            Money.nest = Samples.Nest.of(n + 2);
        });
        System.out.println(Money.total + " " + Money.latest + " " + Money.nest);
        Check.hot("constructors", n -> Check.that(new Built(n).twice == 2 * n && Built.last.origin.x() == n));
        var block = new Block(Samples.Deep.of(1), Samples.Deep.of(2), Samples.Deep.of(3), Samples.Deep.of(4));
        huge = new Huge(block, block, block, block);
        Check.hot("a huge value", n -> Check.that(huge.d().c().second().named().rank == 4));

        var copy = holder.fill(7).clone();
        holder.fill(8);
        copy.verify(7);
        handles(holder);
        reflection(holder);
        serialisation();
        loaders();
    }

    static void handles(Holder holder) throws Throwable {
        Check.hot("method handles", n -> {
            SET.invokeExact(holder, Samples.Deep.of(n));
            Check.that(holder.deep.first().named().rank == n);
            Check.equal(holder.deep, (Samples.Deep) GET.invokeExact(holder));
            Check.that(((Money) MAKE.invokeExact((long) n, "GBP")).cents() == n);
        });
        Check.hot("variable handles", n -> {
            VEC.set(holder, Samples.Vec.of(n));
            Check.equal(Samples.Vec.of(n), (Samples.Vec) VEC.getAndSet(holder, Samples.Vec.of(n + 1)));
            Check.that(VEC.compareAndSet(holder, (Samples.Vec) VEC.getVolatile(holder), Samples.Vec.of(n + 2)));
            Check.that(!VEC.compareAndSet(holder, Samples.Vec.of(n), Samples.Vec.of(0)) && holder.vec.x() == n + 2);
            NAMED.setRelease(holder, Samples.Named.of(n));
            Check.equal(Samples.Named.of(n), (Samples.Named) NAMED.getAcquire(holder));
            TOTAL.setOpaque(new Money(n, "CHF"));
            Check.that(Money.total.cents() == n && ((Money) TOTAL.get()).cents() == n);
        });
        Check.fails(ClassCastException.class, () -> VEC.set(holder, (Object) "text"));
    }

    static void reflection(Holder holder) throws Throwable {
        var copy = new Holder();
        holder.fill(21);
        for (Class<?> type = Holder.class; type != Object.class; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) field.set(copy, field.get(holder));
        }
        copy.verify(21);
        Field widths = Holder.class.getDeclaredField("widths"), total = Money.class.getDeclaredField("total");
        Field inner = Samples.Nest.class.getDeclaredField("vec");
        inner.setAccessible(true);
        var constructor = Money.class.getDeclaredConstructor(long.class, String.class);
        Check.hot("reflection", n -> {
            widths.set(copy, Samples.Widths.of(n));
            Check.equal(Samples.Widths.of(n), widths.get(copy));
            total.set(null, constructor.newInstance((long) n, "SEK"));
            Check.equal(new Money(n, "SEK"), total.get(null));
            Check.equal(Samples.Vec.of(n), inner.get(Samples.Nest.of(n)));
        });
        Check.fails(IllegalArgumentException.class, () -> widths.set(copy, Samples.Vec.of(1)));
        Check.fails(InvocationTargetException.class, () -> constructor.newInstance(-1L, ""));
        System.out.println(widths + " " + Modifier.toString(Samples.Named.class.getModifiers()) + " " + widths.getModifiers());
        System.out.println(Arrays.toString(Samples.Nest.class.getRecordComponents()) + inner.isAnnotationPresent(Flattenable.class));
    }

    static void serialisation() throws Exception {
        Samples.Nest[] array = Values.newFlatArray(Samples.Nest.class, 3);
        Arrays.setAll(array, Samples.Nest::of);
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(new Object[] {new Holder().fill(33), array, Samples.Named.of(4), Samples.Named.of(4), Samples.Named.of(5)});
        }
        var back = (Object[]) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        ((Holder) back[0]).verify(33);
        System.out.println(Arrays.deepToString(Arrays.copyOfRange(back, 1, back.length)));
    }

    public static class Plugin implements java.util.function.IntFunction<Object> {
        @Flattenable Samples.Nest nest;

        @Override public Object apply(int seed) {
            Samples.Nest[] array = Values.newFlatArray(Samples.Nest.class, 2);
            nest = Samples.Nest.of(seed);
            array[1] = nest;
            return array;
        }
    }

    /** Defines its own copies of the plugin and of the samples. */
    static class Isolating extends ClassLoader {
        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("Samples") && !name.endsWith("Plugin")) return super.loadClass(name, resolve);
            if (findLoadedClass(name) instanceof Class<?> loaded) return loaded;
            try (var in = getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException exception) {
                throw new ClassNotFoundException(name, exception);
            }
        }
    }

    static void loaders() throws Throwable {
        for (int round = 0; round < 3; round++) {
            var plugin = new Isolating().loadClass("ValueFields$Plugin").getConstructor().newInstance();
            var array = (Object[]) ((java.util.function.IntFunction<?>) plugin).apply(round);
            System.gc();
            Check.fails(ArrayStoreException.class, () -> array[0] = Samples.Nest.of(1));
            System.out.println(array[1] + " " + (array[1] instanceof Samples.Nest) + " " + array[0]);
        }
    }
}
