// Litmus tests of the memory model: outcomes that no order of execution may give.
// @cpus 4
// @sources race
// @javac -XDstringConcat=inline
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

public class RacingMemory {
    static final int THREADS = Race.THREADS, COUNT = 4000;
    static final VarHandle INTS = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle BYTES = MethodHandles.arrayElementVarHandle(byte[].class);

    static final class Cell {
        volatile int mark;
    }

    interface Exchange {
        /** Stores `value` in the thread's own place, and then gives what is in the other's. */
        int run(int own, int other, int value);
    }

    record Frozen(int number, int[] elements, String text) {
        Frozen(int number) {
            this(number, new int[] {number, ~number}, Integer.toString(number));
        }
    }

    static final Cell[] cells = {new Cell(), new Cell()};
    static final int[] places = new int[64];
    static Object published = new Frozen(0);
    static volatile int flag;
    static int data;

    /** If one thread's store `i` was followed by a load that missed the other's store `j`, the other's next load sees `i`. */
    static void storeThenLoad(String name, Exchange exchange) throws Exception {
        int[][] saw = new int[2][COUNT];
        cells[0].mark = cells[1].mark = places[0] = places[32] = -1;
        Race.rounds(name, 2, 6, (thread, round) -> {
            for (int i = 0; i < COUNT; i++) saw[thread][i] = exchange.run(thread, 1 - thread, round * COUNT + i) - round * COUNT;
        }, (thread, round) -> {
            for (int i = 0; i < COUNT; i++) {
                int missed = saw[thread][i] + 1;
                Race.check(missed == COUNT || saw[1 - thread][missed] >= i, "both threads missed the other's store");
            }
        });
    }

    public static void main(String[] args) throws Exception {
        storeThenLoad("volatile fields are in one order", (own, other, value) -> {
            cells[own].mark = value;
            return cells[other].mark;
        });
        storeThenLoad("so are volatile accesses of a handle", (own, other, value) -> {
            INTS.setVolatile(places, 32 * own, value);
            return (int) INTS.getVolatile(places, 32 * other);
        });
        storeThenLoad("and opaque ones around a full fence", (own, other, value) -> {
            INTS.setOpaque(places, 32 * own, value);
            VarHandle.fullFence();
            return (int) INTS.getOpaque(places, 32 * other);
        });
        messages();
        publication();
        updates();
        wholeElements();
    }

    static void messages() throws Exception {
        Object lock = new Object();
        Arrays.fill(places, 0);
        Race.rounds("data is never older than the flag after it", 2, 6, (thread, round) -> {
            for (int i = round * COUNT; i < (round + 1) * COUNT; i++) {
                if (thread == 0) {
                    flag = data = i;
                    places[1] = i;
                    INTS.setRelease(places, 33, i);
                    synchronized (lock) { places[2] = places[34] = i; }
                } else {
                    // An early load must not stand in for the one after the flag.
                    int early = data + places[1] + places[2];
                    Race.check(flag <= data && (int) INTS.getAcquire(places, 33) <= places[1] && early >= 0, "stale data");
                    synchronized (lock) { Race.check(places[2] == places[34], "half of a locked update"); }
                }
            }
        });
        Race.rounds("an opaque load stays in its loop", 2, 3, (thread, round) -> {
            if (thread == 0) {
                Thread.sleep(10);
                INTS.setOpaque(places, 3, round + 1);
            }
            while ((int) INTS.getOpaque(places, 3) == round) continue;
        });
    }

    static void publication() throws Exception {
        Race.rounds("racy readers see headers, zeros and final fields", THREADS, 4, (thread, round) -> {
            for (int i = 0; i < COUNT / 4; i++) {
                if (thread % 2 == 0) {
                    published = i % 3 == 0 ? new Frozen(i) : i % 3 == 1 ? new long[5] : new String[1].clone();
                    continue;
                }
                VarHandle.loadLoadFence();
                Object any = published;
                boolean isWhole = any instanceof Frozen frozen
                    ? frozen.elements[1] == ~frozen.number && Integer.parseInt(frozen.text) == frozen.number
                    : any instanceof long[] zeros ? zeros.length == 5 && zeros[4] == 0 : ((String[]) any)[0] == null;
                Race.check(isWhole, "an object was seen half made");
            }
        });
    }

    static void updates() throws Exception {
        var sum = new AtomicLong();
        var boxed = new AtomicReference<>(0);
        byte[] neighbours = new byte[2 * THREADS];
        int rounds = Race.rounds("atomic updates lose nothing, nor do stores to neighbours", THREADS, 3, (thread, round) -> {
            for (int i = 0; i < COUNT / 4; i++) {
                sum.addAndGet(1L << 32 | 1);
                boxed.updateAndGet(count -> count + 1);
                byte old = (byte) BYTES.getAndAdd(neighbours, thread, (byte) 1);
                Race.check(old == neighbours[THREADS + thread]++, "a neighbour's store changed a byte");
            }
        });
        long total = (long) rounds * THREADS * (COUNT / 4);
        Race.check(sum.get() == (total << 32 | total) && boxed.get() == total, "an update was lost");
    }

    static void wholeElements() throws Exception {
        int[] ones = new int[200], zeros = new int[200], shared = new int[200];
        char[] highs = new char[200], lows = new char[200], sharedChars = new char[200];
        Object[] strings = new Object[200], numbers = new Object[200], sharedObjects = new Object[200];
        Arrays.fill(ones, -1);
        Arrays.fill(highs, '\uffff');
        Arrays.fill(strings, "text");
        Arrays.fill(numbers, 1);
        Race.rounds("copies never split an element", 2, 4, (thread, round) -> {
            for (int i = 0; i < COUNT; i++) {
                int from = i % 3, to = i % 5, length = 1 + i % 190;
                if (thread == 0) {
                    System.arraycopy(i % 2 == 0 ? ones : zeros, from, shared, to, length);
                    System.arraycopy(i % 2 == 0 ? highs : lows, from, sharedChars, to, length);
                    System.arraycopy(i % 2 == 0 ? strings : numbers, from, sharedObjects, to, length);
                    System.arraycopy(shared, from, shared, to, length);
                } else {
                    int number = (int) INTS.getOpaque(shared, i % 16), letter = sharedChars[i % 16];
                    Object object = sharedObjects[i % 16];
                    Race.check((number == 0 || number == -1) && (letter == 0 || letter == 0xffff), "half of a number");
                    Race.check(object == null || object == strings[0] || object == numbers[0], "half of a reference");
                }
            }
        });
    }
}
