import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Hot calls with many receiver classes, some sharing a target, which later meet classes that they have not seen. */
public class ManyReceivers {
    interface Sized {
        default int size() {
            return 100;
        }
    }

    abstract static class Shape implements Sized {
        int id;

        int corners() {
            return id & 1;
        }
    }

    static class Dot extends Shape {}

    static class Circle extends Shape {}

    static class Triangle extends Shape {
        int corners() {
            return 3;
        }

        public int size() {
            return id;
        }
    }

    static class Wedge extends Triangle {}

    static class Square extends Shape {
        int corners() {
            return 4;
        }
    }

    static class Fragile extends Shape {
        int corners() {
            return 1000 / (id - 7);
        }
    }

    static class LateHeir extends Wedge {}

    static class LateRebel extends Wedge {
        int corners() {
            return -5;
        }

        public int size() {
            return -id;
        }
    }

    /** Each loop has sites of its own, and so its own profile. */
    static long two(List<Shape> shapes) {
        long sum = 0;
        for (Shape shape : shapes) sum = sum * 31 + shape.corners() + ((Sized) shape).size();
        return sum;
    }

    static long many(List<Shape> shapes) {
        long sum = 0;
        for (Shape shape : shapes) {
            try {
                sum = sum * 31 + shape.corners() + ((Sized) shape).size();
            } catch (ArithmeticException | NullPointerException expected) {
                sum += expected.getStackTrace()[0].getMethodName().length();
            }
        }
        return sum;
    }

    static int apply(IntUnaryOperator[] steps, int count, int value) {
        for (int i = 0; i < count; i++) value = steps[i].applyAsInt(value);
        return value;
    }

    /** Every class against every other, none of them a constant. */
    static long relations(Object[] objects, Class<?>[] classes) {
        long sum = 0;
        for (Object object : objects) {
            for (Class<?> each : classes) {
                sum = sum * 3 + (each.isInstance(object) ? 1 : 0) + (each.isAssignableFrom(object.getClass()) ? 1 : 0);
            }
            sum += Shape.class.isAssignableFrom(object.getClass()) ? 7 : 0;
        }
        return sum;
    }

    public static void main(String[] arguments) {
        Object[] objects = {new Dot(), new Wedge(), new LateHeir[0], new int[0], "text", new Sized[0][]};
        Class<?>[] classes = {Object.class, Sized.class, Triangle.class, Dot.class, Shape[].class, Sized[][].class, int[].class, int.class};
        long relations = 0;
        for (int round = 0; round < 3000; round++) relations += relations(objects, classes);
        System.out.println(relations);
        List<Shape> pair = new ArrayList<>(List.of(new Triangle(), new Wedge()));
        List<Shape> crowd = new ArrayList<>(List.of(new Dot(), new Circle(), new Triangle(), new Wedge(), new Square(), new Fragile()));
        IntUnaryOperator[] steps = {x -> x + 1, x -> x * 3, x -> x ^ 85, x -> x >>> 1, x -> -x, x -> x + 9, x -> ~x, x -> x * x};
        for (int phase = 0; phase < 5; phase++) {
            long sum = 0;
            for (int round = 0; round < 4000; round++) {
                for (Shape shape : crowd) if (shape != null) shape.id = phase < 3 ? round + 8 : round;
                sum += two(pair) + many(crowd) + apply(steps, 4 + phase, round);
            }
            System.out.println(phase + ": " + sum);
            Shape late = switch (phase) {
                case 0 -> new LateHeir();
                case 1 -> new LateRebel();
                default -> new Square();
            };
            pair.add(late);
            crowd.add(phase == 3 ? null : late);
        }
    }
}
