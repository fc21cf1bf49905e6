import java.io.ByteArrayOutputStream;
import java.lang.classfile.Opcode;
import java.util.*;

class Bytes extends ByteArrayOutputStream {
    int items;

    Bytes u1(int value) {
        write(value);
        return this;
    }

    Bytes u2(int... values) {
        for (int value : values) u1(value >> 8).u1(value);
        return this;
    }

    Bytes item() {
        items++;
        return this;
    }

    Bytes add(Bytes other) {
        writeBytes(other.toByteArray());
        return this;
    }

    Bytes table(Bytes other) {
        return u2(other.items).add(other);
    }
}

/** A class file in the making. All of it is public. */
class Source implements Flags {
    final String name;
    final int flags;
    final Bytes pool = new Bytes(), interfaces = new Bytes(), fields = new Bytes(), methods = new Bytes();
    Bytes listed;
    String superclass = "java/lang/Object";
    int version = 55;

    Source(String name, int flags) {
        this.name = name;
        this.flags = PUBLIC | flags;
    }

    int text(String text) {
        pool.item().u1(1).u2(text.length()).writeBytes(text.getBytes());
        return pool.items;
    }

    int constant(int tag, int... parts) {
        return pool.item().u1(tag).u2(parts).items;
    }

    /** {@code #index}, {@code Class} or {@code Class.member:descriptor}. */
    int operand(String word, boolean inInterface) {
        if (word.startsWith("#")) return Integer.parseInt(word.substring(1));
        int dot = word.indexOf('.'), colon = word.indexOf(':');
        if (dot < 0) return constant(7, text(word));
        int signature = constant(12, text(word.substring(dot + 1, colon)), text(word.substring(colon + 1)));
        return constant(inInterface ? 11 : word.contains("(") ? 10 : 9, type(word.substring(0, dot)), signature);
    }

    int type(String name) {
        return operand(name, false);
    }

    Bytes attribute(String name, Bytes contents) {
        return contents == null ? new Bytes() : new Bytes().item().u2(text(name), 0, contents.size()).add(contents);
    }

    Source version(int major) {
        version = major;
        return this;
    }

    Source extend(String name) {
        superclass = name;
        return this;
    }

    Source implement(String name) {
        interfaces.item().u2(type(name));
        return this;
    }

    /** Gives the file a ValueTypes attribute, even without names. */
    Source lists(String... names) {
        if (listed == null) listed = new Bytes();
        for (String each : names) listed.item().u2(type(each));
        return this;
    }

    Source field(int flags, String name, String type) {
        fields.item().u2(PUBLIC | flags, text(name), text(type), 0);
        return this;
    }

    /** A field with the functions {@code get_name(object)} and {@code set_name(object, content)}, which copies a value. */
    Source property(int flags, String field, String type) {
        String self = "L" + name + ";", operand = " " + name + "." + field + ":" + type + " ";
        char kind = "iiiiilfda".charAt("ZBCSIJFDL".indexOf(type.charAt(0)));
        boolean isStatic = (flags & STATIC) != 0, copies = !isStatic && (this.flags & VALUE) != 0;
        String store = isStatic ? "putstatic" : copies ? "withfield" : "putfield";
        return field(flags, field, type)
            .function("get_" + field, "(" + self + ")" + type, (isStatic ? "getstatic" : "aload_0 getfield") + operand + kind + "return")
            .function("set_" + field, "(" + self + type + ")" + (copies ? self : "V"), "aload_0 " + kind + "load_1 " + store + operand + (copies ? "areturn" : "return"));
    }

    Source function(String name, String descriptor, String code) {
        return method(STATIC, name, descriptor, code);
    }

    /** Between {@code loop}, with the types of the locals, and {@code again}, the code repeats while local 0 counts down. */
    Source method(int flags, String name, String descriptor, String text) {
        Bytes code = new Bytes(), frames = null;
        int loop = 0;
        for (Iterator<String> words = List.of(text.replace('\n', ' ').split(" ")).iterator(); words.hasNext(); ) {
            String word = words.next();
            switch (word) {
                case "loop" -> {
                    String[] locals = words.next().split(",");
                    frames = new Bytes().u2(1).u1(255).u2(loop = code.size(), locals.length);
                    for (String local : locals) frames.add(local.equals("I") ? new Bytes().u1(1) : new Bytes().u1(7).u2(type(local)));
                    frames.u2(0);
                }
                case "again" -> code.u1(Opcode.IINC.bytecode()).u1(0).u1(-1).u1(Opcode.ILOAD_0.bytecode()).u1(Opcode.IFGT.bytecode()).u2(loop - code.size() + 1);
                case "ldc" -> code.u1(Opcode.LDC_W.bytecode()).u2(constant(8, text(words.next())));
                case "defaultvalue" -> code.u1(0xCB).u2(operand(words.next(), false));
                case "withfield" -> code.u1(0xCC).u2(operand(words.next(), false));
                default -> {
                    Opcode opcode = Opcode.valueOf(word.toUpperCase(Locale.ROOT));
                    code.u1(opcode.bytecode());
                    if (opcode.sizeIfFixed() > 1) code.u2(operand(words.next(), opcode == Opcode.INVOKEINTERFACE));
                    for (int size = 3; size < opcode.sizeIfFixed(); size++) code.u1(Integer.parseInt(words.next()));
                }
            }
        }
        Bytes body = new Bytes().u2(10, 4, 0, code.size()).add(code).u2(0).table(attribute("StackMapTable", frames));
        methods.item().u2(PUBLIC | flags, text(name), text(descriptor)).table(attribute("Code", body));
        return this;
    }

    byte[] finish() {
        Bytes rest = new Bytes().u2(flags, type(name), type(superclass)).table(interfaces).table(fields).table(methods)
            .table(attribute("ValueTypes", listed == null ? null : new Bytes().table(listed)));
        return new Bytes().u2(0xCAFE, 0xBABE, 0, version, pool.items + 1).add(pool).add(rest).toByteArray();
    }
}
