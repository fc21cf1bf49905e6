// What a loop reads only after a test must not be read before the loop, also if the test's operands turn out to be
// constants.
public class Hoisting {
    static int weigh(Object key) {
        return key == null ? 1 : key.getClass() == String.class ? 2 : 3;
    }

    /** Only once the whole loop is parsed is `key` known to stay null. */
    static int alwaysNull(int turns) {
        Object key = null;
        int sum = 0;
        for (int i = 0; i < turns; i++) {
            Object same = key;
            sum += weigh(same);
            key = same;
        }
        return sum;
    }

    public static void main(String[] args) {
        Object[] keys = {"text", 1, "more", 2L, "most", null};
        long sum = 0;
        for (int i = 0; i < 60_000; i++) sum += weigh(keys[i % keys.length]);
        for (int i = 0; i < 5_000; i++) sum += alwaysNull(4);
        System.out.println(sum);
    }
}
