// A program that defines and drops 100,000 classes runs in 128 MB.
// @memory 128M
// @modes mixed
import java.io.InputStream;
import java.util.function.IntSupplier;

public class ManyClasses {
    public static class Made implements IntSupplier {
        static final String[] NAMES = {"one", "two", "three"};

        public int getAsInt() { return NAMES.length + NAMES[2].length(); }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream in = ManyClasses.class.getResourceAsStream("ManyClasses$Made.class")) {
            bytes = in.readAllBytes();
        }
        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            sum += ((IntSupplier) new Loader().define(bytes).getConstructor().newInstance()).getAsInt();
        }
        System.out.println(sum);
    }
}
