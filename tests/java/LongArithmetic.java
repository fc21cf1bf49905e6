// Every long operation on edge values, with operands that are variables, constants and both.
// @javac -XDstringConcat=inline
public class LongArithmetic {
    static final long MIN = Long.MIN_VALUE, MAX = Long.MAX_VALUE;
    static final long[] VALUES = {
        0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 63, 64, 65, 4096, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 31, 1L << 32,
        0xffffffffL, -(1L << 32), 1L << 62, MAX, MIN, MAX - 1, MIN + 1, 0x5555555555555555L, 0x123456789abcdef0L,
        -1_000_000_007_000L
    };
    static final String[] NAMES = {
        "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", ">>>", "negate", "convert", "compare", "mixed widths",
        "divide by constants", "remainder by constants", "multiply by constants", "shift by constants", "immediates", "folded"
    };

    static long mix(long hash, long value) {
        return (hash ^ hash >>> 29) * 0x9e3779b97f4a7c15L + value;
    }

    static long mix(long a, long b, long c, long d, long e, long f) {
        return mix(mix(mix(mix(mix(a, b), c), d), e), f);
    }

    static long binary(int operation, long a, long b) {
        return switch (operation) {
            case 0 -> a + b;
            case 1 -> a - b;
            case 2 -> a * b;
            case 3 -> b == 0 ? 0 : a / b;
            case 4 -> b == 0 ? 0 : a % b;
            case 5 -> a & b;
            case 6 -> a | b;
            case 7 -> a ^ b;
            case 8 -> a << b;
            case 9 -> a >> b;
            case 10 -> a >>> b;
            case 11 -> -a + ~b;
            case 12 -> mix((int) a, (short) a, (char) b, (int) (a >>> 32), (int) (a + b), (int) a & 0xffffffffL);
            case 13 -> (a < b ? 1 : 0) + (a <= b ? 2 : 0) + (a > b ? 4 : 0) + (a >= b ? 8 : 0) + (a != b ? 16 : 0);
            default -> mix((long) (int) a * (int) b, (int) a * (int) b + a) + ((int) a << b) + ((long) (int) a + 1);
        };
    }

    static long quotients(long x) {
        return mix(x / 1, x / -1, x / 2, x / -2, x / 3, x / -3) + 3 * mix(x / 5, x / 7, x / -7, x / 10, x / 15, x / 1_000_000_007)
            + 5 * mix(x / (1L << 32), x / -(1L << 31), x / 10_000_000_000L, x / MAX, x / MIN, x / (MIN + 1));
    }

    static long remainders(long x) {
        return mix(x % 1, x % -1, x % 2, x % -2, x % 3, x % -3) + 3 * mix(x % 5, x % 7, x % -7, x % 10, x % 15, x % 1_000_000_007)
            + 5 * mix(x % (1L << 32), x % -(1L << 31), x % 10_000_000_000L, x % MAX, x % MIN, x % (MIN + 1))
            + (x % 2 == 0 ? 7 : 0) + (x % -(1L << 33) != 0 ? 11 : 0) + (x % MIN == 0 ? 13 : 0) + (x % 4 < 0 ? 17 : 0);
    }

    static long unary(int operation, long x) {
        return switch (operation) {
            case 15 -> quotients(x);
            case 16 -> remainders(x);
            case 17 -> mix(x * 0, x * -1, x * 5, x * (1L << 32), x * 0xffffffffL, x * MIN);
            case 18 -> mix(x << 32, x << 63, x << 64, x >> 65, x >>> -1, x >>> 32)
                + 3 * mix(x << 32 >> 32, x << 32 >>> 32, x >> 40 >> 40, x << 40 << 40, 1L << x, x << 13 | x >>> 51);
            case 19 -> mix(x + 0x80000000L, x - 0x80000000L, x & -0x80000000L, x | 0x80000000L, x ^ 0x00ff00ff00ff00ffL, x - MIN)
                + (x < 0x80000000L ? 1 : 0) + (x + 1 > x ? 2 : 0) + (x == (int) x ? 4 : 0) + 8 * (MIN / (x | 1) >> 3);
            default -> folded();
        };
    }

    /** Locals hide these constants from javac, but not from a JIT. */
    static long folded() {
        long min = MIN, max = MAX, minusOne = -1, seven = 7;
        int far = 65;
        return mix(min / minusOne, min % minusOne, max + seven, min - seven, max * max, -min)
            + 3 * mix(minusOne >>> far, min >> far, seven << minusOne, -seven / 2, -seven % 2, (int) max + (min < max ? 1 : 0));
    }

    static long digest(int operation) {
        long hash = 0;
        for (long a : VALUES) {
            if (operation < 15) {
                for (long b : VALUES) hash = mix(hash, binary(operation, a, b));
            } else {
                hash = mix(hash, unary(operation, a));
            }
        }
        return hash;
    }

    static long byZero(long x, long zero, int kind) {
        try {
            return kind == 0 ? x / zero : kind == 1 ? x % zero : kind == 2 ? x / 0 : 0 * (x % 0);
        } catch (ArithmeticException expected) {
            return -1 - kind;
        }
    }

    public static void main(String[] args) {
        for (int operation = 0; operation < NAMES.length; operation++) {
            long first = digest(operation);
            System.out.println(NAMES[operation] + " " + first);
            for (int round = 0; round < (operation < 15 ? 26 : 720); round++) {
                if (digest(operation) != first) throw new AssertionError(NAMES[operation] + " changed in round " + round);
            }
        }
        long total = 0;
        for (int i = 0; i < 20_000; i++) {
            total += byZero((long) i << 40, (long) (i % 1000) << 32, i % 500 == 0 ? i / 500 % 4 : i & 1);
        }
        System.out.println(total);
    }
}
