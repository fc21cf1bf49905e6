import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Is saved with a client connected and a count on its disk. With an argument, it leaves the count's file open. */
public class Keeper {
    public static void main(String[] arguments) throws IOException {
        Path count = Files.writeString(Files.createDirectories(Path.of("kept é")).resolve("count"), "0");
        if (arguments.length > 0) {
            try (var _ = Files.newInputStream(count)) {
                System.out.println("saved");
            }
            return;
        }
        try (ServerSocket server = new ServerSocket(8080)) {
            try (Socket first = server.accept()) {
                // It is cached now, yet each restore must read the disk.
                Files.readString(count);
                System.out.println("saved");
                first.getInputStream().read();
            } catch (SocketException reset) {
                System.out.println(reset.getMessage());
            }
            try (Socket client = server.accept()) {
                Files.writeString(count, "" + (Integer.parseInt(Files.readString(count)) + 1));
                client.getOutputStream().write(Files.readAllBytes(count));
            }
        }
    }
}
