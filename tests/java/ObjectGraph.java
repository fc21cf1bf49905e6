// A seeded mutator links young objects into old ones by every kind of store, while a model in ints says what must be there.
// @javac -XDstringConcat=inline
// @options -Xmx48m
// @stress 10000
import java.util.Random;
import java.util.concurrent.atomic.AtomicReferenceArray;

public class ObjectGraph {
    static final int SIZE = 3000, LARGE = 300_000, STEPS = 120_000;
    static Node last;

    static class Base {
        byte small;
        Node left;
    }

    static final class Node extends Base implements Cloneable {
        final int id;
        final long[] payload;
        volatile Node right;

        Node(int id) {
            this.id = id;
            small = (byte) id;
            payload = new long[1 + (id % 4001 == 0 ? 50_000 : id % 60)];
            payload[payload.length - 1] = id * 0x100000001L;
        }

        Node copy() throws CloneNotSupportedException {
            return (Node) clone();
        }
    }

    static void check(Node node, int id) {
        boolean sound = node == null ? id == 0
            : node.id == id && node.small == (byte) id && node.payload[node.payload.length - 1] == id * 0x100000001L;
        if (!sound) throw new AssertionError("node " + id + " is damaged");
    }

    public static void main(String[] args) throws Exception {
        Node[] table = new Node[SIZE], large = new Node[LARGE];
        var atomic = new AtomicReferenceArray<Node>(SIZE);
        int[] lefts = new int[SIZE], rights = new int[SIZE], atomics = new int[SIZE], larges = new int[LARGE];
        for (int i = 0; i < SIZE; i++) table[i] = new Node(i + 1);
        System.gc();
        var random = new Random(7);
        for (int id = 1; id <= STEPS; id++) {
            int at = random.nextInt(SIZE), far = random.nextInt(LARGE / 20 - 1) * 20;
            Node fresh = new Node(id);
            check(last, id - 1);
            last = fresh;
            switch (random.nextInt(8)) {
                case 0 -> { table[at].left = fresh; lefts[at] = id; }
                case 1 -> { table[at].right = fresh; rights[at] = id; }
                case 2 -> { atomic.compareAndSet(at, atomic.get(at), fresh); atomics[at] = id; }
                case 3 -> { large[far] = fresh; larges[far] = id; }
                case 4 -> {
                    System.arraycopy(new Node[] {fresh, null, fresh}, 0, large, far + 19, 3);
                    System.arraycopy(new int[] {id, 0, id}, 0, larges, far + 19, 3);
                }
                case 5 -> table[at] = table[at].copy();
                case 6 -> { table[at].left = table[at].right; lefts[at] = rights[at]; }
                default -> { check(table[at].left, lefts[at]); check(large[far], larges[far]); }
            }
            if (id % 40_000 == 0) {
                large = large.clone();
                if (id == 80_000) System.gc();
                long hash = 0;
                for (int i = 0; i < LARGE; i++) check(large[i], larges[i]);
                for (int i = 0; i < SIZE; i++) {
                    check(table[i], i + 1);
                    check(table[i].left, lefts[i]);
                    check(table[i].right, rights[i]);
                    check(atomic.get(i), atomics[i]);
                    hash = hash * 31 + (table[i].left == table[i].right ? 1 : lefts[i]);
                }
                System.out.println(id + " " + hash);
            }
        }
        // No collector may recurse along this.
        Base chain = null;
        for (int i = 0; i < 100_000; i++) {
            Node link = new Node(60);
            link.left = (Node) chain;
            chain = link;
        }
        System.gc();
        int length = 0;
        for (; chain != null; chain = chain.left) length++;
        System.out.println(length);
    }
}
