import ibrik.bridge.Bridge;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Threads change one random graph that spans both heaps, and a model of it that keeps nothing alive. Whatever the model
 * can reach must not have been destroyed, finalized or cleared. The arguments are a seed and the steps for each thread.
 */
public class Model extends Checks {
    static final int THREADS = 4, ROOTS = 6, EDGES = 3, AUDITS = 10;
    static final Map<Integer, Twin> TWINS = new ConcurrentHashMap<>();
    static final AtomicInteger NEXT_ID = new AtomicInteger();

    static class Plain {
        final int id;
        final Object[] edges = new Object[EDGES];

        Plain(int id) {
            this.id = id;
        }
    }

    static final class Finalizable extends Plain {
        Finalizable(int id) {
            super(id);
        }

        @Override
        @SuppressWarnings("removal")
        protected void finalize() {
            for (Object edge : edges) {
                // What a finalizer can reach has not been destroyed either.
                check(!(edge instanceof Cell cell) || TWINS.get(cell.id()).deaths.get() == 0, "the cell is alive");
            }
            TWINS.get(id).deaths.incrementAndGet();
        }
    }

    /** An object's place in the model. Its lock guards the edges of both. */
    static final class Twin {
        final int id;
        final Twin[] edges = new Twin[EDGES];
        final AtomicInteger deaths = new AtomicInteger();
        final boolean isCell, tellsDeath;
        /** Only some have one, since any weak reference changes the course of a verdict. */
        final WeakReference<Object> weak;

        Twin(int id, Object object, boolean isWatched) {
            this.id = id;
            isCell = object instanceof Cell;
            tellsDeath = isCell || object instanceof Finalizable;
            weak = isWatched ? new WeakReference<>(object) : null;
        }

        void checkAlive() {
            if (deaths.get() != 0 || weak != null && weak.refersTo(null)) {
                throw new AssertionError("object " + id + " is reachable, and has died or been cleared");
            }
        }

        void link(int edge, Twin target) {
            if (edges[edge] != null) {
                edges[edge].checkAlive();
            }
            edges[edge] = target;
        }
    }

    /** An object with its twin, which it is checked against. */
    record Held(Object object, Twin twin) {
        Held {
            equal(twin.id, object instanceof Cell cell ? cell.id() : ((Plain) object).id);
            check(twin.weak == null || twin.weak.get() == object, "the weak reference gives the object");
            twin.checkAlive();
        }

        Held follow(int edge) {
            synchronized (twin) {
                Object target = object instanceof Cell cell ? cell.get(edge) : ((Plain) object).edges[edge];
                equal(twin.edges[edge] == null, target == null);
                return target == null ? this : new Held(target, twin.edges[edge]);
            }
        }

        void link(int edge, Held target, boolean reports) {
            synchronized (twin) {
                twin.link(edge, target == null ? null : target.twin);
                if (object instanceof Cell cell) {
                    cell.set(edge, target == null ? null : target.object, reports);
                } else {
                    ((Plain) object).edges[edge] = target == null ? null : target.object;
                }
            }
        }

        void hoist(int to, int through, int from, boolean moves) {
            Twin child = twin.edges[through];
            if (!twin.isCell || child == null || !child.isCell) {
                return;
            }
            synchronized (twin.id < child.id ? twin : child) {
                synchronized (twin.id < child.id ? child : twin) {
                    if (twin.edges[through] == child) {
                        Twin target = child.edges[from];
                        child.link(from, moves ? null : target);
                        twin.link(to, target);
                        ((Cell) object).hoist(to, through, from, moves);
                    }
                }
            }
        }
    }

    static final class Mutator {
        final SplittableRandom random;
        final Held[] roots = new Held[ROOTS];
        /** Rounds without references and finalizers let verdicts free at once. */
        boolean isEntangling;

        Mutator(SplittableRandom random) {
            this.random = random;
            for (int root = 0; root < ROOTS; root++) {
                roots[root] = create();
            }
        }

        Held create() {
            int id = NEXT_ID.getAndIncrement(), kind = random.nextInt(isEntangling ? 9 : 8);
            Object object = kind < 5 ? new Cell(id, EDGES) : kind < 8 ? new Plain(id) : new Finalizable(id);
            Twin twin = new Twin(id, object, isEntangling && random.nextBoolean());
            TWINS.put(id, twin);
            return new Held(object, twin);
        }

        int edge() {
            return random.nextInt(EDGES);
        }

        Held root() {
            return roots[random.nextInt(ROOTS)];
        }

        /** A weak reference may lead to any thread's objects, and to garbage that waits for its verdict. */
        Held revive() {
            Twin twin = TWINS.get(NEXT_ID.get() - 1 - random.nextInt(200));
            Object object = twin == null || twin.weak == null ? null : twin.weak.get();
            return object == null ? root() : new Held(object, twin);
        }

        void step() {
            int root = random.nextInt(ROOTS);
            switch (random.nextInt(16)) {
                case 0 -> roots[root] = create();
                case 1, 2, 3 -> root().link(edge(), create(), random.nextBoolean());
                case 4, 5, 6 -> root().link(edge(), root(), random.nextBoolean());
                case 7 -> root().link(edge(), null, random.nextBoolean());
                case 8, 9, 10 -> roots[root] = root().follow(edge());
                case 11, 12, 13 -> root().hoist(edge(), edge(), edge(), random.nextBoolean());
                case 14 -> roots[root] = revive();
                default -> exchange(root);
            }
        }

        /** Passes objects between the threads, through a count that no mirror shows. */
        void exchange(int root) {
            synchronized (Model.class) {
                Held taken = pinned == null ? roots[root] : new Held(Cell.pinned(), pinned);
                Cell.pin(roots[root].object);
                pinned = roots[root].twin;
                roots[root] = taken;
            }
        }
    }

    static Twin pinned;

    /** All threads stand still. It looks only at the model, and so withdraws no doubt. */
    static void audit(List<Mutator> mutators) {
        ArrayDeque<Twin> pending = new ArrayDeque<>();
        mutators.forEach(mutator -> List.of(mutator.roots).forEach(root -> pending.add(root.twin)));
        Set<Twin> seen = new HashSet<>();
        for (Twin twin = pinned != null ? pinned : pending.poll(); twin != null; twin = pending.poll()) {
            twin.checkAlive();
            for (Twin edge : twin.edges) {
                if (edge != null && seen.add(edge)) {
                    pending.add(edge);
                }
            }
        }
    }

    static void mutate(long seed, int steps) throws InterruptedException {
        SplittableRandom seeds = new SplittableRandom(seed);
        List<Mutator> mutators = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        CyclicBarrier barrier = new CyclicBarrier(THREADS, () -> audit(mutators));
        for (int index = 0; index < THREADS; index++) {
            Mutator mutator = new Mutator(seeds.split());
            mutators.add(mutator);
            threads.add(new Thread(() -> {
                for (int round = 0; round < AUDITS; round++) {
                    mutator.isEntangling = round % 4 >= 2;
                    int collecting = mutator.random.nextInt(2 * steps / AUDITS);
                    for (int step = 0; step < steps / AUDITS; step++) {
                        mutator.step();
                        if (step == collecting) {
                            System.gc();
                        }
                    }
                    try {
                        barrier.await();
                    } catch (Exception broken) {
                        throw new AssertionError(broken);
                    }
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        failOnAnyThread();
        Cell.onDestruction = id -> TWINS.get(id).deaths.incrementAndGet();
        Cell.pin(null);
        Bridge.Statistics start = Bridge.statistics();
        mutate(Long.parseLong(args[0]), Integer.parseInt(args[1]));
        Cell.pin(null);
        check(Bridge.statistics().resurrections() > 0, "silent changes have been caught");
        collectUntil(
                () -> TWINS.values().stream().allMatch(twin -> twin.deaths.get() == (twin.tellsDeath ? 1 : 0)
                        && (twin.weak == null || twin.weak.refersTo(null))),
                "everything has died once");
        equal(start.objects(), objects());
        equal(start.bytes(), Bridge.statistics().bytes());
        System.err.println(TWINS.size() + " objects; " + Bridge.statistics());
        System.out.println("passed");
    }
}
