// Compiled code does not allocate the objects that stay within it, nor those that escape on a path that it does not take.
// @ibrik-only
// @sources meter
// @modes mixed
import java.util.*;

public class EscapeMemory {
    static final int LENGTH = Meter.LENGTH;
    static final List<Integer> NUMBERS = new ArrayList<>();
    static final Map<Integer, String> NAMES = new HashMap<>();
    static Object kept;
    static long sink;
    static int calls;

    record Pair(long first, long second) {
        Pair plus(int amount) { return new Pair(first + amount, second ^ amount); }
    }

    record Outer(Pair inner, int[] counts) {}

    static final class Counter {
        private volatile int count;

        synchronized void add(int amount) { count += amount; }

        synchronized int twice(int amount) {
            add(amount);
            add(amount);
            return count;
        }
    }

    /** It holds often while the profile is taken, and then no more. */
    static boolean isEarly(int turn) {
        return calls < 50_000 && ++calls > 0 && turn % 4 == 0;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < LENGTH; i++) {
            NUMBERS.add(i);
            NAMES.put(1000 + i, "name");
        }
        Meter.allocatesNothing("an iterator", () -> {
            for (int i = 0; i < LENGTH; i++) sink += NUMBERS.iterator().next();
        });
        Meter.allocatesNothing("objects within objects", () -> {
            for (int i = 0; i < LENGTH; i++) {
                var outer = new Outer(new Pair(i, sink), new int[] {i, 2});
                for (int k = 0; k < i % 3; k++) outer.counts()[1] += k;
                sink += outer.inner().second() + outer.counts()[1];
            }
        });
        Meter.allocatesNothing("a locked object", () -> {
            for (int i = 0; i < LENGTH; i++) sink += new Counter().twice(i);
        });
        Meter.allocatesNothing("a merge", () -> {
            for (int i = 0; i < LENGTH; i++) sink += (i % 3 == 0 ? new Pair(i, 1) : new Pair(2, i)).first();
        });
        Meter.allocatesNothing("a loop-carried object", () -> {
            var sum = new Pair(0, 0);
            for (int i = 0; i < LENGTH; i++) sum = sum.plus(i);
            sink += sum.first();
        });
        Meter.allocatesNothing("a boxed sum", () -> {
            Long sum = 0L;
            for (int i = 0; i < LENGTH; i++) sum += i;
            sink += sum;
        });
        Meter.allocatesNothing("a boxed key", () -> {
            for (int i = 0; i < LENGTH; i++) sink += NAMES.get(1000 + i).length();
        });
        Meter.allocatesNothing("an object that escapes elsewhere", () -> {
            for (int i = 0; i < LENGTH; i++) {
                var pair = new Pair(i, sink);
                if (isEarly(i)) kept = pair;
                else sink += pair.first();
            }
        });
    }
}
