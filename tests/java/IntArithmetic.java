// Every int operation on edge values, with operands that are variables, constants and both.
// @javac -XDstringConcat=inline
public class IntArithmetic {
    static final int MIN = Integer.MIN_VALUE, MAX = Integer.MAX_VALUE;
    static final int[] VALUES = {
        0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 33, 127, 128, 255, -128, 4095, 4096, 32767, 65535, 65536, -32768, 1 << 30,
        MAX, MIN, MAX - 1, MIN + 1, 0x55555555, 0x12345678, -0x789abcde
    };
    static final String[] NAMES = {
        "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", ">>>", "negate", "narrow", "compare", "unsigned", "select",
        "divide by constants", "remainder by constants", "multiply by constants", "shift by constants", "immediates",
        "identities", "folded"
    };

    static long mix(long hash, int value) {
        return (hash ^ hash >>> 29) * 0x9e3779b97f4a7c15L + value;
    }

    static long mix(int a, int b, int c, int d, int e, int f) {
        return mix(mix(mix(mix(mix(mix(1, a), b), c), d), e), f);
    }

    static int bit(boolean condition) {
        return condition ? 1 : 0;
    }

    static long binary(int operation, int a, int b) {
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
            case 12 -> mix((byte) a, (short) a, (char) a, (byte) (a + b), (char) (byte) b, (short) (char) b);
            case 13 -> mix(bit(a < b), bit(a <= b), bit(a > b), bit(a >= b), bit(a == b), bit(a - b < 0));
            case 14 -> bit(a + MIN < b + MIN) + 2 * bit(a >= 0 && a < b) + ((a & 0xffffffffL) << 2);
            default -> (a > b ? a : b) - (long) (a < 0 ? -a : a);
        };
    }

    static long quotients(int x) {
        return mix(x / 1, x / -1, x / 2, x / -2, x / 3, x / -3) + 3 * mix(x / 5, x / 6, x / 7, x / -7, x / 10, x / 641)
            + 5 * mix(x / 16, x / -4096, x / (1 << 30), x / MAX, x / MIN, x / (MIN + 1));
    }

    static long remainders(int x) {
        return 5 * mix(bit(x % 2 == 0), bit(x % -8 != 0), bit(x % MIN == 0), bit(x % 2 == 1), bit(x % 4 < 0), bit(x % 3 == 0))
                + mix(x % 1, x % -1, x % 2, x % -2, x % 3, x % -3) + 3 * mix(x % 5, x % 6, x % 7, x % -7, x % 10, x % 641)
            + 5 * mix(x % 16, x % -4096, x % (1 << 30), x % MAX, x % MIN, x % (MIN + 1));
    }

    static long unary(int operation, int x) {
        return switch (operation) {
            case 16 -> quotients(x);
            case 17 -> remainders(x);
            case 18 -> mix(x * 0, x * -1, x * 3, x * 8, x * 31, x * MIN) + mix(x * 9, x * -8, x * MAX, x * 1, 0, 0);
            case 19 -> mix(x << 0, x << 31, x << 32, x >> 33, x >>> -1, x >>> 32)
                + 3 * mix(x << 24 >> 24, x << 16 >>> 16, x >> 20 >> 20, x << 20 << 20, x >>> 4 << 4, x << 7 | x >>> 25);
            case 20 -> mix(x + 4095, x + 4096, x - MIN, x & 0xff00ff00, x | 0x12345678, x ^ -1)
                + 3 * mix(bit(x < MIN), bit(x <= MAX), bit(x + 1 > x), bit(x > -4097), 100 - x, 1 << x);
            case 21 -> mix(x - x, x ^ x, x & x, x == 0 ? 0 : x / x, x * 2 / 2, -(-x))
                + 3 * mix((x & 255) / 7, (x >>> 1) % 8, (x | 1) == 0 ? 1 : MIN / (x | 1), x + 5 - 7, bit(-x < 0), x % 2 & 1);
            default -> folded();
        };
    }

    /** Locals hide these constants from javac, but not from a JIT. */
    static long folded() {
        int min = MIN, max = MAX, minusOne = -1, far = 33, seven = 7;
        return mix(min / minusOne, min % minusOne, max + seven, min - seven, max * max, -min)
            + 3 * mix(minusOne >>> far, min >> far, seven << minusOne, -seven / 2, -seven % 2, (byte) max + (char) minusOne);
    }

    static long digest(int operation) {
        long hash = 0;
        for (int a : VALUES) {
            if (operation < 16) {
                for (int b : VALUES) hash = mix(hash, 0) + binary(operation, a, b);
            } else {
                hash = mix(hash, 0) + unary(operation, a);
            }
        }
        return hash;
    }

    static int byZero(int x, int zero, int kind) {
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
            for (int round = 0; round < (operation < 16 ? 25 : 700); round++) {
                if (digest(operation) != first) throw new AssertionError(NAMES[operation] + " changed in round " + round);
            }
        }
        long total = 0;
        for (int i = 0; i < 20_000; i++) total += byZero(i, i % 1000, i % 500 == 0 ? i / 500 % 4 : i & 1);
        System.out.println(total);
    }
}
