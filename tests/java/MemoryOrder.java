// Loads and stores that an optimiser may not merge or move: through aliases, across calls, and around loops that never run.
// @javac -XDstringConcat=inline
public class MemoryOrder {
    static int global;
    int value;
    MemoryOrder next;

    static int fields(MemoryOrder a, MemoryOrder b, int n) {
        a.value = n;
        b.value = n + 1;
        int seen = a.value;
        a.value = 0;
        return seen + b.value;
    }

    static long elements(int[] a, int[] b, int i, int j) {
        long total = a[i];
        b[j] += 5;
        total += a[i];
        System.arraycopy(b, 0, a, 1, 3);
        for (int k = 1; k < 4; k++) a[k] = b[k - 1] + a[0];
        return total * 31 + a[i] + b[3];
    }

    static void bump(int depth) {
        if (depth > 0) bump(depth - 1);
        else global++;
    }

    static int acrossCalls(int n) {
        int total = global;
        for (int i = 0; i < 3; i++) {
            total += global;
            if (i == (n & 3)) bump(n % 5);
        }
        return total - global;
    }

    /** Nothing in the body may fail if the body does not run. */
    static int neverRuns(MemoryOrder object, int[] array, Object text, int divisor, int count) {
        int total = 0;
        for (int i = 0; i < count; i++) total += object.value + array[2] + ((String) text).length() + 100 / divisor;
        return total;
    }

    /** The first store looks dead, but the handler sees it. */
    static int deadStore(MemoryOrder object, int divisor) {
        try {
            object.value = 1;
            object.value = 10 / divisor;
        } catch (ArithmeticException zero) {
            global += object.value;
        }
        return object.value;
    }

    static int swaps(int a, int b, int c, int turns) {
        int previous = 0;
        for (int i = 0; i < turns; i++) {
            int old = a;
            previous = i;
            a = b;
            b = c;
            c = old;
        }
        return a * 100 + b * 10 + c + previous * 1000;
    }

    static int fresh(MemoryOrder old, int n) {
        var one = new MemoryOrder();
        MemoryOrder either = n % 3 == 0 ? one : old;
        one.value = 5;
        either.value += n;
        for (int i = 0; i < (n & 3); i++) {
            var link = new MemoryOrder();
            link.next = one;
            link.value = one.value + 1;
            one = link;
        }
        return one.value + (one.next == null ? 0 : one.next.value) + (one == either ? 1 : 0);
    }

    static int wrapping(int start) {
        int turns = 0;
        for (int i = start; i > 0; i += 1 << 28) turns++;
        for (byte i = (byte) start; i != 0; i <<= 1) turns++;
        return turns;
    }

    public static void main(String[] args) {
        MemoryOrder a = new MemoryOrder(), b = new MemoryOrder();
        int[] x = {1, 2, 3, 4}, y = {5, 6, 7, 8};
        long[] sums = new long[7];
        for (int n = 0; n < 30_000; n++) {
            boolean late = n > 28_000 && n % 2 == 0;
            sums[0] = sums[0] * 31 + fields(a, late ? a : b, n);
            sums[1] = sums[1] * 31 + elements(x, late ? x : y, n & 3, n % 3);
            sums[2] = sums[2] * 31 + acrossCalls(n);
            sums[3] = sums[3] * 31 + (late ? neverRuns(null, new int[0], a, 0, 0) : neverRuns(b, x, "text", 3, 4));
            sums[4] = sums[4] * 31 + deadStore(a, late ? 0 : 2);
            sums[5] = sums[5] * 31 + swaps(1, 2, 3, n % 9) + wrapping(n);
            sums[6] = sums[6] * 31 + fresh(b, n);
        }
        for (long sum : sums) System.out.println(sum);
    }
}
