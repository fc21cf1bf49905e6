import collections.NativeDictionary;
import collections.NativeList;
import collections.NativeTuple;
import ibrik.bridge.Bridge;
import java.lang.ref.WeakReference;
import java.util.List;

/** Hides a dictionary from the collector, and then drops a cycle that runs through both heaps. */
public class Demo {
    public static void main(String[] args) {
        NativeList list = new NativeList();
        WeakReference<NativeDictionary> dictionary = fill(list);

        collect("While the list is in use", dictionary);
        System.out.println("The answer is still " + ((NativeDictionary) list.get(0)).get("answer"));
        list = null;
        collect("After the list is dropped", dictionary);
    }

    private static WeakReference<NativeDictionary> fill(NativeList list) {
        NativeDictionary dictionary = new NativeDictionary();
        dictionary.put("answer", 42);
        dictionary.put("cycle", List.of(NativeTuple.of(list)));
        list.add(null);
        list.setSilently(0, dictionary);
        return new WeakReference<>(dictionary);
    }

    private static void collect(String when, WeakReference<?> dictionary) {
        System.gc();
        Bridge.awaitVerdict();
        System.out.println(when + ": " + Bridge.statistics().objects() + " native objects, and the dictionary is "
                + (dictionary.get() == null ? "gone" : "alive"));
    }
}
