import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What the JDK does before its snapshot is taken, so that no program has to do it for the first time.
 *
 * <p>It uses nothing that makes the JDK settle a choice which a program may still make in {@code main}: the environment,
 * the time zone, locale data (so no {@code String.format}), logging, security, the network or a thread pool. It starts
 * no thread, since that would use up an id.
 */
public final class Rehearsal {
    private sealed interface Shape permits Point, Label {}

    private record Point(int x, long y, double z) implements Shape {}

    private record Label(String text, boolean isShown) implements Shape {}

    private enum Side { LEFT, RIGHT }

    private volatile int count;
    private volatile long total;
    private volatile Object link;

    public static void main(String[] arguments) throws Throwable {
        System.out.println("Rehearsal");
        System.out.println(arguments.length);
        System.out.print(concatenation("text", 1, 2L, 'c', 0.5, Side.LEFT));
        System.out.println(new Rehearsal().lambdas("text", 3));
        System.out.println(records());
        System.out.println(collections());
        System.out.println(new Rehearsal().handles());
        System.out.println(reflection());
        System.out.println(resources());
    }

    private static String concatenation(String text, int number, long large, char letter, double real, Object object) {
        return String.join("", "a" + text, "a" + number, "a" + large, "a" + letter, "a" + real, "a" + object,
                text + text, text + "a" + number, number + "a" + text, number + "a" + number, text + "a" + large,
                "a" + text + "b" + text + "c" + text, "a" + text + number + "b" + (number > 0) + object + letter);
    }

    private String lambdas(String text, int number) throws Exception {
        long large = number;
        List<Runnable> actions = List.of(() -> {}, text::length, () -> count++, () -> count += number,
                () -> link = text, () -> total = large + text.length(), () -> link = text.repeat(number));
        actions.forEach(Runnable::run);
        Supplier<List<String>> maker = ArrayList::new;
        Function<String, Integer> parser = Integer::parseInt;
        BiFunction<String, String, String> joiner = String::concat;
        IntBinaryOperator adder = (left, right) -> left + right;
        Callable<String> caller = () -> joiner.apply(text, maker.get().toString());
        return caller.call() + adder.applyAsInt(parser.apply("1"), number);
    }

    private static String records() {
        StringBuilder text = new StringBuilder();
        for (Shape shape : List.of(new Point(1, 2, 3), new Label("a", true))) {
            text.append(shape).append(shape.hashCode()).append(shape.equals(shape));
            text.append(switch (shape) {
                case Point point -> point.x();
                case Label(String label, boolean isShown) -> isShown ? label.length() : 0;
            });
        }
        return text.append(Side.valueOf("RIGHT")).toString();
    }

    private static String collections() {
        List<String> words = new ArrayList<>(List.of("one two three four".split(" ")));
        words.sort(Comparator.comparing(String::length).thenComparing(Comparator.naturalOrder()));
        List<Map<String, Integer>> maps =
                List.of(new HashMap<>(), new LinkedHashMap<>(), new TreeMap<>(), new ConcurrentHashMap<>());
        // A thread that has opened a file goes through such a set when it ends.
        Set<Object> identities = Collections.newSetFromMap(new IdentityHashMap<>());
        identities.add(words);
        for (Object identity : identities) identity.hashCode();
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        maps.forEach(map -> words.forEach(word -> map.merge(word, 1, Integer::sum)));
        lock.unlock();
        Set<String> longer = words.stream().filter(word -> word.matches("[a-z]{3}\\w*")).collect(Collectors.toSet());
        return maps + words.stream().map(String::strip).sorted().collect(Collectors.joining(","))
                + IntStream.range(0, longer.size()).boxed().toList() + Optional.of(words).map(List::size).orElse(0);
    }

    private String handles() throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        VarHandle counts = lookup.findVarHandle(Rehearsal.class, "count", int.class);
        VarHandle totals = lookup.findVarHandle(Rehearsal.class, "total", long.class);
        VarHandle links = lookup.findVarHandle(Rehearsal.class, "link", Object.class);
        VarHandle elements = MethodHandles.arrayElementVarHandle(Object[].class);
        counts.compareAndSet(this, 0, (int) counts.getAndAdd(this, 1));
        totals.compareAndSet(this, 0L, (long) totals.getVolatile(this));
        links.compareAndSet(this, (Object) null, (Object) this);
        elements.setRelease(new Object[1], 0, (Object) links.getAcquire(this));
        MethodHandle concat = lookup.findVirtual(String.class, "concat", MethodType.methodType(String.class, String.class));
        return (String) concat.invokeExact("a", "b") + concat.bindTo("a").invoke((Object) "b");
    }

    private static Object reflection() throws ReflectiveOperationException {
        Rehearsal instance = Rehearsal.class.getDeclaredConstructor().newInstance();
        Rehearsal.class.getDeclaredField("link").set(instance, Label.class.getDeclaredMethod("text").invoke(new Label("a", true)));
        Rehearsal.class.getDeclaredField("count").setInt(instance, Point.class.getRecordComponents().length);
        return Rehearsal.class.getDeclaredField("link").get(instance);
    }

    /** A URL of a resource would settle the handlers and caches of its protocol, so it reads from a module. */
    private static int resources() throws IOException {
        try {
            Class.forName("rehearsal.Absent");
        } catch (ClassNotFoundException expected) {
            expected.getStackTrace();
        }
        try (InputStream bytes = Object.class.getModule().getResourceAsStream("java/lang/Runnable.class")) {
            return new BufferedReader(new InputStreamReader(bytes, StandardCharsets.UTF_8)).readLine().length();
        }
    }
}
