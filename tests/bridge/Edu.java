import collections.NativeList;
import ibrik.Checkpoint;
import java.lang.ref.WeakReference;
import java.util.concurrent.FutureTask;

/** Drives QEMU's {@code edu} device. With an argument, it is saved while a thread waits and a change is unreported. */
public class Edu extends Checks {
    static final int IDENTITY = 0, INVERTER = 4, FACTORIAL = 8, STATUS = 0x20, RAISE = 0x60;
    static final int INTERRUPT_WHEN_DONE = 0x80, DONE = 1;

    static native boolean isPresent();

    static native int read(int offset);

    static native void write(int offset, int value);

    static native int awaitInterrupt(long milliseconds);

    /** It returns when the thread sleeps, so that only an interrupt can wake it. */
    static Thread startWaiting(FutureTask<Integer> task) throws InterruptedException {
        Thread thread = new Thread(task);
        thread.start();
        await(() -> thread.getStackTrace().length > 0 && thread.getStackTrace()[0].isNativeMethod());
        Thread.sleep(20);
        return thread;
    }

    static void drive() throws Exception {
        equal(0x010000ed, read(IDENTITY));
        write(INVERTER, 0x12345678);
        equal(~0x12345678, read(INVERTER));
        fails(IndexOutOfBoundsException.class, "no register", () -> read(1 << 20));
        fails(IndexOutOfBoundsException.class, "no register", () -> read(2));
        equal(0, awaitInterrupt(10));

        write(STATUS, INTERRUPT_WHEN_DONE);
        for (int number = 1, factorial = 1; number <= 200; factorial *= ++number) {
            write(FACTORIAL, number);
            equal(DONE, awaitInterrupt(-1));
            equal(factorial, read(FACTORIAL));
        }
        for (int cause = 2; cause <= 8; cause *= 2) {
            FutureTask<Integer> waiter = new FutureTask<>(() -> awaitInterrupt(-1));
            startWaiting(waiter);
            write(RAISE, cause);
            equal(cause, waiter.get());
        }
        Thread.currentThread().interrupt();
        fails(InterruptedException.class, "", () -> awaitInterrupt(-1));
    }

    public static void main(String[] args) throws Exception {
        failOnAnyThread();
        check(isPresent(), "the machine has the device");
        drive();
        if (args.length > 0) {
            FutureTask<Integer> waiter = new FutureTask<>(() -> awaitInterrupt(-1));
            startWaiting(waiter);
            NativeList list = new NativeList();
            WeakReference<Object> dictionary = Lifetimes.storeDictionary(list, false);
            Checkpoint.here();
            write(RAISE, 16);
            equal(16, waiter.get());
            drive();
            collect();
            Lifetimes.checkDictionary(list, dictionary);
            list = null;
            collectUntil(() -> objects() == 0, "saved objects die");
        }
        System.out.println("passed");
    }
}
