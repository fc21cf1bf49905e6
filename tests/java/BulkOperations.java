// The library's loops over arrays and strings, at every length around a chunk's edge, and with ranges that are refused.
// @javac -XDstringConcat=inline
import static java.nio.charset.StandardCharsets.*;

import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Arrays;

public class BulkOperations {
    static final char[] ODD = {'b', 0x7f, 0x80, 0xff, 0x100, 0x8000};
    static final Class<?>[] CLASSES = {
        int.class, long.class, Object.class, String.class, Comparable.class, int[].class, Object[].class, String[].class
    };

    static long strings(int length, int at, char odd) {
        char[] plain = new char[length];
        Arrays.fill(plain, 'a');
        char[] marked = plain.clone();
        if (at < length) marked[at] = odd;
        String first = new String(plain), second = new String(marked);
        var ascii = ByteBuffer.allocate(length);
        US_ASCII.newEncoder().encode(CharBuffer.wrap(marked), ascii, true);
        char[] copy = new char[length + 2];
        second.getChars(length / 3, length, copy, 1);
        byte[] bytes = second.getBytes(UTF_8);
        return Arrays.hashCode(new long[] {
            first.equals(second) ? 1 : 0, first.compareTo(second), second.indexOf(odd), second.indexOf(odd, length / 2),
            second.indexOf('a', at), second.hashCode(), Arrays.hashCode(bytes), new String(bytes, UTF_8).hashCode(),
            Arrays.hashCode(copy), Arrays.hashCode(ascii.array()), ascii.position(), Arrays.mismatch(plain, marked)
        });
    }

    static long arrays(int length, int from, int to) {
        boolean[] z = new boolean[length];
        byte[] b = new byte[length];
        short[] s = new short[length];
        int[] i = new int[length];
        long[] l = new long[length];
        Arrays.fill(b, (byte) -2);
        Arrays.fill(i, -to);
        Arrays.fill(l, -1L << from);
        try {
            Arrays.fill(z, from, to, true);
            Arrays.fill(b, from, to, (byte) to);
            Arrays.fill(s, from, to, (short) -300);
            Arrays.fill(i, from, to, Integer.MIN_VALUE);
            Arrays.fill(l, from, to, 1L << 40);
        } catch (RuntimeException refused) {
            return refused.getMessage().hashCode();
        }
        var direct = ByteBuffer.allocateDirect(length % 16 == 0 ? length : 0);
        return Arrays.hashCode(new long[] {
            Arrays.hashCode(z), Arrays.hashCode(b), Arrays.hashCode(s), Arrays.hashCode(i), Arrays.hashCode(l),
            Arrays.mismatch(s, new short[length]), Arrays.mismatch(l, from, length, l, 0, length),
            Arrays.compare(i, to, length, i, 0, length), direct.mismatch(ByteBuffer.wrap(new byte[to]))
        });
    }

    static int fill(int[] array) {
        try {
            Arrays.fill(array, 1);
            return array.length;
        } catch (NullPointerException absent) {
            return -1;
        }
    }

    static class Other {
        static Class<?> caller() {
            return MethodHandles.lookup().lookupClass();
        }
    }

    public static void main(String[] args) {
        long strings = 0, arrays = 0, classes = 0;
        for (int length = 0; length < 72; length++) {
            for (int at = 0; at <= length; at++) {
                for (char odd : ODD) strings = strings * 31 + strings(length, at, odd);
                arrays = arrays * 31 + arrays(length, at - 1, (at * 7 + 3) % (length + 2));
                arrays += fill(length > 60 && at == 0 ? null : new int[at]);
            }
        }
        for (int i = 0; i < 30_000; i++) {
            classes = classes * 31 + (CLASSES[i & 7].isAssignableFrom(CLASSES[i >> 3 & 7]) ? 1 : 0);
            if (Other.caller() != Other.class || MethodHandles.lookup().lookupClass() != BulkOperations.class) classes++;
        }
        // The first of these hash codes is the least int.
        for (int i = 0; i < 30_000; i++) classes += Arrays.hashCode(new int[] {0, Integer.MIN_VALUE - 961 + i % 2});
        System.out.println(strings + " " + arrays + " " + classes);
    }
}
