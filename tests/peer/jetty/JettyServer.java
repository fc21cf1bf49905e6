// Jetty, with one short answer. The argument is its port.
import java.io.IOException;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

public class JettyServer {
    public static void main(String[] arguments) throws Exception {
        System.setProperty("org.eclipse.jetty.util.log.announce", "false");
        System.setProperty("org.eclipse.jetty.LEVEL", "WARN");
        var server = new Server(Integer.parseInt(arguments[0]));
        server.setHandler(new AbstractHandler() {
            @Override
            public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response)
                    throws IOException {
                response.getWriter().print("Hello, world\n");
                base.setHandled(true);
            }
        });
        server.start();
        System.out.println("listening");
    }
}
