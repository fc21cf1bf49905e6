// What the compiler simplifies once objects are replaced by their fields and branches by selections.
// @javac -XDstringConcat=inline
public class LateConstants {
    static final class Box {
        boolean isSet;
        int number;
        int[] numbers;
    }

    static int effects;

    static boolean isOutside(long value, int limit) {
        if (value > limit) return true;
        if (value < 0) {
            effects++;
            return value < -9;
        }
        return false;
    }

    /** It has never been outside here, though other callers have. */
    static int guardsABoolean(long value) {
        var box = new Box();
        box.number = (int) value * 3;
        if (isOutside(value, 1000)) return -box.number;
        return box.number + effects;
    }

    static int testsTwice(int x, int y) {
        boolean isLess = x < y;
        if (isLess) effects += 3;
        if (!isLess) effects ^= x;
        return isLess ? x - y : y;
    }

    static int keepsItsFields(int turns, int length) {
        var box = new Box();
        box.numbers = new int[length];
        for (int i = 0; i < turns; i++) {
            if (box.isSet) box.number = -1;
            box.number += box.numbers[i & 3] = i;
        }
        return box.number + box.numbers.length;
    }

    static long chooses(int x, long y, double z, Object one, Object other) {
        Object chosen = (x & 1) == 0 ? one : other;
        double real = z < x ? z : x;
        if ((x & 2) != 0) {
            y = ~y;
            x += 5;
        }
        return (chosen == one ? y : x) + Double.doubleToLongBits(real) + (z > y ? 0 : 1) + (z <= y ? 2 : 0);
    }

    static long scales(double wide, float narrow) {
        return Double.doubleToLongBits(2 * wide) + Double.doubleToLongBits(wide / 8) * 3
                + Double.doubleToLongBits(wide / -0.25) * 5 + Double.doubleToLongBits(wide / 3) * 7
                + Float.floatToIntBits(narrow * 2) + Float.floatToIntBits(narrow / 0x1p90f) * 11L;
    }

    public static void main(String[] args) {
        double[] reals = {Double.NaN, -0.0, 1.5, Double.MIN_VALUE * 13, Double.MAX_VALUE, -7e-15, 1e-44, -3e38, 4e9};
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            double real = reals[i % reals.length];
            sum += isOutside(i % 40 - 20, 10) ? 1 : 2;
            sum = sum * 31 + guardsABoolean(i % 900 - 5) + testsTwice(i * 77 % 13, i % 11) + keepsItsFields(i % 7, 4);
            sum = sum * 31 + chooses(i * 1_103_515_245 >> 9, i - 99, real, args, reals) + scales(real, (float) real);
        }
        System.out.println(sum + " " + guardsABoolean(1001) + " " + guardsABoolean(-10) + " " + effects);
        try {
            keepsItsFields(9, 3);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println(e.getMessage());
        }
    }
}
