// Small flat values and volatile ones never tear, and exchanges of values lose no update.
// @cpus 4
// @sources race
// @javac -XDstringConcat=inline
import ibrik.value.*;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

public class ValueTearing {
    static final int COUNT = 5000;

    @ValueType record Bytes(byte low, byte high) {
        static Bytes of(int i) { return new Bytes((byte) i, (byte) ~i); }
        boolean isWhole() { return low == ~high; }
    }

    @ValueType record Three(boolean isOdd, short number) {
        static Three of(int i) { return new Three(i % 2 != 0, (short) -i); }
        boolean isWhole() { return isOdd == (number % 2 != 0); }
    }

    @ValueType record Mixed(float real, char letter, @Flattenable Bytes bytes) {
        static Mixed of(int i) { return new Mixed(-(char) i, (char) i, Bytes.of(i)); }
        boolean isWhole() { return real == -letter && bytes.low() == (byte) letter && bytes.isWhole(); }
    }

    @ValueType record Wide(long count, long twice, long thrice) {
        static Wide of(long i) { return new Wide(i, 2 * i, 3 * i); }
        boolean isWhole() { return twice == 2 * count && thrice == 3 * count; }
    }

    @Flattenable Bytes bytes = Bytes.of(0);
    @Flattenable Three three = Three.of(0);
    @Flattenable static Mixed mixed = Mixed.of(0);
    @Flattenable volatile Wide whole = Wide.of(0);

    static final VarHandle WIDES = MethodHandles.arrayElementVarHandle(Wide[].class), WHOLE;
    static {
        try {
            WHOLE = MethodHandles.lookup().findVarHandle(ValueTearing.class, "whole", Wide.class);
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    public static void main(String[] args) throws Exception {
        var holder = new ValueTearing();
        Mixed[] array = Values.newFlatArray(Mixed.class, 8);
        Arrays.fill(array, Mixed.of(0));
        Race.rounds("values of up to eight bytes, and volatile ones", Race.THREADS, 5, (thread, round) -> {
            for (int i = 0; i < COUNT; i++) {
                VarHandle.fullFence();
                if (thread % 2 == 0) {
                    holder.bytes = Bytes.of(i);
                    holder.three = Three.of(i);
                    holder.whole = Wide.of(i);
                    array[i % 8] = mixed = Mixed.of(i * 7919);
                    System.arraycopy(array, 0, array, 1 + i % 2, 6);
                } else {
                    Race.check(holder.bytes.isWhole() && holder.three.isWhole() && holder.whole.isWhole(), "a field tore");
                    Race.check(mixed.isWhole() && array[i % 8].isWhole(), "a static field or an element tore");
                }
            }
        });

        Wide[] wides = Values.newFlatArray(Wide.class, 1);
        holder.whole = wides[0] = Wide.of(0);
        int rounds = Race.rounds("exchanges of larger ones", Race.THREADS, 2, (thread, round) -> {
            for (int i = 0; i < COUNT / 25; i++) {
                Wide old;
                do {
                    old = (Wide) WIDES.getVolatile(wides, 0);
                    Race.check(old.isWhole(), "a volatile read tore");
                } while (!WIDES.compareAndSet(wides, 0, old, Wide.of(old.count() + 1)));
                do old = holder.whole;
                while (!WHOLE.compareAndSet(holder, old, Wide.of(old.count() + 1)));
            }
        });
        long total = (long) rounds * Race.THREADS * (COUNT / 25);
        Race.check(wides[0].count() == total && holder.whole.count() == total, "an update was lost");

        Race.rounds("an exchange does not undo a volatile store", 2, 2, (thread, round) -> {
            for (int i = 1; i <= COUNT / 5; i++) {
                if (thread == 0) {
                    holder.whole = Wide.of(-i);
                    Race.check(holder.whole.count() == -i, "an older value came back");
                } else {
                    Wide old = holder.whole;
                    WHOLE.compareAndSet(holder, old, Wide.of(old.count()));
                }
            }
        });
    }
}
