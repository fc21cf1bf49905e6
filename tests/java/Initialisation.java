// When classes are initialised, in what order, and what follows a failure or a cycle.
// @javac -XDstringConcat=inline
public class Initialisation {
    static int say(String what) {
        System.out.println(what);
        return what.length();
    }

    interface Plain { int MARK = say("Plain"); }
    interface WithDefault { int MARK = say("WithDefault"); default void method() {} }
    interface Derived extends WithDefault { int OWN = say("Derived"); }
    static class Base { static int inherited = say("Base"); }
    static class Child extends Base implements Plain, Derived {
        static final String CONSTANT = "constant";
        static { say("Child"); }
    }

    static class Ping { static int value = Pong.value + 1; }
    static class Pong { static int value = Ping.value + 10; }

    static class Early {
        static final Early INSTANCE = new Early();
        static int late = 5;
        final int seen = late;
    }

    static class Failing { static int value = 1 / (say("Failing") - 7); }
    static class FailingChild extends Failing { static { say("never"); } }
    static class Erring {
        static { if (say("Erring") > 0) throw new AssertionError("as it is"); }
        static void touch() {}
    }

    static class Rare { static int value = say("Rare"); }
    static class RareObject { static { say("RareObject"); } }

    /** Its own hot code runs while it is not yet initialised, and must not let another thread in. */
    static class Busy {
        static long total;
        static final Thread VISITOR = new Visitor();
        static final int LATE;

        static {
            VISITOR.start();
            for (int i = 0; i < 50_000; i++) total = add(i);
            Thread.yield();
            LATE = say("Busy");
        }

        static long add(int i) {
            return total + i + LATE;
        }
    }

    static class Visitor extends Thread {
        static long seen;

        @Override public void run() {
            seen = Busy.add(0);
        }
    }

    static int sometimes(int i) {
        if (i == 24_000) return Rare.value;
        if (i == 24_500) new RareObject();
        return i & 1;
    }

    static void attempt(int which) {
        try {
            if (which == 0) say("value " + Failing.value);
            if (which == 1) new FailingChild();
            if (which == 2) Erring.touch();
        } catch (Error error) {
            say(error + ", caused by " + (error.getCause() == null ? "nothing" : error.getCause().getClass().getName()));
        }
    }

    public static void main(String[] args) throws Exception {
        say(Child.CONSTANT + " " + new Child[1].length + " " + Child.class.getName() + " " + ((Object) args instanceof Child));
        Class.forName("Initialisation$Child", false, Initialisation.class.getClassLoader());
        say("inherited " + Child.inherited);
        new Child();
        say("fields " + Derived.OWN + " " + Child.OWN + " " + Plain.MARK);
        say("cycle " + Ping.value + " " + Pong.value + ", early " + Early.INSTANCE.seen + " " + new Early().seen);
        for (int which : new int[] {0, 0, 1, 1, 2, 2}) attempt(which);
        int total = 0;
        for (int i = 0; i < 25_000; i++) total += sometimes(i);
        say("total " + total);
        Busy.VISITOR.join();
        say("busy " + Busy.total + " " + Busy.add(0) + " " + Visitor.seen);
    }
}
