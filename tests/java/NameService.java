// Names, from a DNS server that the program runs itself; and IPv6 and multicast, which a host may lack.
// @ibrik-only
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.DatagramChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;

public class NameService {
    static final int A = 1, CNAME = 5, PTR = 12, AAAA = 28;
    /** Points to the question's name. */
    static final byte[] ASKED = {(byte) 0xc0, 12};

    static void expect(String expected, Callable<?> action) {
        String result;
        try {
            result = String.valueOf(action.call());
        } catch (Exception refused) {
            result = refused.toString();
        }
        if (!result.equals(expected)) throw new AssertionError(result + " instead of " + expected);
        System.out.println(result);
    }

    static byte[] encode(String name) {
        var bytes = ByteBuffer.allocate(name.length() + 2);
        for (String label : name.split("\\.")) bytes.put((byte) label.length()).put(label.getBytes());
        return bytes.array();
    }

    static void record(ByteBuffer reply, byte[] owner, int type, byte[] data) {
        reply.put(owner).putShort((short) type).putShort((short) 1).putInt(60).putShort((short) data.length).put(data);
        reply.putShort(6, (short) (reply.getShort(6) + 1));
    }

    static byte[] answer(byte[] request, boolean overTcp) {
        var name = new StringJoiner(".");
        for (int at = 12; request[at] != 0; at += request[at] + 1) name.add(new String(request, at + 1, request[at]));
        var reply = ByteBuffer.allocate(4096).put(request).put(2, (byte) 0x81);
        int type = request[request.length - 3];
        switch (name.toString()) {
            case "both.test" -> record(reply, ASKED, type, InetAddress.ofLiteral(type == A ? "192.0.2.1" : "2001:db8::1").getAddress());
            case "alias.test" -> {
                record(reply, encode("stranger.test"), A, new byte[] {10, 6, 6, 6});
                record(reply, ASKED, CNAME, encode("real.test"));
                if (type == A) record(reply, encode("REAL.test"), A, new byte[] {10, 0, 0, 1});
            }
            case "many.test" -> {
                if (!overTcp) reply.put(2, (byte) 0x83);
                for (int i = 0; overTcp && type == A && i < 100; i++) record(reply, ASKED, A, new byte[] {10, 0, 1, (byte) i});
            }
            case "1.2.0.192.in-addr.arpa" -> record(reply, ASKED, PTR, encode("both.test"));
            case "loop.test" -> record(reply, ASKED, CNAME, new byte[] {(byte) 0xc0, (byte) (request.length + 12)});
            case "short.test" -> reply.putShort(6, (short) 5).put(ASKED);
            case "failing.test" -> reply.put(3, (byte) 2);
            default -> reply.put(3, (byte) 3);
        }
        return Arrays.copyOf(reply.array(), reply.position());
    }

    static void serve(Callable<?> step) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                while (true) step.call();
            } catch (Exception failure) {
                throw new AssertionError(failure);
            }
        });
    }

    static void names() throws Exception {
        var udp = new DatagramSocket(53);
        var tcp = new ServerSocket(53);
        serve(() -> {
            var packet = new DatagramPacket(new byte[512], 512);
            udp.receive(packet);
            byte[] request = Arrays.copyOf(packet.getData(), packet.getLength()), forged = request.clone();
            forged[0]++;
            forged[2] = (byte) 0x81;
            for (byte[] reply : List.of(new byte[3], forged, answer(request, false))) udp.send(new DatagramPacket(reply, reply.length, packet.getSocketAddress()));
            return null;
        });
        serve(() -> {
            try (var peer = tcp.accept()) {
                var input = new DataInputStream(peer.getInputStream());
                byte[] reply = answer(input.readNBytes(input.readUnsignedShort()), true);
                new DataOutputStream(peer.getOutputStream()).writeShort(reply.length);
                peer.getOutputStream().write(reply);
            }
            return null;
        });
        expect("[both.test/192.0.2.1, both.test/2001:db8:0:0:0:0:0:1]", () -> List.of(InetAddress.getAllByName("both.test")));
        expect("[alias.test./10.0.0.1]", () -> List.of(InetAddress.getAllByName("alias.test.")));
        expect("100", () -> InetAddress.getAllByName("many.test").length);
        expect("both.test 192.0.2.2", () -> InetAddress.ofLiteral("192.0.2.1").getHostName() + " " + InetAddress.ofLiteral("192.0.2.2").getHostName());
        expect("Listed/10.9.9.9 localhost/127.0.0.1", () -> InetAddress.getByName("Listed") + " " + InetAddress.getLocalHost());
        for (String name : List.of("absent.test", "no spaces.test", "a..test", "x".repeat(64) + ".test", "x.".repeat(200) + "test")) {
            expect("java.net.UnknownHostException: " + name + ": Name or service not known", () -> InetAddress.getByName(name));
        }
        for (String name : List.of("loop.test", "short.test", "failing.test")) {
            expect("java.net.UnknownHostException: " + name + ": Temporary failure in name resolution", () -> InetAddress.getByName(name));
        }
    }

    static void families() throws Exception {
        try (var both = new ServerSocket(0); var only = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            for (String host : List.of("127.0.0.1", "0:0:0:0:0:0:0:1")) {
                expect("/" + host, () -> { new Socket(host, both.getLocalPort()).close(); return both.accept().getInetAddress(); });
            }
            expect("java.net.ConnectException: Connection refused", () -> new Socket("::1", only.getLocalPort()));
        }
        expect("java.net.SocketException: Network is unreachable", () -> new Socket("192.0.2.1", 80));
        expect("true false", () -> InetAddress.ofLiteral("::1").isReachable(60_000) + " " + InetAddress.ofLiteral("192.0.2.1").isReachable(10));
        var loopback = NetworkInterface.getByName("lo");
        expect("[/0:0:0:0:0:0:0:1%lo/128 [null], /127.0.0.1/8 [null]]", loopback::getInterfaceAddresses);
        for (var group : List.of(InetAddress.ofLiteral("239.1.2.3"), InetAddress.ofLiteral("ff02::99"))) {
            var family = group instanceof Inet4Address ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6;
            try (var channel = DatagramChannel.open(family).bind(new InetSocketAddress(4446)).setOption(StandardSocketOptions.IP_MULTICAST_IF, loopback)) {
                channel.configureBlocking(false);
                Callable<?> hears = () -> channel.send(ByteBuffer.allocate(1), new InetSocketAddress(group, 4446)) == 1 && channel.receive(ByteBuffer.allocate(1)) != null;
                expect("false", hears);
                var key = channel.join(group, loopback);
                expect("true", hears);
                key.block(InetAddress.ofLiteral(group instanceof Inet4Address ? "127.0.0.1" : "::1"));
                expect("false", hears);
                key.drop();
                expect("lo", () -> channel.getOption(StandardSocketOptions.IP_MULTICAST_IF).getName());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Files.writeString(Files.createDirectories(Path.of("/etc")).resolve("network.conf"), "dns 127.0.0.1\n");
        Files.writeString(Path.of("/etc/hosts"), "# comment\n10.9.9.9 other listed # absent.test\nnonsense\n");
        names();
        families();
    }
}
