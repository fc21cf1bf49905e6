import ibrik.Checkpoint;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Counts its clients. After a restore it is its own last client. */
public class Server {
    static final int PORT = 8080;
    static volatile boolean isRestored;

    public static void main(String[] arguments) throws Exception {
        Checkpoint.after(() -> {
            isRestored = true;
            try (Socket own = new Socket(InetAddress.getLoopbackAddress(), PORT)) {
                own.getInputStream().read();
            } catch (java.io.IOException failure) {
                throw new java.io.UncheckedIOException(failure);
            }
        });
        int clients = 0;
        try (ServerSocket server = new ServerSocket(PORT)) {
            do {
                try (Socket client = server.accept()) {
                    client.getOutputStream().write('\n');
                    clients++;
                }
            } while (!isRestored);
        }
        System.out.println(clients + " clients");
    }
}
