// The shapes that javac emits: each dup, narrow stores, both switches, wide increments and nested arrays.
// @javac -XDstringConcat=inline
public class Bytecodes {
    static boolean flag;
    static byte staticByte;
    static char staticChar;
    static long staticLong;
    static volatile double staticDouble;

    byte b;
    short s;
    char c;
    volatile int i;
    volatile long l;
    float f;
    double d;
    Object o;

    enum Suit { CLUBS, DIAMONDS, HEARTS, SPADES }

    long duplicates(int n, int[] ints, long[] longs, double[] doubles, byte[] bytes) {
        int viaField = i = n;
        int viaArray = ints[n & 3] = n + 1;
        long wideField = l += n;
        long wideArray = longs[n & 3]++;
        double both = doubles[n & 3] = d = n * 0.5;
        long wideStatic = staticLong = staticLong * 3 + n;
        Object same = o = ints;
        bytes[n & 3] += 100;
        discard(n);
        discardWide(n);
        return viaField + viaArray + wideField + wideArray + (long) both + wideStatic + bytes[n & 3]-- + (same == o ? 1 : 0);
    }

    static int discard(int n) {
        return n;
    }

    static double discardWide(int n) {
        return staticDouble += n;
    }

    int narrow(int n) {
        b += (byte) n;
        s -= (short) (n * 77);
        c += (char) (n * 301);
        f += 0.25f;
        staticByte >>>= 1;
        staticByte ^= (byte) n;
        staticChar--;
        flag ^= n % 3 == 0;
        return b + s + c + staticByte + staticChar + (int) f + (flag ? 1 : 0);
    }

    static int increments(int n) {
        n += 127;
        n -= 128;
        n += 128;
        n += 32767;
        n -= 32768;
        return n++ + ++n - n-- + -1 + 5 + 100 + 30000 + 100000 + (int) (1L + n * 0L + n * 2f + n * 1.0 - n * 1f);
    }

    static int table(int n) {
        int result = 0;
        switch (n) {
            case -2: result += 1;
            case -1: result += 2; break;
            case 1: case 2: return 40;
            default: result += 8;
            case 4: result += 16;
        }
        return result;
    }

    static int tableAtLimits(int n) {
        switch (n) {
            case Integer.MAX_VALUE - 2: return 1;
            case Integer.MAX_VALUE - 1: return 2;
            case Integer.MAX_VALUE: return 3;
            default:
        }
        switch (n) {
            case Integer.MIN_VALUE: return 4;
            case Integer.MIN_VALUE + 1: return 5;
            case Integer.MIN_VALUE + 2: return 6;
            default: return 7;
        }
    }

    static int lookup(int n) {
        return switch (n) {
            case Integer.MIN_VALUE -> 1;
            case -1000 -> 2;
            case 0 -> 3;
            case 3 -> 4;
            case 1 << 20 -> 5;
            case Integer.MAX_VALUE -> 6;
            default -> 7;
        };
    }

    static int named(String word, Suit suit) {
        // "Aa" and "BB" share a hash code.
        int first = switch (word) {
            case "Aa" -> 1;
            case "BB" -> 2;
            case "" -> 3;
            default -> 4;
        };
        return first * switch (suit) {
            case CLUBS, SPADES -> 10;
            case HEARTS -> 20;
            default -> 30;
        };
    }

    static int nested(int n) {
        long[][][] full = new long[2][n % 3][3];
        String[][][] partial = new String[1][2][];
        int total = full[1].length + (partial[0][1] == null ? 10 : 0);
        outer:
        for (long[][] plane : full) {
            for (long[] row : plane) {
                if (++row[2] == 1 && n % 5 == 0) continue outer;
                if (n % 7 == 0) break outer;
                total += (int) row[2];
            }
        }
        return total;
    }

    public static void main(String[] args) {
        int[] keys = {
            Integer.MIN_VALUE, Integer.MIN_VALUE + 2, Integer.MIN_VALUE + 3, -1000, -3, -2, -1, 0, 1, 2, 3, 4, 5, 1 << 20,
            Integer.MAX_VALUE - 3, Integer.MAX_VALUE - 2, Integer.MAX_VALUE
        };
        String[] words = {"Aa", "BB", "C#", "", "other"};
        Suit[] suits = Suit.values();
        var self = new Bytecodes();
        int[] ints = new int[4];
        long[] longs = new long[4], sums = new long[8];
        double[] doubles = new double[4];
        byte[] bytes = new byte[4];
        for (int n = 0; n < 25_000; n++) {
            int key = keys[n % keys.length];
            sums[0] = sums[0] * 31 + self.duplicates(n, ints, longs, doubles, bytes);
            sums[1] = sums[1] * 31 + self.narrow(n);
            sums[2] = sums[2] * 31 + increments(key);
            sums[3] = sums[3] * 31 + table(key);
            sums[4] = sums[4] * 31 + tableAtLimits(key);
            sums[5] = sums[5] * 31 + lookup(key);
            sums[6] = sums[6] * 31 + named(words[n % 5], suits[n & 3]);
            sums[7] = sums[7] * 31 + nested(n);
        }
        for (long sum : sums) System.out.println(sum);
        System.out.println(staticDouble + " " + new int[0][1][2].getClass().getName() + " " + new Suit[1][0][0][0][0].length);
    }
}
