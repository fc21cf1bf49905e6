// The corners of java.io: bounds, closed streams, shared descriptors, File's queries, the console and serial versions.
// @javac -XDstringConcat=inline
// @stdin first line
// @stdin second line
import java.io.*;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;

public class Streams {
    static File root;

    interface Action {
        void run() throws Exception;
    }

    static class Plain implements Serializable {
        int number = 7;
        List<String> words = List.of("a", "b");
    }

    static class Initialised extends Plain {
        static { System.out.println("initialised"); }
    }

    static class Heir extends Initialised {}

    static void show(Callable<?> action) {
        String result;
        try {
            result = String.valueOf(action.call());
        } catch (Exception refused) {
            result = refused.toString();
        }
        System.out.println(result.replace(root.toString(), "ROOT"));
    }

    static void act(Action action) {
        show(() -> { action.run(); return "done"; });
    }

    static void streams() throws IOException {
        File file = new File(root, "data");
        var output = new FileOutputStream(file);
        output.write(0x1ff);
        output.write(new byte[] {1, 2, 3, 4, 5}, 1, 3);
        act(() -> output.write(new byte[2], 1, 2));
        act(() -> output.write(new byte[2], 1, Integer.MAX_VALUE));
        act(() -> output.write(null, 0, 0));
        act(() -> output.getFD().sync());
        show(() -> new FileInputStream(output.getFD()).read());
        output.close();
        act(() -> output.write(1));
        act(() -> output.write(new byte[0]));
        act(() -> output.getFD().sync());

        var input = new FileInputStream(file);
        var twin = new FileInputStream(input.getFD());
        byte[] buffer = new byte[6];
        show(() -> input.read() + " " + twin.read(buffer, 2, 4) + " " + Arrays.toString(buffer) + " " + input.read(buffer) + " " + input.read(buffer, 6, 0));
        show(() -> input.skip(-3) + " " + input.available() + " " + input.skip(100) + " " + input.available() + " " + input.read());
        show(() -> input.skip(-1000));
        show(() -> input.read(buffer, -1, 1));
        act(() -> new FileOutputStream(input.getFD()).write(1));
        twin.close();
        show(input::available);
        show(() -> input.getFD().valid());

        try (var random = new RandomAccessFile(file, "rwd"); var reader = new RandomAccessFile(file, "r")) {
            show(() -> { random.seek(50); random.setLength(20); return random.getFilePointer() + " " + reader.length(); });
            show(() -> { random.seek(3); random.setLength(30); return random.getFilePointer() + " " + random.read(); });
            act(() -> random.setLength(-1));
            act(() -> reader.setLength(1));
            act(() -> reader.write(1));
        }
        show(() -> new RandomAccessFile(new File(root, "absent"), "r"));
        show(() -> new RandomAccessFile(root, "r"));
        show(() -> new FileInputStream(new File(file, "below")));
        show(() -> new FileInputStream(""));
        show(() -> new FileOutputStream(new File(root, "x".repeat(256))).toString().length());
    }

    static void queries() throws IOException {
        File file = new File(root, "data"), absent = new File(root, "absent/name"), link = new File(root, "link");
        Files.createSymbolicLink(link.toPath(), root.toPath().resolve("folder/inner"));
        new File(root, "folder/inner").mkdirs();
        Files.createSymbolicLink(root.toPath().resolve("loop"), root.toPath().resolve("loop"));
        for (String name : List.of(".", "link", "link/..", "link/../x/./y/../z", "absent/../link", "data/x/..", "loop", "loop/x")) {
            show(() -> new File(root, name).getCanonicalPath());
        }
        show(() -> new File("/../absent/../..").getCanonicalPath());
        show(() -> absent.exists() + " " + absent.length() + " " + absent.lastModified() + " " + absent.list() + " " + absent.delete() + " " + absent.getTotalSpace());
        show(() -> absent.mkdir() + " " + absent.setReadOnly() + " " + absent.setLastModified(1) + " " + absent.renameTo(file) + " " + absent.canRead());
        show(absent::createNewFile);
        show(() -> file.createNewFile() + " " + root.createNewFile() + " " + new File("/").createNewFile() + " " + root.delete() + " " + file.list());
        show(() -> file.isFile() + " " + link.isDirectory() + " " + new File("/dev/null").isFile() + " " + new File("/dev/null").exists());
        show(() -> file.setLastModified(1_234_567_890_123L) + " " + file.lastModified() + " " + (root.getTotalSpace() >= root.getUsableSpace()));
        Files.setAttribute(file.toPath(), "unix:mode", 0644);
        Callable<String> mode = () -> Integer.toOctalString((int) Files.getAttribute(file.toPath(), "unix:mode"));
        show(() -> file.canExecute() + " " + file.setExecutable(true) + " " + file.canExecute() + " " + mode.call());
        show(() -> file.setWritable(true, false) + " " + mode.call() + " " + file.setReadOnly() + " " + mode.call());
        for (String name : List.of("link", "loop", "data", "folder/inner", "folder", "")) show(() -> new File(root, name).delete());
    }

    static void preferences() throws Exception {
        File folder = Files.createTempDirectory("preferences").toFile();
        System.setProperty("java.util.prefs.userRoot", folder.toString());
        var node = java.util.prefs.Preferences.userRoot().node("node");
        node.put("key", "value");
        node.sync();
        System.out.println(Files.readString(folder.toPath().resolve(".java/.userPrefs/node/prefs.xml")));
    }

    static void serialisation() throws Exception {
        for (Class<?> type : List.of(Plain.class, Initialised.class, Heir.class)) {
            System.out.println(ObjectStreamClass.lookup(type).getSerialVersionUID());
        }
        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(new Heir());
        var copy = (Plain) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        System.out.println(Arrays.hashCode(bytes.toByteArray()) + " " + copy.number + " " + copy.words);
    }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("streams").toRealPath().toFile();
        streams();
        queries();
        preferences();
        serialisation();
        var console = new FileInputStream(FileDescriptor.in);
        show(() -> System.console() + " " + (char) console.read() + " " + new String(console.readAllBytes()) + console.read());
        console.close();
        show(System.in::read);
    }
}
