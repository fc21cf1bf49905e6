package collections;

import ibrik.bridge.NativeObject;

/** A map in native memory, whose keys are compared by {@code equals} and are not null. */
public final class NativeDictionary extends NativeObject {
    public NativeDictionary() {
        create();
    }

    private native void create();

    public native int size();

    public native void put(Object key, Object value);

    public native Object get(Object key);

    public native boolean remove(Object key);
}
