import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.*;
import java.util.ArrayList;
import org.objenesis.strategy.StdInstantiatorStrategy;

/** Kryo copies a cyclic graph through bytes, with generated field accessors and without constructors. */
public class Driver {
    public static class Node {
        public int id;
        public Node parent;
        private final ArrayList<Object> children = new ArrayList<>();

        Node(Node parent, int id, int depth) {
            this.parent = parent;
            this.id = id;
            for (int i = 0; i < depth; i++) children.add(i % 4 == 3 ? "leaf " + id : new Node(this, id * 7 + i, depth - 1));
        }

        long sum() {
            return id + children.stream().mapToLong(child -> child instanceof Node node && node.parent == this ? node.sum() : child.hashCode()).sum();
        }
    }

    public static void main(String[] args) {
        var kryo = new Kryo();
        kryo.setInstantiatorStrategy(new StdInstantiatorStrategy());
        var output = new Output(1024, -1);
        kryo.writeClassAndObject(output, new Node(null, 1, 7));
        var copy = (Node) kryo.readClassAndObject(new Input(output.toBytes()));
        System.out.println(output.total() + " bytes, " + copy.sum() + " " + kryo.copy(copy).sum());
    }
}
