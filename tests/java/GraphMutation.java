// Threads move old references about in every way that Java has, while garbage piles up and markings run.
// @javac -XDstringConcat=inline
// @options -Xmx64m
// @stress 20000
import java.lang.ref.WeakReference;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReferenceArray;

public class GraphMutation {
    static final int THREADS = 3, NODES = 20_000, STEPS = 400_000;

    /** Each leaf has one strong reference to it at any time, so a store that a marking misses loses it. */
    record Leaf(int id, byte[] payload) {}

    static final class Node implements Cloneable {
        Leaf leaf;
        WeakReference<Leaf> weak;

        Node copy() {
            try {
                return (Node) clone();
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }
    }

    static final class Mutator extends Thread {
        final SplittableRandom random;
        final Node[] nodes = new Node[NODES];
        final Leaf[] plain = new Leaf[NODES];
        final AtomicReferenceArray<Leaf> atomic = new AtomicReferenceArray<>(NODES);
        /** The ids that the three tables should hold, one table after the other. */
        final int[] model = new int[3 * NODES];
        int made;
        long checksum;

        Mutator(int seed) {
            random = new SplittableRandom(seed);
        }

        Leaf make() {
            var payload = new byte[8 + random.nextInt(200)];
            payload[payload.length - 1] = (byte) ++made;
            return new Leaf(made, payload);
        }

        /** Puts a leaf in a place, and gives what was there. */
        Leaf exchange(int place, Leaf leaf) {
            int index = place % NODES, expected = model[place];
            Leaf old;
            if (place < NODES) {
                Node node = index % 8 == 0 ? nodes[index] = nodes[index].copy() : nodes[index];
                old = node.weak != null ? node.weak.get() : node.leaf;
                node.leaf = leaf;
                node.weak = index % 16 == 1 ? new WeakReference<>(leaf) : null;
            } else if (place < 2 * NODES) {
                old = plain[index];
                if (index % 2 == 0) plain[index] = leaf;
                else System.arraycopy(new Leaf[] {leaf}, 0, plain, index, 1);
            } else if (index % 2 == 0) {
                old = atomic.getAndSet(index, leaf);
            } else {
                old = atomic.compareAndExchange(index, atomic.get(index), leaf);
            }
            model[place] = leaf == null ? 0 : leaf.id;
            if (old == null ? expected != 0 : old.id != expected || old.payload[old.payload.length - 1] != (byte) expected) {
                throw new AssertionError("place " + place + " has lost leaf " + expected);
            }
            return old;
        }

        @Override
        public void run() {
            for (int i = 0; i < NODES; i++) nodes[i] = new Node();
            for (int place = 0; place < model.length; place++) exchange(place, make());
            for (int step = 0; step < STEPS; step++) {
                int first = random.nextInt(model.length), second = random.nextInt(model.length);
                Leaf moved = exchange(second, exchange(first, null));
                exchange(first, step % 3 == 0 ? make() : moved);
            }
            for (int place = 0; place < model.length; place++) {
                checksum = 31 * checksum + model[place];
                exchange(place, null);
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        var mutators = new Mutator[THREADS];
        for (int i = 0; i < THREADS; i++) (mutators[i] = new Mutator(i)).start();
        for (var mutator : mutators) {
            mutator.join();
            System.out.println(mutator.made + " " + mutator.checksum);
        }
    }
}
