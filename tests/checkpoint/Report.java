/** The lines that the test runner compares between two restores of one snapshot. */
final class Report {
    private Report() {}

    static void differs(String name, Object value) {
        System.out.println("differs\t" + name + "\t" + value);
    }

    static void same(String name, Object value) {
        System.out.println("same\t" + name + "\t" + value);
    }

    /** Ends the program unless the condition holds, whichever other threads run. */
    static void check(boolean condition, String what) {
        if (!condition) {
            System.err.println("Failed: " + what);
            System.exit(2);
        }
    }
}
