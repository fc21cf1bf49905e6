// A full heap is a catchable error in cold and hot code, and the program can go on afterwards.
// @javac -XDstringConcat=inline
// @options -Xmx24m
// @stress 100000
public class OutOfMemory {
    static final class Link {
        final Link next;
        long a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z;

        Link(Link next) {
            this.next = next;
        }
    }

    static Object root;

    static Object grow(int kind, Object rest) {
        return switch (kind) {
            case 0 -> new Link((Link) rest);
            case 1 -> new Object[] {rest, new byte[3000]};
            case 2 -> new Object[] {rest, new long[1 << 17]};
            default -> new Object[] {rest, new int[8][100]};
        };
    }

    static void fill(int kind) {
        int count = 0;
        try {
            for (; ; count++) root = grow(kind, root);
        } catch (OutOfMemoryError full) {
            root = null;
            System.out.println(kind + " " + full.getMessage() + ", after some progress: " + (count > 5));
        }
    }

    static int tooLarge(int length) {
        try {
            return new long[length].length;
        } catch (OutOfMemoryError refused) {
            return -1;
        }
    }

    public static void main(String[] args) {
        for (int kind = 0; kind < 4; kind++) fill(kind);
        int total = 0;
        for (int i = 0; i < 20_000; i++) {
            root = grow(i % 100 == 0 ? 1 : 0, null);
            total += tooLarge(i & 7);
        }
        root = null;
        for (int kind = 0; kind < 4; kind++) fill(kind);
        System.out.println(total + " " + tooLarge(Integer.MAX_VALUE) + " " + tooLarge(1 << 29) + " " + tooLarge(1 << 22));
        System.out.println(tooLarge(1 << 20));
    }
}
