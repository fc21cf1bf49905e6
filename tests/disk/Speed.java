// Times small files, synced appends and one large file in the working directory. The argument scales the work.
// Each line is a measure's name, its unit and its value. A second run, with `read`, starts with an empty cache.
import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Random;

public class Speed {
    static final byte[] BYTES = new byte[64 << 10];
    static long start;

    static void report(String name, String unit, double amount) {
        double rate = amount * 1e9 / (System.nanoTime() - start);
        System.out.println(String.join("\t", name, unit, Long.toString(Math.round(rate))));
        start = System.nanoTime();
    }

    static File small(int number) {
        return new File("small", Integer.toString(number));
    }

    /** On Linux this leaves the files' bytes in the cache, which favours Linux. */
    static void syncFolder() throws IOException {
        try (var folder = FileChannel.open(Path.of("small"), READ)) {
            folder.force(true);
        }
    }

    static void write(int files, int appends, int megabytes) throws IOException {
        new File("small").mkdir();
        for (int i = 0; i < files; i++) {
            try (var output = new FileOutputStream(small(i))) {
                output.write(BYTES, 0, 1024);
            }
        }
        syncFolder();
        report("create 1 KB files", "files/s", files);
        try (var output = new FileOutputStream("large")) {
            for (int i = 0; i < megabytes * 16; i++) output.write(BYTES);
            output.getFD().sync();
        }
        report("write one file", "MB/s", megabytes);
        try (var output = new FileOutputStream("log", true)) {
            for (int i = 0; i < appends; i++) {
                output.write(BYTES, 0, 200);
                output.getFD().sync();
            }
        }
        report("append and sync", "syncs/s", appends);
    }

    static void read(int files, int megabytes) throws IOException {
        try (var input = new FileInputStream("large")) {
            for (int i = 0; i < megabytes * 16; i++) {
                if (input.read(BYTES) != BYTES.length) throw new EOFException("large");
            }
        }
        report("read one file", "MB/s", megabytes);
        for (int i = 0; i < files; i++) {
            try (var input = new FileInputStream(small(i))) {
                if (input.read(BYTES) != 1024) throw new EOFException(small(i).getPath());
            }
        }
        report("read 1 KB files", "files/s", files);
        for (int i = 0; i < files; i++) {
            if (!small(i).delete()) throw new FileNotFoundException(small(i).getPath());
        }
        syncFolder();
        report("delete 1 KB files", "files/s", files);
    }

    public static void main(String[] arguments) throws IOException {
        int scale = Integer.parseInt(arguments[1]);
        new Random(1).nextBytes(BYTES);
        start = System.nanoTime();
        if (arguments[0].equals("read")) read(2000 * scale, 32 * scale);
        else write(2000 * scale, 300 * scale, 32 * scale);
    }
}
