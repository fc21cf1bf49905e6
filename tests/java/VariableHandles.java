// Atomic and ordered access to fields, elements and buffers of each width, which must leave their neighbours alone.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

public class VariableHandles {
    static final VarHandle BYTE = field("b", byte.class), CHAR = field("c", char.class), INT = field("i", int.class);
    static final VarHandle LONG = field("l", long.class), DOUBLE = field("d", double.class), TEXT = field("text", String.class);
    static final VarHandle FLAG = field("flag", boolean.class), SHARED = field("shared", float.class);
    static final VarHandle SHORTS = MethodHandles.arrayElementVarHandle(short[].class);
    static final VarHandle OBJECTS = MethodHandles.arrayElementVarHandle(Object[].class);
    static final VarHandle VIEW = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    static float shared;
    byte b;
    boolean flag;
    char c;
    int i;
    long l;
    double d;
    String text = "";

    static VarHandle field(String name, Class<?> type) {
        try {
            var lookup = MethodHandles.lookup();
            return name.equals("shared") ? lookup.findStaticVarHandle(VariableHandles.class, name, type)
                : lookup.findVarHandle(VariableHandles.class, name, type);
        } catch (ReflectiveOperationException absent) {
            throw new AssertionError(absent);
        }
    }

    long fields(int n) {
        long hash = (byte) BYTE.getAndAdd(this, (byte) n) + (char) CHAR.getAndBitwiseXor(this, (char) (n * 7));
        hash += (int) INT.compareAndExchange(this, n - n % 2, n + 2) + (long) LONG.getAndSet(this, (long) n << 31);
        hash += (boolean) FLAG.getAndSet(this, n % 3 == 0) ? 1 : 0;
        hash += DOUBLE.compareAndSet(this, n % 5 == 0 ? -0.0 : d, n % 2 * 1.0) ? 2 : 0;
        hash += TEXT.compareAndSet(this, n % 4 == 0 ? "other" : text, n % 9 == 0 ? new String("fresh") : text) ? 4 : 0;
        SHARED.setRelease((float) SHARED.getAcquire() + 0.5f);
        VarHandle.fullFence();
        return hash + ((String) TEXT.getVolatile(this)).length();
    }

    static long elements(int n, short[] shorts, Object[] objects, byte[] bytes, ByteBuffer direct) {
        SHORTS.getAndAdd(shorts, n % 3, (short) -n);
        Object old = (Object) OBJECTS.getAndSet(objects, n & 3, (Object) Integer.valueOf(n));
        VIEW.set(bytes, n % 5, n * 0x0102030405L);
        direct.putInt(n % 7, n).putDouble(11, n);
        return (old == null ? 0 : old.hashCode()) + (long) VIEW.get(bytes, 3) + direct.getLong(1) + direct.getChar(12);
    }

    static void refuse(Runnable access) {
        try {
            access.run();
            System.out.println("allowed");
        } catch (RuntimeException refused) {
            System.out.println(refused.getClass().getName());
        }
    }

    public static void main(String[] args) {
        var self = new VariableHandles();
        short[] shorts = new short[4];
        Object[] objects = new Integer[4];
        byte[] bytes = new byte[13];
        ByteBuffer direct = ByteBuffer.allocateDirect(20);
        long first = 0, second = 0;
        for (int n = 0; n < 20_000; n++) {
            first = first * 31 + self.fields(n);
            second = second * 31 + elements(n, shorts, objects, bytes, direct);
        }
        System.out.println(first + " " + second + " " + shared + " " + Arrays.toString(shorts) + Arrays.toString(bytes));
        refuse(() -> OBJECTS.setVolatile(objects, 0, "text"));
        refuse(() -> elements(1, new short[1], objects, bytes, direct));
        refuse(() -> elements(4, shorts, objects, new byte[11], direct));
        refuse(() -> INT.get((VariableHandles) null));
        refuse(() -> TEXT.getAndAdd(self, "more"));
    }
}
