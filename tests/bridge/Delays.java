import static ibrik.bridge.Bridge.Flag.FORCE_DELAYED_FINALIZATION;
import static ibrik.bridge.Bridge.Flag.FORCE_DELAYED_WEAKREF_CALLBACKS;

import ibrik.bridge.Bridge;
import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** References, cleaners and finalizers while a verdict is pending. */
class Delays extends Checks {
    static final List<Action> ALL = List.of(
            () -> blockedGet(true),
            () -> blockedGet(false),
            Delays::getFromExtensionCode,
            Delays::nothingRunsEarly,
            () -> finalizerUsesNativeObject(false),
            () -> finalizerUsesNativeObject(true));
    static final Cleaner CLEANER = Cleaner.create();
    static volatile Object garbage;

    static final class Finalizable {
        final Runnable action;

        Finalizable(Runnable action) {
            this.action = action;
        }

        @Override
        @SuppressWarnings("removal")
        protected void finalize() {
            action.run();
        }
    }

    /** An object that nothing holds but the caller's cell, if any, with all that can notice its death. */
    static final class Watched {
        final AtomicInteger finalized = new AtomicInteger(), cleaned = new AtomicInteger();
        final ReferenceQueue<Object> queue = new ReferenceQueue<>();
        final Reference<Object> weak, phantom;

        Watched(Cell holder) {
            Object object = new Finalizable(finalized::incrementAndGet);
            weak = new WeakReference<>(object, queue);
            phantom = new PhantomReference<>(object, queue);
            CLEANER.register(object, cleaned::incrementAndGet);
            if (holder != null) {
                holder.set(0, object, false);
            }
        }

        @SuppressWarnings("removal")
        void checkUntouched() {
            System.runFinalization();
            check(!weak.refersTo(null) && !phantom.refersTo(null) && queue.poll() == null, "no reference is cleared");
            check(finalized.get() == 0 && cleaned.get() == 0, "no finalizer or cleaner has run");
        }

        void checkDies() throws InterruptedException {
            collectUntil(() -> phantom.refersTo(null), "the object dies");
            check(List.of(queue.remove(), queue.remove()).containsAll(List.of(weak, phantom)), "both are enqueued");
            await(() -> cleaned.get() == 1);
            equal(1, finalized.get());
        }
    }

    /** Collects, sees {@code get} block on another thread, and gives what it returns after the verdict. */
    static Object getDuringVerdict(Watched watched) throws Exception {
        FutureTask<Object> get = new FutureTask<>(watched.weak::get);
        long blocked = Bridge.statistics().blockedGets();
        Bridge.postponingVerdicts(() -> {
            System.gc();
            new Thread(get).start();
            await(() -> Bridge.statistics().blockedGets() > blocked || get.isDone());
            watched.checkUntouched();
            check(!get.isDone(), "get blocks while the verdict is pending");
        });
        return get.get();
    }

    static void blockedGet(boolean isAlive) throws Exception {
        Cell holder = new Cell(0, 1);
        Watched watched = new Watched(holder);
        if (!isAlive) {
            holder = null;
        }
        check(getDuringVerdict(watched) == (isAlive ? holder.get(0) : null), "get gives the verdict");
        holder = null;
        watched.checkDies();
    }

    static void getFromExtensionCode() {
        Cell holder = new Cell(0, 1);
        Watched watched = new Watched(holder);
        holder.watch(0);
        long blocked = Bridge.statistics().blockedGets();
        Bridge.postponingVerdicts(() -> holder.whileLocked(() -> {
            System.gc();
            check(watched.weak.get() != null, "get returns under the lock of the very object that is in question");
        }));
        check(Bridge.statistics().blockedGets() > blocked, "it has had to wait");
        holder.whileLocked(System::gc);
        check(holder.watched() == holder.get(0), "a native weak reference returns too");
    }

    static Watched behindChain(Cell root) {
        Cell middle = new Cell(1, 1), last = new Cell(2, 1);
        root.set(0, middle, false);
        middle.set(0, List.of(last), false);
        return new Watched(last);
    }

    static void nothingRunsEarly() throws InterruptedException {
        Cell root = new Cell(0, 1);
        Watched watched = behindChain(root);
        for (int round = 0; round < 2; round++) {
            collect();
            watched.checkUntouched();
        }
        root.set(0, null, true);
        watched.checkDies();
    }

    static void dropFinalizableCycle(AtomicReference<Cell> revived) {
        Cell cell = new Cell(5, 1);
        cell.set(0, new Finalizable(() -> revived.set(cell)), false);
    }

    /** A young collection leaves its verdict to the next one, which here finds nothing else in doubt. */
    static void finalizerUsesNativeObject(boolean isYoung) {
        AtomicReference<Cell> revived = new AtomicReference<>();
        dropFinalizableCycle(revived);
        for (long verdicts = Bridge.statistics().verdicts(); isYoung && Bridge.statistics().verdicts() == verdicts; ) {
            garbage = new byte[1 << 14];
        }
        Bridge.awaitVerdict();
        collectUntil(() -> revived.get() != null, "the finalizer runs");
        check(revived.get().id() == 5 && revived.get().get(0) != null, "what a finalizer revives is whole");
    }

    /** It comes before native code holds anything. */
    static void flags() throws Exception {
        check(!Bridge.isOn(FORCE_DELAYED_FINALIZATION) && !Bridge.isOn(FORCE_DELAYED_WEAKREF_CALLBACKS), "both are off");
        Watched undelayed = new Watched(null);
        Bridge.postponingVerdicts(() -> {
            System.gc();
            check(undelayed.weak.refersTo(null), "nothing waits without a reason");
        });

        Bridge.force(FORCE_DELAYED_WEAKREF_CALLBACKS, true);
        check(Bridge.isOn(FORCE_DELAYED_WEAKREF_CALLBACKS), "the flag is on");
        equal(null, getDuringVerdict(new Watched(null)));
        Bridge.force(FORCE_DELAYED_WEAKREF_CALLBACKS, false);

        Bridge.force(FORCE_DELAYED_FINALIZATION, true);
        check(Bridge.isOn(FORCE_DELAYED_FINALIZATION), "the flag is on");
        Watched delayed = new Watched(null);
        Bridge.postponingVerdicts(() -> {
            System.gc();
            delayed.checkUntouched();
        });
        delayed.checkDies();
        Bridge.force(FORCE_DELAYED_FINALIZATION, false);

        Cell cell = new Cell(0, 0);
        check(Bridge.isOn(FORCE_DELAYED_FINALIZATION) && Bridge.isOn(FORCE_DELAYED_WEAKREF_CALLBACKS), "both come on");
        Reference.reachabilityFence(cell);
    }
}
