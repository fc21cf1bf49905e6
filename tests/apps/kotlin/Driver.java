import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jetbrains.kotlin.cli.jvm.K2JVMCompiler;

/** Kotlin's compiler compiles a program, which then runs on Kotlin's library. */
public class Driver {
    static final String SOURCE = """
        data class Point(val x: Int, val y: Int) { operator fun plus(other: Point) = Point(x + other.x, y + other.y) }
        sealed class Shape { class Dot(val at: Point) : Shape(); class Line(val from: Point, val to: Point) : Shape() }
        fun Shape.weight() = when (this) { is Shape.Dot -> at.x; is Shape.Line -> (from + to).y }
        inline fun <reified T> Iterable<Any>.tally() = count { it is T }
        val fibonacci = sequence { var pair = 0L to 1L; while (true) { yield(pair.first); pair = pair.second to pair.first + pair.second } }
        val shapes by lazy { (1..30000).map { if (it % 3 == 0) Shape.Dot(Point(it, 1)) else Shape.Line(Point(1, it), Point(2, 3)) } }
        fun work() {
            println(fibonacci.drop(70).take(3).toList())
            println("${shapes.tally<Shape.Dot>()} ${shapes.sumBy { it.weight() }} ${Point(1, 2).copy(y = 5)}")
            println(shapes.groupingBy { it.weight() % 4 }.eachCount())
        }
        """;

    /** This release of the compiler refuses a JDK as new as 25, so it gets copies of classes that claim to be older. */
    static void backdateLibrary() throws Exception {
        System.setProperty("java.version", "11");
        for (String name : new String[] {"java/io", "java/lang", "java/lang/annotation", "java/lang/constant", "java/util", "java/util/function"}) {
            Path folder = Files.createDirectories(Path.of("library", name));
            try (var classes = Files.newDirectoryStream(Path.of(java.net.URI.create("jrt:/java.base/" + name)), "*.class")) {
                for (Path source : classes) {
                    byte[] bytes = Files.readAllBytes(source);
                    bytes[7] = 55;
                    Files.write(folder.resolve(source.getFileName().toString()), bytes);
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        backdateLibrary();
        Files.writeString(Path.of("Work.kt"), SOURCE);
        String[] line = {"-no-jdk", "-no-stdlib", "-no-reflect", "-nowarn", "-cp", "library:/usr/share/java/kotlin-stdlib.jar", "-d", "classes", "Work.kt"};
        System.out.println(new K2JVMCompiler().exec(System.err, line));
        try (var loader = new URLClassLoader(new URL[] {Path.of("classes").toUri().toURL()})) {
            loader.loadClass("WorkKt").getMethod("work").invoke(null);
        }
    }
}
