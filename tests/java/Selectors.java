// Socket channels, selectors, pipes and asynchronous channels, on platform and virtual threads.
import static java.nio.channels.SelectionKey.*;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.channels.Channels;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

public class Selectors {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);

    static void show(String what, Callable<?> action) {
        try {
            System.out.println(what + ": " + action.call());
        } catch (Exception refused) {
            System.out.println(what + ": " + (refused instanceof ExecutionException ? refused.getCause() : refused));
        }
    }

    static ByteBuffer bytes(String text) {
        return ByteBuffer.wrap(text.getBytes());
    }

    static int await(SelectionKey key) throws Exception {
        key.selector().selectedKeys().clear();
        while (!key.selector().selectedKeys().contains(key)) key.selector().select();
        return key.readyOps();
    }

    static void selecting() throws Exception {
        try (var selector = Selector.open(); var listener = ServerSocketChannel.open().bind(ANY_PORT); var client = SocketChannel.open()) {
            var accepting = listener.configureBlocking(false).register(selector, OP_ACCEPT);
            show("nothing", () -> listener.accept() + " " + selector.selectNow() + " " + selector.select(20) + " " + selector.wakeup().select());
            client.configureBlocking(false);
            client.connect(listener.getLocalAddress());
            show("acceptable", () -> await(accepting));
            var server = listener.accept();
            while (!client.finishConnect()) Thread.yield();
            var reading = server.configureBlocking(false).register(selector, OP_READ);
            show("empty", () -> server.read(ByteBuffer.allocate(9)));
            show("gathered", () -> client.write(new ByteBuffer[] {bytes("one"), bytes(""), bytes("three")}) + " " + await(reading) + " " + await(reading));
            ByteBuffer[] parts = {ByteBuffer.allocate(2), ByteBuffer.allocateDirect(20)};
            show("scattered", () -> server.read(parts) + " " + parts[1].position() + " " + selector.selectNow(key -> {}));

            long written = 0;
            for (int count; (count = client.write(ByteBuffer.allocate(50_000))) > 0;) written += count;
            var writing = client.register(selector, OP_WRITE);
            for (var buffer = ByteBuffer.allocateDirect(50_000); written > 0; await(written > 0 ? reading : writing)) written -= server.read(buffer.clear());
            show("writable again", () -> writing.readyOps());
            writing.cancel();
            client.shutdownOutput();
            show("end", () -> await(reading) + " " + server.read(ByteBuffer.allocate(1)));
            server.write(bytes("unread"));
            var sending = client.keyFor(selector) == null ? client.register(selector, OP_READ) : null;
            show("answer after the end", () -> await(sending));
            server.close();
            show("closed", () -> reading.isValid() + " " + selector.selectNow(key -> {}) + " " + selector.keys().size());
        }
        try (var selector = Selector.open(); var idle = SocketChannel.open().bind(ANY_PORT); var client = SocketChannel.open()) {
            client.configureBlocking(false);
            show("refused", () -> client.connect(idle.getLocalAddress()) || await(client.register(selector, OP_CONNECT)) == 0 || client.finishConnect());
        }
    }

    static void blocking() throws Exception {
        Path file = Files.write(Files.createTempFile("sent", ""), new byte[1_500_000]);
        try (var listener = ServerSocketChannel.open().bind(ANY_PORT); var client = SocketChannel.open(listener.getLocalAddress()); var server = listener.accept();
                var source = FileChannel.open(file, StandardOpenOption.DELETE_ON_CLOSE); var threads = Executors.newCachedThreadPool()) {
            var counted = threads.submit(() -> Channels.newInputStream(server).readNBytes(3_499_990).length);
            long sent = 10;
            while (sent < source.size()) sent += source.transferTo(sent, Long.MAX_VALUE / 2, client);
            show("whole writes", () -> client.write(ByteBuffer.allocateDirect(2_000_000)) + " " + counted.get());
            client.write(bytes("never read"));
            server.read(ByteBuffer.allocate(1));
            Thread main = Thread.currentThread();
            threads.submit(() -> { Thread.sleep(20); main.interrupt(); return null; });
            show("interrupted", () -> listener.accept());
            System.out.println(Thread.interrupted() + " " + listener.isOpen());
            server.setOption(StandardSocketOptions.SO_LINGER, 0).close();
            show("reset", () -> client.read(ByteBuffer.allocate(1)));
        }
    }

    static void pipes() throws Exception {
        Pipe pipe = Pipe.open();
        try (var selector = Selector.open()) {
            var key = pipe.source().configureBlocking(false).register(selector, OP_READ);
            show("pipe", () -> pipe.source().read(ByteBuffer.allocate(1)) + " " + pipe.sink().write(bytes("abc")) + " " + await(key));
            pipe.sink().close();
            show("pipe's end", () -> pipe.source().read(ByteBuffer.allocate(9)) + " " + await(key) + " " + pipe.source().read(ByteBuffer.allocate(9)));
        }
        Pipe broken = Pipe.open();
        broken.source().close();
        show("broken", () -> broken.sink().write(bytes("x")));
    }

    static void asynchronous() throws Exception {
        var group = AsynchronousChannelGroup.withFixedThreadPool(2, Thread::new);
        try (var listener = AsynchronousServerSocketChannel.open(group).bind(ANY_PORT); var client = AsynchronousSocketChannel.open(group);
                var idle = SocketChannel.open().bind(ANY_PORT)) {
            var accepted = listener.accept();
            client.connect(listener.getLocalAddress()).get();
            var server = accepted.get();
            var read = server.read(ByteBuffer.allocate(9));
            show("asynchronous", () -> read.isDone() + " " + client.write(bytes("hello")).get() + " " + read.get());
            var outcome = new CompletableFuture<Object>();
            client.read(ByteBuffer.allocate(1), 20, MILLISECONDS, null, new CompletionHandler<Integer, Object>() {
                public void completed(Integer count, Object unused) { outcome.complete(count); }
                public void failed(Throwable failure, Object unused) { outcome.complete(failure); }
            });
            show("timed out", outcome::get);
            var pending = server.read(ByteBuffer.allocate(1));
            server.close();
            show("closed", pending::get);
            show("refused", () -> AsynchronousSocketChannel.open(group).connect(idle.getLocalAddress()).get());
        }
        group.shutdownNow();
        System.out.println(group.awaitTermination(60_000, MILLISECONDS));
    }

    static void virtual() throws Exception {
        try (var listener = new ServerSocket(); var threads = Executors.newVirtualThreadPerTaskExecutor(); var selector = Selector.open()) {
            listener.bind(ANY_PORT);
            var answers = new ArrayList<Future<Integer>>();
            for (int i = 0; i < 20; i++) {
                int number = i;
                threads.submit(() -> { try (var server = listener.accept()) { server.getOutputStream().write(2 * server.getInputStream().read()); } return null; });
                answers.add(threads.submit(() -> {
                    try (var client = new Socket(ANY_PORT.getAddress(), listener.getLocalPort())) {
                        client.getOutputStream().write(number);
                        return client.getInputStream().read();
                    }
                }));
            }
            int sum = 0;
            for (var answer : answers) sum += answer.get();
            Pipe pipe = Pipe.open();
            var key = pipe.source().configureBlocking(false).register(selector, OP_READ);
            var selected = threads.submit(() -> await(key));
            Thread.sleep(20);
            pipe.sink().write(bytes("x"));
            System.out.println("virtual: " + sum + " " + selected.get());
        }
    }

    public static void main(String[] args) throws Exception {
        selecting();
        blocking();
        pipes();
        asynchronous();
        virtual();
    }
}
