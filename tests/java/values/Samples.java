import ibrik.value.Flattenable;
import ibrik.value.ValueType;
import java.io.Serializable;

/** Value types of many shapes. Each {@code of} gives a value in which every field depends on the seed. */
final class Samples {
    private Samples() {}

    interface Weighted { long weight(); }

    @ValueType
    record Empty() implements Serializable {}

    @ValueType
    record Tiny(byte bits) implements Weighted, Serializable {
        static Tiny of(int seed) { return new Tiny((byte) seed); }

        @Override public long weight() { return bits; }
    }

    /** Three bytes, so that it has padding. */
    @ValueType
    record Odd(char letter, boolean flag) implements Serializable {
        static Odd of(int seed) { return new Odd((char) -seed, seed % 2 == 1); }
    }

    @ValueType
    record Vec(double x, double y, double z) implements Weighted, Comparable<Vec>, Serializable {
        static Vec of(int seed) { return new Vec(seed, seed * 0.5, -seed - 1); }

        Vec plus(Vec other) { return new Vec(x + other.x, y + other.y, z + other.z); }

        @Override public long weight() { return (long) (x + 4 * y + z); }

        @Override public int compareTo(Vec other) { return Double.compare(x, other.x); }
    }

    @ValueType
    record Widths(boolean z, byte b, char c, short s, int i, float f, long j, double d) implements Serializable {
        static Widths of(int n) {
            return new Widths(n % 2 == 0, (byte) -n, (char) -n, (short) -n, ~n, n / 4f, n * -0x1_0000_0001L, n / 8d);
        }
    }

    /** A class, not a record, with references around a primitive. */
    @ValueType
    static final class Named implements Serializable {
        private static final long serialVersionUID = 1;
        private static final String[] NAMES = {"ash", "birch", null, "elm", "fir"};

        final String name;
        final int rank;
        final Integer extra;

        Named(String name, int rank, Integer extra) {
            this.name = name;
            this.rank = rank;
            this.extra = extra;
        }

        Named(int seed) { this(NAMES[seed % NAMES.length], seed, seed % 100); }

        static Named of(int seed) { return new Named(seed); }

        @Override public boolean equals(Object other) {
            return other instanceof Named that && rank == that.rank
                    && java.util.Objects.equals(name, that.name) && java.util.Objects.equals(extra, that.extra);
        }

        @Override public int hashCode() { return rank; }

        @Override public String toString() { return name + "/" + rank + "/" + extra; }
    }

    @ValueType
    record Nest(@Flattenable Tiny tiny, @Flattenable Named named, @Flattenable Empty empty, @Flattenable Vec vec, Odd plain)
            implements Serializable {
        static Nest of(int n) { return new Nest(Tiny.of(n), Named.of(n), new Empty(), Vec.of(n), n % 3 == 0 ? null : Odd.of(n)); }
    }

    @ValueType
    record Deep(byte lead, @Flattenable Nest first, @Flattenable Nest second) implements Serializable {
        static Deep of(int seed) { return new Deep((byte) seed, Nest.of(seed), Nest.of(seed + 1)); }
    }
}
