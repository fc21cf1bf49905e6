// Loops that vectors can do, and some that they must not: with every remainder of turns, over arrays that overlap at
// each distance, and with the numbers at which vectors and scalars might differ.
// @javac -XDstringConcat=inline
import java.util.Arrays;

public class VectorLoops {
    static final int LENGTH = 640, FROM = 35, MOST = 600;
    static final int[] SHIFTS = {-33, -16, -15, -4, -3, -2, -1, 0, 1, 2, 3, 4, 15, 16};
    static final double[] SPECIAL = {Double.NaN, -0.0, 0.0, Double.POSITIVE_INFINITY, -1e300, 0.5, -2.5, 1e-40};
    static final Data FIRST = new Data(1), SECOND = new Data(2), OTHER = new Data(3);

    static final class Data {
        byte[] bytes = new byte[LENGTH];
        char[] chars = new char[LENGTH];
        short[] shorts = new short[LENGTH];
        int[] ints = new int[LENGTH];
        long[] longs = new long[LENGTH];
        float[] floats = new float[LENGTH];
        double[] doubles = new double[LENGTH];

        Data(long state) {
            for (int i = 0; i < LENGTH; i++) {
                state = state * 6364136223846793005L + 1442695040888963407L;
                long bits = i % 13 == 0 ? Long.MIN_VALUE + (state >> 63) : state;
                bytes[i] = (byte) (bits >> 56);
                chars[i] = (char) (shorts[i] = (short) (bits >> 48));
                ints[i] = (int) (bits >> 32);
                longs[i] = bits;
                floats[i] = (float) (doubles[i] = i % 3 == 0 ? SPECIAL[(int) (state >>> 61)] : state / 1e16);
            }
        }

        Data reset(Data model) {
            bytes = model.bytes.clone();
            chars = model.chars.clone();
            shorts = model.shorts.clone();
            ints = model.ints.clone();
            longs = model.longs.clone();
            floats = model.floats.clone();
            doubles = model.doubles.clone();
            return this;
        }

        /** Of the arrays that have changed. */
        int digest(Data model) {
            return (Arrays.equals(bytes, model.bytes) ? 0 : Arrays.hashCode(bytes))
                    + (Arrays.equals(chars, model.chars) ? 0 : Arrays.hashCode(chars))
                    + (Arrays.equals(shorts, model.shorts) ? 0 : Arrays.hashCode(shorts))
                    + (Arrays.equals(ints, model.ints) ? 0 : Arrays.hashCode(ints))
                    + (Arrays.equals(longs, model.longs) ? 0 : Arrays.hashCode(longs))
                    + (Arrays.equals(floats, model.floats) ? 0 : Arrays.hashCode(floats))
                    + (Arrays.equals(doubles, model.doubles) ? 0 : Arrays.hashCode(doubles));
        }
    }

    interface Loop {
        long run(Data a, Data b, int to, int shift, int k);
    }

    static final Loop[] LOOPS = {
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i] = b.ints[i + shift] + OTHER.ints[i] * k;
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.ints[i] = b.ints[i + shift] << k ^ OTHER.ints[i] >> 3 | b.ints[i + shift] >>> k;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.ints[i] = Math.min(b.ints[i + shift], k) - Math.max(OTHER.ints[i], -b.ints[i + shift])
                        + Math.abs(OTHER.ints[i]);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.ints[i] = Integer.rotateLeft(b.ints[i + shift], k) + Integer.rotateRight(OTHER.ints[i], 5) + i * 3;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.ints[i] = (byte) b.ints[i + shift] + (char) OTHER.ints[i] + (short) (b.ints[i + shift] >> 4);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.ints[i] = b.ints[i + shift] > OTHER.ints[i] ? b.ints[i + shift] - k : OTHER.ints[i] & k;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i] += b.ints[shift + 40] * OTHER.ints[i];
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i + 1] = a.ints[i] + b.ints[i + shift];
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i] = a.ints[i + 1] - b.ints[i + shift];
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.ints[i] = b.ints[i] + 1;
                b.ints[i] = b.ints[i + shift] * 2;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i] = k;
            return 0;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            for (int i = FROM; i < to; i++) sum += b.ints[i + shift];
            return sum;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            for (int i = FROM; i < to; i++) sum += (long) b.ints[i + shift] * OTHER.ints[i];
            return sum;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) hash = 31 * hash + b.ints[i + shift];
            return hash;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) hash += b.ints[i + shift] > k ? OTHER.ints[i] : 1;
            return hash;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) if (b.ints[i + shift] < OTHER.ints[i]) hash++;
            return hash;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) hash ^= b.ints[i + shift] + i;
            return hash;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) hash &= b.ints[i + shift] | -256;
            return hash;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) if (b.ints[i + shift] > hash) hash = b.ints[i + shift];
            return hash;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            int hash = k;
            for (int i = FROM; i < to; i++) {
                hash = Math.min(hash, b.ints[i + shift]);
                sum -= OTHER.ints[i];
            }
            return sum + hash;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) {
                hash += b.ints[i + shift];
                a.ints[i] = hash;
            }
            return hash;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.longs[i] = (b.longs[i + shift] ^ OTHER.longs[i] << k) - (b.longs[i + shift] >>> 7) + i;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.longs[i] = b.longs[i + shift] < OTHER.longs[i] ? b.longs[i + shift] + 1 : ~OTHER.longs[i];
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            int hash = k;
            for (int i = FROM; i < to; i++) {
                sum |= b.longs[i + shift] & OTHER.longs[i] & 0x1111;
                hash += (int) b.longs[i + shift];
            }
            return sum + hash;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            for (int i = FROM; i < to; i++) sum = Math.max(sum, b.longs[i + shift] + OTHER.longs[i] ^ k);
            return sum;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.bytes[i] = (byte) (b.bytes[i + shift] + OTHER.bytes[i] ^ k);
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.bytes[i] = (byte) ((b.bytes[i + shift] & 255) >> 2 | OTHER.bytes[i] << 3);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.bytes[i] = (byte) ((b.bytes[i + shift] & 255) + (OTHER.bytes[i] & 255) + 1 >> 1);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.bytes[i] = (byte) (b.bytes[i + shift] * OTHER.bytes[i] >>> 9);
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.bytes[i] = (byte) (b.bytes[i + shift] < OTHER.bytes[i]
                        ? Math.abs(b.bytes[i + shift]) : OTHER.bytes[i] >> 1);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.bytes[i] = (byte) i;
            return 0;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = FROM; i < to; i++) hash = 31 * hash + (b.bytes[i + shift] & 255);
            return hash;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            for (int i = FROM; i < to; i++) sum += b.bytes[i + shift];
            return sum;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.chars[i] = (char) (b.bytes[i + shift] & 255);
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.chars[i] = (char) (b.chars[i + shift] * 3 + (OTHER.chars[i] >>> 2));
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.chars[i] = (char) (b.chars[i + shift] > OTHER.chars[i]
                        ? b.chars[i + shift] - 32 : b.chars[i + shift]);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.bytes[i] = (byte) (b.chars[i + shift] >> 8);
            return 0;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            for (int i = FROM; i < to; i++) {
                a.shorts[i] = (short) (a.shorts[i] / 2 + b.chars[i + shift]);
                sum += a.shorts[i];
            }
            return sum;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.floats[i] = b.floats[i + shift] * OTHER.floats[i] + k - b.floats[i + shift] / 3;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.floats[i] = Math.min(b.floats[i + shift], OTHER.floats[i])
                        + Math.max(-b.floats[i + shift], Math.abs(OTHER.floats[i]));
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.floats[i] = b.floats[i + shift] < OTHER.floats[i] ? b.floats[i + shift] : 1;
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.floats[i] = !(b.floats[i + shift] >= OTHER.floats[i]) ? 2 : OTHER.floats[i];
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i] = (int) (b.floats[i + shift] * 1e7f);
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.floats[i] = a.ints[i + shift] + (float) (a.doubles[i] * b.floats[i + shift]);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.doubles[i] = Math.sqrt(b.doubles[i + shift]) * OTHER.doubles[i] + i;
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.doubles[i] = Math.floor(b.doubles[i + shift]) + Math.ceil(OTHER.doubles[i])
                        * Math.rint(b.doubles[i + shift] * 0.5);
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) {
                a.doubles[i] = a.ints[i + shift] > 0 ? b.doubles[i + shift] : OTHER.doubles[i];
            }
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = FROM; i < to; i++) a.ints[i] += b.doubles[i + shift] != OTHER.doubles[i] ? 1 : 2;
            return 0;
        },
        (a, b, to, shift, k) -> {
            double real = k;
            for (int i = FROM; i < to; i++) {
                real += b.doubles[i + shift] == b.doubles[i + shift] && Math.abs(b.doubles[i + shift]) < 1e9
                        ? b.doubles[i + shift] * 0.1 : 0.3;
            }
            return Double.doubleToLongBits(real);
        },
        (a, b, to, shift, k) -> {
            double real = k;
            for (int i = FROM; i < to; i++) real = real * 0.5 + a.ints[i + shift];
            return Double.doubleToLongBits(real);
        },
        (a, b, to, shift, k) -> {
            for (int i = to - 1; i >= FROM; i--) a.ints[i] = b.ints[i + shift] + i;
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = to - 1; i >= FROM; i--) a.ints[i + 1] = a.ints[i] ^ k;
            return 0;
        },
        (a, b, to, shift, k) -> {
            for (int i = to - 1; i >= FROM; i--) a.ints[i] = a.ints[i + 2] + b.ints[shift + 40];
            return 0;
        },
        (a, b, to, shift, k) -> {
            int hash = k;
            for (int i = to - 1; i >= FROM; i--) hash = 31 * hash + b.ints[i + shift];
            return hash;
        },
        (a, b, to, shift, k) -> {
            for (int i = to - 1; i >= FROM; i--) a.bytes[i] = (byte) (b.bytes[i + shift] - 1);
            return 0;
        },
        (a, b, to, shift, k) -> {
            long sum = k;
            for (int i = to - 1; i >= FROM; i--) sum += b.longs[i + shift] ^ i;
            return sum;
        },
    };

    public static void main(String[] args) {
        Data a = new Data(0), b = new Data(0);
        for (int number = 0; number < LOOPS.length; number++) {
            Loop loop = LOOPS[number];
            for (int round = 0; round < 45; round++) loop.run(a.reset(FIRST), b.reset(SECOND), MOST, 1, round);
            long apart = 0, together = 0;
            for (int turns : new int[] {-1, 0, 1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 63, 64, 65, 129, MOST - FROM}) {
                apart = apart * 31 + loop.run(a.reset(FIRST), b.reset(SECOND), FROM + turns, 2, turns * 9 - 70);
                apart += a.digest(FIRST) - b.digest(SECOND);
            }
            for (int shift : SHIFTS) {
                together = together * 31 + loop.run(a.reset(FIRST), a, 170, shift, shift) + a.digest(FIRST);
            }
            try {
                loop.run(a.reset(FIRST), b.reset(SECOND), LENGTH + 3, 7, 5);
            } catch (ArrayIndexOutOfBoundsException e) {
                System.out.print(e.getMessage() + ": ");
            }
            System.out.println(number + " " + apart + " " + together + " " + a.digest(FIRST) + " " + b.digest(SECOND));
        }
    }
}
