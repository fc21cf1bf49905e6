// Compiled code meets what it has never seen while values are in registers. Each method is hot before its surprise.
// @sources values
import ibrik.value.*;
import java.util.Arrays;

public class ValueSurprises {
    interface Scenario { Object run(int seed, boolean surprise); }

    static class Scale { int by() { return 1; } }

    static class Doubling extends Scale { @Override int by() { return 2; } }

    static class Late { static final Samples.Vec STEP = Samples.Vec.of(1000); }

    static class Ship { @Flattenable Samples.Nest cargo = Samples.Nest.of(0); }

    @ValueType
    static final class Halves {
        final int low;
        @Flattenable final Samples.Vec middle;
        final int high;

        Halves(int seed, boolean surprise) {
            low = seed;
            middle = Samples.Vec.of(seed);
            if (surprise) escaped = this;
            high = seed + low;
        }

        @Override public String toString() { return low + " " + middle + " " + high; }
    }

    static final Samples.Vec[] FLAT = Values.newFlatArray(Samples.Vec.class, 8), PLAIN = new Samples.Vec[8];
    static final Ship SHIP = new Ship();
    static Scale scale = new Scale();
    static Object escaped;

    static Object loopCarried(int seed, boolean surprise) {
        Samples.Vec current = Samples.Vec.of(seed), previous = Samples.Vec.of(1);
        for (int i = 0; i < 6; i++) {
            var next = current.plus(previous);
            if (surprise && i == 3) next = next.plus(Late.STEP);
            previous = current;
            current = next;
        }
        return current.weight() * 31 + previous.weight();
    }

    static Object nullInMerge(int seed, boolean surprise) {
        Samples.Vec chosen = seed % 2 == 0 ? Samples.Vec.of(seed) : FLAT[seed % 8];
        for (int i = 0; i < 3; i++) {
            if (chosen != null) chosen = chosen.plus(FLAT[i]);
            if (surprise && i == 1) chosen = null;
        }
        return chosen;
    }

    static Object otherTypeInMerge(int seed, boolean surprise) {
        Samples.Weighted chosen = Samples.Vec.of(seed);
        long total = 0;
        for (int i = 0; i < 3; i++) {
            total += chosen.weight();
            chosen = surprise && i == 1 ? Samples.Tiny.of(seed) : FLAT[i];
        }
        return total;
    }

    static Object otherArray(int seed, boolean surprise) {
        var array = surprise ? PLAIN : FLAT;
        var held = Samples.Vec.of(seed).plus(FLAT[1]);
        array[7] = held;
        return array[7].plus(held).plus(array[2]);
    }

    static Object overwrittenSource(int seed, boolean surprise) {
        var nest = SHIP.cargo;
        var vec = FLAT[6];
        SHIP.cargo = Samples.Nest.of(seed);
        FLAT[6] = Samples.Vec.of(seed);
        return surprise ? nest + " " + vec : nest.named().rank + vec.x();
    }

    static Object everyWidth(int seed, boolean surprise) {
        var widths = Samples.Widths.of(seed);
        var deep = Samples.Deep.of(seed);
        if (surprise) System.gc();
        return surprise ? widths + " " + deep : widths.b() + widths.c() + widths.f() + deep.second().tiny().bits();
    }

    static Object exceptions(int seed, boolean surprise) {
        var sum = Samples.Vec.of(seed);
        for (int i = 0; i < 4; i++) {
            try {
                sum = sum.plus(FLAT[i]);
                sum = sum.plus(FLAT[surprise && i == 1 ? 8 : i]);
                sum = sum.plus(Samples.Vec.of(12 / (surprise ? i - 2 : 1)));
                sum = sum.plus(surprise && i == 3 ? null : sum);
            } catch (ArrayIndexOutOfBoundsException | ArithmeticException | NullPointerException exception) {
                sum = new Samples.Vec(sum.z(), sum.x(), sum.y());
            }
        }
        return sum;
    }

    static Object halfBuilt(int seed, boolean surprise) {
        var halves = new Halves(seed, surprise);
        return surprise ? halves + " " + escaped : halves.high + halves.middle.y();
    }

    static Object newSubclass(int seed, boolean surprise) {
        var named = Samples.Named.of(seed);
        var vec = Samples.Vec.of(seed * scale.by());
        if (surprise) scale = subclass();
        return vec.plus(Samples.Vec.of(scale.by())).weight() + named.rank + named.extra;
    }

    static Scale subclass() {
        try {
            return (Scale) Class.forName("ValueSurprises$Doubling").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError(exception);
        }
    }

    static void play(String name, Scenario scenario) {
        long hash = 0;
        for (int round = 0; round < 2; round++) {
            for (int n = 0; n < 20_000; n++) {
                // How a record mixes its hash is unspecified.
                Object result = scenario.run(n, round == 1 && n % 5000 == 4999);
                hash = hash * 31 + (result instanceof Samples.Vec vec ? vec.weight() : java.util.Objects.hashCode(result));
            }
            System.out.println(name + " " + hash + " " + scenario.run(77, true));
        }
    }

    public static void main(String[] arguments) {
        Arrays.setAll(FLAT, Samples.Vec::of);
        Arrays.setAll(PLAIN, n -> Samples.Vec.of(-n));
        play("loop-carried", ValueSurprises::loopCarried);
        play("null in a merge", ValueSurprises::nullInMerge);
        play("another type in a merge", ValueSurprises::otherTypeInMerge);
        play("another kind of array", ValueSurprises::otherArray);
        play("overwritten source", ValueSurprises::overwrittenSource);
        play("every width", ValueSurprises::everyWidth);
        play("exceptions", ValueSurprises::exceptions);
        play("half built", ValueSurprises::halfBuilt);
        play("new subclass", ValueSurprises::newSubclass);

        // This loop is entered from the interpreter, with a value in a local.
        var sum = Samples.Vec.of(0);
        for (int n = 0; n < 200_000; n++) sum = sum.plus(n == 190_000 ? PLAIN[3] : FLAT[n & 7]);
        System.out.println(sum);
    }
}
