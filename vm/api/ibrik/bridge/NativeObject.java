package ibrik.bridge;

/**
 * The head of an extension's counted object: the one Java object that stands for it, for as long as either is reachable.
 *
 * <p>A subclass declares the native methods, and may have fields of its own. Either its constructor calls a native that
 * binds {@code this}, or the extension makes the instance, and then no constructor runs.
 */
public class NativeObject {
    static {
        Bridge.startDestructors();
    }

    // Only Ibrik uses these: the object's place in its table, and the heads of all that the native object refers to.
    private int slot;
    private Object[] links;

    /** Makes a head that is not bound yet. */
    protected NativeObject() {}

    /** A native object has one head, so a copy could stand for nothing. */
    @Override
    protected final Object clone() throws CloneNotSupportedException {
        throw new CloneNotSupportedException(getClass().getName());
    }
}
