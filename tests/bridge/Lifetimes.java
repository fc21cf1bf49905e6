import collections.NativeDictionary;
import collections.NativeList;
import collections.NativeTuple;
import ibrik.bridge.Bridge;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;

/** What lives and what dies. Objects are made in methods of their own, so that no frame still holds them. */
class Lifetimes extends Checks {
    static final List<Action> ALL = List.of(
            () -> list(true),
            () -> list(false),
            Lifetimes::identity,
            Lifetimes::crossHeapCycles,
            Lifetimes::nativeCycle,
            Lifetimes::hiddenCount,
            Lifetimes::movedAfterVerdict,
            Lifetimes::removals,
            Lifetimes::nativeWeakReferences,
            Lifetimes::failingDestructor);

    static long resurrections() {
        return Bridge.statistics().resurrections();
    }

    static WeakReference<Object> storeDictionary(NativeList list, boolean reports) {
        NativeDictionary dictionary = new NativeDictionary();
        dictionary.put("a", new int[] {1});
        dictionary.put("b", list);
        list.add(null);
        if (reports) {
            list.set(0, dictionary);
        } else {
            list.setSilently(0, dictionary);
        }
        return new WeakReference<>(dictionary);
    }

    static void checkDictionary(NativeList list, WeakReference<Object> weak) {
        NativeDictionary dictionary = (NativeDictionary) list.get(0);
        check(weak.get() == dictionary, "the weak reference to the dictionary has survived");
        check(dictionary.size() == 2 && ((int[]) dictionary.get("a"))[0] == 1, "the dictionary is whole");
    }

    static void list(boolean reports) {
        long objects = objects(), resurrections = resurrections();
        NativeList list = new NativeList();
        WeakReference<Object> weakList = new WeakReference<>(list), weakDictionary = storeDictionary(list, reports);
        collect();
        equal(objects + 2, objects());
        equal(reports, resurrections() == resurrections);
        checkDictionary(list, weakDictionary);

        resurrections = resurrections();
        collect();
        check(resurrections() == resurrections, "the mirror has been repaired");
        check(weakList.get() == list, "the weak reference to the list has survived");
        list = null;
        collect();
        check(weakList.get() == null && weakDictionary.get() == null, "one collection clears both");
        equal(objects, objects());
    }

    static void identity() {
        NativeList list = new NativeList();
        Object plain = new Object();
        list.add(plain);
        list.add(null);
        list.setSilently(1, NativeTuple.of(plain, null, list));
        int hash = System.identityHashCode(list.get(1));
        collect();
        NativeTuple tuple = (NativeTuple) list.get(1);
        check(tuple == list.get(1) && System.identityHashCode(tuple) == hash, "a native object has one head");
        check(list.get(0) == plain && tuple.get(0) == plain && tuple.get(1) == null, "Java objects come back");
        check(tuple.get(2) == list, "heads come back");
    }

    static void singleton() throws InterruptedException {
        Set<NativeTuple> seen = ConcurrentHashMap.newKeySet();
        List<Thread> threads = IntStream.range(0, 4).mapToObj(_ -> new Thread(() -> seen.add(NativeTuple.of()))).toList();
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        equal(1, seen.size());
        WeakReference<Object> weak = new WeakReference<>(seen.iterator().next());
        seen.clear();
        collect();
        check(weak.get() == NativeTuple.of() && objects() == 1, "there is one empty tuple, for good");
    }

    static WeakReference<Object> cycle(int id) {
        Cell first = new Cell(id, 1), second = new Cell(id + 1, 1);
        List<Object> java = new ArrayList<>(List.of(first));
        first.set(0, second, id % 4 == 0);
        second.set(0, java, id % 8 < 4);
        return new WeakReference<>(java);
    }

    static void checkDestroyedOnce(int cells, Runnable make) {
        AtomicIntegerArray deaths = new AtomicIntegerArray(cells);
        Cell.onDestruction = id -> {
            deaths.incrementAndGet(id);
            if (id == 0) {
                // That would be impossible within a pause.
                System.gc();
            }
        };
        make.run();
        collect();
        IntStream.range(0, cells).forEach(id -> equal(1, deaths.get(id)));
    }

    static void crossHeapCycles() {
        List<WeakReference<Object>> cycles = new ArrayList<>();
        checkDestroyedOnce(8, () -> IntStream.of(0, 2, 4, 6).forEach(id -> cycles.add(cycle(id))));
        check(cycles.stream().allMatch(cycle -> cycle.refersTo(null)), "the Java halves have died too");
    }

    static void nativeCycle() {
        checkDestroyedOnce(5000, () -> Cell.ring(0, 5000));
    }

    static WeakReference<Object> pinCycle() {
        WeakReference<Object> weak = cycle(2);
        Cell.pin(weak.get());
        return weak;
    }

    static void checkCycle(Object java) {
        check(java != null && ((Cell) ((Cell) ((List<?>) java).get(0)).get(0)).get(0) == java, "the cycle is whole");
    }

    static void hiddenCount() {
        WeakReference<Object> weak = pinCycle();
        collect();
        collect();
        check(weak.get() == Cell.pinned(), "a count alone keeps its target");
        checkCycle(weak.get());
        Cell.pin(null);
    }

    static WeakReference<Object> store(Cell holder, int slot, Object target, boolean reports) {
        holder.set(slot, target, reports);
        return new WeakReference<>(target);
    }

    static void hideChain(Cell root) {
        Cell middle = new Cell(1, 1);
        middle.set(0, new Cell(2, 0), true);
        root.set(0, middle, false);
    }

    /** A verdict has accounted for the last cell's one reference, which then moves to where no repair can see it. */
    static void movedAfterVerdict() {
        Cell root = new Cell(0, 2);
        hideChain(root);
        collect();
        root.hoist(1, 0, 0, true);
        root.whileLocked(() -> {
            collect();
            collect();
        });
        equal(2, ((Cell) root.get(1)).id());
    }

    static void removals() {
        Cell holder = new Cell(0, 3);
        WeakReference<Object> twice = store(holder, 0, new Cell(1, 0), true);
        WeakReference<Object> other = store(holder, 2, new Object(), true);
        holder.set(1, twice.get(), true);
        holder.set(0, null, true);
        collect();
        check(twice.get() != null && twice.get() == holder.get(1), "one of two edges keeps the target");
        holder.set(1, null, true);
        holder.set(2, null, false);
        collect();
        check(twice.get() == null, "a reported removal takes one collection");
        collect();
        check(other.get() == null, "a silent one takes two");
        equal(0, holder.id());
    }

    static void watchThrough(Cell watcher, Cell holder, Object target) {
        watcher.set(0, target, false);
        watcher.watch(0);
        watcher.set(0, null, false);
        holder.set(0, target, false);
    }

    static void nativeWeakReferences() {
        Cell ofNative = new Cell(0, 1), ofJava = new Cell(1, 1), first = new Cell(2, 1), second = new Cell(3, 1);
        watchThrough(ofNative, first, new Cell(7, 0));
        watchThrough(ofJava, second, new StringBuilder("text"));
        collect();
        check(ofNative.watchedId() == 7 && ofNative.watched() == first.get(0), "a native target stays");
        check(ofJava.watched() == second.get(0) && "text".equals(ofJava.watched().toString()), "a Java target stays");
        first.set(0, null, true);
        second.set(0, null, true);
        collect();
        check(ofNative.watchedId() == -1 && ofNative.watched() == null && ofJava.watched() == null, "both are cleared");
    }

    static void failingDestructor() {
        AtomicInteger reported = new AtomicInteger();
        Thread.setDefaultUncaughtExceptionHandler((_, _) -> reported.incrementAndGet());
        Cell.onDestruction = _ -> {
            throw new IllegalStateException();
        };
        Cell.ring(0, 3);
        collect();
        await(() -> reported.get() == 3);
        failOnAnyThread();
    }
}
