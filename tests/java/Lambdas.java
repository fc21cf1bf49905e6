// What javac builds on invokedynamic: lambdas, method references, string concatenation, records and pattern switches.
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

public class Lambdas {
    sealed interface Term {}
    record Number(long value) implements Term {}
    record Sum(Term left, Term right) implements Term {}
    record Negation(Term inner) implements Term {}
    enum Unit implements Term { ONE, ZERO }
    record Mixed(byte b, char c, float f, double d, boolean z, String text) {}

    interface Marked {}

    int base = 10;

    IntUnaryOperator capturing(long wide, double real, String text) {
        return n -> (int) (base + n + wide + real) + text.length();
    }

    static long evaluate(Term term) {
        return switch (term) {
            case Number(long value) when value > 100 -> 100;
            case Number number -> number.value();
            case Sum(Negation(Term a), Term b) when a.equals(b) -> 0;
            case Sum(Term a, Term b) -> evaluate(a) + evaluate(b);
            case Negation(Term inner) -> -evaluate(inner);
            case Unit.ONE -> 1;
            case Unit.ZERO -> 0;
        };
    }

    static String kind(Object value) {
        return switch (value) {
            case null -> "null";
            case Integer n when n < 0 -> "negative";
            case Integer _, Long _ -> "whole";
            case int[] array -> "array of " + array.length;
            case CharSequence text -> "text " + text;
            default -> "other";
        };
    }

    public static void main(String[] args) {
        Supplier<List<String>> constructor = ArrayList::new;
        IntFunction<long[]> array = long[]::new;
        Function<String, Integer> unbound = String::length;
        ToLongFunction<Integer> widening = Math::abs;
        Runnable marked = (Runnable & Marked) () -> new Throwable("in a lambda").printStackTrace(System.out);
        marked.run();
        System.out.println(constructor.get() + " " + array.apply(3).length + " " + unbound.andThen(n -> n * n).apply("four") + " "
            + widening.applyAsLong(-5) + " " + (marked instanceof Marked) + " " + marked.getClass().isHidden());
        var mixed = new Mixed((byte) -1, '☃', Float.NaN, -0.0, true, null);
        System.out.println(mixed + " " + mixed.hashCode() + " " + mixed.equals(new Mixed((byte) -1, '☃', Float.NaN, -0.0, true, null)));
        for (Object value : new Object[] {null, -1, 1, 2L, new int[2], new StringBuilder("x"), 1.0}) System.out.println(kind(value));

        long hash = 0;
        var self = new Lambdas();
        for (int n = 0; n < 20_000; n++) {
            Term number = new Number(n % 150);
            hash = hash * 31 + evaluate(new Sum(new Negation(n % 3 == 0 ? number : Unit.ONE), number));
            hash += self.capturing(n, 0.5, "text").applyAsInt(n) + ("n=" + n + (char) ('a' + n % 300) + (n % 2 == 0) + -(long) n).hashCode();
        }
        System.out.println(hash);
        Map<Integer, Long> sums = IntStream.range(0, 20_000).filter(n -> n % 3 != 0).mapToObj(n -> n * 7919 % 1009).distinct()
            .sorted(Comparator.reverseOrder()).collect(Collectors.groupingBy(n -> n % 4, TreeMap::new, Collectors.summingLong(n -> n)));
        System.out.println(sums);
    }
}
