// Values that go into and come out of calls that are not inlined, between any mix of compiled and interpreted code.
// @sources values
import java.lang.invoke.*;
import java.util.*;

public class ValueCalls {
    static final int TURNS = 20_000;
    static final List<Object> KEPT = new ArrayList<>();

    /** With so many classes at one site, none is inlined. */
    interface Step {
        Samples.Nest apply(Samples.Nest nest, int turn, Samples.Widths widths);
    }

    static final Step[] STEPS = {
        (nest, turn, widths) -> nest,
        (nest, turn, widths) -> Samples.Nest.of(turn + widths.b() + widths.c() + 200),
        (nest, turn, widths) -> new Samples.Nest(nest.tiny(), new Samples.Named("n" + turn, widths.s(), turn), nest.empty(), nest.vec(), null),
        (nest, turn, widths) -> {
            if (turn % 1000 < 7) KEPT.addAll(List.of(nest, widths));
            return Samples.Nest.of(widths.z() ? 1 : 2);
        },
        (nest, turn, widths) -> new Samples.Nest(Samples.Tiny.of(widths.i()), nest.named(), nest.empty(),
                new Samples.Vec(widths.f(), widths.j(), widths.d()), nest.plain()),
        ValueCalls::locked,
        ValueCalls::guarded,
    };

    static synchronized Samples.Nest locked(Samples.Nest nest, int turn, Samples.Widths widths) {
        return new Samples.Nest(nest.tiny(), Samples.Named.of(turn), nest.empty(), nest.vec().plus(Samples.Vec.of(widths.i())), null);
    }

    static Samples.Nest guarded(Samples.Nest nest, int turn, Samples.Widths widths) {
        try {
            return new Samples.Nest(nest.tiny(), nest.named(), nest.empty(), descend(nest.vec(), 5, turn), nest.plain());
        } catch (IllegalStateException failure) {
            if (turn > TURNS - 50) System.out.println(failure.getMessage() + " " + frames(failure) + " " + widths);
            return nest;
        }
    }

    static List<String> frames(Throwable failure) {
        return Arrays.stream(failure.getStackTrace()).limit(7).map(frame -> frame.getMethodName() + ":" + frame.getLineNumber()).toList();
    }

    /** It starts to throw once it is compiled. */
    static Samples.Vec descend(Samples.Vec vec, int depth, int turn) {
        if (depth > 0) return descend(vec.plus(Samples.Vec.of(depth)), depth - 1, turn).plus(vec);
        if (turn > TURNS * 3 / 4 && turn % 3 == 0) throw new IllegalStateException(vec.toString());
        return vec;
    }

    /** Null comes in and goes out only once it is compiled. */
    static Samples.Named search(Samples.Named left, Samples.Vec middle, Samples.Named right, int depth) {
        if (depth == 0) return middle == null ? right : left;
        var found = search(right, middle, left, depth - 1);
        return found == null ? null : new Samples.Named(found.name, found.rank + depth, left == null ? null : left.extra);
    }

    /** More than the registers, and more than may be lent at once. */
    static Samples.Nest crowd(long a, Samples.Nest b, double c, Samples.Nest d, Samples.Nest e, Samples.Nest f, String g, Samples.Nest h,
            Samples.Nest i, Samples.Nest j, Samples.Nest k, Samples.Nest l, Samples.Nest m, Samples.Deep deep, int depth) {
        if (depth == 0) return a % 2 == 0 ? b : a % 3 == 0 ? m : g.isEmpty() ? l : deep.second();
        return crowd(a, d, c, e, f, h, g, i, j, k, l, m, Samples.Nest.of(b.named().rank + depth), new Samples.Deep((byte) 1, e, k), depth - 1);
    }

    static Samples.Empty nothing(Samples.Empty empty, Samples.Odd unused, int depth) {
        return depth == 0 ? empty : nothing(new Samples.Empty(), Samples.Odd.of(depth), depth - 1);
    }

    static Samples.Vec forever(Samples.Vec vec, Samples.Named named) {
        return forever(vec.plus(vec), new Samples.Named(named.name, named.rank + 1, named.extra)).plus(vec);
    }

    @ibrik.value.ValueType
    record Late(String text, long number) {}

    /** It is compiled before its parameter's class is loaded. */
    static Late relay(Late late, int depth) {
        return depth == 0 ? late : relay(late, depth - 1);
    }

    static class Base {
        int bias() { return 1; }
    }

    static Base base = new Base();

    /** The frames that wait for its result are taken out of compiled code. */
    static Samples.Named invalidate(Samples.Named named, int depth, boolean loads) {
        if (depth == 0) {
            if (loads) base = new Base() { @Override int bias() { return 2; } };
            return named;
        }
        var inner = invalidate(new Samples.Named(named.name, named.rank + 1, named.extra), depth - 1, loads);
        return new Samples.Named(inner.name, inner.rank + base.bias(), named.extra);
    }

    static MethodHandle handle;

    static long hash(Samples.Nest nest) {
        return nest.tiny().bits() + 31L * nest.named().rank + Objects.hashCode(nest.named().name) + Objects.hashCode(nest.named().extra)
                + nest.vec().weight() + (nest.plain() == null ? 0 : nest.plain().letter());
    }

    static void report(String name, java.util.function.IntToLongFunction turn) {
        long total = 0;
        for (int i = 0; i < TURNS; i++) total = total * 31 + turn.applyAsLong(i);
        System.out.println(name + " " + total);
    }

    public static void main(String[] arguments) throws Throwable {
        report("many targets", i -> hash(STEPS[i % STEPS.length].apply(Samples.Nest.of(i), i, Samples.Widths.of(i))));
        System.out.println(KEPT.size() + " " + KEPT.subList(KEPT.size() - 2, KEPT.size()));
        report("null", i -> {
            boolean isLate = i > TURNS / 2;
            var found = search(Samples.Named.of(i), isLate && i % 7 == 0 ? null : Samples.Vec.of(i),
                    isLate && i % 5 == 0 ? null : Samples.Named.of(i + 1), 3 + i % 4);
            return found == null ? -1 : found.rank + Objects.hashCode(found.name) + Objects.hashCode(found.extra);
        });
        report("crowd", i -> {
            Samples.Nest one = Samples.Nest.of(i), two = Samples.Nest.of(i + 1), three = Samples.Nest.of(i + 2);
            return hash(crowd(i, one, 0.5, two, three, one, "g", two, three, one, two, three, one, Samples.Deep.of(i), i % 5));
        });
        report("nothing", i -> nothing(new Samples.Empty(), null, i % 5).equals(new Samples.Empty()) ? i : 0);
        report("unloaded", i -> relay(null, 4) == null ? i : 0);
        report("loaded", i -> relay(new Late("late", i), 4).number());
        report("invalidated", i -> invalidate(Samples.Named.of(i), 6, i == TURNS - 9).rank);

        var type = MethodType.methodType(Samples.Vec.class, Samples.Vec.class, int.class, int.class);
        handle = MethodHandles.lookup().findStatic(ValueCalls.class, "descend", type);
        var method = ValueCalls.class.getDeclaredMethod("descend", type.parameterArray());
        report("indirect", i -> {
            try {
                var first = (Samples.Vec) handle.invokeExact(Samples.Vec.of(i), 3, 0);
                var second = (Samples.Vec) method.invoke(null, Samples.Vec.of(-i), 2, 0);
                return first.weight() - 3 * second.weight();
            } catch (Throwable failure) {
                throw new AssertionError(failure);
            }
        });
        for (int i = 0; i < 3; i++) {
            try {
                forever(Samples.Vec.of(i), Samples.Named.of(i));
            } catch (StackOverflowError expected) {
                System.out.println("overflow");
            }
        }
    }
}
