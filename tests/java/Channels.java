// File channels: scattering, transfers, mappings and locks; and attributes, links and directories in java.nio.file.
// @javac -XDstringConcat=inline
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.*;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.Callable;

public class Channels {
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

    static int hash(Path path) throws IOException {
        return Arrays.hashCode(Files.readAllBytes(path));
    }

    static void transfers(Path source, Path target) throws Exception {
        try (var from = FileChannel.open(source); var to = FileChannel.open(target, CREATE, READ, WRITE)) {
            ByteBuffer[] parts = {ByteBuffer.allocateDirect(3), ByteBuffer.allocate(0), ByteBuffer.allocate(9)};
            show(() -> from.position(199_990).read(parts) + " " + from.read(parts) + " " + parts[2].flip().hashCode());
            show(() -> from.read(ByteBuffer.allocate(4), 200_000) + " " + from.read(ByteBuffer.allocate(4), 199_999));
            show(() -> from.transferTo(10, 150_000, to) + " " + from.position() + " " + to.position() + " " + hash(target));
            show(() -> to.transferFrom(from.position(50_000), 100_000, Long.MAX_VALUE / 2) + " " + from.position() + " " + to.position() + " " + hash(target));
            show(() -> from.transferTo(200_000, 5, to) + " " + to.transferFrom(from, 0, 5));
        }
        try (var from = FileChannel.open(source); var to = FileChannel.open(target, APPEND)) {
            show(() -> from.transferTo(0, 70_000, to) + " " + to.write(ByteBuffer.allocate(2)) + " " + to.position() + " " + hash(target));
        }
        try (var channel = AsynchronousFileChannel.open(source)) {
            show(() -> channel.read(ByteBuffer.allocate(100), 199_950).get());
        }
        var interrupted = FileChannel.open(source);
        Thread.currentThread().interrupt();
        show(() -> interrupted.read(ByteBuffer.allocate(1)));
        show(() -> Thread.interrupted() + " " + interrupted.isOpen());
    }

    static void mappings(Path path) throws IOException {
        try (var channel = FileChannel.open(path, READ, WRITE, TRUNCATE_EXISTING); var other = FileChannel.open(path, READ, WRITE)) {
            var shared = channel.map(MapMode.READ_WRITE, 5000, 10_000).putInt(0, 11);
            var view = other.map(MapMode.READ_ONLY, 0, 15_000);
            var own = other.map(MapMode.PRIVATE, 5000, 8).putInt(0, 22);
            channel.write(ByteBuffer.allocate(4).putInt(0, 33), 14_996);
            show(() -> channel.size() + " " + view.getInt(5000) + " " + own.getInt(0) + " " + shared.getInt(9996) + " " + hash(path));
            try (var arena = java.lang.foreign.Arena.ofConfined()) {
                channel.map(MapMode.READ_WRITE, 14_000, 4000, arena).fill((byte) 5);
            }
            show(() -> view.get(14_500) + " " + hash(path));
            show(() -> view.load().force().force(100, 10).isLoaded());
            var lock = channel.lock(0, 10, false);
            show(() -> other.tryLock(5, 10, true));
            show(() -> other.tryLock(10, 10, true).isShared());
            show(() -> { lock.release(); return lock.isValid() + " " + other.tryLock(0, 1, false).isValid(); });
        }
    }

    static void attributes(Path file) throws IOException {
        Path link = Files.createSymbolicLink(root.resolve("link"), file.getFileName());
        Path hard = Files.createLink(root.resolve("hard"), file);
        show(() -> Files.readSymbolicLink(link) + " " + Files.getAttribute(file, "unix:nlink") + " " + Files.isSameFile(hard, link));
        show(() -> Files.readSymbolicLink(file));
        show(() -> Files.newByteChannel(link, READ, NOFOLLOW_LINKS));
        show(() -> Files.createFile(link));
        show(() -> Files.newInputStream(root).read());
        Files.setPosixFilePermissions(link, PosixFilePermissions.fromString("rw-r-x--x"));
        var view = Files.getFileAttributeView(file, BasicFileAttributeView.class);
        view.setTimes(FileTime.from(Instant.ofEpochSecond(1_000_000, 123_456_789)), FileTime.fromMillis(5000), null);
        show(() -> new TreeMap<>(Files.readAttributes(hard, "size,lastModifiedTime,lastAccessTime,isOther,isRegularFile")));
        Path copy = Files.copy(file, root.resolve("copy"), StandardCopyOption.COPY_ATTRIBUTES);
        show(() -> PosixFilePermissions.toString(Files.getPosixFilePermissions(copy)) + " " + Files.getLastModifiedTime(copy) + " " + hash(copy));
        show(() -> Files.isSymbolicLink(Files.copy(link, root.resolve("link2"), NOFOLLOW_LINKS)));
        show(() -> Files.setLastModifiedTime(link, FileTime.fromMillis(-2000)) + " " + Files.getLastModifiedTime(file));
        var users = root.getFileSystem().getUserPrincipalLookupService();
        show(() -> Files.setOwner(file, Files.getOwner(copy)) + " " + users.lookupPrincipalByName("root") + " " + users.lookupPrincipalByGroupName("root"));
        show(() -> Files.isReadable(file) + " " + Files.isExecutable(root) + " " + Files.notExists(root.resolve("absent")));
        FileStore store = Files.getFileStore(file);
        show(() -> store.isReadOnly() + " " + (store.getTotalSpace() >= store.getUsableSpace()) + " " + store.supportsFileAttributeView("posix"));
    }

    static void directories() throws IOException {
        Path inner = Files.createDirectories(root.resolve("outer/inner"));
        show(() -> Files.newDirectoryStream(root.resolve("hard")));
        show(() -> Files.move(inner.getParent(), inner.resolve("self"), StandardCopyOption.ATOMIC_MOVE));
        try (var top = (SecureDirectoryStream<Path>) Files.newDirectoryStream(root); var outer = top.newDirectoryStream(Path.of("outer"))) {
            top.move(Path.of("copy"), outer, Path.of("moved"));
            outer.newByteChannel(Path.of("new"), Set.of(CREATE_NEW, WRITE)).close();
            outer.deleteDirectory(Path.of("inner"));
            show(() -> outer.getFileAttributeView(Path.of("moved"), BasicFileAttributeView.class).readAttributes().size());
            show(() -> { top.deleteDirectory(Path.of("outer")); return null; });
            var names = new TreeSet<Path>();
            outer.forEach(names::add);
            show(() -> names);
        }
        try (var zip = FileSystems.newFileSystem(root.resolve("a.zip"), Map.of("create", "true"))) {
            Files.copy(root.resolve("hard"), zip.getPath("entry"));
        }
        try (var zip = FileSystems.newFileSystem(root.resolve("a.zip"))) {
            show(() -> hash(zip.getPath("entry")));
        }
    }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("channels").toRealPath();
        byte[] data = new byte[200_000];
        new Random(1).nextBytes(data);
        Path source = Files.write(root.resolve("source"), data), target = root.resolve("target");
        transfers(source, target);
        mappings(target);
        attributes(source);
        directories();
        try (var walk = Files.walk(root)) {
            for (Path path : walk.sorted(Comparator.reverseOrder()).toList()) Files.delete(path);
        }
    }
}
