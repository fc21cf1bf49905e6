// Methods that run once and become hot inside a loop, with locals of each type, locks, handlers and operands around them.
// @javac -XDstringConcat=inline
public class OnStackReplacement {
    static final int TURNS = 100_000;

    static String locals(byte b, char c, String text) {
        long l = 1L << 40;
        float f = 0;
        double d = 0.5;
        int[] array = new int[4];
        Object sometimes = null;
        int untouched = 77;
        {
            long dead = l * 3;
            l += dead;
        }
        for (int i = 0; i < TURNS; i++) {
            l = l * 31 + b + c;
            f += 0.5f;
            d = d * 0.999 + i;
            array[i & 3] += i;
            if (i % 10_000 == 5) sometimes = new StringBuilder(text).append(i);
        }
        return l + " " + f + " " + d + " " + array[3] + " " + sometimes + " " + untouched;
    }

    static long innermost() {
        long hash = 0;
        for (int i = 0; i < 3; i++) {
            for (int j = i; j < 5; j++) {
                for (int k = j; k < TURNS / 5; k++) hash = hash * 3 + (i ^ j ^ k);
                hash ^= j;
            }
        }
        for (long i = TURNS; i > 0; i -= 2) hash += i;
        return hash;
    }

    synchronized long locked(Object first, Object second) {
        long total = 0;
        synchronized (first) {
            synchronized (second) {
                for (int i = 0; i < TURNS; i++) {
                    synchronized (first) {
                        total += i;
                    }
                }
                second.notify();
            }
            return total + (Thread.holdsLock(second) ? -1 : 0);
        }
    }

    static long leavesByThrowing(Object lock, int[] array) {
        long total = 0;
        try {
            synchronized (lock) {
                for (int i = 0; ; i++) total += array[i / TURNS] + i;
            }
        } catch (ArrayIndexOutOfBoundsException end) {
            for (int i = 0; i < TURNS; i++) total ^= (long) i * i;
            return total + end.getStackTrace()[0].getLineNumber();
        }
    }

    /** The loop runs with operands on the stack, among them an object whose constructor has yet to run. */
    static Object operands(int kind, long wide) {
        return new StringBuilder(switch (kind) {
            default -> {
                int total = 0;
                for (int i = 0; i < TURNS; i++) total += new int[i & 3].length;
                yield "total " + total;
            }
        }).append(wide + switch (kind) {
            default -> {
                int i = 0;
                do i += kind; while (i < TURNS);
                yield i;
            }
        });
    }

    /** Deeper calls enter compiled code while the shallower ones are still interpreted. */
    static long recursive(int depth) {
        long total = depth;
        for (int i = 0; i < TURNS / 4; i++) total += i == TURNS / 8 && depth > 0 ? recursive(depth - 1) : i % 7;
        return total;
    }

    public static void main(String[] args) {
        Object lock = new Object();
        var self = new OnStackReplacement();
        System.out.println(locals((byte) -3, '\uffff', "turn "));
        System.out.println(innermost());
        System.out.println(self.locked(lock, new Object()) + " " + Thread.holdsLock(lock) + " " + Thread.holdsLock(self));
        System.out.println(leavesByThrowing(lock, new int[] {5}) + " " + Thread.holdsLock(lock));
        System.out.println(operands(1, 1L << 35));
        System.out.println(recursive(5));
    }
}
