import java.io.*;
import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

/** Uses up the resource that its argument names, gives it back, and does so again. The machine must then still work. */
public class Exhaustion {
    interface Taker {
        /** Takes one more piece, and gives what holds it. An {@link AutoCloseable} is closed afterwards. */
        Object take(int number) throws Exception;
    }

    static final class Link {
        Link next;
        Object piece;
    }

    public static class Plugin implements IntUnaryOperator {
        public int applyAsInt(int number) {
            for (int i = 0; i < 3; i++) number = number * 31 + i;
            return number;
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static final Path FOLDER = Path.of("/tmp");
    static final AtomicInteger SETTLED = new AtomicInteger();
    static final List<Runnable> INSPECTIONS = List.of(
        () -> ManagementFactory.getThreadMXBean().dumpAllThreads(true, false),
        Thread::getAllStackTraces,
        () -> StackWalker.getInstance().walk(frames -> frames.findFirst()));
    static volatile boolean isOver;
    /** It is larger than a region, since G1 makes new objects only in an empty one. */
    static byte[][] ballast;
    static Link held;
    static Throwable refusal;

    public static void main(String[] arguments) throws Exception {
        int[] counts = new int[2];
        Taker taker = taker(arguments[0]);
        for (int round = 0; round < 2; round++) {
            isOver = false;
            counts[round] = takeAll(taker, arguments[0].equals("code"));
            isOver = true;
            giveBack();
            System.gc();
            Thread.sleep(50);
        }
        if (!(refusal instanceof VirtualMachineError || refusal instanceof IOException)) throw new AssertionError(refusal);
        long collections = ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(collector -> collector.getCollectionCount()).sum();
        if (collections > 1000) throw new AssertionError("it has collected " + collections + " times for next to nothing");
        if (counts[1] < counts[0] / 3) throw new AssertionError("it has not come back: " + Arrays.toString(counts));
        var check = new FutureTask<>(() -> Files.readString(Files.writeString(FOLDER.resolve("check"), "survived")));
        new Thread(check).start();
        System.err.println(Arrays.toString(counts) + " " + refusal + ", after " + collections + " collections");
        System.out.println(check.get());
    }

    static int takeAll(Taker taker, boolean thenRunsAll) throws Exception {
        int count = 0;
        ballast = new byte[3][400_000];
        // What it calls must be linked while there is memory.
        held = new Link();
        held.piece = new Plugin();
        runAll();
        giveBack();
        lacksHeap(new Error());
        try {
            while (true) {
                var link = new Link();
                link.next = held;
                held = link;
                link.piece = taker.take(count++);
            }
        } catch (Throwable failure) {
            refusal = failure;
            // Giving back takes a little heap, which the other resources must have left.
            if (lacksHeap(failure)) ballast = null;
        }
        // Each class is now hot, and there is no room for its code.
        if (thenRunsAll) runAll();
        return count;
    }

    static boolean lacksHeap(Throwable failure) {
        return failure != null && ("Java heap space".equals(failure.getMessage()) || lacksHeap(failure.getCause()));
    }

    static void runAll() {
        for (Link link = held; link != null; link = link.next) {
            for (int i = 0; i < 1500 && link.piece instanceof IntUnaryOperator plugin; i++) plugin.applyAsInt(i);
        }
    }

    /** Threads all wake at once, while memory is still short. */
    static void giveBack() throws Exception {
        for (Link link = held; link != null; link = link.next) {
            if (link.piece instanceof Thread thread) LockSupport.unpark(thread);
        }
        for (; held != null; held = held.next) {
            if (held.piece instanceof Thread thread) thread.join();
            else if (held.piece instanceof Path path) Files.deleteIfExists(path);
            else if (held.piece instanceof AutoCloseable resource) resource.close();
        }
    }

    static void rest() {
        while (!isOver) LockSupport.park();
    }

    static void restDeeply(int depth) {
        if (depth > 0) restDeeply(depth - 1);
        else SETTLED.incrementAndGet();
        if (depth == 0) rest();
    }

    static int recurse(Object lock) {
        synchronized (lock) { return recurse(lock) + 1; }
    }

    /** Asks for every frame in each way, ever deeper. */
    static int inspectBelow(int depth) {
        if (depth > 0) return inspectBelow(depth - 1) + 1;
        for (Runnable inspection : INSPECTIONS) {
            try {
                inspection.run();
            } catch (OutOfMemoryError refused) {
                SETTLED.incrementAndGet();
            }
        }
        return 0;
    }

    /** Runs it on a thread whose stack may grow beyond the machine's memory, and throws what it throws. */
    static Object onBoundlessStack(Callable<?> body) throws Exception {
        var task = new FutureTask<>(body);
        var thread = new Thread(null, task, "deep", 1 << 30);
        thread.start();
        thread.join();
        if (task.state() == Future.State.FAILED && task.exceptionNow() instanceof Error error) throw error;
        return task.get();
    }

    static Taker taker(String resource) throws Exception {
        byte[] plugin = Exhaustion.class.getResourceAsStream("Exhaustion$Plugin.class").readAllBytes(), block = new byte[1 << 16];
        Path file = Files.write(FOLDER.resolve("file"), block);
        var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        return switch (resource) {
            case "heap" -> number -> new long[number % 100];
            case "stack" -> number -> onBoundlessStack(() -> recurse(file));
            case "stack-traces" -> number -> onBoundlessStack(() -> inspectBelow(2000 << 2 * number));
            case "stacks" -> number -> {
                var failure = new Throwable[1];
                int settled = SETTLED.get();
                var thread = Thread.ofPlatform().uncaughtExceptionHandler((it, error) -> failure[0] = error).start(() -> restDeeply(2000));
                while (SETTLED.get() == settled && thread.isAlive()) Thread.yield();
                if (failure[0] instanceof Error error) throw error;
                return thread;
            };
            case "threads" -> number -> Thread.ofPlatform().start(Exhaustion::rest);
            case "virtual-threads" -> number -> Thread.ofVirtual().start(Exhaustion::rest);
            case "waking-threads" -> number -> Thread.ofPlatform().start(() -> {
                rest();
                // It keeps its stack's headroom for as long as it can run.
                for (int i = 0; i < 3; i++) Thread.yield();
            });
            case "classes" -> number -> new Loader().define(plugin);
            case "hidden-classes" -> number -> MethodHandles.lookup().defineHiddenClass(plugin, true).lookupClass();
            case "code" -> number -> new Loader().define(plugin).getConstructor().newInstance();
            case "interned-strings" -> number -> Integer.toString(number).intern();
            case "direct-buffers" -> number -> ByteBuffer.allocateDirect(1 + number % 5000);
            case "native-memory" -> number -> {
                var arena = Arena.ofConfined();
                arena.allocate(1 + number % 5000);
                return arena;
            };
            case "deflaters" -> number -> new Deflater();
            case "descriptors" -> number -> new FileInputStream(file.toFile());
            case "file-bytes" -> number -> Files.write(noted(FOLDER.resolve("bytes " + number)), block);
            case "file-names" -> number -> Files.createFile(noted(FOLDER.resolve("n".repeat(200) + number)));
            case "folders" -> number -> Files.createDirectory(noted(FOLDER.resolve("folder " + number)));
            case "links" -> number -> Files.createSymbolicLink(noted(FOLDER.resolve("link " + number)), Path.of("t".repeat(4000)));
            case "mappings" -> {
                var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
                yield number -> channel.map(number % 64 == 0 ? FileChannel.MapMode.PRIVATE : FileChannel.MapMode.READ_WRITE, 0, 4096);
            }
            case "selectors" -> number -> Selector.open();
            case "pipes" -> number -> {
                var pipe = Pipe.open();
                held.piece = (AutoCloseable) () -> {
                    pipe.sink().close();
                    pipe.source().close();
                };
                pipe.sink().configureBlocking(false);
                pipe.sink().write(ByteBuffer.wrap(block));
                return held.piece;
            };
            case "datagrams" -> number -> {
                var channel = DatagramChannel.open();
                held.piece = channel;
                channel.bind(loopback).send(ByteBuffer.wrap(block, 0, 8000), channel.getLocalAddress());
                return channel;
            };
            case "connections" -> {
                var server = ServerSocketChannel.open().bind(loopback);
                yield number -> {
                    SocketChannel channel = number % 2 == 0 ? SocketChannel.open() : server.accept();
                    held.piece = channel;
                    if (number % 2 == 0) channel.socket().connect(server.getLocalAddress(), 300);
                    channel.configureBlocking(false);
                    channel.write(ByteBuffer.wrap(block));
                    return channel;
                };
            }
            case "long-names" -> number -> {
                useAsName("é".repeat(1 << 16 + number));
                return null;
            };
            default -> throw new IllegalArgumentException(resource);
        };
    }

    /** Has the path deleted even if making it fails half-way. */
    static Path noted(Path path) {
        return (Path) (held.piece = path);
    }

    static void useAsName(String name) {
        List<Callable<?>> uses = List.of(
            () -> new File(name).exists(),
            () -> new File(name).getCanonicalPath(),
            () -> new FileInputStream(name),
            () -> Files.exists(Path.of(name)),
            () -> Class.forName(name, false, null),
            () -> MethodHandles.lookup().findStaticGetter(Exhaustion.class, name, int.class),
            () -> NetworkInterface.getByName(name),
            () -> name.intern(),
            () -> {
                Thread.currentThread().setName(name);
                Thread.currentThread().setName("main");
                return null;
            });
        for (var use : uses) {
            try {
                use.call();
            } catch (Exception | LinkageError | OutOfMemoryError refused) {
                SETTLED.incrementAndGet();
            }
        }
    }
}
