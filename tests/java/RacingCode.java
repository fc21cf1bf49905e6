// What compiled code assumes stops being true while other CPUs are running it.
// @cpus 4
// @sources race
// @javac -XDstringConcat=inline
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;

public class RacingCode {
    static final int THREADS = Race.THREADS;

    public static class OwnShape {
        final int expected;

        OwnShape(int expected) {
            this.expected = expected;
        }

        int corners() {
            return 0;
        }
    }

    public static class OwnTriangle extends OwnShape {
        OwnTriangle() {
            super(3);
        }

        @Override
        int corners() {
            return 3;
        }

        static OwnShape make() {
            return new OwnTriangle();
        }
    }

    public static class OwnSquare extends OwnShape {
        OwnSquare() {
            super(4);
        }

        @Override
        int corners() {
            return 4;
        }

        static OwnShape make() {
            return new OwnSquare();
        }
    }

    /** Its loop is compiled while `corners` has no override. Then two threads load one each, and use it at once. */
    public static class OwnUser implements IntPredicate {
        volatile OwnShape current = new OwnShape(0);

        boolean isRight(int turns) {
            boolean isRight = true;
            for (int i = 0; i < turns; i++) {
                OwnShape shape = current;
                isRight &= shape.corners() == shape.expected;
            }
            return isRight;
        }

        @Override
        public boolean test(int role) {
            if (role == 0) current = OwnTriangle.make();
            if (role == 1) current = OwnSquare.make();
            boolean isRight = true;
            for (int i = 0; i < 100; i++) isRight &= isRight(300);
            return isRight;
        }
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, -1));
    static IntPredicate user;
    static volatile int surprise;
    static MemorySegment segment;
    static Arena arena;

    /** Each new value of `surprise` takes a branch that no thread has taken yet. */
    static long guarded(int i) {
        int[] box = {i};
        try {
            return switch (surprise) {
                case 0 -> box[0];
                case 1 -> -(long) -box[0];
                case 2 -> box[1];
                case 3 -> Long.parseLong(Integer.toString(i));
                default -> i / (box[0] - i);
            };
        } catch (ArrayIndexOutOfBoundsException | ArithmeticException expected) {
            return i;
        }
    }

    public static void main(String[] args) throws Exception {
        Race.rounds("overrides are loaded under running code", THREADS, 6, (thread, round) -> {
            if (thread == 0) user = new Race.Loader("RacingCode$Own").make("User", IntPredicate.class);
        }, (thread, round) -> {
            for (int i = 0; i < 3; i++) Race.check(user.test(-1), "a call went wrong");
            Thread.sleep(2);
        }, (thread, round) -> Race.check(user.test(thread), "a call missed an override"));

        Race.rounds("guards fail in all threads at once", THREADS, 5, (thread, round) -> {
            long sum = 0;
            int turns = round < 2 ? 20_000 : 500;
            for (int i = 0; i < turns; i++) {
                sum += guarded(i);
                if (thread == 0 && i == turns - 100) surprise = (round + 1) % 5;
            }
            Race.check(sum == turns * (turns - 1L) / 2, "a frame lost its state");
            if (thread == 1 && round == 2) System.gc();
        });

        MethodHandle invoker = SITE.dynamicInvoker();
        Race.rounds("a call site's new target arrives", 2, 3, (thread, round) -> {
            MethodHandle old = SITE.getTarget();
            if (thread == 0) {
                Thread.sleep(5);
                SITE.setTarget(MethodHandles.constant(int.class, round));
                MutableCallSite.syncAll(new MutableCallSite[] {SITE});
            }
            if ((int) old.invokeExact() != round) {
                while (SITE.getTarget() == old) continue;
            }
            Race.check((int) invoker.invokeExact() == round, "the old target was called");
        });

        var readers = new AtomicInteger();
        Race.rounds("a shared arena closes under its readers", THREADS, 4, (thread, round) -> {
            if (thread == 0) segment = (arena = Arena.ofShared()).allocate(1 << 20).fill((byte) 1);
        }, (thread, round) -> {
            if (thread == 0) {
                while (readers.get() < (round + 1) * (THREADS - 1)) Thread.yield();
                Thread.sleep(3);
                arena.close();
                try (Arena next = Arena.ofConfined()) {
                    next.allocate(1 << 20).fill((byte) 2);
                }
                return;
            }
            readers.incrementAndGet();
            try {
                MemorySegment own = segment;
                for (long i = 0; ; i = (i + 1) % own.byteSize()) Race.check(own.get(ValueLayout.JAVA_BYTE, i) == 1, "freed memory was read");
            } catch (IllegalStateException closed) {
                Race.check(!segment.scope().isAlive(), "an open arena refused");
            }
        });
    }
}
