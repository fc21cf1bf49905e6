// Calls with more arguments than any processor has registers for, between interpreted and compiled code.
// @javac -XDstringConcat=inline
public class ManyArguments {
    interface Callee {
        double call(int a, double b, long c, float d, Object e, byte f, double g, char h, float i, short j, double k, boolean l,
            float m, long n, double o, String p, float q, int r, double s, int[] t, float u, byte v, long w);
    }

    static class Adder implements Callee {
        @Override public double call(int a, double b, long c, float d, Object e, byte f, double g, char h, float i, short j,
                double k, boolean l, float m, long n, double o, String p, float q, int r, double s, int[] t, float u, byte v, long w) {
            int[] fresh = new int[a & 15];
            return a + 2 * b + 3 * c + 5 * d + 7 * e.hashCode() + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j + 29 * k + (l ? 31 : 0)
                + 37 * m + 41 * n + 43 * o + 47 * p.length() + 53 * q + 59 * r + 61 * s + 67 * t[0] + 71 * u + 73 * v + 79 * w
                + fresh.length;
        }
    }

    static class Shuffler extends Adder {
        @Override public synchronized double call(int a, double b, long c, float d, Object e, byte f, double g, char h, float i,
                short j, double k, boolean l, float m, long n, double o, String p, float q, int r, double s, int[] t, float u,
                byte v, long w) {
            return super.call(r, s, w, u, p, v, b, h, d, j, g, !l, i, c, k, p, m, a, o, t, q, f, n) - b;
        }
    }

    static class Thrower implements Callee {
        @Override public double call(int a, double b, long c, float d, Object e, byte f, double g, char h, float i, short j,
                double k, boolean l, float m, long n, double o, String p, float q, int r, double s, int[] t, float u, byte v, long w) {
            return t[a % 100 == 0 ? 1 : 0] + w + u;
        }
    }

    static long rotate(int depth, int a, int b, int c, int d, int e, int f, int g, int h, int i, long j, float k, float l,
            float m, float n, float o, float p, float q, float r, float s, double t) {
        if (depth > 0) return rotate(depth - 1, b, c, d, e, f, g, h, i, a, j + a, l, m, n, o, p, q, r, s, k, t + k) + i;
        return a - b + 2 * c - 3 * d + 4 * e - 5 * f + 6 * g - 7 * h + 8 * i + j + (long) (k - l + 2 * m - 3 * n + 4 * o - 5 * p + 6 * q
            - 7 * r + 8 * s + t);
    }

    static byte asByte(int n) { return (byte) n; }
    static char asChar(int n) { return (char) n; }
    static short asShort(int n) { return (short) n; }
    static float asFloat(int n) { return n / 8f; }

    public static void main(String[] args) {
        Callee[] callees = {new Adder(), new Shuffler(), new Thrower()};
        double total = 0;
        long hash = 0;
        for (int n = 0; n < 30_000; n++) {
            // These stay live across the call, and into its handler.
            double kept = n * 0.25;
            long alsoKept = (long) n << 20;
            try {
                total += callees[n % 3].call(n, kept, alsoKept, 1.5f, n, asByte(n), -2.5, asChar(-n), asFloat(n), asShort(n * 9), 3.5,
                    n % 2 == 0, 4.5f, -n, 5.5, "text", 6.5f, ~n, 7.5, new int[] {n}, 8.5f, (byte) -1, 1L << 33);
            } catch (ArrayIndexOutOfBoundsException thrown) {
                total -= kept;
            }
            hash = hash * 31 + alsoKept + rotate(n & 3, n, 1, 2, 3, 4, 5, 6, 7, -n, hash, 1, 2, 3, 4, 5, 6, 7, 8, n, kept);
            if (n % 10_000 == 2) System.out.println(total + " " + hash);
        }
        System.out.println(total + " " + hash);
    }
}
