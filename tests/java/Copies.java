// Short copies, copies into new arrays, and what the compiler knows of new objects.
// @sources digest
// @javac -XDstringConcat=inline
// @options -XX:CompileThreshold=300
// @stress 37
import java.lang.reflect.Array;
import java.util.*;

public class Copies {
    static class Node {
        static Node latest;
        int count = 0;
        double weight = -0.0;
        boolean flag;
        Object first = null, second;

        Node(Node other, int turn) {
            latest = this;
            // It is this very object in every third turn.
            Node alias = turn % 3 == 0 ? latest : other;
            alias.count = turn;
            Digest.add(count);
            count = 0;
            if (turn % 2 == 0) flag = true;
            Digest.add(flag ? 1 : 0);
            flag = false;
            for (int i = 0; i < turn % 4; i++) second = second == null ? "once" : null;
        }

        Node() {
            first = new int[] {7};
            second = new StringBuilder().append("ab");
        }
    }

    /** The lengths are constants. The arrays may be one, and the ranges may overlap or lie outside. */
    static void few(byte[] bytes, byte[] other, char[] chars, long[] longs, int from, int to) {
        System.arraycopy(bytes, from, other, to, 1);
        System.arraycopy(other, from + 1, bytes, to, 3);
        Digest.add(bytes[to]);
        System.arraycopy(chars, from, chars, to, 3);
        System.arraycopy(bytes, to, other, from, 8);
        System.arraycopy(longs, from, longs, to, 4);
        System.arraycopy(chars, to, chars, from, 13);
        System.arraycopy(bytes, from, other, to, 32);
        Digest.add(other[to + 31] + chars[from] + longs[to + 3]);
    }

    static Object copies(int[] ints, boolean[] flags, Object[] objects, int from, int end) {
        Object[] part = Arrays.copyOfRange(objects, from, end), start = Arrays.copyOf(objects, end);
        Digest.add(Arrays.hashCode(part) + Arrays.hashCode(start) + part.getClass().getName());
        Digest.add(Arrays.hashCode(Arrays.copyOf(new int[] {from, end, 5}, 2)));
        Digest.add(Arrays.hashCode(Arrays.copyOfRange(new long[] {from, end, 5}, 1, 5)));
        return Arrays.hashCode(Arrays.copyOfRange(ints, from, end)) + 31 * Arrays.hashCode(Arrays.copyOf(flags, from));
    }

    static int bucket(int[] table, int hash) {
        return table[hash & table.length - 1];
    }

    /** A collection may make a node old while its parts are being allocated. */
    static void replace(Node[] ring, int index) {
        if (ring[index] != null) Digest.add(Array.getInt(ring[index].first, 0) + ((StringBuilder) ring[index].second).length());
        ring[index] = new Node();
    }

    public static void main(String[] args) {
        var random = new Random(4);
        byte[] bytes = new byte[40], other = new byte[40];
        char[] chars = new char[40];
        long[] longs = new long[40];
        int[] ints = random.ints(40).toArray();
        var flags = new boolean[] {true, false, true};
        var names = new String[70];
        Arrays.setAll(names, Integer::toString);
        Object[] objects = Arrays.copyOf(names, names.length, Object[].class);
        int[] bad = {-1, 9, 38, 41, 71, Integer.MIN_VALUE, Integer.MIN_VALUE + 200};
        Node node = new Node();
        var ring = new Node[64];
        for (int turn = 0; turn < 3000; turn++) {
            boolean isBad = turn > 2900;
            int from = isBad && turn % 2 == 0 ? bad[turn % 7] : random.nextInt(9);
            int to = isBad && turn % 2 == 1 ? bad[turn % 5] : random.nextInt(9), length = turn % 61;
            longs[turn % 40] = chars[turn % 40] = (char) (bytes[turn % 40] = (byte) random.nextInt());
            try {
                few(bytes, turn % 2 == 0 ? bytes : other, chars, longs, from, to);
            } catch (IndexOutOfBoundsException outside) {
                Digest.add(outside.getMessage());
            }
            Object[] source = turn % 5 == 0 ? names : objects;
            Digest.attempt(() -> copies(ints, flags, source, from, isBad ? to : from + length));
            Digest.attempt(() -> bucket(isBad ? new int[length % 3] : ints, random.nextInt()));
            if (!isBad) System.arraycopy(objects, from, objects, to, length);
            objects[turn % 70] = names[turn % 67];

            Node older = node;
            node = turn % 2 == 0 ? new Node() : new Node(older, turn / 2);
            Digest.add(node.count + Double.doubleToRawLongBits(node.weight));
            Digest.add(String.valueOf(older.second));
            Digest.add(older.first == null ? 0 : Array.getInt(older.first, 0));
            replace(ring, turn % ring.length);
            if (turn % 500 == 499) {
                Digest.add(new Object[] {bytes, other, chars, Arrays.hashCode(longs)});
                Digest.print("turn " + turn);
            }
        }
        Digest.add(Arrays.hashCode(Arrays.copyOf(ints, 200_000)));
        Digest.add(copies(new int[200_000], flags, objects, 3, 150_000));
        Digest.print("long");
    }
}
