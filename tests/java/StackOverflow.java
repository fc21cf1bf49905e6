// Deep recursion is a catchable error in cold and hot code, on any thread, and leaves no lock held.
// @javac -XDstringConcat=inline
// @stress 20000
public class StackOverflow extends Thread {
    static final Object LOCK = new Object();
    static int entered, left;
    static Node chain;

    record Node(Node next) {}

    static int plain(int remaining) {
        return remaining == 0 ? 0 : plain(remaining - 1) + 1;
    }

    static long wide(int remaining, long a, double b, long c, double d, Object e) {
        long x = a * 3, y = c ^ a;
        return remaining == 0 ? 0 : wide(remaining - 1, y, d, x, b, e) + x + y + (long) (b * d);
    }

    static void locked(int remaining) {
        synchronized (LOCK) {
            entered++;
            try {
                if (remaining != 0) locked(remaining - 1);
            } finally {
                left++;
            }
        }
    }

    static Node allocating(int remaining, Node next) {
        return remaining == 0 ? next : new Node(allocating(remaining - 1, new Node(null)));
    }

    /** The deepest frames that catch the error have little room to go on in. */
    static int recovering(int remaining) {
        try {
            return remaining == 0 ? 0 : recovering(remaining - 1);
        } catch (StackOverflowError overflow) {
            return plain(20);
        }
    }

    static void recurse(int kind, int depth) {
        switch (kind) {
            case 0 -> plain(depth);
            case 1 -> wide(depth, 1, 2, 3, 4, LOCK);
            case 2 -> locked(depth);
            default -> chain = allocating(depth, null);
        }
    }

    static void overflowAll(String title) {
        for (int kind = 0; kind < 4; kind++) {
            try {
                recurse(kind, -1);
                System.out.println("no error");
            } catch (StackOverflowError overflow) {
                StackTraceElement[] frames = overflow.getStackTrace();
                System.out.println(title + " " + frames[10].getMethodName() + " " + (frames.length <= 1024) + " " + overflow.getMessage());
            }
        }
        System.out.println((entered == left) + " " + Thread.holdsLock(LOCK) + " " + recovering(-1));
    }

    StackOverflow(String name, long stackSize) {
        super(null, null, name, stackSize);
    }

    @Override public void run() {
        if (getName().equals("large")) System.out.println(plain(100_000));
        else overflowAll(getName());
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println(plain(5000));
        overflowAll("cold");
        for (int i = 0; i < 8_000; i++) recurse(i & 3, 10);
        overflowAll("hot");
        for (Thread thread : new Thread[] {new StackOverflow("small", 400 << 10), new StackOverflow("large", 32 << 20)}) {
            thread.start();
            thread.join();
        }
    }
}
