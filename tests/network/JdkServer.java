import com.sun.net.httpserver.*;
import java.io.IOException;
import java.net.InetSocketAddress;

public class JdkServer {
    static void reply(HttpExchange exchange, String text) throws IOException {
        exchange.sendResponseHeaders(200, text.length());
        exchange.getResponseBody().write(text.getBytes());
        exchange.close();
    }

    static void start(HttpServer server) {
        server.createContext("/", exchange -> reply(exchange, Site.greeting("JdkServer")));
        server.createContext("/upload", exchange -> reply(exchange, "" + Site.check(exchange.getRequestBody())));
        server.createContext("/download", exchange -> {
            long size = Long.parseLong(exchange.getRequestURI().getQuery());
            exchange.sendResponseHeaders(200, size);
            Site.generate(exchange.getResponseBody(), size);
            exchange.close();
        });
        server.start();
    }

    /** With an argument, it serves HTTPS too. */
    public static void main(String[] args) throws Exception {
        start(HttpServer.create(new InetSocketAddress(Site.HTTP), 1024));
        if (args.length > 0) {
            var secure = HttpsServer.create(new InetSocketAddress(Site.HTTPS), 0);
            secure.setHttpsConfigurator(new HttpsConfigurator(Site.tls()));
            start(secure);
        }
        Site.run();
    }
}
