// Compression, checksums, and a jar that is written, read back and loaded from.
import java.io.*;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.*;
import java.util.jar.*;
import java.util.zip.*;

public class Archives {
    public static class Plugin {
        @Override public String toString() {
            return getClass().getClassLoader().getName();
        }
    }

    static void checksums(byte[] data) throws Exception {
        for (Checksum checksum : List.of(new CRC32(), new Adler32(), new CRC32C())) {
            checksum.update(data, 3, data.length - 3);
            checksum.update(200);
            checksum.update(ByteBuffer.allocateDirect(100).put(data, 0, 100).flip());
            System.out.println(checksum.getValue());
        }
        System.out.println(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(data)));
    }

    /** Compressors may differ in their bytes, so only what comes back is printed. */
    static void compression(byte[] data) throws Exception {
        for (int level : new int[] {0, 1, 9}) {
            var packed = new ByteArrayOutputStream();
            try (var deflater = new Deflater(level); var output = new DeflaterOutputStream(packed, deflater, 100)) {
                output.write(data);
            }
            byte[] unpacked = new InflaterInputStream(new ByteArrayInputStream(packed.toByteArray())).readAllBytes();
            System.out.println(level + " " + Arrays.equals(data, unpacked) + " " + (packed.size() < data.length / 2));
        }
        var packed = new ByteArrayOutputStream();
        try (var output = new GZIPOutputStream(packed)) {
            output.write(data);
        }
        byte[] whole = packed.toByteArray(), damaged = whole.clone();
        damaged[10] = 7;
        for (byte[] bytes : List.of(whole, damaged, Arrays.copyOf(whole, 500))) {
            try {
                System.out.println(new GZIPInputStream(new ByteArrayInputStream(bytes)).readAllBytes().length);
            } catch (IOException refused) {
                System.out.println(refused);
            }
        }
        try (var deflater = new Deflater(); var inflater = new Inflater()) {
            deflater.setDictionary(data, 0, 500);
            deflater.setInput(data, 100, 300);
            deflater.finish();
            ByteBuffer direct = ByteBuffer.allocateDirect(400), result = ByteBuffer.allocate(400);
            deflater.deflate(direct);
            inflater.setInput(direct.flip());
            System.out.println(inflater.inflate(result) + " " + inflater.needsDictionary() + " " + inflater.getAdler());
            inflater.setDictionary(data, 0, 500);
            System.out.println(inflater.inflate(result) + " " + inflater.finished() + " " + result.flip().hashCode());
        }
    }

    static void jar(byte[] data) throws Exception {
        Path path = Files.createTempFile("plugin", ".jar");
        var manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.IMPLEMENTATION_VERSION, "4.5");
        try (var output = new JarOutputStream(Files.newOutputStream(path), manifest)) {
            output.putNextEntry(new JarEntry("Archives$Plugin.class"));
            Archives.class.getResourceAsStream("Archives$Plugin.class").transferTo(output);
            output.putNextEntry(new JarEntry("data/é.bin"));
            output.write(data);
        }
        try (var jar = new JarFile(path.toFile()); var loader = new URLClassLoader("plugins", new URL[] {path.toUri().toURL()}, null)) {
            System.out.println(jar.getManifest().getMainAttributes().entrySet());
            jar.stream().forEach(entry -> System.out.println(entry + " " + entry.getSize() + " " + entry.getCrc()));
            System.out.println(Arrays.equals(data, loader.getResourceAsStream("data/é.bin").readAllBytes()));
            System.out.println(loader.loadClass("Archives$Plugin").getConstructor().newInstance() + ", " + new Plugin());
        }
        Files.delete(path);
        System.out.println(Integer.toHexString(new DataInputStream(Object.class.getResourceAsStream("Object.class")).readInt()));
    }

    public static void main(String[] args) throws Exception {
        byte[] data = new byte[40_000];
        var random = new Random(3);
        for (int i = 0; i < data.length; i++) data[i] = (byte) ('a' + random.nextInt(4));
        checksums(data);
        compression(data);
        jar(data);
    }
}
