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

    static final class Counter {
        int count;
        long a, b, c, d, e, f, g, h;
    }

    /** Compiled code never makes the counter, yet the handler needs it when not a byte is free. */
    static int countedFill(int turns, int tries) {
        var counter = new Counter();
        try {
            for (; counter.count < turns; counter.count++) if (counter.count == 100) squeeze(tries);
        } catch (OutOfMemoryError full) {
            root = null;
        }
        return counter.count;
    }

    /** Ends with the heap as full as it can be. It is called too rarely to be inlined. */
    static void squeeze(int tries) {
        for (int size = 1 << 16; tries > 0; size /= 2) {
            try {
                for (; ; ) root = new Object[] {root, new byte[size]};
            } catch (OutOfMemoryError full) {
                if (--tries == 0) throw full;
            }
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
        for (int i = 0; i < 20_000; i++) total += countedFill(i % 200 == 0 ? 200 : 3, 0);
        System.out.println(total + " " + countedFill(200, 40));
    }
}
