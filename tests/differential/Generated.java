import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** What every generated program extends: it runs rounds, and folds all that they compute into one number. */
abstract class Generated {
    interface Digested {
        long digest();
    }

    static final class Thrown extends RuntimeException {
        final int code;

        Thrown(int code) {
            super(null, null, false, false);
            this.code = code;
        }
    }

    private static final long[] EDGES = {
        0, 1, -1, 127, -128, 255, 32767, -32768, 65535, Integer.MAX_VALUE, Integer.MIN_VALUE, Long.MAX_VALUE, Long.MIN_VALUE
    };
    private static final double[] REAL_EDGES = {0.0, -0.0, 0.5, -0.5, 2.5, 1e10, -1e19, 1e-40, Double.MIN_VALUE};
    private static final double[] NON_FINITE = {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
    private static final String[] TEXTS = {
        "", "a", "Aa", "BB", "-17", "caf\u00e9", "\u0416uk", "the quick brown fox jumps over a lazy dog",
        "the quick brown fox jumps over a lazy d\u03bfg", "0123456789abcdef", " x\ud83d\ude00 "
    };
    private static final String[] HASHES = {"MD5", "SHA-1", "SHA-256", "SHA-512", "SHA3-256"};

    static long sum;
    static long state;

    /** Gives every field a fresh value. */
    abstract void reset();

    /** The low half of `mood` has a bit for each kind of trouble, and the high half for each change of behaviour. */
    abstract void round(int mood);

    /** Notes every field. */
    abstract void inspect();

    static long next() {
        state = state * 6364136223846793005L + 1442695040888963407L;
        return state ^ state >>> 29;
    }

    static long whole() {
        long bits = next();
        int kind = (int) (bits >>> 60);
        return kind < 2 ? EDGES[(int) (bits >>> 40 & 0xffff) % EDGES.length] : kind < 7 ? (byte) bits : bits * 31;
    }

    static double real() {
        long bits = next();
        int kind = (int) (bits >>> 56), choice = (int) (bits >>> 32 & 0xffff);
        if (kind < 2) return NON_FINITE[choice % NON_FINITE.length];
        return kind < 24 ? REAL_EDGES[choice % REAL_EDGES.length] : (short) bits / 37.0;
    }

    static String text() {
        return TEXTS[(int) (next() >>> 40) % TEXTS.length];
    }

    /** Keeps a string that a loop adds to from growing. */
    static String cut(String text) {
        return text.length() > 48 ? text.substring(text.length() - 37) : text;
    }

    /** Up to 255 of them. With an even seed they are ASCII. */
    static byte[] bytes(long seed, int length) {
        byte[] bytes = new byte[length & 0xff];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) (seed * i >> 5 + i % 8 & ((seed & 1) == 0 ? 0x7f : 0xff));
        return bytes;
    }

    static BigInteger big(long seed, int length) {
        return new BigInteger(bytes(seed, (length & 0x7f) + 2)).subtract(BigInteger.valueOf(seed));
    }

    static long checksum(Checksum checksum, byte[] bytes, int skipped) {
        if (skipped <= bytes.length) checksum.update(bytes, skipped, bytes.length - skipped);
        checksum.update(skipped);
        return checksum.getValue();
    }

    static int hash(int choice, byte[] bytes) {
        try {
            return Arrays.hashCode(MessageDigest.getInstance(HASHES[Math.floorMod(choice, HASHES.length)]).digest(bytes));
        } catch (GeneralSecurityException exception) {
            throw new AssertionError(exception);
        }
    }

    static int cipher(int choice, byte[] bytes) {
        try {
            Cipher cipher = Cipher.getInstance((choice & 1) == 0 ? "AES/CBC/PKCS5Padding" : "AES/CTR/NoPadding");
            SecretKeySpec key = new SecretKeySpec(bytes(choice, 16 + (choice & 0xfff) % 3 * 8), "AES");
            cipher.init(Cipher.ENCRYPT_MODE, key, new IvParameterSpec(bytes(~choice, 16)));
            return Arrays.hashCode(cipher.doFinal(bytes));
        } catch (GeneralSecurityException exception) {
            throw new AssertionError(exception);
        }
    }

    static void note(long value) {
        sum = Long.rotateLeft(sum, 23) * 0x9e3779b97f4a7c15L + value;
    }

    static void note(boolean value) {
        note(value ? 3 : 5);
    }

    /** Java leaves the bits of a NaN open, so all count as one. */
    static long bits(double value) {
        return Double.doubleToLongBits(value);
    }

    static long digestOf(Object value) {
        if (value instanceof Digested digested) return digested.digest();
        return value instanceof Comparable ? value.hashCode() : value == null ? 7 : 11;
    }

    static void caught(RuntimeException exception) {
        note(exception instanceof Thrown thrown ? thrown.code : exception.getClass().getName().hashCode());
        // The message tells which turn of a loop threw.
        if (exception instanceof ArrayIndexOutOfBoundsException) note(digestOf(exception.getMessage()));
    }

    private void attempt(Runnable step, boolean notesTrace) {
        try {
            step.run();
        } catch (RuntimeException exception) {
            caught(exception);
            if (!notesTrace) return;
            for (StackTraceElement frame : exception.getStackTrace()) {
                if (frame.getClassName().equals(getClass().getName())) note(frame.getLineNumber());
            }
        }
    }

    /** The first phase is calm, so that the compiler speculates. Each later one brings changes, and trouble at times. */
    private String run(int rounds) {
        long[] sums = new long[4];
        sum = state = 0;
        int changes = 0;
        for (int phase = 0; phase < sums.length; phase++) {
            for (int round = 0; round < rounds / sums.length; round++) {
                int trouble = phase > 1 && round % 8 == 7 ? (int) (next() >> 20 & next() >> 20) & 0xffff : 0;
                int mood = (int) (next() >> 8) & changes | trouble;
                if (round % 8 == 0) reset();
                attempt(() -> round(mood), round % 32 == 31);
                if (round % 8 % 5 == 2) attempt(this::inspect, false);
            }
            sums[phase] = sum;
            changes |= (int) (next() >> 8) & 0xffff0000;
        }
        return Arrays.toString(sums);
    }

    abstract int rounds();

    /** Runs the programs that are named, and prints a line for each. */
    public static void main(String[] names) throws ReflectiveOperationException {
        for (String name : names) {
            Generated program = (Generated) Class.forName(name).getDeclaredConstructor().newInstance();
            System.out.println(name + " " + program.run(program.rounds()));
        }
    }
}
