// A disk of 96 MB under a machine of 64 MB: more than the cache holds, holes, a full disk, and the edge of /data.
// Whatever its first run leaves, without a sync, the later ones must find.
import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Arrays;
import java.util.concurrent.Callable;

public class Limits {
    static final int MEGABYTE = 1 << 20, LARGE = 70, NAMES = 1500;
    static final long FAR = 1L << 45;
    static final FileTime LONG_AGO = FileTime.from(Instant.parse("1931-02-03T04:05:06.000000007Z"));
    static final String[] ODD_NAMES = {"two words", "crème, brûlée", "a:b", "-x", "名前", "x".repeat(252)};

    static void check(boolean holds, String what) {
        if (!holds) throw new AssertionError(what);
    }

    static void refused(Callable<?> action, String reason) throws Exception {
        try {
            action.call();
        } catch (IOException refusal) {
            check(refusal.toString().contains(reason), refusal.toString());
            return;
        }
        check(false, "not refused: " + reason);
    }

    /** A megabyte whose every block differs from all others. */
    static byte[] megabyte(int number) {
        var bytes = ByteBuffer.allocate(MEGABYTE);
        for (int at = 0; at < MEGABYTE; at += 4096) bytes.putInt(at + 100, number * MEGABYTE + at + 1);
        return bytes.array();
    }

    /** The cache has all free memory, and must give it up. */
    static void checkCacheGivesWay() {
        check(new byte[24 * MEGABYTE].length > 0, "memory");
    }

    static void write() throws Exception {
        try (var output = new FileOutputStream("large")) {
            for (int i = 0; i < LARGE; i++) output.write(megabyte(i));
        }
        checkCacheGivesWay();
        try (var sparse = new RandomAccessFile("sparse", "rw")) {
            sparse.seek(FAR);
            sparse.writeLong(FAR);
        }
        Path many = Files.createDirectory(Path.of("many"));
        for (int i = 0; i < NAMES; i++) Files.writeString(many.resolve("name " + i), "text " + i);
        for (String name : ODD_NAMES) Files.writeString(Path.of(name), name);
        Files.createSymbolicLink(Path.of("link"), Path.of("many/name 7"));
        Files.setLastModifiedTime(Files.createLink(Path.of("twin"), many.resolve("name 8")), LONG_AGO);
        try (var channel = FileChannel.open(Path.of("mapped"), CREATE, READ, WRITE)) {
            channel.map(FileChannel.MapMode.READ_WRITE, 0, 3 * MEGABYTE).putInt(2 * MEGABYTE, 42);
        }
    }

    static void read() throws Exception {
        try (var input = new FileInputStream("large")) {
            for (int i = 0; i < LARGE; i++) {
                byte[] bytes = new byte[MEGABYTE];
                check(input.read(bytes) == MEGABYTE && Arrays.equals(bytes, megabyte(i)), "megabyte " + i);
            }
        }
        checkCacheGivesWay();
        try (var sparse = new RandomAccessFile("sparse", "r")) {
            sparse.seek(FAR - 8);
            check(sparse.readLong() == 0 && sparse.readLong() == FAR && sparse.read() == -1, "holes");
        }
        check(new File("many").list().length == NAMES, "names");
        for (int i = 0; i < NAMES; i += 37) check(Files.readString(Path.of("many/name " + i)).equals("text " + i), "text");
        for (String name : ODD_NAMES) check(Files.readString(Path.of(name)).equals(name), name);
        check(Files.readString(Path.of("link")).equals("text 7"), "link");
        check(Files.isSameFile(Path.of("twin"), Path.of("many/name 8")), "twin");
        check(Files.getLastModifiedTime(Path.of("twin")).equals(LONG_AGO), "time");
        try (var channel = FileChannel.open(Path.of("mapped"))) {
            check(channel.map(FileChannel.MapMode.READ_ONLY, MEGABYTE, 2 * MEGABYTE).getInt(MEGABYTE) == 42, "mapping");
        }
    }

    static void edges() throws Exception {
        check(Path.of("").toAbsolutePath().toString().equals("/data"), "working directory");
        check(!Files.getFileStore(Path.of("many")).equals(Files.getFileStore(Path.of("/tmp"))), "stores");
        refused(() -> Files.createFile(Path.of("x".repeat(253))), "File name too long");
        refused(() -> Files.createLink(Path.of("/tmp/twin"), Path.of("twin")), "Invalid cross-device link");
        refused(() -> Files.move(Path.of("/data"), Path.of("/elsewhere"), StandardCopyOption.ATOMIC_MOVE), "busy");
        Files.move(Files.writeString(Path.of("/tmp/guest"), "moved"), Path.of("guest"));
        check(Files.readString(Files.move(Path.of("guest"), Path.of("/tmp/guest"))).equals("moved"), "move");
    }

    static void fill() throws Exception {
        long free = new File(".").getFreeSpace();
        try (var filler = FileChannel.open(Path.of("filler"), CREATE, WRITE)) {
            refused(() -> {
                while (true) filler.write(ByteBuffer.wrap(megabyte(1)));
            }, "No space left on device");
            filler.force(true);
            check(filler.size() > free - MEGABYTE, "it took only " + filler.size() + " of " + free);
            refused(() -> {
                for (int i = 0; ; i++) Files.createFile(Path.of("crumb " + i));
            }, "No space left on device");
            for (int i = 0; new File("crumb " + i).delete(); ) i++;
            Files.delete(Path.of("filler"));
        }
        check(Math.abs(new File(".").getFreeSpace() - free) < 20_000, "the space has not come back");
    }

    public static void main(String[] arguments) throws Exception {
        boolean isFirst = !new File("large").exists();
        if (isFirst) {
            write();
        } else {
            read();
            edges();
            fill();
        }
        System.out.println(isFirst ? "written" : "read");
    }
}
