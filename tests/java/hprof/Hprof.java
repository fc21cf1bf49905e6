import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;

/** Reads a heap dump with ids of 8 bytes. A reference is given as its id, a {@code Long}; a {@code long} as its text. */
final class Hprof {
    private record Field(String name, int type) {}
    private record Type(long parent, Map<String, Object> statics, List<Field> fields) {}

    private static final int REFERENCE = 2;
    private static final int[] SIZES = {0, 0, 8, 0, 1, 2, 4, 8, 1, 2, 4, 8};

    private final ByteBuffer file;
    private final Map<Long, String> texts = new HashMap<>(), classNames = new HashMap<>();
    private final Map<Integer, String> classesBySerial = new HashMap<>();
    private final Map<Long, Type> types = new HashMap<>();
    /** Where each object's entry starts. */
    private final Map<Long, Integer> objects = new HashMap<>();
    final Set<String> frames = new TreeSet<>();
    final Set<Long> roots = new HashSet<>(), threads = new HashSet<>();

    Hprof(Path path) throws IOException {
        file = ByteBuffer.wrap(Files.readAllBytes(path));
        if (!text(19).equals("JAVA PROFILE 1.0.2\0") || file.getInt() != 8) throw new IOException("no dump");
        skip(8);
        int tag = 0;
        while (file.hasRemaining()) {
            tag = file.get();
            int length = file.getInt(file.position() + 4), end = skip(8) + length;
            switch (tag) {
                case 1 -> texts.put(file.getLong(), text(length - 8));
                case 2 -> {
                    int serial = file.getInt();
                    long id = file.getLong();
                    String name = texts.get(file.getLong(skip(4)));
                    classNames.put(id, name);
                    classesBySerial.put(serial, name);
                }
                case 4 -> frames.add(classesBySerial.get(file.getInt(end - 8)) + "." + texts.get(file.getLong(skip(8))));
                case 0x1c -> {
                    while (file.position() < end) entry();
                    if (file.position() != end) throw new IOException("an entry leaves its segment");
                }
                default -> {}
            }
            file.position(end);
        }
        if (tag != 0x2c) throw new IOException("no end");
    }

    private int skip(int count) {
        return file.position(file.position() + count).position();
    }

    private String text(int length) {
        return new String(file.array(), skip(length) - length, length, StandardCharsets.UTF_8);
    }

    private void entry() throws IOException {
        int start = file.position(), tag = file.get() & 0xff;
        long id = file.getLong();
        switch (tag) {
            case 0xff, 5, 7 -> {}
            case 4, 6 -> skip(4);
            case 1, 2, 3, 8 -> skip(8);
            case 0x20 -> type(id);
            case 0x21 -> skip(16 + file.getInt(start + 21));
            case 0x22 -> skip(16 + 8 * file.getInt(start + 13));
            case 0x23 -> skip(9 + SIZES[file.get(start + 17)] * file.getInt(start + 13));
            default -> throw new IOException("entry " + tag);
        }
        if (tag == 8) threads.add(id);
        if (tag < 0x20 || tag == 0xff) roots.add(id);
        else if (objects.put(id, start) != null) throw new IOException("two objects have one id");
    }

    private void type(long id) {
        var type = new Type(file.getLong(skip(4)), new HashMap<>(), new ArrayList<>());
        skip(6 * 8 + 4 + 2);
        for (int count = file.getChar(); count > 0; count--) type.statics.put(texts.get(file.getLong()), value(file.get()));
        for (int count = file.getChar(); count > 0; count--) type.fields.add(new Field(texts.get(file.getLong()), file.get()));
        types.put(id, type);
    }

    private Object value(int type) {
        return switch (type) {
            case REFERENCE -> file.getLong();
            case 4 -> file.get() != 0;
            case 5 -> file.getChar();
            case 6 -> file.getFloat();
            case 7 -> file.getDouble();
            case 8 -> file.get();
            case 9 -> file.getShort();
            case 10 -> file.getInt();
            default -> file.getLong() + "L";
        };
    }

    Object staticField(String className, String name) {
        long id = classNames.entrySet().stream().filter(entry -> entry.getValue().equals(className)).findAny().orElseThrow().getKey();
        return types.get(id).statics.get(name);
    }

    boolean has(long id) {
        return objects.containsKey(id);
    }

    String classOf(long id) {
        int start = objects.get(id);
        return switch (file.get(start)) {
            case 0x20 -> "class " + classNames.get(id);
            case 0x21 -> classNames.get(file.getLong(start + 13));
            case 0x22 -> classNames.get(file.getLong(start + 17));
            default -> "[" + "ZCFDBSIJ".charAt(file.get(start + 17) - 4);
        };
    }

    /** The fields of an instance, of which a subclass's hide its parents', or the elements of an array by their indices. */
    Map<String, Object> contents(long id) {
        int start = objects.get(id), tag = file.get(start);
        if (tag == 0x20) return types.get(id).statics;
        var contents = new LinkedHashMap<String, Object>();
        file.position(start + (tag == 0x23 ? 18 : 25));
        for (var type = tag == 0x21 ? types.get(file.getLong(start + 13)) : null; type != null; type = types.get(type.parent)) {
            for (var field : type.fields) contents.putIfAbsent(field.name, value(field.type));
        }
        if (tag == 0x21 && file.position() != start + 25 + file.getInt(start + 21)) throw new AssertionError("the fields do not fit");
        for (int i = 0; tag != 0x21 && i < file.getInt(start + 13); i++) contents.put("" + i, value(tag == 0x22 ? REFERENCE : file.get(start + 17)));
        return contents;
    }

    Object field(long id, String name) {
        return contents(id).get(name);
    }

    long danglingReferences() {
        var holders = objects.keySet().stream().filter(id -> file.get(objects.get(id)) != 0x23);
        var references = holders.flatMap(id -> contents(id).values().stream()).filter(value -> value instanceof Long id && id != 0);
        return references.filter(id -> !objects.containsKey(id)).count() + roots.stream().filter(id -> !objects.containsKey(id)).count();
    }
}
