// UDP sockets and channels.
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.util.concurrent.Callable;

public class Datagrams {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);

    static void show(String what, Callable<?> action) {
        try {
            System.out.println(what + ": " + action.call());
        } catch (Exception refused) {
            System.out.println(what + ": " + refused);
        }
    }

    static void sockets() throws Exception {
        try (var one = new DatagramSocket(ANY_PORT); var other = new DatagramSocket(ANY_PORT)) {
            for (int size : new int[] {0, 5, 3000, 65507, 65508}) {
                show("size " + size, () -> {
                    one.send(new DatagramPacket(new byte[size], size, other.getLocalSocketAddress()));
                    var packet = new DatagramPacket(new byte[4000], 4000);
                    other.receive(packet);
                    return packet.getLength() + " " + packet.getSocketAddress().equals(one.getLocalSocketAddress());
                });
            }
            other.setSoTimeout(20);
            show("time-out", () -> { other.receive(new DatagramPacket(new byte[1], 1)); return null; });
            show("taken", () -> new DatagramSocket(one.getLocalSocketAddress()));
            show("options", () -> one.getBroadcast() + " " + one.getReuseAddress() + " " + one.getOption(StandardSocketOptions.IP_MULTICAST_TTL) + " "
                + one.getOption(StandardSocketOptions.IP_MULTICAST_LOOP) + " " + one.getOption(StandardSocketOptions.IP_MULTICAST_IF));
        }
    }

    static void channels(ProtocolFamily family) throws Exception {
        try (var one = family == null ? DatagramChannel.open() : DatagramChannel.open(family); var other = DatagramChannel.open().bind(ANY_PORT);
                var third = DatagramChannel.open().bind(ANY_PORT); var selector = Selector.open()) {
            one.bind(ANY_PORT).connect(other.getLocalAddress());
            other.connect(one.getLocalAddress());
            ByteBuffer[] parts = {ByteBuffer.allocate(2), ByteBuffer.allocateDirect(3)};
            show("vectors", () -> one.write(new ByteBuffer[] {ByteBuffer.wrap("abc".getBytes()), ByteBuffer.wrap("defg".getBytes())}) + " "
                + other.read(parts) + " " + (char) parts[1].get(2));
            // The port is taken, and its socket hears only from another.
            third.connect(other.getLocalAddress()).write(ByteBuffer.allocate(1));
            show("unreachable", () -> third.read(ByteBuffer.allocate(1)));
            var address = other.getLocalAddress();
            other.disconnect().configureBlocking(false).register(selector, SelectionKey.OP_READ);
            show("disconnected", () -> address.equals(other.getLocalAddress()) + " " + other.receive(ByteBuffer.allocate(1)) + " " + selector.selectNow());
            show("selected", () -> third.write(ByteBuffer.allocate(7)) + " " + selector.select() + " " + other.receive(ByteBuffer.allocate(9)).equals(third.getLocalAddress()));
        }
    }

    public static void main(String[] args) throws Exception {
        sockets();
        channels(null);
        channels(StandardProtocolFamily.INET);
    }
}
