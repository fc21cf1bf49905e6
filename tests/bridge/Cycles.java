import collections.NativeList;
import ibrik.bridge.Bridge;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Passes more garbage through a small machine than it could hold, without asking for a collection. The argument is the
 * number of cycles. Standard error gets the time for each tenth of them.
 */
public class Cycles extends Checks {
    static final int MEGABYTE = 1 << 20;
    static final WeakReference<?>[] RECENT = new WeakReference<?>[1000];

    /** Every other cycle is closed silently, and some are watched. */
    static void cycle(int number) {
        NativeList list = new NativeList();
        Object[] java = {list};
        if (number % 2 == 0) {
            list.add(java);
        } else {
            list.add(null);
            list.setSilently(0, java);
        }
        if (number % 100 == 0) {
            RECENT[number / 100 % RECENT.length] = new WeakReference<>(java);
        }
    }

    /** The heads are so small that the Java heap alone would never fill. */
    static void largeObjects() {
        for (int id = 0; id < 300; id++) {
            Cell cell = new Cell(id, 1, MEGABYTE);
            cell.set(0, List.of(cell), id % 2 == 0);
        }
    }

    static void exhaust(int ballast) {
        List<Cell> kept = new ArrayList<>();
        fails(OutOfMemoryError.class, "", () -> {
            try {
                while (true) {
                    kept.add(new Cell(0, 0, ballast));
                }
            } finally {
                kept.clear();
            }
        });
    }

    /** The Java heap takes the memory that native objects have just had. */
    static void besideFullHeap() {
        collect();
        List<byte[]> kept = Stream.generate(() -> new byte[MEGABYTE / 16]).limit(24 * 16).toList();
        largeObjects();
        Reference.reachabilityFence(kept);
    }

    public static void main(String[] args) {
        failOnAnyThread();
        int cycles = Integer.parseInt(args[0]);
        StringBuilder times = new StringBuilder("Milliseconds for each tenth:");
        for (int tenth = 0; tenth < 10; tenth++) {
            long start = System.nanoTime();
            for (int number = 0; number < cycles / 10; number++) {
                cycle(number);
            }
            times.append(' ').append((System.nanoTime() - start) / 1_000_000);
        }
        System.err.println(times);
        largeObjects();
        exhaust(MEGABYTE / 4);
        exhaust(0);
        besideFullHeap();
        collectUntil(() -> objects() == 0 && Bridge.statistics().bytes() == 0, "nothing is left");
        System.out.println("passed");
    }
}
