// Code compiled while a method had one implementation must notice a second, even in frames that are running:
// on this thread, deep in a recursion, and on a thread that is blocked.
// @javac -XDstringConcat=inline
import java.util.concurrent.Semaphore;

public class LateSubclass extends Thread {
    static final int TURNS = 60_000;
    static final Semaphore ARRIVED = new Semaphore(0), RESUME = new Semaphore(0);

    static class First { int value() { return 1; } }
    static class LateFirst extends First { @Override int value() { return 1000; } }
    interface Second { int value(); }
    static class OnlySecond implements Second { @Override public int value() { return 2; } }
    static class LateSecond implements Second { @Override public int value() { return 2000; } }
    abstract static class Third { abstract int value(); }
    static class OnlyThird extends Third { @Override int value() { return 3; } }
    static class LateThird extends OnlyThird { @Override int value() { return 3000; } }

    static First first = new First();
    static Second second = new OnlySecond();
    static Third third = new OnlyThird();

    /** By name, so that verifying this class does not load the subclass early. */
    static Object create(String name) {
        try {
            return Class.forName("LateSubclass$" + name).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    /** Being recursive, it is a real call, and its callers' profiles have nothing rare in them. */
    static void event(int depth, int which) {
        if (depth > 0) event(depth - 1, which);
        else if (which == 1) first = (First) create("LateFirst");
        else if (which == 2) second = (Second) create("LateSecond");
        else if (which == 3) {
            ARRIVED.release();
            RESUME.acquireUninterruptibly();
        }
    }

    static int at(int n, int when) {
        return (n ^ when) - 1 >>> 31;
    }

    static long loop(Object lock) {
        long total = 0;
        for (int n = 0; n < TURNS; n++) {
            synchronized (lock) {
                event(3, at(n, TURNS - 100));
                total += first.value() + (first.getClass() == First.class ? 0 : 1);
            }
        }
        return total;
    }

    static long recursion(int depth, int which) {
        long before = second.value();
        if (depth == 0) event(3, which);
        return before + (depth == 0 ? 0 : recursion(depth - 1, which)) + second.value();
    }

    @Override public void run() {
        long total = 0;
        for (int n = 0; n < TURNS; n++) {
            event(3, 3 * at(n, TURNS - 100));
            total += third.value();
        }
        System.out.println(total);
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println(loop(args));
        long total = 0;
        for (int n = 0; n < TURNS / 4; n++) total += recursion(3, 0);
        System.out.println(total + " " + recursion(50, 2));
        var other = new LateSubclass();
        other.start();
        ARRIVED.acquire();
        third = (Third) create("LateThird");
        System.gc();
        RESUME.release();
        other.join();
    }
}
