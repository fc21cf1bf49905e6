// More sockets and unread data than memory holds give back-pressure and exceptions, and all is well afterwards.
// @ibrik-only
// @memory 64M
// @modes mixed
import java.io.IOException;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.channels.Channels;
import java.util.*;

public class SocketFlood {
    static void check(boolean holds, Object what) {
        if (!holds) throw new AssertionError(what);
        System.out.println(what);
    }

    public static void main(String[] args) throws Exception {
        var listener = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
        var channels = new ArrayList<Channel>();
        var data = ByteBuffer.allocateDirect(1 << 20);
        long written = 0;
        for (int i = 0; i < 300; i++) {
            var client = SocketChannel.open(listener.getLocalAddress());
            channels.addAll(List.of(client.configureBlocking(false), listener.accept()));
            for (int count; (count = client.write(data.clear())) > 0;) written += count;
        }
        check(written > 1 << 20 && written <= 8 << 20, "unread bytes: " + written);
        try {
            while (true) channels.add(SocketChannel.open());
        } catch (IOException refused) {
            check(channels.size() > 5000 && refused.getMessage().equals("No buffer space available"), channels.size() + " sockets, then " + refused);
        }
        for (var channel : channels) channel.close();
        try (var client = SocketChannel.open(listener.getLocalAddress()); var server = listener.accept()) {
            check(client.write(data.clear().limit(400_000)) == 400_000 && Channels.newInputStream(server).readNBytes(400_000).length == 400_000, "recovered");
        }
    }
}
