// A flat array does all that an ordinary array of the same class does.
// @sources values
import ibrik.value.*;
import java.lang.invoke.*;
import java.lang.reflect.Array;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.stream.*;

public class ValueArrays {
    static final VarHandle VECS = MethodHandles.arrayElementVarHandle(Samples.Vec[].class);
    static final VarHandle OBJECTS = MethodHandles.arrayElementVarHandle(Object[].class);
    static final MethodHandle GET = MethodHandles.arrayElementGetter(Samples.Vec[].class);
    static final MethodHandle SET = MethodHandles.arrayElementSetter(Samples.Vec[].class);

    static <T> T[] flat(Class<T> type, int length, IntFunction<T> element) {
        T[] array = Values.newFlatArray(type, length);
        Arrays.setAll(array, element);
        return array;
    }

    public static void main(String[] arguments) throws Throwable {
        shape(Samples.Empty.class, n -> new Samples.Empty());
        shape(Samples.Tiny.class, Samples.Tiny::of);
        shape(Samples.Odd.class, Samples.Odd::of);
        shape(Samples.Vec.class, Samples.Vec::of);
        shape(Samples.Widths.class, Samples.Widths::of);
        shape(Samples.Named.class, Samples.Named::of);
        shape(Samples.Deep.class, Samples.Deep::of);
        exactTypes();
        covariance();
        handles();
        library();
    }

    /** Generic code, in which one site meets every kind of array. */
    static <T> void shape(Class<T> type, IntFunction<T> of) throws Throwable {
        int length = 20;
        T[] array = flat(type, length, of);
        Object[] model = IntStream.range(0, length).mapToObj(of).toArray();
        for (int n = 0; n < 4000; n++) {
            model[n % length] = array[n % length] = of.apply(n);
            Check.equal(model[n * 7 % length], array[n * 7 % length]);
        }
        for (int from = 0; from < 8; from += 3) {
            for (int to = 0; to < 8; to++) {
                System.arraycopy(array, from, array, to, 11);
                System.arraycopy(model, from, model, to, 11);
                Check.that(Arrays.equals(array, model));
                model[to] = array[to] = of.apply(from + to);
            }
        }
        Object plain = Array.newInstance(type, length);
        T[] other = Values.newFlatArray(type, length), clone = array.clone();
        System.arraycopy(array, 0, plain, 0, length);
        System.arraycopy(plain, 0, other, 0, 7);
        System.arraycopy(model, 7, other, 7, 7);
        System.arraycopy(array, 14, other, 14, 6);
        System.arraycopy(array, length, other, length, 0);
        Arrays.fill(array, of.apply(3));
        Check.that(Arrays.equals(other, model) && Arrays.equals(clone, model) && Arrays.hashCode(clone) == Arrays.hashCode(model));
        Check.that(Arrays.equals(Arrays.copyOf(clone, 5), Arrays.copyOf(model, 5)));
        Check.that(Arrays.equals(Arrays.copyOf(clone, 25), Arrays.copyOf(model, 25)));
        Check.that(Arrays.equals(Arrays.copyOfRange(clone, 3, 9, Object[].class), Arrays.copyOfRange(model, 3, 9)));
        Check.that(array.getClass() == plain.getClass() && clone.getClass() == type.arrayType() && type.arrayType().isInstance(array));
        Array.set(array, 2, of.apply(9));
        Check.equal(of.apply(9), Array.get(array, 2));
        Check.that(Array.getLength(array) == length && Values.newFlatArray(type, 0).clone().length == 0);

        Check.fails(IllegalArgumentException.class, () -> Array.set(array, 0, "text"));
        Check.fails(IllegalArgumentException.class, () -> Array.getInt(array, 0));
        Check.fails(ArrayIndexOutOfBoundsException.class, () -> Array.get(array, length));
        Check.fails(ArrayIndexOutOfBoundsException.class, () -> System.arraycopy(array, 15, other, 0, 6));
        Check.fails(ArrayStoreException.class, () -> System.arraycopy(array, 0, new String[1], 0, 1));
        Check.fails(ArrayStoreException.class, () -> System.arraycopy(array, 0, new long[9], 0, 1));
        Check.fails(ArrayStoreException.class, () -> System.arraycopy(new Object[] {of.apply(1), "text"}, 0, array, 0, 2));
        Check.fails(NegativeArraySizeException.class, () -> Values.newFlatArray(type, -1));
        System.out.println(array.getClass().getName() + " " + array[0] + " " + array[1] + " " + Values.newFlatArray(type, 1)[0]);
    }

    static void exactTypes() throws Throwable {
        var widths = Values.newFlatArray(Samples.Widths.class, 16);
        var odds = Values.newFlatArray(Samples.Odd.class, 16);
        var deeps = Values.newFlatArray(Samples.Deep.class, 16);
        var empties = Values.newFlatArray(Samples.Empty.class, 16);
        Check.hot("exact types", n -> {
            int at = n & 15, before = n - 1 & 15;
            widths[at] = Samples.Widths.of(n);
            odds[at] = Samples.Odd.of(n);
            deeps[at] = Samples.Deep.of(n);
            empties[at] = empties[before];
            if (n == 0) return;
            Check.that(widths[before].s() == (short) (1 - n) && odds[before].letter() == (char) (1 - n));
            Check.that(deeps[before].second().named().rank == n && empties[at] != null);
            Check.equal(Samples.Widths.of(n - 1), widths[before]);
            Check.equal(Samples.Nest.of(n - 1), deeps[before].first());
        });
        var flat = flat(Samples.Vec.class, 8, Samples.Vec::of);
        Samples.Vec[][] both = {flat, Arrays.stream(flat).toArray(Samples.Vec[]::new)};
        Check.hot("flat and plain at one site", n -> {
            var array = both[n & 1];
            var first = array[0];
            array[0] = array[n % 8];
            array[n % 8] = first;
            Check.that(Arrays.copyOf(array, 9)[8] == null && array.clone()[0].x() == array[0].x());
            if (Check.seldom(n)) Check.fails(ArrayIndexOutOfBoundsException.class, () -> array[8] = first);
        });
        System.out.println(Arrays.deepToString(both));
    }

    static void store(Object[] array, Object element) { array[1] = element; }

    static void covariance() throws Throwable {
        Object[] arrays = {flat(Samples.Vec.class, 2, Samples.Vec::of), flat(Samples.Tiny.class, 2, Samples.Tiny::of),
            new Samples.Vec[] {Samples.Vec.of(0), null}, new Samples.Weighted[] {Samples.Tiny.of(0), null}};
        Check.hot("covariance", n -> {
            Object array = arrays[n & 3];
            Samples.Weighted element = n % 2 == 0 ? Samples.Vec.of(n) : Samples.Tiny.of(n);
            store((Object[]) array, element);
            Check.that(((Samples.Weighted[]) array)[1].weight() == element.weight());
            Check.that(array instanceof Samples.Vec[] == (n % 2 == 0) && array instanceof Comparable<?>[] == (n % 2 == 0));
            Check.that(array instanceof Record[] == ((n & 3) != 3) && array instanceof Cloneable && !(array instanceof String[]));
            Check.that(array.getClass() == Samples.Vec[].class == (n % 2 == 0));
            if (!Check.seldom(n)) return;
            Check.fails(ArrayStoreException.class, () -> store((Object[]) array, Samples.Odd.of(n)));
            Check.fails(ClassCastException.class, () -> store((Samples.Odd[]) array, null));
        });
        for (Class<?> type = arrays[0].getClass(); type != null; type = type.getSuperclass()) {
            System.out.println(type + " " + type.getComponentType() + " " + Arrays.toString(type.getInterfaces()));
        }
        Check.fails(ArrayStoreException.class, () -> System.arraycopy(arrays[0], 0, arrays[1], 0, 1));
    }

    static void handles() throws Throwable {
        var array = flat(Samples.Vec.class, 9, Samples.Vec::of);
        Check.hot("handles", n -> {
            int at = n % 9;
            VECS.setVolatile(array, at, Samples.Vec.of(n));
            Check.equal(Samples.Vec.of(n), (Samples.Vec) GET.invokeExact(array, at));
            SET.invokeExact(array, at, Samples.Vec.of(n + 1));
            Check.equal(Samples.Vec.of(n + 1), OBJECTS.getAndSet((Object[]) array, at, (Object) Samples.Vec.of(n + 2)));
            Check.that(VECS.compareAndSet(array, at, array[at], Samples.Vec.of(n + 3)));
            Check.equal(Samples.Vec.of(n + 3), (Samples.Vec) VECS.compareAndExchange(array, at, Samples.Vec.of(n), Samples.Vec.of(0)));
            Check.that(((Samples.Vec) VECS.getAcquire(array, at)).x() == n + 3);
        });
        Check.fails(ArrayStoreException.class, () -> OBJECTS.setVolatile((Object[]) array, 0, (Object) "text"));
        Check.fails(ArrayIndexOutOfBoundsException.class, () -> VECS.getVolatile(array, 9));
        var spreader = MethodHandles.lookup()
                .findVirtual(Samples.Vec.class, "plus", MethodType.methodType(Samples.Vec.class, Samples.Vec.class));
        System.out.println(spreader.invokeWithArguments((Object[]) flat(Samples.Vec.class, 2, Samples.Vec::of)));
        System.out.println(String.format("%s and %s", (Object[]) flat(Samples.Tiny.class, 2, Samples.Tiny::of)));
    }

    static void library() {
        var array = flat(Samples.Vec.class, 3000, n -> Samples.Vec.of(n * 1237 % 3000));
        var reversed = array.clone();
        Arrays.sort(array);
        Arrays.sort(reversed, Comparator.reverseOrder());
        Collections.reverse(Arrays.asList(reversed));
        Check.that(Arrays.equals(array, reversed) && Arrays.binarySearch(array, Samples.Vec.of(77)) == 77);
        Collections.shuffle(Arrays.asList(reversed), new Random(1));
        System.out.println(Arrays.mismatch(array, reversed) + " " + Arrays.asList(reversed).indexOf(Samples.Vec.of(5)));
        System.out.println(Arrays.stream(array).filter(vec -> vec.x() % 3 == 0).reduce(Samples.Vec::plus));
        var three = Stream.of(reversed).sorted().limit(3).toArray(length -> Values.newFlatArray(Samples.Vec.class, length));
        System.out.println(List.of(three) + " " + Arrays.toString(new ArrayList<>(List.of(three)).toArray(three.clone())));

        // Erased code keeps values beside nulls, in arrays of its own.
        var list = new ArrayList<>(Arrays.asList(array));
        list.add(1, null);
        list.subList(3, list.size()).clear();
        var queue = new PriorityQueue<>(Arrays.asList(reversed));
        var deque = new ArrayDeque<>(Arrays.asList(array));
        System.out.println(list + " " + queue.poll() + " " + queue.poll() + " " + deque.pollLast());
        for (Map<Samples.Vec, Samples.Named> map : List.<Map<Samples.Vec, Samples.Named>>of(new HashMap<>(), new TreeMap<>(), new ConcurrentHashMap<>())) {
            for (var key : reversed) map.put(key, Samples.Named.of((int) key.x()));
            for (int n = 0; n < 3000; n += 2) Check.equal(Samples.Named.of(n), map.remove(Samples.Vec.of(n)));
            System.out.println(map.size() + " " + map.get(Samples.Vec.of(11)) + " " + map.get(Samples.Vec.of(12)));
        }
    }
}
