import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/// Compiles many sources, each alone, in one warm compiler. The arguments are pairs of a source and the folder to make
/// for its classes. The folder appears whole; if the source does not compile, it holds the messages in `errors`.
public class CompileEach {
    private static final List<String> OPTIONS = List.of("-proc:none", "-nowarn", "-encoding", "UTF-8");

    public static void main(String[] arguments) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null)) {
            files.setLocationFromPaths(StandardLocation.CLASS_PATH, List.of());
            for (int next = 0; next < arguments.length; next += 2) {
                Path folder = Path.of(arguments[next + 1]);
                Path partial = Files.createTempDirectory(folder.getParent(), "partial");
                files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(partial));
                var messages = new StringWriter();
                var source = files.getJavaFileObjects(arguments[next]);
                if (!compiler.getTask(messages, files, null, OPTIONS, null, source).call()) {
                    Files.writeString(partial.resolve("errors"), messages.toString());
                }
                Files.move(partial, folder);
            }
        }
    }
}
