// Inflater and Deflater in every pairing of arrays and buffers, on data longer than the slices that they work in,
// while another thread makes the arrays move. Compressors may differ in their bytes, so those are not printed.
// @javac -XDstringConcat=inline
// @stress 50000
import java.nio.ByteBuffer;
import java.util.*;
import java.util.zip.*;

public class Compression {
    static final byte[] DATA = new byte[1_300_000];
    static volatile boolean finished;

    static ByteBuffer buffer(boolean direct, int size) {
        return direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size + 5).slice(5, size);
    }

    static void unpack(ByteBuffer packed, boolean raw, boolean direct) throws DataFormatException {
        try (var inflater = new Inflater(raw)) {
            ByteBuffer result = buffer(direct, DATA.length + 1);
            inflater.setInput(packed);
            System.out.println(inflater.inflate(result) + " " + inflater.finished() + " " + inflater.getRemaining() + " "
                + (raw ? 0 : inflater.getAdler()) + " " + result.flip().equals(ByteBuffer.wrap(DATA)));
        }
    }

    static void pairings() throws DataFormatException {
        for (int kinds = 0; kinds < 4; kinds++) {
            boolean directInput = (kinds & 1) != 0, directOutput = (kinds & 2) != 0, raw = kinds == 1;
            try (var deflater = new Deflater(kinds, raw)) {
                ByteBuffer packed = buffer(directOutput, DATA.length + 1000);
                deflater.setInput(buffer(directInput, DATA.length).put(DATA).flip());
                deflater.finish();
                while (!deflater.finished()) deflater.deflate(packed);
                System.out.print(deflater.getBytesRead() + " " + (deflater.getBytesWritten() == packed.position()) + " ");
                unpack(packed.put(new byte[3]).flip(), raw, directInput);
            }
        }
    }

    /** Changes the level and the strategy in mid-stream, through an output that is too small. */
    static void parameters() throws DataFormatException {
        try (var deflater = new Deflater(); var inflater = new Inflater()) {
            ByteBuffer packed = ByteBuffer.allocate(2 * DATA.length);
            byte[] little = new byte[777];
            for (int part = 0; part < 13; part++) {
                deflater.setInput(DATA, part * 100_000, 100_000);
                deflater.setLevel(part * 3 % 7 - 1);
                deflater.setStrategy(part % 3);
                while (!deflater.needsInput()) packed.put(little, 0, deflater.deflate(little));
            }
            deflater.finish();
            while (!deflater.finished()) packed.put(little, 0, deflater.deflate(little));
            unpack(packed.flip(), false, false);

            deflater.reset();
            deflater.setLevel(0);
            deflater.setInput(DATA, 0, 200_000);
            packed.clear();
            while (!deflater.needsInput()) deflater.deflate(packed, Deflater.SYNC_FLUSH);
            System.out.println((packed.position() > 200_000) + " " + Integer.toHexString(packed.getInt(packed.position() - 4)));
            inflater.setInput(packed.flip());
            System.out.println(inflater.inflate(new byte[0]) + " " + inflater.inflate(new byte[300_000]) + " " + inflater.needsInput() + " " + inflater.finished());
        }
    }

    static void mistakes() {
        try (var inflater = new Inflater()) {
            for (String hex : List.of("0000", "7801ff", "7801010200feff", "7801010100feff4100000000", "78010302", "7820000000010300")) {
                inflater.reset();
                inflater.setInput(HexFormat.of().parseHex(hex));
                try {
                    System.out.println(inflater.inflate(new byte[10]) + " " + inflater.needsDictionary() + " " + inflater.getAdler());
                    inflater.setDictionary(ByteBuffer.allocateDirect(4));
                } catch (DataFormatException | IllegalArgumentException refused) {
                    System.out.println(refused + " " + inflater.getBytesWritten());
                }
            }
        }
        try {
            new Deflater(10);
        } catch (IllegalArgumentException refused) {
            System.out.println(refused);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] phrase = new byte[20_000];
        new Random(5).nextBytes(phrase);
        for (int at = 0; at < DATA.length; at += 10_000) System.arraycopy(phrase, at % 9973, DATA, at, 10_000);
        var mover = new Thread(() -> {
            while (!finished) {
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(20_000_000);
            }
        });
        mover.start();
        try {
            pairings();
            parameters();
            mistakes();
            for (Checksum checksum : List.of(new CRC32(), new Adler32())) {
                checksum.update(DATA, 1, DATA.length - 2);
                checksum.update(buffer(true, DATA.length).put(DATA).position(7));
                System.out.println(checksum.getValue());
            }
        } finally {
            finished = true;
        }
    }
}
