// Loops whose checks and polls leave their turns, and which are unrolled, at the edges of their counters and arrays.
// Each is compiled for ordinary bounds before it meets others, and the array shows how far it came.
// @javac -XDstringConcat=inline
import java.util.Arrays;

public class CountedLoops {
    static final int MAX = Integer.MAX_VALUE, MIN = Integer.MIN_VALUE, LENGTH = 200;

    enum Loop {
        RISING(new int[][] {{0, 200, 0}, {5, 5, 0}, {9, 3, 0}, {MAX, MIN, 0}, {197, 200, 0}, {190, 201, 0},
                {-1, 9, 0}, {3, MAX, 0}}) {
            long run(int[] a, int from, int to, int by) {
                long sum = 0;
                for (int i = from; i < to; i++) sum = sum * 3 + (a[i] += i) / 3;
                return sum;
            }
        },
        INCLUSIVE_TO_THE_TOP(new int[][] {{0, 150, 0}, {MAX - 150, MAX - 1, 150 - MAX},
                {MAX - 150, MAX, 150 - MAX}, {MIN, MIN + 2, MIN}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i <= to; i++) a[i + by] = i;
                return 0;
            }
        },
        FALLING(new int[][] {{199, 0, 0}, {0, 0, 0}, {0, 1, 0}, {MIN + 90, MIN + 1, MIN + 9},
                {MIN + 90, MIN, MIN + 9}, {200, 0, 0}, {7, -1, 0}}) {
            long run(int[] a, int from, int to, int by) {
                long sum = 0;
                for (int i = from; i >= to; i--) sum = sum * 5 ^ a[i + by]++;
                return sum;
            }
        },
        STEP_PAST_THE_TOP(new int[][] {{0, 200, 0}, {0, 202, 0}, {MAX - 100, MAX - 3, 100 - MAX},
                {MAX - 100, MAX, 100 - MAX}, {0, 203, 2}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i += 3) a[i + by] ^= i;
                return 0;
            }
        },
        VARIABLE_STEP(new int[][] {{0, 200, 2}, {0, 200, 199}, {9, 3, 0}, {9, 3, MIN}, {90, 200, -7},
                {5, 200, MAX}, {5, MAX, 50}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i += by) a[i] -= by;
                return 0;
            }
        },
        VARIABLE_FALL(new int[][] {{199, 0, 2}, {199, -1, 199}, {3, 9, -1}, {90, 0, -7}, {90, MIN, 8},
                {90, 0, MIN}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i > to; i -= by) a[i] += i;
                return 0;
            }
        },
        UNTIL_EQUAL(new int[][] {{0, 200, 0}, {7, 7, 0}, {MAX - 9, MIN + 9, 9 - MAX}, {150, 149, 0}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i != to; i++) a[i + by] *= i;
                return 0;
            }
        },
        SCALED(new int[][] {{0, 60, 3}, {0, 60, 0}, {-60, 0, -3}, {0, 3, MIN}, {0, 9, 1 << 30}, {0, 68, 3},
                {65536, 65540, 65536}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i++) a[i * by + 1] += i;
                return 0;
            }
        },
        DOUBLED(new int[][] {{0, 100, 0}, {MIN, MIN + 100, 0}, {MAX - 50, MAX, 120}, {0, 100, 1}, {0, 100, -1}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i++) a[2 * i + by] = a[2 * i + by + 1] + 1;
                return 0;
            }
        },
        TWO_COUNTERS(new int[][] {{0, 100, 199}, {0, 200, 199}, {0, 100, 98}, {0, 100, 200}}) {
            long run(int[] a, int from, int to, int by) {
                int j = by;
                for (int i = from; i < to; i++, j--) {
                    int held = a[i];
                    a[i] = a[j];
                    a[j] = held;
                }
                return j;
            }
        },
        HALVED(new int[][] {{0, 400, 0}, {399, 400, 0}, {0, 401, 0}, {-1, 9, 0}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i++) a[i >> 1] += i;
                return 0;
            }
        },
        LONG_COUNTER(new int[][] {{0, 200, 0}, {0, 200, 1}, {0, 200, MAX}, {-90, 0, MIN}, {0, 201, 5}}) {
            long run(int[] a, int from, int to, int by) {
                long i = ((long) by << 32) + from;
                for (long end = i - from + to; i < end; i++) a[(int) i] += (int) (i >> 31);
                return i;
            }
        },
        SEARCH(new int[][] {{0, 200, 150}, {0, 200, 0}, {0, 200, 1}, {0, 200, 2}, {0, 200, 199}, {0, MAX, 77},
                {0, 200, -1}, {0, 300, -1}}) {
            long run(int[] a, int from, int to, int by) {
                long sum = 0;
                for (int i = from; i < to; i++) {
                    if (a[i] == by * 7) return sum << 8 | i;
                    sum += a[i];
                }
                return -sum;
            }
        },
        SKIPS_ITS_EDGES(new int[][] {{0, 200, 0}, {0, 1, 0}, {0, 201, 0}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i++) {
                    if (i > 0) a[i] += a[i - 1];
                    if (i + 1 < a.length) a[i] ^= a[i + 1];
                }
                return 0;
            }
        },
        DIVIDES_MIDWAY(new int[][] {{0, 200, -1}, {0, 200, 100}, {0, 200, 101}, {0, 200, 102}, {0, 200, 103}}) {
            long run(int[] a, int from, int to, int by) {
                int i = from;
                try {
                    for (; i < to; i++) a[i] = ++a[i] / (i - by);
                } catch (ArithmeticException expected) {
                    return -i;
                }
                return i;
            }
        },
        INVARIANT_ELEMENT(new int[][] {{0, 200, 9}, {5, 5, -1}, {0, 200, 199}, {0, 200, 200}}) {
            long run(int[] a, int from, int to, int by) {
                for (int i = from; i < to; i++) a[i] = ++a[i] + a[by];
                return 0;
            }
        },
        LIMIT_IN_ANOTHER_ARRAY_OR_NOT(new int[][] {{0, 20, 0}, {0, 28, 0}, {0, 20, 1}}) {
            long run(int[] a, int from, int to, int by) {
                int[] limits = new int[][] {FIRST, a}[by];
                int i = from;
                for (; i < limits[to]; i++) a[i] >>= 1;
                return i;
            }
        },
        CANCELLING_TERMS(new int[][] {{0, 200, 0}, {200, 200, 0}, {MAX, 0, 0}, {0, 201, 0}}) {
            long run(int[] a, int from, int to, int by) {
                int i = from;
                for (int noise; i < to && i + (noise = a[i]) + by - noise < to; ) a[i++]++;
                return i;
            }
        },
        TESTS_AT_ITS_END(new int[][] {{0, 200, 0}, {9, 0, 0}, {0, 201, 0}}) {
            long run(int[] a, int from, int to, int by) {
                int i = from;
                do a[i] = -a[i]; while (++i < to);
                return i;
            }
        },
        NESTED(new int[][] {{0, 10, 20}, {0, 10, 0}, {3, 9, 1}, {0, 10, 21}, {-1, 10, 20}}) {
            long run(int[] a, int from, int to, int by) {
                for (int row = from; row < to; row++) {
                    for (int column = 0; column < by; column++) a[row * by + column] += a[row];
                }
                return 0;
            }
        },
        FEW_KNOWN_TURNS(new int[][] {{0, 190, 0}, {0, 190, 7}, {0, 198, 0}}) {
            long run(int[] a, int from, int to, int by) {
                long sum = 0;
                rows:
                for (int i = from; i < to; i += 4) {
                    for (int x = 0; x < 3; x++) {
                        for (int y = 2; y >= x; y--) {
                            if (a[i + y] % 11 == by) continue rows;
                            sum += a[i + x + y] += x - y;
                        }
                    }
                }
                return sum;
            }
        },
        SWAPS_ITS_VARIABLES(new int[][] {{0, 90, 1}, {0, 0, 1}, {0, 1, 2}, {0, 91, MAX}}) {
            long run(int[] a, int from, int to, int by) {
                long x = by, y = 1, z = 2;
                for (int i = from; i < to; i++) {
                    long held = x;
                    x = y;
                    y = z;
                    z = (a[i] & 8) == 0 ? held : held + x;
                }
                return x * 31 + y * 7 + z;
            }
        };

        /** Arguments, of which the first are the ordinary ones. */
        final int[][] cases;

        Loop(int[][] cases) {
            this.cases = cases;
        }

        abstract long run(int[] a, int from, int to, int by);
    }

    static final int[] FIRST = new int[LENGTH];

    /** Longer than any strip, so it polls on the way, while another thread moves its array and its objects. */
    static long strips(int[] a, StringBuilder held, int from, int to, int by) {
        long sum = 0;
        for (int i = from; i < to; i += by) sum += a[i & 127] ^ i;
        for (long i = to - 1; i >= from; i -= 3) sum += i * a[5];
        return sum + held.length();
    }

    static volatile boolean isDone;

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < LENGTH; i++) FIRST[i] = i * 7;
        for (Loop loop : Loop.values()) {
            int[] usual = loop.cases[0];
            for (int[] edge : loop.cases) {
                for (int round = 0; round < (edge == usual ? 400 : 110); round++) {
                    loop.run(FIRST.clone(), usual[0], usual[1], usual[2]);
                }
                int[] a = FIRST.clone();
                String outcome;
                try {
                    outcome = Long.toString(loop.run(a, edge[0], edge[1], edge[2]));
                } catch (ArrayIndexOutOfBoundsException e) {
                    outcome = e.getMessage();
                }
                System.out.println(loop + Arrays.toString(edge) + ": " + outcome + ", " + Arrays.hashCode(a));
            }
        }

        var collector = new Thread() {
            @Override
            public void run() {
                for (int i = 0; i < 3 && !isDone; i++) {
                    System.gc();
                    Thread.yield();
                }
            }
        };
        for (int i = 0; i < 300; i++) strips(FIRST, new StringBuilder(), 0, 100, 1);
        collector.start();
        for (int by = 1; by < 4; by++) {
            System.out.println(strips(FIRST.clone(), new StringBuilder("held"), -70_001, 131_072, by));
            System.out.println(strips(FIRST.clone(), new StringBuilder("top"), MAX - 100_000, MAX - 2, by));
            System.out.println(strips(FIRST.clone(), new StringBuilder(), MIN, MIN + 65_536 + by, by));
        }
        isDone = true;
        collector.join();
    }
}
