// Arenas and segments: bounds, confinement, and closing a shared arena under threads that are reading from it.
// @stress 50000
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.nio.ByteOrder;
import java.util.concurrent.*;

public class Segments {
    static void show(Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (Exception failure) {
            System.out.println((failure instanceof ExecutionException ? failure.getCause() : failure).getClass());
        }
    }

    static <T> Future<T> elsewhere(Callable<T> action) {
        var task = new FutureTask<>(action);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    static void confined() {
        Arena arena = Arena.ofConfined();
        MemorySegment text = arena.allocateFrom("größer"), numbers = arena.allocateFrom(JAVA_INT, 1, 2, 3, 4);
        show(() -> text.byteSize() + " " + text.getString(0).length() + " " + text.mismatch(numbers));
        show(() -> numbers.getAtIndex(JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN), 2));
        show(() -> JAVA_INT.varHandle().compareAndSet(numbers, 4L, 2, 7) + " " + numbers.toArray(JAVA_INT)[1]);
        show(() -> arena.allocate(10, 4096).address() % 4096);
        show(() -> numbers.getAtIndex(JAVA_INT, 4));
        show(() -> numbers.get(JAVA_INT, 1));
        show(() -> elsewhere(() -> numbers.get(JAVA_INT, 0)).get());
        arena.close();
        show(() -> numbers.get(JAVA_INT, 0));
    }

    /// The loop writes nothing and calls nothing once it is compiled, so the test of the arena leaves it.
    static long readUntilChanged(MemorySegment segment, long turns) {
        long turn = 0;
        while (turn < turns && segment.get(JAVA_LONG, (turn & 63) * 8) == 0) turn++;
        return turn;
    }

    static void shared() throws InterruptedException {
        for (int round = 0; round < 3; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(JAVA_LONG, 64);
            for (int turn = 0; turn < 500; turn++) readUntilChanged(segment, 50);
            var reader = elsewhere(() -> readUntilChanged(segment, Long.MAX_VALUE));
            Thread.sleep(300);
            arena.close();
            show(() -> reader.get(60, TimeUnit.SECONDS));
        }
    }

    public static void main(String[] args) throws Exception {
        confined();
        shared();
    }
}
