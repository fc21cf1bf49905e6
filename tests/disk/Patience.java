// Writes a file and stores through a mapping, syncs neither, and waits for a signal.
import static java.nio.file.StandardOpenOption.*;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.channels.FileChannel;
import java.nio.file.*;

public class Patience {
    public static void main(String[] arguments) throws Exception {
        String manner = arguments.length > 0 ? arguments[0] : "";
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try {
                Files.writeString(Path.of("hook"), "hook");
                if (manner.equals("stubborn")) Thread.sleep(Long.MAX_VALUE);
            } catch (IOException | InterruptedException failure) {
                throw new IllegalStateException(failure);
            }
        }));
        Files.writeString(Path.of("written"), "written");
        try (var channel = FileChannel.open(Path.of("stored"), CREATE, READ, WRITE)) {
            var mapping = channel.map(FileChannel.MapMode.READ_WRITE, 0, 6);
            mapping.put("stored".getBytes());
            System.out.println("ready");
            while (manner.equals("busy")) continue;
            Thread.sleep(Long.MAX_VALUE);
            Reference.reachabilityFence(mapping);
        }
    }
}
