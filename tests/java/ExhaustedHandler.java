// A handler for OutOfMemoryError finds the objects that compiled code has left out. HotSpot may skip such a handler.
// @ibrik-only
// @javac -XDstringConcat=inline
// @options -Xmx24m
// @stress 100000
public class ExhaustedHandler {
    static Object root;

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

    public static void main(String[] args) {
        for (int i = 0; i < 20_000; i++) {
            int turns = i % 200 == 0 ? 200 : 3;
            if (countedFill(turns, 0) != turns) throw new AssertionError("a turn is missing");
        }
        int count = countedFill(200, 40);
        if (count != 100) throw new AssertionError("the handler sees " + count);
        System.out.println(count);
    }
}
