// Which containers start as the default value and refuse null, and that no route shows a default before its class is
// initialised.
// @ibrik-only
// @sources values
// @options --sun-misc-unsafe-memory-access=allow
import ibrik.value.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;

public class ValueDefaults {
    static final Samples.Vec ZERO = new Samples.Vec(0, 0, 0), ONE = Samples.Vec.of(1);
    static final Samples.Nest NEST = new Samples.Nest(Samples.Tiny.of(0), new Samples.Named(null, 0, null), new Samples.Empty(), ZERO, null);
    static final Class<NullPointerException> REFUSED = NullPointerException.class;

    static class Holder {
        @Flattenable static Samples.Vec common;
        @Flattenable static volatile Samples.Vec commonShared;
        static Samples.Vec commonPlain;
        @Flattenable Samples.Vec vec;
        @Flattenable volatile Samples.Vec shared;
        @Flattenable Samples.Nest nest;
        @Flattenable Samples.Empty empty;
        Samples.Vec plain;

        void set(int which, Samples.Vec value) {
            switch (which) {
                case 0 -> vec = value;
                case 1 -> shared = value;
                case 2 -> common = value;
                default -> commonShared = value;
            }
        }
    }

    @ValueType
    record Strict(int positive) {
        @Flattenable static Strict own;
        static final Strict EARLY = own;

        Strict {
            if (positive <= 0) throw new IllegalArgumentException();
        }
    }

    /** sun.misc.Unsafe, by reflection so that javac does not warn. */
    static Object unsafe(String name, Object... arguments) throws Throwable {
        Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        var method = Arrays.stream(instance.getType().getMethods()).filter(each -> each.getName().equals(name)).findFirst();
        try {
            return method.orElseThrow().invoke(instance.get(null), arguments);
        } catch (InvocationTargetException exception) {
            throw exception.getCause();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        defaults();
        nullInFields();
        nullInArrays();
        initialisation();
        tearing();
    }

    static void defaults() throws Throwable {
        Check.that(Holder.common == ZERO && Holder.commonShared == ZERO && Holder.commonPlain == null);
        Check.that(Strict.EARLY.positive() == 0 && Strict.own == Values.defaultValue(Strict.class));
        Check.hot("defaults", n -> {
            var holder = new Holder();
            Check.that(holder.vec == ZERO && holder.shared == ZERO && holder.nest == NEST && holder.plain == null);
            Check.that(holder.empty != null && Values.defaultValue(Samples.Nest.class) == NEST);
            Check.that(Values.newFlatArray(Samples.Nest.class, 3)[n % 3] == NEST && (new Samples.Vec[3])[n % 3] == null);
        });
        Check.that((new Samples.Vec[2][2])[1][1] == null && Array.get(Array.newInstance(Samples.Vec.class, 1), 0) == null);
        var raw = (Holder) unsafe("allocateInstance", Holder.class);
        for (String name : List.of("vec", "shared")) {
            Field field = Holder.class.getDeclaredField(name);
            Check.that(field.get(raw) == ZERO && MethodHandles.lookup().unreflectVarHandle(field).getVolatile(raw) == ZERO);
            Check.that(unsafe("getObject", raw, unsafe("objectFieldOffset", field)) == ZERO);
            Check.that(MethodHandles.lookup().unreflectVarHandle(field).compareAndSet(raw, ZERO, ONE) && field.get(raw) == ONE);
        }
        var flat = Values.newFlatArray(Samples.Vec.class, 1);
        Check.that(Values.isFlat(flat) && Values.isFlat(flat.clone()));
        for (Object other : new Object[] {null, ONE, new Samples.Vec[1], new Object[1], new int[1]}) Check.that(!Values.isFlat(other));
        for (Class<?> type : List.of(String.class, int.class, Holder.class, Samples.Vec[].class, Samples.Weighted.class)) {
            Check.fails(IllegalArgumentException.class, () -> Values.defaultValue(type));
            Check.fails(IllegalArgumentException.class, () -> Values.newFlatArray(type, 1));
        }
        Check.fails(REFUSED, () -> Values.defaultValue(null));
        Check.fails(REFUSED, () -> Values.newFlatArray(null, 1));
        Check.fails(OutOfMemoryError.class, () -> Values.newFlatArray(Samples.Deep.class, Integer.MAX_VALUE - 8));
    }

    static void nullInFields() throws Throwable {
        var holder = new Holder();
        Check.hot("null in fields", n -> {
            holder.set(n & 3, ONE);
            holder.plain = n % 2 == 0 ? ONE : null;
            if (!Check.seldom(n)) return;
            Check.fails(REFUSED, () -> holder.set(n & 3, null));
            Check.fails(REFUSED, () -> holder.empty = null);
            Check.fails(REFUSED, () -> new Samples.Deep((byte) 0, NEST, null));
        });
        for (String name : List.of("vec", "shared", "common", "commonShared")) {
            Field field = Holder.class.getDeclaredField(name);
            VarHandle variable = MethodHandles.lookup().unreflectVarHandle(field);
            Check.fails(REFUSED, () -> field.set(holder, null));
            var setters = List.of(MethodHandles.lookup().unreflectSetter(field), variable.toMethodHandle(VarHandle.AccessMode.SET_VOLATILE),
                    variable.toMethodHandle(VarHandle.AccessMode.GET_AND_SET));
            for (MethodHandle setter : setters) {
                MethodHandle bound = Modifier.isStatic(field.getModifiers()) ? setter : setter.bindTo(holder);
                Check.fails(REFUSED, () -> bound.invoke((Samples.Vec) null));
            }
            Check.that(field.get(holder) == ONE);
        }
        Object offset = unsafe("objectFieldOffset", Holder.class.getDeclaredField("vec"));
        Check.fails(REFUSED, () -> unsafe("putObject", holder, offset, null));
        Check.fails(REFUSED, () -> unsafe("compareAndSwapObject", holder, offset, ONE, null));
        unsafe("putObject", holder, offset, Samples.Vec.of(5));
        Check.that(holder.vec == Samples.Vec.of(5));
    }

    static <T> void store(T[] array, T element) { array[1] = element; }

    static void nullInArrays() throws Throwable {
        Samples.Vec[] flat = Values.newFlatArray(Samples.Vec.class, 3), plain = new Samples.Vec[3];
        Check.hot("null in arrays", n -> {
            store(flat, ONE);
            store(plain, n % 2 == 0 ? ONE : null);
            try {
                flat[0] = Check.seldom(n) ? null : ONE;
                Check.that(!Check.seldom(n));
            } catch (NullPointerException exception) {
                Check.that(Check.seldom(n));
                Check.fails(REFUSED, () -> store(flat, null));
            }
        });
        var elements = MethodHandles.arrayElementVarHandle(Object[].class);
        Check.fails(REFUSED, () -> Array.set(flat, 1, null));
        Check.fails(REFUSED, () -> Arrays.fill(flat, null));
        Check.fails(REFUSED, () -> Arrays.asList(flat).set(1, null));
        Check.fails(REFUSED, () -> elements.set(flat, 1, null));
        Check.fails(REFUSED, () -> elements.setVolatile(flat, 1, null));
        Check.fails(REFUSED, () -> elements.compareAndSet(flat, 1, ONE, null));
        Check.that(!elements.compareAndSet(flat, 1, null, ZERO) && flat[0] == ONE && flat[1] == ONE);
        // As with a wrong class, what comes before the refused element is copied.
        Check.fails(REFUSED, () -> System.arraycopy(new Samples.Vec[] {ZERO, null, ONE}, 0, flat, 0, 3));
        Check.that(flat[0] == ZERO && flat[1] == ONE && flat[2] == ZERO);
    }

    static final Set<String> INITIALISED = new HashSet<>();

    @ValueType record A(int n) { static { INITIALISED.add("A"); } }
    @ValueType record B(int n) { static { INITIALISED.add("B"); } }
    @ValueType record C(int n) { static { INITIALISED.add("C"); } }
    @ValueType record D(int n) { static { INITIALISED.add("D"); } }
    @ValueType record E(int n) { static { INITIALISED.add("E"); } }
    @ValueType record F(int n) { static { INITIALISED.add("F"); } }
    @ValueType record G(int n) { static { INITIALISED.add("G"); } }
    @ValueType record H(int n) { static { INITIALISED.add("H"); } }
    @ValueType record I(int n) { static { INITIALISED.add("I"); } }
    @ValueType record J(int n) { static { INITIALISED.add("J"); } }
    @ValueType record K(int n) { static { INITIALISED.add("K"); } }
    @ValueType record L(int n) { static { INITIALISED.add("L"); } }
    @ValueType record M(int n) { static { INITIALISED.add("M"); } }
    @ValueType record Unused(int n) { static { INITIALISED.add("Unused"); } }
    @ValueType record Failing(int n) { static { Integer.parseInt("no number"); } }

    static class HoldsF { @Flattenable F value; Unused plain; }
    static class HoldsG { @Flattenable static G value; }
    static class HoldsH { @Flattenable static H value; }
    static class HoldsI { @Flattenable volatile I value; }
    static class HoldsJ { @Flattenable static J value; }
    @ValueType record HoldsK(@Flattenable K value) {}
    static class HoldsL { @Flattenable L value; }
    static class InheritsL extends HoldsL {}
    static class HoldsFailing { @Flattenable Failing value; }

    /** Each has a flat static of the other's type. */
    @ValueType record Ping(int n) { @Flattenable static Pong other; static final int SEEN = other.n() + 1; }
    @ValueType record Pong(int n) { @Flattenable static Ping other; static final int SEEN = other.n() + 2; }

    static void initialises(String name, Check.Action action) throws Throwable {
        Check.that(!INITIALISED.contains(name));
        action.run();
        Check.that(INITIALISED.contains(name));
    }

    static void initialisation() throws Throwable {
        initialises("A", () -> Values.newFlatArray(A.class, 0));
        initialises("B", () -> Values.defaultValue(B.class));
        initialises("C", () -> Objects.requireNonNull(new C[1]));
        initialises("D", () -> Objects.requireNonNull(new D[1][1]));
        initialises("E", () -> Array.newInstance(E.class, 1));
        initialises("F", HoldsF::new);
        initialises("G", () -> Objects.requireNonNull(HoldsG.value));
        initialises("H", () -> Objects.requireNonNull(HoldsH.class.getDeclaredField("value").get(null)));
        initialises("I", () -> unsafe("allocateInstance", HoldsI.class));
        initialises("J", () -> Objects.requireNonNull(MethodHandles.lookup().findStaticGetter(HoldsJ.class, "value", J.class).invoke()));
        initialises("K", () -> Values.newFlatArray(HoldsK.class, 1));
        initialises("L", InheritsL::new);
        initialises("M", () -> unsafe("allocateInstance", M.class));
        Check.that(!INITIALISED.contains("Unused") && Ping.SEEN == 1 && Pong.SEEN == 2);
        Check.fails(ExceptionInInitializerError.class, () -> Values.newFlatArray(Failing.class, 1));
        Check.fails(NoClassDefFoundError.class, () -> Values.defaultValue(Failing.class));
        Check.fails(NoClassDefFoundError.class, () -> new HoldsFailing());
        System.out.println("initialisation");
    }

    static volatile boolean done;

    static void tearing() throws Throwable {
        var holder = new Holder();
        holder.shared = Holder.commonShared = Samples.Vec.of(0);
        var writer = Thread.ofPlatform().daemon().start(() -> {
            for (int n = 0; !done; n = n + 1 & 0xffff) holder.shared = Holder.commonShared = Samples.Vec.of(n);
        });
        // Threads that share a CPU change places only when a time slice ends.
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end; ) {
            Samples.Vec first = holder.shared, second = Holder.commonShared;
            Check.that(first.z() == -first.x() - 1 && second.z() == -second.x() - 1);
        }
        done = true;
        writer.join();
        System.out.println("volatile fields do not tear");
    }
}
