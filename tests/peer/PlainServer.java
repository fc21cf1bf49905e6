// The JDK's own HTTP server, with one short answer. The argument is its port.
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;

public class PlainServer {
    public static void main(String[] arguments) throws IOException {
        // The server writes an answer in two parts, and would otherwise wait for a delayed acknowledgement.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        byte[] body = "Hello, world\n".getBytes();
        HttpServer server = HttpServer.create(new InetSocketAddress(Integer.parseInt(arguments[0])), 1024);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, body.length);
            try (var output = exchange.getResponseBody()) {
                output.write(body);
            }
        });
        server.start();
        System.out.println("listening");
    }
}
