import java.io.PrintWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.eclipse.jdt.core.compiler.batch.BatchCompiler;

/** Eclipse's compiler reports a mistake and compiles a program, for Java 8 and for Java 1.4, which has `jsr`. */
public class Driver {
    static void compile(String name, String level, String members) throws Exception {
        Files.writeString(Path.of(name + ".java"), "import java.util.*; public class " + name + " { " + members + " }");
        var messages = new java.io.StringWriter();
        String line = level + " -nowarn -proc:none -d classes " + name + ".java";
        if (!BatchCompiler.compile(line, new PrintWriter(System.out), new PrintWriter(messages), null)) {
            messages.toString().lines().filter(message -> !message.contains(".java")).forEach(System.out::println);
            return;
        }
        try (var loader = new URLClassLoader(new URL[] {Path.of("classes").toUri().toURL()})) {
            System.out.println(loader.loadClass(name).getMethod("work").invoke(null));
        }
    }

    public static void main(String[] args) throws Exception {
        compile("Wrong", "-8", "List<String> names = new ArrayList<Integer>();");
        compile("Modern", "-8", """
            enum Kind { EVEN, ODD }
            public static Object work() {
                Map<Kind, Long> sums = new EnumMap<>(Kind.class);
                java.util.stream.LongStream.range(0, 50000).forEach(n -> sums.merge(Kind.values()[(int) n % 2], n, Long::sum));
                return sums;
            }""");
        compile("Ancient", "-source 1.3 -target 1.2", """
            static int cleaned;
            static int step(int n) { try { return 1000 / (n % 97); } catch (ArithmeticException e) { return -1; } finally { cleaned++; } }
            public static Object work() {
                int sum = 0;
                for (int i = 0; i < 50000; i++) sum += step(i);
                return sum + " " + cleaned + " " + Ancient.class;
            }""");
    }
}
