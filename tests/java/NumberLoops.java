// The library's loops over big numbers, its checksums and its sorts, for each length; and the functions of one number.
// @sources digest
// @javac -XDstringConcat=inline
// @stress 20000
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.function.*;
import java.util.zip.*;

public class NumberLoops {
    static final Random RANDOM = new Random(2);
    static final long[] EDGES = {0, 1, -1, 2, 3, 64, Integer.MIN_VALUE, Integer.MAX_VALUE, 1L << 32, 3037000500L,
        Long.MIN_VALUE, Long.MAX_VALUE, 0x123456789abcdefL};

    /** Runs of zeros and of ones make long carries. */
    static BigInteger number(int ints) {
        var bytes = ByteBuffer.allocate(4 * ints);
        int style = RANDOM.nextInt(3);
        while (bytes.hasRemaining()) {
            bytes.putInt(style == 0 ? -1 : style == 1 ? RANDOM.nextInt() : (int) EDGES[RANDOM.nextInt(8)]);
        }
        return new BigInteger(1, bytes.array()).setBit(32 * ints - 1 - RANDOM.nextInt(2) * 17);
    }

    static void bigNumbers() {
        for (int length = 1; length < 1400; length += 1 + length / 12 * (length > 80 ? 9 : 1)) {
            for (int other : new int[] {2, 3, 1 + length % 79, Math.min(length, 70)}) {
                BigInteger first = number(length), second = number(other), product = first.multiply(second);
                Digest.add(product);
                Digest.add(product.add(number(1)).divideAndRemainder(second));
                Digest.add(first.shiftLeft(other * 7));
                Digest.add(first.negate().shiftRight(other * 5));
            }
            BigInteger base = number(length), modulus = number(length).setBit(0);
            Digest.add(base.multiply(base));
            if (length < 600) Digest.add(base.modPow(BigInteger.valueOf(length < 80 ? 0x1234567 : 11), modulus));
        }
        for (int length : new int[] {511, 512, 513, 1024, 1025}) Digest.add(number(length).multiply(number(length % 9 + 2)));
        Digest.print("big numbers");
    }

    static void checksums() {
        var bytes = new byte[300_000];
        RANDOM.nextBytes(bytes);
        var direct = ByteBuffer.allocateDirect(bytes.length).put(bytes);
        for (Checksum sum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            for (int length = 0; length < 1500; length += 1 + length / 100 * 3) {
                sum.update(bytes, length % 17, length);
                sum.update(direct.slice(length % 13, length));
                Digest.add(sum.getValue());
            }
            sum.update(bytes);
            Digest.add(sum.getValue());
            Digest.attempt(() -> {
                sum.update(bytes, 1, bytes.length);
                return null;
            });
        }
        Digest.print("checksums");
    }

    static void sorts() {
        double[] odd = {Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, -Double.MIN_VALUE};
        for (int length : new int[] {0, 1, 2, 7, 50, 1026, 1027, 3000}) {
            IntUnaryOperator[] patterns = {i -> RANDOM.nextInt(), i -> RANDOM.nextInt(3), i -> -i, i -> i % 97 - 40};
            for (IntUnaryOperator pattern : patterns) {
                var ints = new int[length + 2];
                var longs = new long[ints.length];
                var floats = new float[ints.length];
                var doubles = new double[ints.length];
                for (int i = 0; i < ints.length; i++) {
                    longs[i] = (ints[i] = pattern.applyAsInt(i)) * 0x10001L;
                    floats[i] = (float) (doubles[i] = i % 11 == 0 ? odd[i % odd.length] : ints[i] / 3.0);
                }
                Arrays.sort(ints, 1, length + 1);
                Arrays.sort(longs);
                Arrays.sort(floats);
                Arrays.sort(doubles, 1, length + 1);
                Digest.add(List.of(Arrays.hashCode(ints), Arrays.hashCode(longs), Arrays.hashCode(floats), Arrays.hashCode(doubles)));
            }
        }
        Digest.print("sorts");
    }

    static void integers(long first, long second) {
        int low = (int) first, other = (int) second;
        Digest.add(Long.compare(first, second) + 3 * Long.compareUnsigned(first, second) + 9 * Integer.compare(low, other));
        Digest.add(Integer.compareUnsigned(low, other) < 0 ? Long.reverse(first) : Integer.reverse(low));
        Digest.add(Long.compress(first, second) ^ Integer.expand(low, other));
        Digest.add(Long.expand(first, second) ^ Integer.compress(low, other));
        Digest.add(Long.divideUnsigned(first, 8) + Integer.remainderUnsigned(low, 16) + Integer.divideUnsigned(low, 1 << 31));
        Digest.add(Long.remainderUnsigned(first, Long.MIN_VALUE) + Long.numberOfLeadingZeros(5) + Integer.reverseBytes(-2));
        Digest.add(Integer.numberOfTrailingZeros(0) * 64 + Integer.numberOfLeadingZeros(-1) + Integer.bitCount(-1));
        Digest.add(Double.doubleToLongBits(Math.copySign((double) first, (double) second) + Math.copySign((float) low, other)));
        Digest.attempt(() -> Long.divideUnsigned(first, second) ^ Long.remainderUnsigned(first, second));
        Digest.attempt(() -> Integer.divideUnsigned(low, other) ^ Integer.remainderUnsigned(low, other));
        Digest.attempt(() -> Math.multiplyExact(first, second));
    }

    static double[] functions(double x, double y) {
        return new double[] {Math.sin(x), Math.cos(x), Math.tan(x), Math.exp(x), Math.log(x), Math.log10(x), Math.pow(x, y), Math.pow(x, 2)};
    }

    /** HotSpot's last bits are its own, so these must be near StrictMath's, and the same before and after compilation. */
    static void elementary() {
        double[] values = {0, -0.0, 1, -1, 0.5, 2, -2, 3, -3, 10, 0.1, 1e-300, 1e-310, 1e300, 699.9, 709.7, 710, -740, 1e6,
            Math.PI, Math.PI / 2, 1 + 1e-15, 0x1p53, Double.MAX_VALUE, 1 / 0.0, -1 / 0.0, Double.NaN};
        var first = new double[values.length * values.length][];
        for (int turn = 0; turn < 8 * first.length; turn++) {
            int pair = turn % first.length;
            double x = values[pair % values.length], y = values[pair / values.length];
            double[] found = functions(x, y);
            if (first[pair] == null) {
                double[] strict = {StrictMath.sin(x), StrictMath.cos(x), StrictMath.tan(x), StrictMath.exp(x),
                    StrictMath.log(x), StrictMath.log10(x), StrictMath.pow(x, y), x * x};
                for (int i = 0; i < found.length; i++) {
                    boolean isNear = strict[i] != 0 && Math.abs(found[i] - strict[i]) <= Math.ulp(strict[i]) && Double.isFinite(strict[i]);
                    if (!isNear && Double.compare(found[i], strict[i]) != 0) System.out.println(i + " is wrong for " + x + ", " + y);
                }
                first[pair] = found;
            }
            if (!Arrays.equals(first[pair], found)) System.out.println("changed for " + x + ", " + y);
        }
    }

    public static void main(String[] args) {
        bigNumbers();
        checksums();
        sorts();
        // Code is first compiled before anything has thrown.
        for (int i = 1; i < 3000; i++) integers(RANDOM.nextInt(), RANDOM.nextInt() | 1);
        for (long first : EDGES) for (long second : EDGES) integers(first, second);
        Digest.print("integers");
        elementary();
    }
}
