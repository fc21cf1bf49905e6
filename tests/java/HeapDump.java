// A heap dump has the same objects, values, roots and frames as HotSpot's.
// @sources hprof
// @modes mixed wide-references
import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;

public class HeapDump {
    static class Parent {
        long inherited = Long.MIN_VALUE + 5;
        Object type = String.class;
    }

    static final class Sample extends Parent {
        boolean truth = true;
        byte small = -2;
        char letter = 'x';
        short middle = -300;
        int number = -70_000;
        float single = 1.5f;
        double precise = -2.25;
        Object nothing;
        Object[] all = {new int[] {1, -2}, new char[] {'a'}, new double[] {0.5}, new boolean[] {true}, new short[0], null, new Parent()};
    }

    static Sample sample = new Sample();
    static WeakReference<Sample> weak = new WeakReference<>(sample);
    static long[] large = new long[20_000];
    static int count = 42;

    static String show(Hprof dump, Object value) {
        if (!(value instanceof Long id) || id == 0) return value.toString();
        if (dump.classOf(id).startsWith("class ")) return dump.classOf(id);
        var contents = new TreeMap<String, String>();
        dump.contents(id).forEach((name, inner) -> contents.put(name, show(dump, inner)));
        return dump.classOf(id) + contents;
    }

    public static void main(String[] args) throws Exception {
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        Path folder = Files.createTempDirectory("dump"), path = folder.resolve("heap.hprof");
        Object local = new Sample[] {sample};
        large[19_999] = 7;
        bean.dumpHeap(path.toString(), true);
        var dump = new Hprof(path);
        Object found = dump.staticField("HeapDump", "sample");
        System.out.println(show(dump, found));
        System.out.println(dump.staticField("HeapDump", "count") + " " + dump.field((Long) dump.staticField("HeapDump", "large"), "19999"));
        System.out.println("weakly held: " + dump.field((Long) dump.staticField("HeapDump", "weak"), "referent").equals(found));
        System.out.println("a root: " + dump.roots.stream().anyMatch(root -> dump.has(root) && dump.classOf(root).equals("[LHeapDump$Sample;")));
        System.out.println("threads: " + dump.threads.stream().anyMatch(thread -> dump.classOf(thread).equals("java/lang/Thread")));
        System.out.println("frames: " + dump.frames.contains("HeapDump.main") + " " + local.getClass());
        for (Path refused : new Path[] {path, folder.resolve("absent/heap.hprof")}) {
            try {
                bean.dumpHeap(refused.toString(), false);
            } catch (IOException failure) {
                System.out.println(failure);
            }
        }
        Files.delete(path);
        Files.delete(folder);
    }
}
