import java.util.Arrays;
import java.util.Objects;

/** Condenses many results, or the exceptions in their place, into one line to compare with HotSpot's. */
final class Digest {
    interface Case {
        Object run() throws Throwable;
    }

    private static long sum;

    /** It uses none of the library's loops, which are what is being tested. */
    static void add(Object result) {
        if (result instanceof byte[] bytes) for (byte each : bytes) add(each);
        else if (result instanceof char[] chars) for (char each : chars) add(each);
        else if (result instanceof String text) for (int i = 0; i < text.length(); i++) add(text.charAt(i));
        else if (result instanceof Object[] objects) Arrays.stream(objects).forEach(Digest::add);
        else add(result instanceof Long number ? (long) number : Objects.hashCode(result));
        add(-1);
    }

    static void add(long result) {
        sum = Long.rotateLeft(sum ^ result, 5) * 0x9e3779b97f4a7c15L + 1;
    }

    static void attempt(Case each) {
        try {
            add(each.run());
        } catch (Throwable thrown) {
            add(thrown.getClass().getName());
        }
    }

    static void print(String name) {
        System.out.println(name + " " + Long.toHexString(sum));
        sum = 0;
    }
}
