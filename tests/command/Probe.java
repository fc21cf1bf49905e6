import java.io.IOException;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;

/** Shows the command-line tests what a program receives. The first argument says what to do with the others. */
public class Probe {
    static long turns;

    public static void main(String[] args) throws IOException {
        switch (args[0]) {
            case "echo" -> echo();
            case "spin" -> {
                while (true) turns++;
            }
            case "describe" -> describe(args);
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
