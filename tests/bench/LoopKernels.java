import java.util.*;
import java.util.function.LongSupplier;

/** Loops over arrays, as in signal processing, graphics, numerics and compression. */
public final class LoopKernels {
    public static void main(String[] args) {
        var kernels = new LinkedHashMap<String, LongSupplier>();
        kernels.put("heat", LoopKernels::heat);
        kernels.put("elimination", LoopKernels::elimination);
        kernels.put("blend", LoopKernels::blend);
        kernels.put("statistics", LoopKernels::statistics);
        kernels.put("knapsack", LoopKernels::knapsack);
        kernels.put("shortest-paths", LoopKernels::shortestPaths);
        kernels.put("life", LoopKernels::life);
        kernels.put("fourier", LoopKernels::fourier);
        kernels.put("radix", LoopKernels::radix);
        kernels.put("merge", LoopKernels::merge);
        kernels.put("checksum", LoopKernels::checksum);
        kernels.put("fractal", LoopKernels::fractal);
        Harness.run(args, kernels);
    }

    static int[] numbers(int count, int bits, long state) {
        var numbers = new int[count];
        for (int i = 0; i < count; i++) numbers[i] = (int) ((state = Harness.next(state)) >>> 64 - bits);
        return numbers;
    }

    static long heat() {
        int size = 130;
        double[][] now = new double[size][size], next = new double[size][size];
        for (int step = 0; step < 400; step++) {
            now[size / 2][step % size] += 100;
            for (int y = 1; y < size - 1; y++) {
                for (int x = 1; x < size - 1; x++) {
                    next[y][x] = 0.6 * now[y][x] + 0.1 * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1]
                            + now[y][x + 1]);
                }
            }
            var held = now;
            now = next;
            next = held;
        }
        return Double.doubleToLongBits(now[60][60]);
    }

    static long elimination() {
        int n = 300;
        var cells = new float[n * n];
        int[] noise = numbers(n * n, 8, 1);
        for (int i = 0; i < cells.length; i++) cells[i] = noise[i] + (i % (n + 1) == 0 ? 9_000 : 0);
        for (int pivot = 0; pivot < n; pivot++) {
            for (int row = pivot + 1; row < n; row++) {
                float factor = cells[row * n + pivot] / cells[pivot * n + pivot];
                for (int column = pivot; column < n; column++) {
                    cells[row * n + column] -= factor * cells[pivot * n + column];
                }
            }
        }
        return Float.floatToIntBits(cells[n * n - 1]);
    }

    static long blend() {
        int[] picture = numbers(20_000, 24, 2);
        var gray = new byte[picture.length];
        var mixed = new byte[picture.length];
        for (int alpha = 0; alpha < 128; alpha++) {
            for (int i = 0; i < picture.length; i++) {
                int pixel = picture[i];
                gray[i] = (byte) (77 * (pixel >> 16) + 150 * (pixel >> 8 & 255) + 29 * (pixel & 255) >> 8);
            }
            for (int i = 0; i < mixed.length; i++) {
                mixed[i] = (byte) (((gray[i] & 255) * alpha + (mixed[i] & 255) * (256 - alpha)) >> 8);
            }
        }
        return Arrays.hashCode(mixed);
    }

    static long statistics() {
        int[] samples = numbers(10_000, 12, 3);
        long total = 0;
        for (int threshold = 0; threshold < 4_096; threshold += 16) {
            long sum = 0;
            int above = 0, highest = 0;
            for (int sample : samples) sum += sample;
            for (int sample : samples) if (sample > threshold) above++;
            for (int sample : samples) highest = Math.max(highest, sample ^ threshold);
            total = total * 31 + sum + above + highest;
        }
        return total;
    }

    static long knapsack() {
        int[] weights = numbers(400, 8, 4), prices = numbers(400, 10, 5), best = new int[12_000];
        for (int item = 0; item < weights.length; item++) {
            for (int room = best.length - 1; room > weights[item]; room--) {
                best[room] = Math.max(best[room], best[room - weights[item] - 1] + prices[item]);
            }
        }
        return best[best.length - 1];
    }

    static long shortestPaths() {
        int n = 160;
        var distance = new int[n][];
        for (int i = 0; i < n; i++) distance[i] = numbers(n, 16, i);
        for (int k = 0; k < n; k++) {
            for (int i = 0; i < n; i++) {
                for (int j = 0; j < n; j++) {
                    if (distance[i][k] + distance[k][j] < distance[i][j]) {
                        distance[i][j] = distance[i][k] + distance[k][j];
                    }
                }
            }
        }
        return Arrays.deepHashCode(distance);
    }

    static long life() {
        int size = 64;
        int[] cells = numbers(size * size, 1, 6);
        for (int generation = 0; generation < 100; generation++) {
            var next = new int[cells.length];
            for (int y = 0; y < size; y++) {
                for (int x = 0; x < size; x++) {
                    int around = 0;
                    for (int dy = -1; dy <= 1; dy++) {
                        for (int dx = -1; dx <= 1; dx++) {
                            around += cells[(y + dy + size) % size * size + (x + dx + size) % size];
                        }
                    }
                    next[y * size + x] = around == 3 || around == 4 && cells[y * size + x] == 1 ? 1 : 0;
                }
            }
            cells = next;
        }
        return Arrays.hashCode(cells);
    }

    static long fourier() {
        int n = 4_096;
        double[] real = new double[n], imaginary = new double[n], cosines = new double[n], sines = new double[n];
        for (int i = 0; i < n; i++) {
            double slope = (double) i / n;
            cosines[i] = (1 - slope * slope) / (1 + slope * slope);
            sines[i] = 2 * slope / (1 + slope * slope);
            real[i] = i % 17;
        }
        for (int round = 0; round < 60; round++) {
            for (int half = 1; half < n; half *= 2) {
                for (int start = 0; start < n; start += 2 * half) {
                    for (int i = start, turn = 0; i < start + half; i++, turn += n / half) {
                        double x = real[i + half] * cosines[turn] - imaginary[i + half] * sines[turn];
                        double y = real[i + half] * sines[turn] + imaginary[i + half] * cosines[turn];
                        real[i + half] = real[i] - x;
                        imaginary[i + half] = imaginary[i] - y;
                        real[i] += x;
                        imaginary[i] += y;
                    }
                }
            }
        }
        return Double.doubleToLongBits(real[9]);
    }

    static long radix() {
        int[] keys = numbers(300_000, 32, 7), sorted = new int[keys.length];
        for (int shift = 0; shift < 32; shift += 8) {
            var starts = new int[257];
            for (int key : keys) starts[(key >>> shift & 255) + 1]++;
            for (int i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
            for (int key : keys) sorted[starts[key >>> shift & 255]++] = key;
            var held = keys;
            keys = sorted;
            sorted = held;
        }
        return Arrays.hashCode(keys);
    }

    static long merge() {
        int[] keys = numbers(1 << 16, 30, 8), merged = new int[keys.length];
        for (int run = 1; run < keys.length; run *= 2) {
            for (int start = 0; start < keys.length; start += 2 * run) {
                int left = start, middle = start + run, right = middle, end = middle + run, out = start;
                while (left < middle && right < end) merged[out++] = keys[left] <= keys[right]
                        ? keys[left++] : keys[right++];
                while (left < middle) merged[out++] = keys[left++];
                while (right < end) merged[out++] = keys[right++];
            }
            var held = keys;
            keys = merged;
            merged = held;
        }
        long total = 0;
        for (int wanted : merged) {
            int low = 0, high = keys.length;
            while (low < high) {
                int middle = (low + high) >>> 1;
                if (keys[middle] < wanted) low = middle + 1;
                else high = middle;
            }
            total = total * 3 + low;
        }
        return total;
    }

    static long checksum() {
        var table = new int[256];
        for (int i = 0; i < table.length; i++) {
            int entry = i;
            for (int bit = 0; bit < 8; bit++) entry = (entry & 1) != 0 ? entry >>> 1 ^ 0xedb88320 : entry >>> 1;
            table[i] = entry;
        }
        String text = "The quick brown fox jumps over the lazy dog. ".repeat(200);
        long total = 0;
        for (int round = 0; round < 100; round++) {
            int cyclic = round, low = 1, high = 0, words = 0;
            for (int i = 0; i < text.length(); i++) cyclic = table[(cyclic ^ text.charAt(i)) & 255] ^ cyclic >>> 8;
            for (int i = 0; i < text.length(); i++) high = (high + (low = (low + text.charAt(i)) % 65_521)) % 65_521;
            for (int i = 0; i < text.length(); i++) if (text.charAt(i) == ' ') words++;
            total = total * 31 + cyclic + high + words;
        }
        return total;
    }

    static long fractal() {
        long total = 0;
        for (int row = 0; row < 200; row++) {
            for (int column = 0; column < 200; column++) {
                double x = 0, y = 0, across = column / 80.0 - 2, down = row / 100.0 - 1;
                int turns = 0;
                for (; turns < 200 && x * x + y * y < 4; turns++) {
                    double next = x * x - y * y + across;
                    y = 2 * x * y + down;
                    x = next;
                }
                total += turns;
            }
        }
        return total;
    }
}
