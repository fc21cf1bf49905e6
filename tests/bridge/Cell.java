import ibrik.bridge.NativeObject;
import java.util.function.IntConsumer;

/** The probe's counted object: see {@code probe/src/cell.rs}. */
final class Cell extends NativeObject {
    /** Gets the id of each cell whose destructor runs. */
    static volatile IntConsumer onDestruction = id -> {};

    Cell(int id, int slots) {
        this(id, slots, 0);
    }

    /** {@code ballast} is bytes of native memory. */
    Cell(int id, int slots, int ballast) {
        create(id, slots, ballast);
    }

    private static void destroyed(int id) {
        onDestruction.accept(id);
    }

    private native void create(int id, int slots, int ballast);

    /** Makes and drops a cycle of cells that Java never sees. */
    static native void ring(int firstId, int length);

    native int id();

    native Object get(int slot);

    native void set(int slot, Object target, boolean reports);

    /** Silently copies or moves a reference out of the cell in the slot {@code through}. No head is involved. */
    native void hoist(int to, int through, int from, boolean moves);

    native void whileLocked(Runnable action);

    /** Makes a native weak reference to what is in a slot. */
    native void watch(int slot);

    native Object watched();

    /** It is -1 unless a cell is watched and alive. */
    native int watchedId();

    /** Keeps one object by a count that no mirror shows. */
    static native void pin(Object target);

    static native Object pinned();
}
