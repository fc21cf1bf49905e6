// Memory is one pool: what the heap gives up serves direct buffers, and the other way round. Each side gets over half
// of the machine, which no fixed division allows.
// @javac -XDstringConcat=inline
// @memory 160M
// @stress 20000
import java.nio.ByteBuffer;

public class OnePool {
    static final int MACHINE = 160 << 20, CHUNK = 256 << 10;
    static final ByteBuffer[] HELD = new ByteBuffer[2 * MACHINE / CHUNK];

    /** Takes chunks until none is left, checks that they are all distinct memory, and drops them. */
    static long fill(boolean direct) {
        int count = 0;
        try {
            for (; count < HELD.length; count++) {
                HELD[count] = direct ? ByteBuffer.allocateDirect(CHUNK) : ByteBuffer.allocate(CHUNK);
                for (int at = 0; at < CHUNK; at += CHUNK / 4) HELD[count].putInt(at, count);
            }
        } catch (OutOfMemoryError full) {
            int damaged = 0;
            for (int i = 0; i < count; i++) {
                for (int at = 0; at < CHUNK; at += CHUNK / 4) damaged += HELD[i].getInt(at) == i ? 0 : 1;
                HELD[i] = null;
            }
            HELD[count] = null;
            return damaged == 0 ? (long) count * CHUNK : -1;
        }
        throw new AssertionError("twice the machine's memory was granted");
    }

    public static void main(String[] args) throws InterruptedException {
        long previous = 0;
        for (int round = 0; round < 4; round++) {
            boolean direct = round % 2 == 1;
            long size = fill(direct);
            // A cleaner thread frees direct buffers, some time after a collection has found them dead.
            for (int attempt = 0; !direct && size >= 0 && size <= previous * 3 / 4 && attempt < 10; attempt++) {
                Thread.sleep(200);
                size = fill(false);
            }
            System.err.println((size >> 20) + " MiB");
            System.out.println((direct ? "direct buffers" : "heap") + " got over half: " + (size > MACHINE / 2)
                + ", and about as much as before: " + (size > previous * 3 / 4));
            previous = size;
        }
    }
}
