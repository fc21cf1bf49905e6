import collections.NativeDictionary;
import collections.NativeList;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Calls in both directions, and the exceptions that mistakes in them give. */
class Calls extends Checks {
    static final List<Action> ALL = List.of(Calls::arguments, Calls::intoJava, Calls::throwing, Calls::misuse);
    static final String APPLY = "apply(Ljava/lang/Object;)Ljava/lang/Object;";

    int count;
    final int fixed = 1;

    static native String mix(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text, int[] all);

    static native Object call(Object receiver, String method, Object argument);

    static native Object construct(String type, int argument);

    static native void raise(String type);

    static native Throwable caught(Runnable action);

    static native void increment(Object holder, String field);

    static native int idOf(Object cell);

    static native void bindCell(Object head, int id, int slots, int ballast);

    static native CharSequence asText(Object object);

    native void misdeclared(int argument);

    static native void misdeclared(long argument);

    static native void absent();

    static void arguments() {
        String text = mix(true, (byte) -2, '\uffff', (short) -4, 5, 6L << 40, 0.5f, -8.25, "é😀", new int[] {9});
        equal("true -2 65535 -4 5 6597069766656 0.5 -8.25 é😀 Some([9])", text);
        fails(NullPointerException.class, "", () -> mix(true, (byte) 0, 'c', (short) 0, 0, 0, 0, 0, null, null));
        equal(NativeCalls.CALLS, NativeCalls.numbers());
    }

    static Object recurse(Object argument) {
        return call((UnaryOperator<Object>) Calls::recurse, APPLY, argument);
    }

    static void intoJava() {
        UnaryOperator<Object> collecting = argument -> {
            System.gc();
            return argument + "!";
        };
        equal("moved!", call(collecting, APPLY, new StringBuilder("moved")));
        equal(new ArrayList<>(), construct("java/util/ArrayList", 3));
        Calls holder = new Calls();
        increment(holder, "count:I");
        equal(1, holder.count);

        fails(NoSuchMethodError.class, "nothing", () -> call("", "nothing()V", null));
        fails(IllegalArgumentException.class, "fit", () -> call("", "concat(Ljava/lang/String;)Ljava/lang/String;", 1));
        fails(IllegalArgumentException.class, "Capacity", () -> construct("java/util/ArrayList", -1));
        fails(NoClassDefFoundError.class, "no/Such", () -> construct("no/Such", 0));
        fails(InstantiationException.class, "", () -> construct("Calls$Abstract", 0));
        fails(NoSuchFieldError.class, "count:J", () -> increment(holder, "count:J"));
        fails(IllegalAccessError.class, "final", () -> increment(holder, "fixed:I"));
        fails(StackOverflowError.class, "", () -> recurse(null));
    }

    abstract static class Abstract {
        Abstract(int argument) {}
    }

    static void throwing() {
        fails(IOException.class, "from Rust", () -> raise("java/io/IOException"));
        fails(ClassCastException.class, "not a Throwable", () -> raise("java/lang/String"));
        equal("from Rust", caught(() -> raise("java/lang/Error")).getMessage());
        equal(null, caught(() -> {}));
        fails(IndexOutOfBoundsException.class, "Index -1", () -> new NativeList().get(-1));
        fails(NullPointerException.class, "", () -> new NativeDictionary().put(null, 1));
    }

    static void misuse() {
        Cell cell = new Cell(3, 0);
        fails(ClassCastException.class, "not bound to a native", () -> idOf(new NativeList()));
        fails(ClassCastException.class, "not bound to a native", () -> idOf("text"));
        fails(ClassCastException.class, "does not extend", () -> bindCell("text", 0, 0, 0));
        fails(IllegalStateException.class, "already bound", () -> bindCell(cell, 0, 0, 0));
        fails(IllegalStateException.class, "already locked", () -> cell.whileLocked(cell::id));
        equal(3, idOf(cell));
        for (int call = 0; call < 20_000; call++) {
            equal("text", asText("text"));
        }
        fails(ClassCastException.class, "has returned a Cell", () -> asText(cell));
        fails(UnsatisfiedLinkError.class, "needs a receiver", () -> new Calls().misdeclared(1));
        fails(UnsatisfiedLinkError.class, "but the descriptor is (J)V", () -> misdeclared(1L));
        fails(UnsatisfiedLinkError.class, "absent", Calls::absent);
    }
}
