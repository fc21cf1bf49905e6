// What flattening saves: a flat array takes only its payload, and compiled code that works on values allocates nothing.
// @ibrik-only
// @sources values
// @modes mixed
import ibrik.value.*;
import java.lang.management.*;

public class ValueMemory {
    static final Runtime RUNTIME = Runtime.getRuntime();
    static final int LENGTH = 1000, PASSES = 1000;
    static final Samples.Vec[] VECS = Values.newFlatArray(Samples.Vec.class, LENGTH);
    static final Samples.Nest[] NESTS = Values.newFlatArray(Samples.Nest.class, LENGTH);
    static final Ship SHIP = new Ship();
    static Object kept;
    static double sink;

    static class Ship {
        @Flattenable static Samples.Vec wind = Samples.Vec.of(1);
        @Flattenable Samples.Vec position;
    }

    static long used() { return RUNTIME.totalMemory() - RUNTIME.freeMemory(); }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static void takes(Class<?> type, long bytes) {
        kept = Values.defaultValue(type);
        System.gc();
        long before = used();
        kept = Values.newFlatArray(type, 1_000_000);
        System.gc();
        long taken = used() - before;
        if (Math.abs(taken - bytes) > 200_000) throw new AssertionError("a million of " + type + " take " + taken);
        System.out.println("a million of " + type.getSimpleName() + " take " + bytes / 1_000_000 + " MB");
    }

    /** A million turns, which would take 16 MB or more if each made one object. */
    static void allocatesNothing(String name, Runnable pass) {
        for (int round = 0; round < 10; round++) {
            long collections = collections(), before = used();
            for (int n = 0; n < PASSES; n++) pass.run();
            if (used() - before < 100_000 && collections() == collections) {
                System.out.println(name + " allocates nothing");
                return;
            }
        }
        throw new AssertionError(name + " keeps allocating");
    }

    public static void main(String[] arguments) {
        takes(Samples.Vec.class, 24_000_000);
        takes(Samples.Odd.class, 4_000_000);
        takes(Samples.Tiny.class, 1_000_000);
        kept = null;

        allocatesNothing("updating an array", () -> {
            for (int i = 0; i < LENGTH; i++) VECS[i] = VECS[i].plus(Samples.Vec.of(i));
        });
        allocatesNothing("updating fields", () -> {
            for (int i = 0; i < LENGTH; i++) SHIP.position = SHIP.position.plus(Ship.wind);
        });
        allocatesNothing("a loop-carried sum", () -> {
            var sum = new Samples.Vec(0, 0, 0);
            for (var vec : VECS) sum = sum.plus(vec);
            sink = sum.x();
        });
        allocatesNothing("a merge", () -> {
            for (int i = 1; i < LENGTH; i++) VECS[i] = (i % 3 == 0 ? VECS[i - 1] : Samples.Vec.of(i)).plus(Ship.wind);
        });
        allocatesNothing("a comparison", () -> {
            for (int i = 1; i < LENGTH; i++) sink += VECS[i] == VECS[i - 1] ? 1 : 0;
        });
        allocatesNothing("a nested value with references", () -> {
            for (int i = 0; i < LENGTH; i++) {
                var old = NESTS[i];
                NESTS[i] = new Samples.Nest(old.tiny(), new Samples.Named("name", i, null), old.empty(), old.vec().plus(VECS[i]), null);
            }
        });
    }
}
