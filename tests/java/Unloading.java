// Classes die with their loader or, if hidden, alone, and take their compiled code along; what is in use stays.
// @memory 128M
// @stress 50000
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.function.IntUnaryOperator;

public class Unloading {
    public interface Marker {}

    public static class Plugin implements IntUnaryOperator, Runnable {
        static final long[] BALLAST = new long[64];
        static int calls;

        public int applyAsInt(int x) { return x * 3 + ++calls + BALLAST.length; }

        public void run() { throw new IllegalStateException("from a plugin"); }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static byte[] bytes;

    static IntUnaryOperator fresh(boolean hidden) throws Exception {
        Class<?> type = hidden ? MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass() : new Loader().define(bytes);
        return (IntUnaryOperator) type.getConstructor().newInstance();
    }

    /** Hot, so that it inlines whichever plugin its profile has seen. */
    static int drive(IntUnaryOperator plugin, int turns) {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum += plugin.applyAsInt(i) + (plugin instanceof Marker ? 1 : 0);
        return sum;
    }

    static boolean dies(WeakReference<?> reference) throws Exception {
        for (int i = 0; i < 50 && !reference.refersTo(null); i++) {
            System.gc();
            Thread.sleep(5);
        }
        return reference.refersTo(null);
    }

    static WeakReference<?> usedAndDropped(boolean hidden) throws Exception {
        IntUnaryOperator plugin = fresh(hidden);
        int sum = 0;
        for (int i = 0; i < 3000; i++) sum += drive(plugin, 20);
        System.out.println(sum);
        return new WeakReference<>(plugin.getClass());
    }

    static Throwable failure() throws Exception {
        try {
            ((Runnable) fresh(false)).run();
            return null;
        } catch (IllegalStateException e) {
            return e;
        }
    }

    public static void main(String[] args) throws Exception {
        try (InputStream in = Unloading.class.getResourceAsStream("Unloading$Plugin.class")) {
            bytes = in.readAllBytes();
        }
        for (boolean hidden : new boolean[] {false, true, false}) System.out.println(dies(usedAndDropped(hidden)));

        IntUnaryOperator kept = fresh(false), keptHidden = fresh(true);
        Throwable failure = failure();
        int sum = 0, count = args.length > 0 ? Integer.parseInt(args[0]) : 4000;
        for (int i = 0; i < count; i++) sum += drive(fresh(i % 4 == 0), 3) + drive(kept, 1) + drive(keptHidden, 1);
        System.gc();
        System.out.println(sum + " " + drive(kept, 5) + " " + drive(keptHidden, 5));
        System.out.println(failure.getStackTrace()[0]);
    }
}
