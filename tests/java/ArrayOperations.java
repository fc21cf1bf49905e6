// Arrays of each type: loads and stores, copying with overlap, cloning, store checks and bounds in hot loops.
// @javac -XDstringConcat=inline
import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.Arrays;

public class ArrayOperations {
    static long elements(int n) {
        boolean[] z = new boolean[3];
        byte[] b = new byte[3];
        char[] c = new char[3];
        short[] s = new short[3];
        float[] f = new float[3];
        long[] l = new long[3];
        int at = n % 3;
        z[at] = true;
        b[at] = (byte) n;
        c[at] = (char) -n;
        s[at] = (short) (n * 5);
        f[at] = n / 4f;
        l[at] = (long) n << 33;
        return (z[1] ? 1 : 0) + b[1] + c[1] + s[1] + (long) f[1] + l.clone()[1];
    }

    static long overlap(int n, byte[] bytes, char[] chars, long[] longs, Integer[] boxes) {
        int from = n % 7, to = n / 7 % 7, length = n % 34;
        bytes[from] = (byte) n;
        chars[from] = (char) n;
        longs[from] = n;
        boxes[from] = n & 127;
        System.arraycopy(bytes, from, bytes, to, length);
        System.arraycopy(chars, to, chars, from, length);
        System.arraycopy(longs, from, longs, to, length);
        System.arraycopy(boxes, from, boxes, to, length);
        return bytes[length] + chars[length] + longs[length] + boxes[length];
    }

    static String copy(Object source, int from, Object target, int to, int length) {
        try {
            System.arraycopy(source, from, target, to, length);
            return "copied";
        } catch (RuntimeException refused) {
            return refused.getClass().getSimpleName();
        }
    }

    static int store(Object[] array, Object value) {
        try {
            array[0] = value;
            return 1;
        } catch (ArrayStoreException refused) {
            return 0;
        }
    }

    /** Every element before the one that is out of bounds must be written. */
    static int sweep(int[] array, int from, int to, int step, int offset) {
        int i = from;
        try {
            for (; step > 0 ? i < to : i > to; i += step) array[i + offset]++;
            return -1;
        } catch (ArrayIndexOutOfBoundsException outside) {
            return i;
        }
    }

    static int upTo(int[] array, int last) {
        int total = 0;
        try {
            for (int i = 0; i <= last; i++) total += ++array[i];
        } catch (ArrayIndexOutOfBoundsException outside) {
            total = -total;
        }
        return total;
    }

    static int kinds(Object value) {
        return (value instanceof Object[] ? 1 : 0) | (value instanceof Number[] ? 2 : 0) | (value instanceof int[] ? 4 : 0)
            | (value instanceof Cloneable[] ? 8 : 0) | (value instanceof Serializable ? 16 : 0)
            | (value instanceof Comparable<?>[] ? 32 : 0) | (value instanceof Object[][] ? 64 : 0);
    }

    public static void main(String[] args) {
        byte[] bytes = new byte[40];
        char[] chars = new char[40];
        long[] longs = new long[40];
        Integer[] boxes = new Integer[40];
        Arrays.fill(boxes, 0);
        Object[][] holders = {new Object[1], new Number[1], new Comparable<?>[1], new int[1][], new Object[1][], new Cloneable[1]};
        Object[] values = {null, 1, "text", new int[0], new String[0], new int[0][], new Integer[0]};
        int[] counts = new int[6];
        long[] sums = new long[5];
        for (int n = 0; n < 21_000; n++) {
            sums[0] = sums[0] * 31 + elements(n);
            sums[1] = sums[1] * 31 + overlap(n, bytes, chars, longs, boxes);
            sums[2] = sums[2] * 31 + (n % 1000 < 42 ? store(holders[n % 6], values[n % 7]) : store(holders[n % 3], 1));
            sums[3] = sums[3] * 31 + kinds(values[n % 7]);
            sums[4] = sums[4] * 31 + sweep(counts, 0, 6, 1, 0) + sweep(counts, 5, -1, -2, 0) + upTo(counts, 5);
        }
        System.out.println(Arrays.toString(sums));
        int max = Integer.MAX_VALUE;
        int[][] sweeps = {{0, 7, 1, 0}, {-1, 3, 1, 0}, {5, -2, -1, 0}, {0, 6, 1, 1}, {1, max, max, 0}, {1, 3, 1, max}, {9, 9, 1, 0}};
        for (int[] s : sweeps) System.out.println(sweep(counts, s[0], s[1], s[2], s[3]) + " " + Arrays.toString(counts));
        System.out.println(upTo(counts, 6) + " " + upTo(counts, max) + " " + upTo(null, -1));

        String[] strings = new String[3];
        System.out.println(copy(new Object[] {"a", 1, "c"}, 0, strings, 0, 3) + " " + Arrays.toString(strings));
        System.out.println(copy(bytes, 0, chars, 0, 0) + " " + copy("text", 0, bytes, 0, 0) + " " + copy(boxes, 0, longs, 0, 1));
        System.out.println(copy(null, 0, bytes, 0, 0) + " " + copy(bytes, 40, bytes, 40, 0) + " " + copy(bytes, 41, bytes, 0, 0));
        System.out.println(copy(bytes, 1, bytes, 0, max) + " " + copy(bytes, 0, bytes, -1, 1) + " " + copy(bytes, 0, bytes, 0, -1));
        System.out.println(Arrays.copyOf(boxes, 2, Number[].class).getClass() + " " + holders[3].clone().getClass());
        System.out.println(Arrays.mismatch(longs, Arrays.copyOf(longs, 41)) + " " + Arrays.hashCode(bytes) + " " + Arrays.hashCode(chars));
        Object grid = Array.newInstance(short.class, 2, 3);
        Array.setByte(Array.get(grid, 1), 2, (byte) -4);
        System.out.println(Arrays.deepToString((Object[]) grid) + " " + Array.getDouble(Array.get(grid, 1), 2));
        for (int length = -1; length <= 0; length++) {
            try {
                System.out.println(new int[0][length].length + new Object[length].length);
            } catch (NegativeArraySizeException negative) {
                System.out.println(negative);
            }
        }
    }
}
