// The messages that say what was null.
import java.util.HashMap;
import java.util.concurrent.Callable;
import java.util.function.Function;

public class NullPointerMessages {
    static class Node {
        static Node shared;
        Node next;
        int[] numbers;
        long weight;

        int size() {
            return next.numbers.length;
        }
    }

    static Node nothing() {
        return null;
    }

    static int index(long unused, Node node, String[][] table, int row) {
        return table[row][node.numbers[0]].length();
    }

    static int chain(Node node, boolean forget) {
        if (forget) {
            node = null;
        }
        return node.next.next.next.next.next.next.next.numbers.length;
    }

    /** Each copy has a loader of its own, and calls the next. */
    public static class Relay implements Function<Callable<?>, Callable<?>> {
        public Callable<?> apply(Callable<?> next) {
            return () -> next.call();
        }
    }

    @SuppressWarnings("unchecked")
    static Callable<?> throughNewLoader(Callable<?> next) throws Exception {
        try (var file = NullPointerMessages.class.getResourceAsStream("NullPointerMessages$Relay.class")) {
            byte[] bytes = file.readAllBytes();
            Class<?> relay = new ClassLoader() {
                Class<?> define() {
                    return defineClass(null, bytes, 0, bytes.length);
                }
            }.define();
            return ((Function<Callable<?>, Callable<?>>) relay.getConstructor().newInstance()).apply(next);
        }
    }

    static void show(Callable<?> action) throws Exception {
        try {
            System.out.println("no exception: " + action.call());
        } catch (NullPointerException expected) {
            System.out.println(expected.getMessage());
        }
    }

    public static void main(String[] args) throws Exception {
        var ring = new Node();
        ring.next = ring;
        var filled = new Node();
        filled.numbers = new int[1];
        Function<Node, Integer> hidden = Node::size;

        show(() -> nothing().size());
        show(filled::size);
        show(() -> Node.shared.weight = 3);
        show(() -> index(0, null, new String[1][1], 0));
        show(() -> index(0, filled, new String[1][1], 0));
        show(() -> chain(ring, true));
        show(() -> chain(ring, false));
        show(() -> (new long[2][])[1][args.length] = 3);
        show(() -> (new boolean[2][])[args.length + 1][0]);
        show(() -> (args.length > 0 ? nothing() : Node.shared).size());
        show(() -> new HashMap<String, Integer>().get("absent") + 1);
        show(() -> ((StringBuilder) null).insert(0, new String[0]));
        show(() -> (new int[1][1][1][1][1][1][1][])[0][0][0][0][0][0][0].length);
        show(() -> (new Node[1][1][1][1][1][1][1])[0][0][0][0][0][0][0].next);
        show(() -> (new Node[1])[0].next);
        show(() -> (args.length > 0 ? new Node[2] : new Node[1])[0].next);
        show(() -> new Node().next.next);
        show(() -> hidden.apply(null));
        show(throughNewLoader(() -> hidden.apply(null)));
        show(throughNewLoader(throughNewLoader(() -> nothing().size())));
        show(() -> {
            synchronized (nothing()) {
                return 0;
            }
        });
        show(() -> {
            throw null;
        });
        show(() -> {
            throw new NullPointerException();
        });
    }
}
