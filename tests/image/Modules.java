import java.io.IOException;
import java.lang.module.ModuleFinder;
import java.net.URI;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Looks at the class library in every way that leads through its index, given java.sql and what that requires. */
public class Modules {
    public static void main(String[] arguments) throws IOException {
        System.out.println(ModuleLayer.boot().modules().stream().map(Module::getName).sorted().toList());
        System.out.println(java.sql.Timestamp.valueOf("2020-02-03 04:05:06").toLocalDateTime());
        FileSystem image = FileSystems.getFileSystem(URI.create("jrt:/"));
        CRC32 checksum = new CRC32();
        try (Stream<Path> paths = Files.walk(image.getPath("/modules/java.sql"))) {
            for (Path path : paths.filter(Files::isRegularFile).sorted().toList()) {
                checksum.update(Files.readAllBytes(path));
            }
        }
        System.out.println(checksum.getValue());
        System.out.println(names(image, "/packages/java.sql"));

        // HotSpot has the whole image, whatever modules it is limited to.
        List<String> kept = names(image, "/modules");
        System.err.println(kept + " " + ModuleFinder.ofSystem().findAll().size() + " " + names(image, "/packages/java").size()
                + " " + names(image, "/packages").contains("java.awt"));
    }

    private static List<String> names(FileSystem image, String folder) throws IOException {
        try (Stream<Path> paths = Files.list(image.getPath(folder))) {
            return paths.map(path -> path.getFileName().toString()).sorted().toList();
        }
    }
}
