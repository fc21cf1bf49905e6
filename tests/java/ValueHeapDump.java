// A heap dump shows flat fields as their parts, and the elements of flat arrays as objects.
// @ibrik-only
// @sources hprof
// @modes mixed wide-references
import com.sun.management.HotSpotDiagnosticMXBean;
import ibrik.value.*;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;

public class ValueHeapDump {
    @ValueType record Point(int x, short y) {}
    @ValueType record Label(@Flattenable Point place, String text) {}

    static final class Holder {
        @Flattenable Label label = new Label(new Point(3, (short) -4), "text");
        Label[] labels = Values.newFlatArray(Label.class, 3);
    }

    static Holder holder = new Holder();

    public static void main(String[] args) throws Exception {
        holder.labels[2] = holder.label;
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap("/tmp/values.hprof", true);
        var dump = new Hprof(Path.of("/tmp/values.hprof"));
        var fields = dump.contents((Long) dump.staticField("ValueHeapDump", "holder"));
        var element = dump.contents((Long) dump.field((Long) fields.get("labels"), "2"));
        String found = fields.get("label.place.x") + " " + fields.get("label.place.y") + " " + element.get("place.x") + " " + element.get("place.y")
            + " " + dump.classOf((Long) element.get("text")) + " " + element.get("text").equals(fields.get("label.text")) + " " + dump.danglingReferences();
        if (!found.equals("3 -4 3 -4 java/lang/String true 0")) throw new AssertionError(found + " " + fields);
        System.out.println("done");
    }
}
