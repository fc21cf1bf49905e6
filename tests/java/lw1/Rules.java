/** Sample classes, and checks that print each rule that holds and throw on one that does not. */
class Rules implements Flags {
    static final String OBJECT = "Ljava/lang/Object;", STRING = "Ljava/lang/String;";
    static final Class<?> INCOMPATIBLE = IncompatibleClassChangeError.class;

    static Source identity(String name) {
        return new Source(name, SUPER).method(0, "<init>", "()V", "aload_0 invokespecial java/lang/Object.<init>:()V return")
            .function("make", "()" + OBJECT, "new " + name + " dup invokespecial " + name + ".<init>:()V areturn");
    }

    static Source value(String name) {
        return new Source(name, SUPER | FINAL | VALUE).lists(name).function("make", "()" + OBJECT, "defaultvalue " + name + " areturn");
    }

    /** Two longs, too wide for one access. */
    static Source point() {
        return value("Point").property(FINAL, "x", "J").property(FINAL, "y", "J").function("of", "(II)LPoint;",
            "defaultvalue Point iload_0 i2l withfield Point.x:J iload_1 i2l withfield Point.y:J areturn");
    }

    /** Holds a value and a reference. */
    static Source label() {
        return value("Label").lists("Point").property(FINAL, "size", "B").property(FINAL | FLATTENABLE, "at", "LPoint;")
            .property(FINAL, "text", STRING);
    }

    /** A class that states its beliefs, and whose function {@code run} is the code. */
    static Source user(String descriptor, String code, String... listed) {
        return new Source("User", SUPER).lists(listed).function("run", descriptor, code);
    }

    interface Action {
        Object run() throws Throwable;
    }

    static void check(String rule, boolean holds) {
        if (!holds) throw new AssertionError(rule);
        System.out.println(rule);
    }

    static void fails(String rule, Class<?> expected, Action action, String... named) {
        try {
            action.run();
        } catch (Throwable thrown) {
            if (thrown.getClass() != expected) throw new AssertionError(rule + ": expected " + expected.getName(), thrown);
            for (String name : named) if (!String.valueOf(thrown.getMessage()).contains(name)) throw new AssertionError(rule + ": does not name " + name, thrown);
            System.out.println(rule + ": " + expected.getName());
            return;
        }
        throw new AssertionError(rule + ": no " + expected.getName());
    }
}
