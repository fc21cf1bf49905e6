import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;

/** Compiled code gives way: after much has been compiled, the program can still take the memory that the code had. */
public class Crowding {
    static final int PIECE = 16 << 10, MEGABYTE = 1 << 20;

    /** Each copy of it inlines all these calls, and so has much code for its size. */
    public static class Plugin implements IntUnaryOperator {
        static int once(int number) { return Integer.toString(number).length() + number; }
        static int thrice(int number) { return once(once(once(number))); }
        public int applyAsInt(int number) { return thrice(thrice(thrice(thrice(number)))); }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    public static void main(String[] arguments) throws Exception {
        MemoryPoolMXBean code = ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().equals("CodeCache")).findAny().get();
        byte[] bytes = Crowding.class.getResourceAsStream("Crowding$Plugin.class").readAllBytes();
        List<IntUnaryOperator> plugins = new ArrayList<>();
        while (plugins.size() < 800) plugins.add((IntUnaryOperator) new Loader().define(bytes).getConstructor().newInstance());
        int expected = plugins.stream().mapToInt(plugin -> plugin.applyAsInt(995)).max().getAsInt();
        for (IntFunction<?> maker : List.<IntFunction<?>>of(size -> new byte[size], ByteBuffer::allocateDirect)) {
            long before = room(maker);
            for (int turn = 0; turn < 9 * plugins.size() && code.getUsage().getCommitted() < 3 * MEGABYTE; turn++) {
                IntUnaryOperator plugin = plugins.get(turn % plugins.size());
                for (int i = 0; i < 2500; i++) plugin.applyAsInt(i);
                if (plugin.applyAsInt(995) != expected) throw new AssertionError("another result");
            }
            long crowd = code.getUsage().getCommitted(), after = room(maker), left = code.getUsage().getCommitted();
            System.err.println(List.of(before >> 10, crowd >> 10, after >> 10, left >> 10));
            if (crowd < 3 * MEGABYTE) throw new AssertionError("too little has been compiled to tell");
            if (before - after > crowd || left > MEGABYTE) throw new AssertionError("code has kept its memory");
        }
        System.out.println("survived");
    }

    /** How many bytes it can take. They are free again afterwards. */
    static long room(IntFunction<?> maker) throws InterruptedException {
        Object[] pieces = new Object[4096];
        int count = 0;
        try {
            while (true) pieces[count++] = maker.apply(PIECE);
        } catch (OutOfMemoryError expected) {
            pieces = null;
        }
        System.gc();
        Thread.sleep(100);
        return (long) count * PIECE;
    }
}
