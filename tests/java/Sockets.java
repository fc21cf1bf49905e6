// Blocking TCP sockets: streams, time-outs, half-close, resets, options, the backlog, and closing under a waiter.
import static java.net.StandardSocketOptions.*;
import static jdk.net.ExtendedSocketOptions.*;

import java.io.*;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;

public class Sockets {
    static final InetAddress HERE = InetAddress.ofLiteral("127.0.0.1");

    static void show(String what, Callable<?> action) {
        try {
            System.out.println(what + ": " + action.call());
        } catch (Exception refused) {
            System.out.println(what + ": " + refused);
        }
    }

    static <T> FutureTask<T> aside(Callable<T> action) {
        var task = new FutureTask<>(action);
        new Thread(task).start();
        return task;
    }

    interface Pair {
        Object use(Socket client, Socket server) throws Exception;
    }

    static void pair(String what, Pair action) {
        show(what, () -> {
            try (var listener = new ServerSocket(0, 1, HERE); var client = new Socket(HERE, listener.getLocalPort()); var server = listener.accept()) {
                return action.use(client, server);
            }
        });
    }

    static void streams() {
        pair("ends", (client, server) -> client.getLocalSocketAddress().equals(server.getRemoteSocketAddress()) + " "
            + server.getLocalSocketAddress().equals(client.getRemoteSocketAddress()) + " " + server.getInetAddress());
        pair("bulk", (client, server) -> {
            byte[] data = new byte[3_000_000];
            for (int i = 0; i < data.length; i += 997) data[i] = (byte) (i >> 3);
            aside(() -> {
                server.getInputStream().transferTo(server.getOutputStream());
                server.shutdownOutput();
                return null;
            });
            var echo = aside(() -> client.getInputStream().readAllBytes());
            client.getOutputStream().write(data);
            client.shutdownOutput();
            return Arrays.equals(data, echo.get());
        });
        pair("available", (client, server) -> {
            client.getOutputStream().write(new byte[10]);
            return server.getInputStream().read() + " " + server.getInputStream().available();
        });
        pair("time-out", (client, server) -> {
            server.setSoTimeout(30);
            long start = System.nanoTime();
            show("read", () -> server.getInputStream().read());
            boolean waited = System.nanoTime() - start >= 29_000_000;
            server.setSoTimeout(0);
            client.getOutputStream().write(7);
            return waited + " " + server.getInputStream().read();
        });
        pair("half-close", (client, server) -> {
            client.shutdownOutput();
            show("write", () -> { client.getOutputStream().write(1); return null; });
            server.getOutputStream().write(5);
            return server.getInputStream().read() + " " + client.getInputStream().read();
        });
        pair("shut input", (client, server) -> {
            var input = server.getInputStream();
            var reader = aside(() -> input.read());
            Thread.sleep(20);
            server.shutdownInput();
            return reader.get();
        });
        for (boolean inline : new boolean[] {false, true}) {
            pair("urgent", (client, server) -> {
                server.setOOBInline(inline);
                client.getOutputStream().write("ab".getBytes());
                client.sendUrgentData('!');
                client.getOutputStream().write("cd".getBytes());
                client.close();
                return new String(server.getInputStream().readAllBytes());
            });
        }
    }

    static void endings() {
        pair("reset", (client, server) -> {
            client.setSoLinger(true, 0);
            client.close();
            show("read", () -> server.getInputStream().read());
            server.getOutputStream().write(1);
            return null;
        });
        pair("gone", (client, server) -> {
            client.close();
            show("read", () -> server.getInputStream().read());
            while (true) {
                server.getOutputStream().write(1);
                Thread.sleep(2);
            }
        });
        pair("linger", (client, server) -> {
            client.setSoLinger(true, 20);
            var reader = aside(() -> server.getInputStream().readAllBytes().length);
            client.getOutputStream().write(new byte[700_000]);
            client.close();
            return reader.get();
        });
        pair("closed under waiters", (client, server) -> {
            var reader = aside(() -> { try { return client.getInputStream().read(); } catch (SocketException closed) { return "reader woken"; } });
            var writer = aside(() -> { try { while (true) client.getOutputStream().write(new byte[100_000]); } catch (SocketException closed) { return "writer woken"; } });
            Thread.sleep(50);
            client.close();
            return reader.get() + ", " + writer.get();
        });
    }

    static void listening() throws Exception {
        try (var listener = new ServerSocket(0, 2, HERE); var idle = new Socket()) {
            show("taken", () -> new ServerSocket(listener.getLocalPort(), 1, HERE));
            show("foreign", () -> new ServerSocket(0, 1, InetAddress.ofLiteral("192.0.2.77")));
            idle.bind(new InetSocketAddress(HERE, 0));
            show("refused", () -> new Socket(HERE, idle.getLocalPort()));
            listener.setSoTimeout(20);
            show("accept", listener::accept);
            var waiting = new ArrayList<Socket>();
            for (int i = 0; i < 3; i++) waiting.add(new Socket(HERE, listener.getLocalPort()));
            Thread.sleep(50);
            show("beyond the backlog", () -> { new Socket().connect(listener.getLocalSocketAddress(), 50); return null; });
            listener.setSoTimeout(0);
            show("in order", () -> listener.accept().getPort() == waiting.get(0).getLocalPort());
            listener.close();
            show("never accepted", () -> waiting.get(2).getInputStream().read());
        }
        var listener = new ServerSocket(0, 1, HERE);
        var acceptor = aside(() -> { try { return listener.accept(); } catch (SocketException closed) { return "acceptor woken"; } });
        Thread.sleep(20);
        listener.close();
        System.out.println(acceptor.get());
        try (var one = new ServerSocket(); var other = new ServerSocket()) {
            one.setOption(SO_REUSEPORT, true).bind(new InetSocketAddress(HERE, 0));
            other.setOption(SO_REUSEPORT, true).bind(one.getLocalSocketAddress());
            System.out.println("shared port " + (one.getLocalPort() == other.getLocalPort()) + " " + one.getReuseAddress());
        }
    }

    static void options() {
        pair("options", (client, server) -> {
            var before = List.of(client.getTcpNoDelay(), client.getKeepAlive(), client.getSoLinger(), client.getOOBInline(), client.getTrafficClass());
            client.setOption(TCP_NODELAY, true).setOption(SO_KEEPALIVE, true).setOption(SO_LINGER, 9).setOption(SO_RCVBUF, 20_000).setOption(SO_SNDBUF, 30_000)
                .setOption(IP_TOS, 16).setOption(TCP_KEEPIDLE, 11).setOption(TCP_KEEPINTERVAL, 12).setOption(TCP_KEEPCOUNT, 13);
            show("no probes", () -> { try { return client.setOption(TCP_KEEPCOUNT, 0); } catch (SocketException refused) { return "refused"; } });
            var after = new ArrayList<>();
            for (var option : List.of(TCP_NODELAY, SO_KEEPALIVE, SO_LINGER, SO_RCVBUF, SO_SNDBUF, IP_TOS, TCP_KEEPIDLE, TCP_KEEPINTERVAL, TCP_KEEPCOUNT)) {
                after.add(client.getOption(option));
            }
            return before + " " + after;
        });
    }

    public static void main(String[] args) throws Exception {
        streams();
        endings();
        listening();
        options();
    }
}
