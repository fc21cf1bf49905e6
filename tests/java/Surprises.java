// Hot code meets a case that its profile never saw. Effects before the surprise must happen exactly once.
// @javac -XDstringConcat=inline
public class Surprises {
    static final int WARM = 25_000;
    static int effects;

    interface Shape { int area(); }
    record Square(int side) implements Shape { @Override public int area() { return side * side; } }
    record Strip(int length) implements Shape { @Override public int area() { return length; } }
    record Dot() implements Shape { @Override public int area() { throw new UnsupportedOperationException(); } }

    static final class Pair {
        long first;
        double second;
        Object other;
    }

    static Object escaped;

    static long receiver(long before, Shape shape, double real) {
        effects++;
        return before + inlined(shape) * 2L + (long) real;
    }

    static int inlined(Shape shape) {
        effects += 10;
        return 1 + shape.area();
    }

    static int checks(Object value, int[] array, int index, int divisor, Object[] holder) {
        effects++;
        int length = ((String) value).length();
        effects += 10;
        array[index] += length;
        effects += 100;
        holder[0] = value;
        effects += 1000;
        return array[0] / divisor + new byte[divisor].length;
    }

    static double branches(int kind, float f, long l) {
        double d = f * 2;
        if (kind < 0) return d - l;
        switch (kind) {
            case 0, 1 -> d += l;
            case 2 -> d = -d;
            case 1000 -> d = Math.addExact(l, Long.MAX_VALUE);
            default -> d = kind;
        }
        return f != f ? -1 : d;
    }

    /** Objects that never escaped, and locks that were never needed, must exist once the rare path runs. */
    static long virtualObjects(int n, Object outer, boolean rare) {
        var a = new Pair();
        var b = new Pair();
        int[] array = {n, n + 1};
        Integer box = n & 63;
        a.first = (long) n << 32;
        a.other = b;
        b.other = a;
        synchronized (outer) {
            synchronized (a) {
                b.second = n / 2.0;
                array[1] += reveal(a, outer, rare);
            }
        }
        return a.first + (long) b.second + array[0] + array[1] + (box == Integer.valueOf(n & 63) ? 1 : 0);
    }

    static int reveal(Pair pair, Object outer, boolean rare) {
        if (!rare) return 0;
        escaped = pair;
        System.gc();
        pair.notifyAll();
        outer.notifyAll();
        ((Pair) pair.other).second += 1000;
        return ((Pair) pair.other).other == escaped ? 7 : -7;
    }

    static void attempt(Shape shape, Object value, int[] array, int index, int divisor, Object[] holder) {
        effects = 0;
        try {
            System.out.println(receiver(1L << 33, shape, 2.5) + " " + checks(value, array, index, divisor, holder) + " " + effects);
        } catch (RuntimeException thrown) {
            System.out.println(thrown.getClass().getName() + " at " + thrown.getStackTrace()[0] + " " + effects);
        }
    }

    static long warm(Shape shape, int[] array, Object[] holder) {
        long total = 0;
        for (int n = 0; n < WARM; n++) total += receiver(n, shape, n) + checks("text", array, n & 1, 3, holder);
        return total;
    }

    public static void main(String[] args) {
        Shape square = new Square(3);
        int[] array = new int[2];
        Object[] holder = new Object[1];
        for (int surprise = 0; surprise < 10; surprise++) {
            System.out.print(warm(square, array, holder) + " ");
            attempt(surprise == 0 ? new Strip(5) : surprise == 1 ? null : surprise == 2 ? new Dot() : square,
                surprise == 3 ? holder : surprise == 4 ? null : "text", surprise == 5 ? null : array, surprise == 6 ? -1 : 1,
                surprise == 7 ? 0 : surprise == 8 ? -1 : 3, surprise == 9 ? new Integer[1] : holder);
        }
        for (int kind : new int[] {-1, 2, 3, 1000}) {
            double total = 0;
            for (int n = 0; n < WARM; n++) total += branches(n & 1, n, n);
            System.out.println(total + " " + branches(kind, 1.5f, -4) + " " + branches(0, Float.NaN, 0));
        }
        for (int round = 0; round < 2; round++) {
            long total = 0;
            for (int n = 0; n < 2 * WARM; n++) total += virtualObjects(n, holder, false);
            System.out.println(total + " " + virtualObjects(9, holder, true) + " " + Thread.holdsLock(escaped) + " " + Thread.holdsLock(holder));
        }
    }
}
