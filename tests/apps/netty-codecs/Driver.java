import io.netty.buffer.*;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.*;
import java.nio.charset.StandardCharsets;

/** Netty's HTTP codecs, joined without a socket, pass compressed responses through pooled direct buffers. */
public class Driver {
    static void pump(EmbeddedChannel from, EmbeddedChannel to) {
        for (ByteBuf bytes; (bytes = from.readOutbound()) != null; bytes.release()) {
            while (bytes.isReadable()) to.writeInbound(bytes.readRetainedSlice(Math.min(97, bytes.readableBytes())));
        }
    }

    public static void main(String[] args) {
        var client = new EmbeddedChannel(new HttpClientCodec(), new HttpContentDecompressor(), new HttpObjectAggregator(1 << 20));
        var server = new EmbeddedChannel(new HttpServerCodec(), new HttpContentCompressor(), new HttpObjectAggregator(1 << 20));
        long hash = 0;
        for (int i = 0; i < 1500; i++) {
            var request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/find?word=caf%C3%A9" + i);
            request.headers().set("Accept-Encoding", "gzip");
            client.writeOutbound(request);
            pump(client, server);
            FullHttpRequest received = server.readInbound();
            ByteBuf body = PooledByteBufAllocator.DEFAULT.directBuffer();
            ByteBufUtil.writeUtf8(body, new QueryStringDecoder(received.uri()).parameters().toString().repeat(1 + i % 200));
            received.release();
            server.writeOutbound(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, body));
            pump(server, client);
            FullHttpResponse response = client.readInbound();
            hash = hash * 31 + response.content().toString(StandardCharsets.UTF_8).hashCode();
            response.release();
        }
        System.out.println(hash);
    }
}
