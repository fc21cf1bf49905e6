package ibrik;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * The point at which an image saves a running program, and callbacks around it.
 *
 * <p>Where no checkpoint is taken, as on another Java virtual machine, these methods do nothing and no callback runs.
 */
public final class Checkpoint {
    private static final List<Runnable> BEFORE = new CopyOnWriteArrayList<>();
    private static final List<Runnable> AFTER = new CopyOnWriteArrayList<>();

    private Checkpoint() {}

    /**
     * Takes the checkpoint of an image that is built with {@code --checkpoint call}. The first call then returns once in
     * every boot of the image, after the callbacks. Any other call does nothing.
     */
    public static void here() {}

    /**
     * Adds a callback that runs before the program is saved, whatever has brought about the checkpoint. The last one
     * added runs first, and other threads are still running. If it throws, no image is built.
     *
     * @param callback closes files on {@code /data}, or drops secrets that must not be in the image
     */
    public static void before(Runnable callback) {
        add(BEFORE, callback);
    }

    /**
     * Adds a callback that runs in every boot of the image. The first one added runs first, and other threads are
     * already running. If it throws, the program ends.
     *
     * @param callback opens files and connections again, or chooses what must be this machine's own
     */
    public static void after(Runnable callback) {
        add(AFTER, callback);
    }

    // Ibrik watches `here` and `add`, and calls the two methods below.

    private static void add(List<Runnable> callbacks, Runnable callback) {
        callbacks.add(Objects.requireNonNull(callback, "callback"));
    }

    private static void runBefore() {
        Runnable[] callbacks = BEFORE.toArray(new Runnable[0]);
        for (int index = callbacks.length - 1; index >= 0; index--) {
            callbacks[index].run();
        }
    }

    private static void runAfter() {
        AFTER.forEach(Runnable::run);
    }
}
