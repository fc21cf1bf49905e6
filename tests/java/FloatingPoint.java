// Every float and double operation, comparison and conversion on NaN, zeros, infinities, subnormals and range limits.
// @javac -XDstringConcat=inline
public class FloatingPoint {
    static final double[] VALUES = {
        0.0, -0.0, 1, -1, 0.5, -1.5, 2.5, 0.1, 3, 1e-40, 1e10, -1e19, 1e300, 16777217, 2147483647.5, 2147483648.0,
        -2147483649.0, 0x1p63, -0x1p63, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.MAX_VALUE,
        Double.MIN_VALUE, Double.MIN_NORMAL, Float.MAX_VALUE, Float.MIN_VALUE
    };
    static final long[] INTEGERS = {
        0, -1, 16777217, 16777219, Integer.MAX_VALUE, Integer.MIN_VALUE, (1L << 53) + 1, (1L << 62) + (1L << 38) + 1,
        Long.MAX_VALUE, Long.MIN_VALUE
    };
    static final String[] NAMES = {"+", "-", "*", "/", "%", "negate", "compare", "not fused", "select", "convert", "identities"};

    static long mix(long hash, long value) {
        return (hash ^ hash >>> 29) * 0x9e3779b97f4a7c15L + value;
    }

    /** All NaNs count as one, since processors differ in the NaN that they make. */
    static long bits(double value) {
        return Double.doubleToLongBits(value);
    }

    static long doubles(int operation, double a, double b) {
        return switch (operation) {
            case 0 -> bits(a + b);
            case 1 -> bits(a - b);
            case 2 -> bits(a * b);
            case 3 -> bits(a / b);
            case 4 -> bits(a % b);
            case 5 -> mix(bits(-a), bits(0.0 - b));
            case 6 -> (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a > b ? 4 : 0) | (a >= b ? 8 : 0) | (a == b ? 16 : 0)
                | (a != b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0);
            case 7 -> bits(a * 0.1 - b);
            case 8 -> mix(bits(a < b ? a : b), bits(a <= 0 ? -a : a));
            case 9 -> mix(mix((int) a, (long) a), mix(bits((float) b), (byte) b + (char) b + (short) b));
            default -> mix(mix(bits(a + 0.0), bits(a * 0.0)), mix(bits(a - a), bits(b / 10 + b / 4 + b % 2))) + (a == a ? 1 : 0);
        };
    }

    static long floats(int operation, float a, float b) {
        return switch (operation) {
            case 0 -> bits(a + b);
            case 1 -> bits(a - b);
            case 2 -> bits(a * b);
            case 3 -> bits(a / b);
            case 4 -> bits(a % b);
            case 5 -> mix(bits(-a), bits(0f - b));
            case 6 -> (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a > b ? 4 : 0) | (a >= b ? 8 : 0) | (a == b ? 16 : 0)
                | (a != b ? 32 : 0) | (!(a > b) ? 64 : 0) | (!(a <= b) ? 128 : 0);
            case 7 -> bits(a * 0.1f - b);
            case 8 -> mix(bits(a > b ? a : b), bits(a < 0 ? -a : a));
            case 9 -> mix(mix((int) a, (long) a), (byte) b + (char) b + (short) b);
            default -> mix(mix(bits(a + 0f), bits(a * 0f)), mix(bits(a / a), bits(b / 10 + b / 4 + b % 2))) + (a != a ? 1 : 0);
        };
    }

    static long digest(int operation, boolean wide) {
        long hash = 0;
        for (double a : VALUES) {
            for (double b : VALUES) hash = mix(hash, wide ? doubles(operation, a, b) : floats(operation, (float) a, (float) b));
        }
        return hash;
    }

    static long fromInteger(long value) {
        return mix(mix(bits((float) value), bits(value)), mix(bits((float) (int) value), bits((int) value)));
    }

    /** Locals hide these constants from javac, but not from a JIT. */
    static long folded() {
        double nan = Double.NaN, zero = 0.0, huge = 1e300, half = -5.5;
        float tiny = Float.MIN_VALUE;
        long hash = mix(mix((int) nan, (long) huge), mix((int) -huge, (int) half));
        hash = mix(mix(hash, bits(-zero)), mix(bits(1 / -zero), bits(half % 2)));
        hash = mix(mix(hash, bits((float) huge)), mix(bits(tiny / 2), bits(zero + -zero)));
        return hash + (nan < zero ? 1 : 0) + (nan > zero ? 2 : 0) + (nan != nan ? 4 : 0) + (zero == -zero ? 8 : 0);
    }

    public static void main(String[] args) {
        for (int operation = 0; operation < NAMES.length; operation++) {
            long wide = digest(operation, true), narrow = digest(operation, false);
            System.out.println(NAMES[operation] + " double " + wide + " float " + narrow);
            for (int round = 0; round < 28; round++) {
                if (digest(operation, true) != wide || digest(operation, false) != narrow) {
                    throw new AssertionError(NAMES[operation] + " changed in round " + round);
                }
            }
        }
        long conversions = 0, constants = 0;
        for (int i = 0; i < 20_000; i++) {
            conversions = mix(conversions, fromInteger(INTEGERS[i % INTEGERS.length]));
            constants = mix(constants, folded());
        }
        System.out.println(conversions + " " + constants);
        for (double value : VALUES) System.out.println(value + " " + (float) value + " " + (int) value + " " + (long) value);
    }
}
