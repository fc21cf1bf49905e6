package collections;

import ibrik.bridge.NativeObject;

/** A sequence in native memory that never changes. */
public final class NativeTuple extends NativeObject {
    private NativeTuple() {}

    /** Without elements, it is always the same tuple. */
    public static native NativeTuple of(Object... elements);

    public native int size();

    public native Object get(int index);
}
