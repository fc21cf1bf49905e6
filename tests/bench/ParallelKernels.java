import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntToLongFunction;
import java.util.function.LongSupplier;
import java.util.stream.*;

/** The same work for any number of CPUs, one kernel per thing that must scale. */
public final class ParallelKernels {
    public static void main(String[] args) {
        var kernels = new LinkedHashMap<String, LongSupplier>();
        kernels.put("par-stream", ParallelKernels::stream);
        kernels.put("par-collect", ParallelKernels::collect);
        kernels.put("par-trees", () -> inTasks(task -> count(tree(16))));
        kernels.put("par-throws", () -> inTasks(ParallelKernels::exceptions));
        kernels.put("par-map", ParallelKernels::map);
        kernels.put("par-monitor", ParallelKernels::monitor);
        kernels.put("par-queue", ParallelKernels::queue);
        Harness.run(args, kernels);
    }

    static long inTasks(IntToLongFunction task) {
        return IntStream.range(0, 64).parallel().mapToLong(task).sum();
    }

    static long hailstones(long number) {
        long steps = 0;
        for (; number != 1; steps++) number = (number & 1) == 0 ? number >> 1 : 3 * number + 1;
        return steps;
    }

    /** Arithmetic alone. */
    static long stream() {
        return LongStream.range(1, 400_000).parallel().map(ParallelKernels::hailstones).filter(steps -> steps % 3 != 0).sum();
    }

    /** Boxes, strings and a map for each part of the stream. */
    static long collect() {
        var lengths = IntStream.range(0, 2_000_000).parallel().mapToObj(Integer::toHexString)
            .collect(Collectors.groupingBy(text -> text.hashCode() & 255, Collectors.summingLong(String::length)));
        return lengths.hashCode();
    }

    record Node(Node left, Node right) {}

    static Node tree(int depth) {
        return depth == 0 ? new Node(null, null) : new Node(tree(depth - 1), tree(depth - 1));
    }

    static long count(Node node) {
        return node == null ? 0 : 1 + count(node.left) + count(node.right);
    }

    static int descend(int depth) {
        if (depth == 0) throw new IllegalStateException();
        return descend(depth - 1) + 1;
    }

    static long exceptions(int task) {
        long caught = 0;
        for (int i = 0; i < 500; i++) {
            try {
                descend(8 + i % 4);
            } catch (IllegalStateException expected) {
                caught += i + task;
            }
        }
        return caught;
    }

    /** Mostly reads. */
    static long map() {
        var map = new ConcurrentHashMap<Integer, Long>();
        inTasks(task -> {
            long state = task;
            for (int i = 0; i < 50_000; i++) {
                state = Harness.next(state);
                Integer key = (int) (state >>> 50);
                if (map.get(key) == null || i % 32 == 0) map.merge(key, i % 32 == 0 ? 1L : 0L, Long::sum);
            }
            return 0;
        });
        return map.values().stream().mapToLong(Long::longValue).sum() + map.size();
    }

    /** One lock for all tasks, held for a small part of each step. */
    static long monitor() {
        long[] total = {0};
        inTasks(task -> {
            for (int i = 1; i < 5000; i++) {
                long steps = hailstones(task * 5000L + i);
                synchronized (total) {
                    total[0] += steps;
                }
            }
            return 0;
        });
        return total[0];
    }

    /** Two threads with little room between them, so that each often waits for the other. */
    static long queue() {
        var queue = new ArrayBlockingQueue<Long>(16);
        int items = 100_000;
        Thread producer = Thread.ofPlatform().start(() -> {
            try {
                for (int i = 1; i <= items; i++) queue.put(hailstones(i));
            } catch (InterruptedException unexpected) {
                throw new AssertionError(unexpected);
            }
        });
        try {
            long sum = 0;
            for (int i = 1; i <= items; i++) sum += hailstones(queue.take() + i);
            producer.join();
            return sum;
        } catch (InterruptedException unexpected) {
            throw new AssertionError(unexpected);
        }
    }
}
