import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.util.ElementFilter;
import javax.tools.*;

/**
 * Compiles a file by the rules of {@code java App.java}, which are not javac's: its name is free, and a script may
 * start with {@code #!}. Takes the file and javac's options, and prints the name of the main class.
 */
public class CompileSourceFile {
    public static void main(String[] args) throws IOException {
        Path path = Path.of(args[0]);
        String name = path.getFileName().toString();
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
        JavaFileObject file = files.getJavaFileObjects(path).iterator().next();
        var source = new SimpleJavaFileObject(file.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override public String getName() {
                return args[0];
            }

            @Override public boolean isNameCompatible(String simpleName, Kind kind) {
                return kind == Kind.SOURCE && !simpleName.endsWith("-info");
            }

            @Override public CharSequence getCharContent(boolean ignoresErrors) throws IOException {
                String text = file.getCharContent(ignoresErrors).toString();
                return name.endsWith(".java") ? text : text.replaceFirst("^#!.*", "");
            }
        };
        List<String> options = List.of(args).subList(1, args.length);

        // The package tells where the tree of sources starts. Mistakes are reported by the second task.
        var reading = (JavacTask) compiler.getTask(null, files, diagnostic -> {}, List.of(), null, List.of(source));
        CompilationUnitTree unit = reading.parse().iterator().next();
        int depth = unit.getPackageName() == null ? 0 : unit.getPackageName().toString().split("\\.").length;
        Path root = path.toRealPath().getParent();
        for (; depth > 0 && root.getParent() != null; depth--) root = root.getParent();
        files.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of(root));

        var problems = new DiagnosticCollector<JavaFileObject>();
        var task = (JavacTask) compiler.getTask(null, files, problems, options, null, List.of(source));
        var trees = Trees.instance(task);
        CompilationUnitTree parsed = task.parse().iterator().next();
        task.analyze();
        List<TypeElement> classes = parsed.getTypeDecls().stream()
            .map(tree -> trees.getElement(trees.getPath(parsed, tree)))
            .filter(TypeElement.class::isInstance).map(TypeElement.class::cast).toList();
        // The first class if it has a main method, or else the one named after the file.
        Stream<TypeElement> first = classes.stream().limit(1).filter(type ->
            ElementFilter.methodsIn(task.getElements().getAllMembers(type)).stream().anyMatch(method ->
                method.getSimpleName().contentEquals("main") && !method.getModifiers().contains(Modifier.PRIVATE)));
        Stream<TypeElement> named = classes.stream().filter(type -> name.equals(type.getSimpleName() + ".java"));
        String main = Stream.of(first, named, classes.stream()).flatMap(types -> types).findFirst()
            .map(type -> type.getQualifiedName().toString()).orElse(null);
        task.generate();

        if (problems.getDiagnostics().stream().anyMatch(problem -> problem.getKind() == Diagnostic.Kind.ERROR)) {
            problems.getDiagnostics().forEach(System.err::println);
            System.exit(1);
        } else if (main == null) {
            System.err.println("it declares no class");
            System.exit(1);
        }
        System.out.print(main);
    }
}
