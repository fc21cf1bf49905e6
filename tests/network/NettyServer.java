import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.*;
import io.netty.handler.ssl.SslHandler;
import java.net.SocketException;
import javax.net.ssl.SSLContext;

public class NettyServer {
    static final byte[] GREETING = Site.greeting("NettyServer").getBytes();

    static class Greeter extends SimpleChannelInboundHandler<HttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpRequest request) {
            var response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, Unpooled.wrappedBuffer(GREETING));
            HttpUtil.setContentLength(response, GREETING.length);
            context.writeAndFlush(response);
        }

        /** A load generator ends by resetting its connections. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (!(cause instanceof SocketException)) cause.printStackTrace();
            context.close();
        }
    }

    static void start(EventLoopGroup loops, int port, SSLContext tls) throws Exception {
        new ServerBootstrap().group(loops).channel(NioServerSocketChannel.class).childHandler(new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel channel) {
                if (tls != null) {
                    var engine = tls.createSSLEngine();
                    engine.setUseClientMode(false);
                    var handler = new SslHandler(engine);
                    // An emulated first handshake can take longer than any limit.
                    handler.setHandshakeTimeoutMillis(0);
                    channel.pipeline().addLast(handler);
                }
                channel.pipeline().addLast(new HttpServerCodec(), new Greeter());
            }
        }).bind(port).sync();
    }

    /** With an argument, it serves HTTPS too. */
    public static void main(String[] args) throws Exception {
        var loops = new NioEventLoopGroup(1);
        start(loops, Site.HTTP, null);
        if (args.length > 0) start(loops, Site.HTTPS, Site.tls());
        Site.run();
    }
}
