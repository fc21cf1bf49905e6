// Files and folders through java.io and java.nio, with the errors that Linux gives.
import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.Comparator;
import java.util.concurrent.Callable;

public class FileSystem {
    static Path root;

    static void show(Callable<?> action) {
        String result;
        try {
            result = String.valueOf(action.call());
        } catch (Exception refused) {
            result = refused.toString();
        }
        System.out.println(result.replace(root.toString(), "ROOT"));
    }

    static void streams() throws IOException {
        File file = root.resolve("données.bin").toFile();
        for (boolean append : new boolean[] {false, true}) {
            try (var output = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(file, append)))) {
                for (int i = 0; i < 10_000; i++) output.writeInt(i);
            }
        }
        try (var input = new FileInputStream(file)) {
            show(() -> input.skip(7) + " " + input.read() + " " + input.available() + " " + Arrays.hashCode(input.readAllBytes()) + " " + input.read());
        }
        var random = new RandomAccessFile(file, "rw");
        random.setLength(10);
        random.seek(9000);
        random.writeLong(-1);
        random.seek(4096);
        show(() -> random.length() + " " + random.readLong() + " " + random.getFilePointer());
        show(() -> file.delete() + " " + file.exists() + " " + random.skipBytes(4896) + " " + random.readLong());
        random.close();
        show(random::read);
        show(() -> new FileInputStream(file));
        show(() -> new FileOutputStream(root.toFile()));
        File deep = new File(root.toFile(), "a/b/c");
        show(() -> deep.mkdirs() + " " + deep.mkdir() + " " + new File(deep, "../../f").createNewFile() + " " + new File(deep, "..").getCanonicalPath());
        show(() -> deep.renameTo(new File(root.toFile(), "a/d")) + " " + Arrays.stream(root.resolve("a").toFile().list()).sorted().toList());
    }

    static void channels() throws IOException {
        Path path = root.resolve("channel");
        try (var channel = FileChannel.open(path, CREATE_NEW, READ, WRITE)) {
            channel.write(new ByteBuffer[] {ByteBuffer.wrap(new byte[5000]), ByteBuffer.allocateDirect(8).putLong(0, 77)});
            channel.write(ByteBuffer.wrap(new byte[] {1, 2, 3}), 4095);
            channel.force(true);
            var mapped = channel.map(FileChannel.MapMode.READ_ONLY, 4090, 918);
            show(() -> channel.size() + " " + channel.position() + " " + mapped.getInt(5) + " " + mapped.getLong(910));
        }
        try (var channel = FileChannel.open(path, WRITE)) {
            show(() -> channel.truncate(4097).size());
            show(() -> channel.read(ByteBuffer.allocate(1)));
        }
    }

    static void paths() throws IOException {
        Path text = Files.writeString(root.resolve("a/text"), "one\ntwo ☃\n");
        Files.writeString(text, "three", APPEND);
        Files.setLastModifiedTime(text, FileTime.fromMillis(1_000_000_123_000L));
        Path copy = Files.copy(text, root.resolve("copy"));
        Path link = Files.createSymbolicLink(root.resolve("link"), Path.of("a/text"));
        show(() -> Files.readAllLines(link) + " " + Files.size(copy) + " " + Files.getLastModifiedTime(text) + " " + link.toRealPath());
        show(() -> Files.isSameFile(link, text) + " " + Files.isSymbolicLink(link) + " " + Files.mismatch(copy, text));
        show(() -> Files.move(copy, text));
        show(() -> Files.move(copy, text, StandardCopyOption.REPLACE_EXISTING));
        show(() -> Files.readString(copy));
        show(() -> Files.createDirectory(text.resolve("below")));
        show(() -> Files.deleteIfExists(root.resolve("a")));
        try (var walk = Files.walk(root)) {
            for (Path path : walk.sorted(Comparator.reverseOrder()).toList()) show(() -> path + " " + Files.deleteIfExists(path));
        }
    }

    public static void main(String[] args) throws IOException {
        root = Files.createTempDirectory("files").toRealPath();
        streams();
        channels();
        paths();
        try (var nothing = new FileOutputStream("/dev/null"); var noise = new FileInputStream("/dev/urandom")) {
            nothing.write(new byte[100]);
            show(() -> Arrays.equals(noise.readNBytes(32), noise.readNBytes(32)));
        }
    }
}
