import java.io.IOException;
import javax.servlet.http.*;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.server.handler.AbstractHandler;
import org.eclipse.jetty.util.ssl.SslContextFactory;

public class JettyServer {
    static void listen(Server server, int port, SslContextFactory tls) {
        var connector = new ServerConnector(server, 1, 1, tls);
        connector.setPort(port);
        // An emulated first handshake can take longer than any limit.
        connector.setIdleTimeout(0);
        server.addConnector(connector);
    }

    /** With an argument, it serves HTTPS too. */
    public static void main(String[] args) throws Exception {
        var server = new Server();
        listen(server, Site.HTTP, null);
        if (args.length > 0) {
            var tls = new SslContextFactory.Server();
            tls.setSslContext(Site.tls());
            listen(server, Site.HTTPS, tls);
        }
        server.setHandler(new AbstractHandler() {
            @Override
            public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response) throws IOException {
                response.getWriter().print(Site.greeting("JettyServer"));
                base.setHandled(true);
            }
        });
        server.start();
        Site.run();
    }
}
