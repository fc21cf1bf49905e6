// What the compiler takes for constant or turns into plain accesses must still follow every change.
// @sources digest
import java.lang.invoke.*;
import java.lang.reflect.Array;
import java.nio.*;
import java.util.*;

public class Folding {
    static class Cell implements Cloneable {
        static long total;
        int count;
        volatile double weight;
        boolean flag;
        byte small;
        Object content;
        final String name = "cell" + total;

        Cell copy() throws CloneNotSupportedException { return (Cell) clone(); }

        public String toString() { return name + count + weight + flag + small + content; }
    }

    static final class Larger extends Cell {
        int more = 5;

        public String toString() { return super.toString() + more; }
    }

    static class Unique {
        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    enum Colour { RED, GREEN, BLUE }

    static final VarHandle COUNT, TOTAL, CONTENT, SMALL;
    static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle CALL = SITE.dynamicInvoker();
    static final Class<?>[] CLASSES = {Object.class, int.class, List.class, Larger.class, Cell.class, int[][].class,
        Object[].class, Cloneable.class, java.util.zip.ZipException.class, Exception.class};
    static final Object[] OBJECTS = {null, "", new Larger(), new int[3][0], List.of(), new java.io.IOException(), new byte[2]};

    static {
        try {
            var lookup = MethodHandles.lookup();
            COUNT = lookup.findVarHandle(Cell.class, "count", int.class);
            TOTAL = lookup.findStaticVarHandle(Cell.class, "total", long.class);
            CONTENT = lookup.findVarHandle(Cell.class, "content", Object.class);
            SMALL = lookup.findVarHandle(Cell.class, "small", byte.class);
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    /** Each access sees the others, whichever way they name the place. */
    static long fields(Cell cell, Cell other, int i) {
        cell.count = i;
        COUNT.set(other, (int) COUNT.get(cell) + 1);
        long sum = cell.count + Cell.total;
        TOTAL.setRelease(sum % 1000);
        COUNT.getAndAdd(cell, 3);
        SMALL.set(cell, (byte) i);
        CONTENT.setOpaque(other, i);
        return sum + (int) COUNT.get(other) + Cell.total + (long) TOTAL.get() + other.small + Objects.hashCode(cell.content);
    }

    static long views(byte[] bytes, ByteBuffer buffer, int i) {
        long before = bytes[3];
        INTS.set(bytes, 0, i);
        before = before * 31 + bytes[3];
        buffer.putShort(2, (short) ~i);
        return before * 31 + bytes[3] + (int) INTS.get(bytes, 0);
    }

    static void classes(Class<?> one, Class<?> other, Object object) {
        Digest.add(one.getSuperclass() == null ? "none" : one.getSuperclass().getName());
        Digest.add((one.isInstance(object) ? 1 : 0) + (one.isAssignableFrom(other) ? 2 : 0) + (one.isHidden() ? 4 : 0));
        Digest.add(List.class.getSuperclass() == null && Larger.class.getSuperclass() == Cell.class && !Cell.class.isHidden());
    }

    static int call() throws Throwable { return (int) CALL.invokeExact(); }

    public static void main(String[] args) throws Throwable {
        Cell cell = new Cell(), larger = new Larger();
        var bytes = new byte[8];
        var buffers = List.of(ByteBuffer.wrap(bytes), ByteBuffer.allocateDirect(8));
        for (int i = 0; i < 6000; i++) {
            Digest.add(fields(cell, i % 3 == 0 ? larger : cell, i));
            Digest.add(views(bytes, buffers.get(i & 1), i));
            cell.weight = i;
            cell.flag = !cell.flag;
            Cell copy = (i > 5000 && i % 2 == 0 ? larger : cell).copy();
            if (i % 64 == 0) Digest.add(copy.toString());
            Colour[] colours = Colour.values();
            Digest.add(colours[i % 3].name());
            colours[i % 3] = null;
            Object object = OBJECTS[i % OBJECTS.length], array = i > 5900 ? object : bytes;
            classes(CLASSES[i % 10], CLASSES[i / 10 % 10], object);
            Digest.attempt(() -> Array.getLength(array));
            if (i > 3000 && i % 250 == 0) SITE.setTarget(MethodHandles.constant(int.class, i));
            Digest.add(call());
            if (i % 1000 == 999) {
                Digest.attempt(() -> new Unique().copy());
                Digest.print("turn " + i);
            }
        }
        Digest.attempt(() -> fields(cell, null, 0));
        Digest.attempt(() -> views(new byte[3], buffers.get(0), 0));
        Digest.print("failures");
    }
}
