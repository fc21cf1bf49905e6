package collections;

import ibrik.bridge.NativeObject;

/** A list in native memory. It holds any objects, and null. */
public final class NativeList extends NativeObject {
    public NativeList() {
        create();
    }

    private native void create();

    public native int size();

    public native void add(Object element);

    public native Object get(int index);

    /** Replaces an element, and reports that to the collector. */
    public native void set(int index, Object element);

    /** Replaces an element behind the collector's back, which is just as safe. */
    public native void setSilently(int index, Object element);
}
