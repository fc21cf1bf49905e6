// What flattening saves: a flat array takes only its payload, and compiled code that works on values allocates nothing.
// @ibrik-only
// @sources values
// @sources meter
// @modes mixed
import ibrik.value.*;

public class ValueMemory {
    static final int LENGTH = Meter.LENGTH;
    static final Samples.Vec[] VECS = Values.newFlatArray(Samples.Vec.class, LENGTH);
    static final Samples.Nest[] NESTS = Values.newFlatArray(Samples.Nest.class, LENGTH);
    static final Ship SHIP = new Ship();
    static Object kept;
    static double sink;

    static class Ship {
        @Flattenable static Samples.Vec wind = Samples.Vec.of(1);
        @Flattenable Samples.Vec position;
    }

    static void takes(Class<?> type, long bytes) {
        kept = Values.defaultValue(type);
        System.gc();
        long before = Meter.used();
        kept = Values.newFlatArray(type, 1_000_000);
        System.gc();
        long taken = Meter.used() - before;
        if (Math.abs(taken - bytes) > 200_000) throw new AssertionError("a million of " + type + " take " + taken);
        System.out.println("a million of " + type.getSimpleName() + " take " + bytes / 1_000_000 + " MB");
    }

    static Samples.Vec sum(int from, int to) {
        return to - from == 1 ? VECS[from] : sum(from, (from + to) / 2).plus(sum((from + to) / 2, to));
    }

    static Samples.Named promote(Samples.Named named, Samples.Vec vec, int depth) {
        if (depth == 0) return new Samples.Named(named.name, named.rank + (int) vec.x(), named.extra);
        return promote(promote(named, vec.plus(vec), depth - 1), vec, depth - 1);
    }

    interface Move { Samples.Vec apply(Samples.Vec vec); }

    static final Move[] MOVES = {
        vec -> vec, vec -> vec.plus(Ship.wind), vec -> Samples.Vec.of(1), vec -> new Samples.Vec(vec.y(), vec.z(), vec.x()),
        vec -> Samples.Vec.of(2).plus(vec), vec -> Ship.wind, vec -> new Samples.Vec(-vec.x(), 0, 0),
    };

    public static void main(String[] arguments) {
        takes(Samples.Vec.class, 24_000_000);
        takes(Samples.Odd.class, 4_000_000);
        takes(Samples.Tiny.class, 1_000_000);
        kept = null;

        Meter.allocatesNothing("updating an array", () -> {
            for (int i = 0; i < LENGTH; i++) VECS[i] = VECS[i].plus(Samples.Vec.of(i));
        });
        Meter.allocatesNothing("updating fields", () -> {
            for (int i = 0; i < LENGTH; i++) SHIP.position = SHIP.position.plus(Ship.wind);
        });
        Meter.allocatesNothing("a loop-carried sum", () -> {
            var sum = new Samples.Vec(0, 0, 0);
            for (var vec : VECS) sum = sum.plus(vec);
            sink = sum.x();
        });
        Meter.allocatesNothing("a merge", () -> {
            for (int i = 1; i < LENGTH; i++) VECS[i] = (i % 3 == 0 ? VECS[i - 1] : Samples.Vec.of(i)).plus(Ship.wind);
        });
        Meter.allocatesNothing("a comparison", () -> {
            for (int i = 1; i < LENGTH; i++) sink += VECS[i] == VECS[i - 1] ? 1 : 0;
        });
        Meter.allocatesNothing("a nested value with references", () -> {
            for (int i = 0; i < LENGTH; i++) {
                var old = NESTS[i];
                NESTS[i] = new Samples.Nest(old.tiny(), new Samples.Named("name", i, null), old.empty(), old.vec().plus(VECS[i]), null);
            }
        });
        Meter.allocatesNothing("returning from a recursion", () -> sink = sum(0, LENGTH).x());
        Meter.allocatesNothing("a recursion with references", () -> sink = promote(Samples.Named.of(1), Ship.wind, 9).rank);
        Meter.allocatesNothing("a call with many targets", () -> {
            for (int i = 0; i < LENGTH; i++) VECS[i] = MOVES[i % MOVES.length].apply(VECS[i]);
        });
    }
}
