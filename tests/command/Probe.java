import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.TreeMap;

/** Shows the command-line tests what a program receives. The first argument says what to do with the others. */
public class Probe {
    static long turns;

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "echo" -> echo();
            case "spin" -> {
                while (true) turns++;
            }
            case "describe" -> describe(args);
            case "inspect" -> inspect(args);
            case "nested" -> nested(args);
            case "machine" -> {
                var garbage = new WeakReference<>(new Object());
                System.gc();
                System.out.println(Runtime.getRuntime().availableProcessors() + " " + garbage.refersTo(null));
            }
            case "exhaust" -> {
                System.out.println("about " + Math.round(Runtime.getRuntime().maxMemory() / (50.0 * (1 << 20))) * 50 + " MiB");
                turns = new long[20 << 20].length;
            }
            case "read" -> {
                System.out.println(new TreeMap<>(System.getenv()));
                for (int i = 1; i < args.length; i++) System.out.println(Files.readString(Path.of(args[i])));
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    /** Copies the input to standard output, and in reverse to standard error. */
    static void echo() throws IOException {
        byte[] input = System.in.readAllBytes();
        byte[] reversed = new byte[input.length];
        for (int i = 0; i < input.length; i++) reversed[i] = input[input.length - 1 - i];
        System.out.write(input);
        System.err.write(reversed);
        System.exit(213);
    }

    /** Prints whether `java.lang` is open, and the resources that the arguments name. */
    static void inspect(String[] args) throws IOException {
        System.out.println(Object.class.getModule().isOpen("java.lang", Probe.class.getModule()));
        for (int i = 1; i < args.length; i++) System.out.write(Probe.class.getResourceAsStream(args[i]).readAllBytes());
        System.out.println();
    }

    /** Finds its own jar, as the launcher of an executable archive does, and runs the `Probe` of a jar inside it. */
    static void nested(String[] args) throws Exception {
        Path own = Path.of(Probe.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        try (var outer = FileSystems.newFileSystem(own); var inner = FileSystems.newFileSystem(outer.getPath(args[1]))) {
            Path unpacked = Files.createTempDirectory(Path.of("."), "nested");
            for (String name : new String[] {"Probe.class", args[3]}) Files.copy(inner.getPath(name), unpacked.resolve(name));
            try (var loader = new URLClassLoader(new URL[] {unpacked.toUri().toURL()}, null)) {
                Object rest = Arrays.copyOfRange(args, 2, args.length);
                loader.loadClass("Probe").getMethod("main", String[].class).invoke(null, rest);
            }
        }
    }

    /** Prints the class path, a property and the arguments, each with the resource that it names. */
    static void describe(String[] args) throws IOException {
        System.out.println(System.getProperty("java.class.path"));
        System.out.println(System.getProperty("word"));
        for (String argument : args) {
            System.out.println(argument);
            URL resource = argument.endsWith(".txt") ? Probe.class.getResource(argument) : null;
            if (resource != null) {
                var connection = resource.openConnection();
                System.out.println(connection.getLastModified());
                System.out.println(new String(connection.getInputStream().readAllBytes(), StandardCharsets.UTF_8));
            }
        }
    }
}
