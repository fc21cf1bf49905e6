// Values that prove to be constants only once their holder is replaced by its fields. What a failing check guards must
// stay behind it, though it is the same in every turn of the loop.
// @javac -XDstringConcat=inline
public class LateChecks {
    static volatile int fence;

    static final class Holder {
        CharSequence text;
        int[] numbers;
        int divisor;

        Holder(CharSequence text, int[] numbers, int divisor) {
            this.text = text;
            this.numbers = numbers;
            this.divisor = divisor;
        }

        /** The fence makes the compiler forget what it knew of the fields. */
        Holder obscured() {
            fence = fence + 1;
            return this;
        }
    }

    static int calls() {
        int caught = 0;
        for (int turn = 0; turn < 30_000; turn++) {
            try {
                caught += new Holder(null, null, 0).obscured().text.length();
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        return caught;
    }

    static int lengths() {
        int caught = 0;
        for (int turn = 0; turn < 30_000; turn++) {
            try {
                caught += new Holder(null, null, 0).obscured().numbers.length;
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        return caught;
    }

    static int quotients(int dividend) {
        int caught = 0;
        for (int turn = 0; turn < 30_000; turn++) {
            try {
                caught += dividend / new Holder(null, null, 0).obscured().divisor;
            } catch (ArithmeticException expected) {
                caught++;
            }
        }
        return caught;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 2; round++) System.out.println(calls() + " " + lengths() + " " + quotients(7));
    }
}
