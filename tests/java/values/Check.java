import java.util.Objects;

/** Assertions and hot loops for the tests of value types. A failure's stack trace gives its line. */
final class Check {
    /** Enough for the loop and what it calls to be compiled, and then to run for a while. */
    static final int TURNS = 30_000;

    interface Action { void run() throws Throwable; }

    interface Turn { void run(int turn) throws Throwable; }

    private Check() {}

    static void that(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    static void equal(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) throw new AssertionError("expected " + expected + " but got " + actual);
    }

    static void fails(Class<? extends Throwable> expected, Action action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            if (thrown.getClass() == expected) return;
            throw new AssertionError("expected " + expected, thrown);
        }
        throw new AssertionError("expected " + expected);
    }

    static void hot(String name, Turn turn) throws Throwable {
        for (int i = 0; i < TURNS; i++) turn.run(i);
        System.out.println(name);
    }

    /** For what is too slow to do on every turn. It holds before and after the loop is compiled. */
    static boolean seldom(int turn) {
        return turn % 2999 == 0;
    }
}
