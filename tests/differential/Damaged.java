import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;

/** For each seed in a range, changes one bit of one of javac's classes, and prints what comes of linking it. */
final class Damaged extends ClassLoader {
    private static final ModuleReader MODULE = open();
    private static final Map<String, Optional<byte[]>> FILES = new HashMap<>();
    private static final int LARGEST = 12_000;

    private final String victim;
    private final byte[] bytes;

    private Damaged(String victim, byte[] bytes) {
        super(null);
        this.victim = victim;
        this.bytes = bytes;
    }

    private static ModuleReader open() {
        try {
            return ModuleFinder.ofSystem().find("jdk.compiler").orElseThrow().open();
        } catch (IOException exception) {
            throw new UncheckedIOException(exception);
        }
    }

    private static Optional<byte[]> read(String name) {
        try (InputStream stream = MODULE.open(name.replace('.', '/') + ".class").orElse(null)) {
            return stream == null ? Optional.empty() : Optional.of(stream.readAllBytes());
        } catch (IOException exception) {
            throw new UncheckedIOException(exception);
        }
    }

    /** The rest of the module comes from this loader too, so that the victim is in its own package. */
    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) return loaded;
        byte[] file = name.equals(victim) ? bytes : FILES.computeIfAbsent(name, Damaged::read).orElse(null);
        return file == null ? getPlatformClassLoader().loadClass(name) : defineClass(name, file, 0, file.length);
    }

    private String verdict() {
        try {
            // This links the class, but runs none of it.
            loadClass(victim).getFields();
            return "accepted";
        } catch (LinkageError | ClassNotFoundException | SecurityException error) {
            return error.getClass().getSimpleName() + " " + String.valueOf(error.getMessage()).lines().findFirst().orElse("");
        }
    }

    private static int endOfConstants(byte[] file) {
        ByteBuffer buffer = ByteBuffer.wrap(file);
        int position = 10;
        for (int index = 1; index < buffer.getChar(8); index++) {
            int tag = file[position++];
            position += switch (tag) {
                case 1 -> 2 + buffer.getChar(position);
                case 7, 8, 16, 19, 20 -> 2;
                case 15 -> 3;
                case 5, 6 -> 8;
                default -> 4;
            };
            if (tag == 5 || tag == 6) index++;
        }
        return position;
    }

    public static void main(String[] range) throws IOException {
        List<String> names = MODULE.list()
            .filter(path -> path.startsWith("com/") && path.endsWith(".class"))
            .map(path -> path.substring(0, path.length() - ".class".length()).replace('/', '.'))
            .sorted()
            .toList();
        for (long seed = Long.parseLong(range[0]); seed < Long.parseLong(range[1]); seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            String name;
            byte[] file;
            // Larger classes have more code, so they are likelier.
            do {
                name = names.get(random.nextInt(names.size()));
                file = FILES.computeIfAbsent(name, Damaged::read).orElseThrow();
            } while (file.length > LARGEST || file.length < random.nextInt(LARGEST / 2));
            file = file.clone();
            // Version 49 is verified by inference, and 50 by either way.
            boolean canBeOld = !new String(file, StandardCharsets.ISO_8859_1).contains("BootstrapMethods");
            if (canBeOld && seed % 2 == 0) file[7] = (byte) (seed % 8 == 0 ? 50 : 49);
            // Most of a file is names, which the verifier hardly looks at.
            int position = random.nextInt(random.nextInt(3) == 0 ? 0 : endOfConstants(file), file.length);
            int bit = random.nextInt(8);
            String change = name + ", version " + file[7] + ", bit " + bit + " of byte " + position;
            file[position] ^= (byte) (1 << bit);
            System.out.println(seed + "\t" + change + "\t" + new Damaged(name, file).verdict());
        }
    }
}
