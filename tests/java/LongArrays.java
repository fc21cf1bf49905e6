// Operations on long arrays go in parts. They give the same results when another thread collects between the parts.
// @cpus 2
// @modes mixed eager deoptimize
// @javac -XDstringConcat=inline
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

public class LongArrays {
    static final int LONG = 3 * (1 << 17) + 77;
    static volatile boolean done;

    static long exercise(int length) {
        int[] numbers = new int[length];
        for (int i = 0; i < length; i++) numbers[i] = i * 31;
        System.arraycopy(numbers, 0, numbers, 5, length - 5);
        System.arraycopy(numbers, 3, numbers, 0, length - 3);
        int[] copy = numbers.clone();
        Arrays.fill(copy, length / 7, length - 1, -1);
        copy[length / 7] = numbers[length / 7];
        long sum = Arrays.hashCode(numbers) + 31L * Arrays.hashCode(copy) + Arrays.mismatch(numbers, copy);

        char[] letters = new char[length];
        Arrays.fill(letters, 'a');
        letters[length - 2] = 'é';
        String text = new String(letters);
        byte[] bytes = text.getBytes(ISO_8859_1);
        sum = sum * 31 + text.indexOf('é') + text.indexOf('z') + Arrays.hashCode(text.toCharArray()) + new String(bytes).length();
        sum += text.equals(new String(letters)) ? 1 : 0;
        letters[length - 3] = '☃';
        sum = sum * 31 + new String(letters).hashCode();

        Object[] objects = new Object[length];
        Arrays.fill(objects, text);
        objects[length - 4] = bytes;
        String[] strings = new String[length];
        try {
            System.arraycopy(objects, 0, strings, 0, length);
        } catch (ArrayStoreException expected) {
            sum = sum * 31 + Arrays.asList(strings.clone()).indexOf(null);
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        long warm = 0;
        for (int i = 0; i < 3000; i++) warm += exercise(20 + i % 9);
        System.out.println(warm);
        Thread collector = new Thread(() -> {
            while (!done) {
                long start = System.nanoTime();
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(System.nanoTime() - start);
            }
        });
        collector.start();
        for (int i = 0; i < 3; i++) System.out.println(exercise(LONG + i));

        int[] numbers = new int[LONG];
        for (int i = 0; i < LONG; i++) numbers[i] = i * 7919;
        ByteBuffer buffer = ByteBuffer.allocateDirect(4 * LONG).order(ByteOrder.BIG_ENDIAN);
        buffer.asIntBuffer().put(numbers);
        buffer.put(12, buffer, 0, 4 * LONG - 12).put(0, buffer, 4, 4 * LONG - 4);
        buffer.order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(numbers);
        System.out.println(Arrays.hashCode(numbers));
        done = true;
        collector.join();
    }
}
