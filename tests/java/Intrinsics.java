// The library methods that a virtual machine may replace with its own code must still give the library's answers.
// @javac -XDstringConcat=inline
public class Intrinsics {
    static final long[] INTEGERS = {
        0, 1, -1, 7, -8, 64, 0x80, 0x8000, 46341, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 32, 3037000500L,
        Long.MAX_VALUE, Long.MIN_VALUE, 0x0123456789abcdefL
    };
    static final double[] REALS = {
        0.0, -0.0, 0.5, -0.5, 0.49999999999999994, 1, -1.5, 2.5, 0.1, 100, 65520, 0x1p52 + 1, 1e19, Double.NaN,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
    };
    static final String[] NAMES = {
        "count bits", "reverse", "rotate", "order", "high product", "unsigned", "floor", "exact", "real order", "round",
        "root and sign", "fused", "raw bits"
    };

    static long mix(long a, long b, long c, long d) {
        return ((a * 1_000_003 + b) * 1_000_003 + c) * 1_000_003 + d;
    }

    static long real(double a, double b, float c, float d) {
        return mix(Double.hashCode(a), Double.hashCode(b), Float.floatToIntBits(c), Float.floatToIntBits(d));
    }

    static long exact(int kind, long a, long b) {
        try {
            return switch (kind) {
                case 0 -> Math.addExact(a, b);
                case 1 -> Math.subtractExact(a, b);
                case 2 -> Math.multiplyExact(a, b);
                case 3 -> Math.addExact((int) a, (int) b);
                case 4 -> Math.subtractExact((int) a, (int) b);
                case 5 -> Math.multiplyExact((int) a, (int) b);
                default -> Math.negateExact(a) + Math.incrementExact((int) b);
            };
        } catch (ArithmeticException overflow) {
            return overflow.getMessage().length();
        }
    }

    static long integers(int operation, long a, long b) {
        int x = (int) a, y = (int) b;
        return switch (operation) {
            case 0 -> mix(Long.bitCount(a) + 99 * Integer.bitCount(x), Long.numberOfLeadingZeros(a),
                Long.numberOfTrailingZeros(b), Integer.numberOfLeadingZeros(x) + 99 * Integer.numberOfTrailingZeros(y));
            case 1 -> mix(Long.reverse(a) + Integer.reverse(y), Long.reverseBytes(a), Integer.reverseBytes(y),
                Short.reverseBytes((short) x) + 3 * Character.reverseBytes((char) y));
            case 2 -> mix(Long.rotateLeft(a, y), Long.rotateRight(a, y), Integer.rotateLeft(x, y), Integer.rotateRight(x, y));
            case 3 -> mix(Math.min(a, b) + Math.abs(x), Math.max(a, b) + Math.abs(b), Math.min(x, y) + Long.signum(a),
                Math.max(x, y) + Long.compare(a, b) + 3 * Integer.compare(x, y));
            case 4 -> Math.multiplyHigh(a, b) + 31 * Math.unsignedMultiplyHigh(a, b);
            case 5 -> y == 0 ? Long.compareUnsigned(a, b) + 3 * Integer.compareUnsigned(x, y) : mix(Long.divideUnsigned(a, b),
                Long.remainderUnsigned(a, b), Integer.divideUnsigned(x, y), Integer.remainderUnsigned(x, y));
            case 6 -> y == 0 ? 0 : mix(Math.floorDiv(a, b), Math.floorMod(a, b), Math.floorDiv(x, y), Math.floorMod(x, y));
            default -> exact(Math.floorMod(x + 3 * y, 7), a, b);
        };
    }

    static long reals(int operation, double a, double b) {
        float x = (float) a, y = (float) b;
        return switch (operation) {
            case 8 -> real(Math.min(a, b), Math.max(a, b), Math.min(x, y), Math.max(x, y)) + Double.compare(a, b);
            case 9 -> real(Math.floor(a), Math.ceil(b), (float) Math.rint(a), 0) + Math.round(a) + 31L * Math.round(y);
            case 10 -> real(Math.sqrt(a), Math.abs(b) + Math.signum(a), (float) Math.sqrt(x), Math.copySign(Math.abs(x), y));
            case 11 -> a == 0.1 ? real(Math.fma(a, 10, -b), 0, Math.fma(x, 10, -y), 0) : 0;
            default -> mix(Double.doubleToRawLongBits(a), Float.floatToRawIntBits(Float.intBitsToFloat(0x7fc01234)),
                Float.floatToIntBits(Float.float16ToFloat(Float.floatToFloat16(y))), Double.isInfinite(b) ? 1 : 0);
        };
    }

    static long digest(int operation) {
        long hash = 0;
        for (int i = 0; i < 256; i++) {
            int a = i >> 4, b = i & 15;
            hash = hash * 31 + (operation < 8 ? integers(operation, INTEGERS[a], INTEGERS[b]) : reals(operation, REALS[a], REALS[b]));
        }
        return hash;
    }

    /** Math may differ from StrictMath in the last places. */
    static int far(double loose, double strict) {
        return Double.compare(loose, strict) == 0 || Math.abs(loose - strict) <= 3 * Math.ulp(strict) ? 0 : 1;
    }

    static int inexact(double x, double y) {
        return far(Math.sin(x), StrictMath.sin(x)) + far(Math.cos(x), StrictMath.cos(x)) + far(Math.tan(x), StrictMath.tan(x))
            + far(Math.exp(x), StrictMath.exp(x)) + far(Math.log(x), StrictMath.log(x)) + far(Math.pow(x, y), StrictMath.pow(x, y))
            + far(Math.log10(x), StrictMath.log10(x)) + far(Math.pow(x, 0.5), StrictMath.pow(x, 0.5));
    }

    public static void main(String[] args) {
        long[] first = new long[NAMES.length];
        for (int round = 0; round < 60; round++) {
            for (int operation = 0; operation < NAMES.length; operation++) {
                long hash = digest(operation);
                if (round == 0) System.out.println(NAMES[operation] + " " + (first[operation] = hash));
                if (hash != first[operation]) throw new AssertionError(NAMES[operation] + " changed in round " + round);
            }
        }
        int wrong = 0;
        for (int i = 0; i < 1024; i++) wrong += inexact(REALS[i & 15], REALS[i >> 4 & 15]);
        System.out.println("far from StrictMath: " + wrong + ", and " + StrictMath.sin(1e10) + " " + StrictMath.pow(1.1, 70.3));
    }
}
