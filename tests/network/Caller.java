import java.io.IOException;
import java.net.*;

/** Sends a stream to a host and port and exits at once, or says that it cannot connect. */
public class Caller {
    public static void main(String[] args) throws IOException {
        var socket = new Socket();
        try {
            socket.connect(new InetSocketAddress(args[0], Integer.parseInt(args[1])), 20_000);
        } catch (IOException refused) {
            System.out.println("no connection");
            return;
        }
        Site.generate(socket.getOutputStream(), Long.parseLong(args[2]));
        System.out.println("sent from " + socket.getLocalAddress().getHostAddress());
    }
}
