// What javac never emits, in a version 49 class assembled here: jsr and ret, wide forms, every stack shuffle,
// a loop with two entries, and narrowing by stores and returns.
// @javac -XDstringConcat=inline
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;

public class RawBytecodes extends ClassLoader {
    public interface Raw {
        int subroutine(int n);
        int nestedSubroutines(int n);
        int wide(int n);
        int shuffles(int n);
        int wideShuffles(int n);
        int twoEntries(int n);
        int stackAcrossLoop(int n);
        int booleanStore(int n);
        int handlerCoversItself(int n);
        byte narrowReturn(int n);
    }

    static final int NOP = 0, ICONST_0 = 3, ICONST_1 = 4, ICONST_2 = 5, ICONST_3 = 6, ICONST_5 = 8, BIPUSH = 16, ILOAD = 21,
        LLOAD = 22, FLOAD = 23, DLOAD = 24, ALOAD = 25, ILOAD_1 = 27, ILOAD_2 = 28, ALOAD_0 = 42, BALOAD = 51, ISTORE = 54,
        LSTORE = 55, FSTORE = 56, DSTORE = 57, ASTORE = 58, ISTORE_1 = 60, ISTORE_2 = 61, ASTORE_2 = 77, ASTORE_3 = 78,
        BASTORE = 84, POP = 87, POP2 = 88, DUP = 89, DUP_X1 = 90, DUP_X2 = 91, DUP2 = 92, DUP2_X1 = 93, DUP2_X2 = 94, SWAP = 95,
        IADD = 96, ISUB = 100, LSUB = 101, IMUL = 104, IDIV = 108, IAND = 126, IINC = 132, I2L = 133, I2F = 134, L2I = 136,
        F2D = 141, D2L = 143, IFEQ = 153, IFGT = 157, GOTO = 167, JSR = 168, RET = 169, IRETURN = 172, RETURN = 177,
        INVOKESPECIAL = 183, NEWARRAY = 188, WIDE = 196, GOTO_W = 200, JSR_W = 201, T_BOOLEAN = 4;

    final ByteArrayOutputStream poolBytes = new ByteArrayOutputStream(), methodBytes = new ByteArrayOutputStream();
    final DataOutputStream pool = new DataOutputStream(poolBytes), methods = new DataOutputStream(methodBytes);
    int constantCount = 1, methodCount;

    int text(String text) throws IOException {
        pool.write(1);
        pool.writeUTF(text);
        return constantCount++;
    }

    int constant(int tag, int... parts) throws IOException {
        pool.write(tag);
        shorts(pool, parts);
        return constantCount++;
    }

    static void shorts(DataOutputStream output, int... values) throws IOException {
        for (int value : values) output.writeShort(value);
    }

    void method(String name, String type, int[] handlers, int... code) throws IOException {
        shorts(methods, 1, text(name), text(type), 1, text("Code"), 0, 12 + code.length + 2 * handlers.length);
        shorts(methods, 20, 310, 0, code.length);
        for (int part : code) methods.write(part);
        shorts(methods, handlers.length / 4);
        shorts(methods, handlers);
        shorts(methods, 0);
        methodCount++;
    }

    void method(String name, int... code) throws IOException {
        method(name, "(I)I", new int[0], code);
    }

    Class<?> assemble() throws IOException {
        int self = constant(7, text("Old")), parent = constant(7, text("java/lang/Object"));
        int raw = constant(7, text("RawBytecodes$Raw")), init = constant(10, parent, constant(12, text("<init>"), text("()V")));
        method("<init>", "()V", new int[0], ALOAD_0, INVOKESPECIAL, 0, init, RETURN);
        // The subroutine at 14 triples n, while a value waits on the stack beneath it.
        method("subroutine", ILOAD_1, JSR, 0, 13, ILOAD_1, IADD, JSR_W, 0, 0, 0, 8, ILOAD_1, IADD, IRETURN,
            ASTORE_2, ILOAD_1, ICONST_3, IMUL, ISTORE_1, RET, 2);
        // The subroutine at 8 calls the one at 20 if n is odd; that one keeps its return address in local 300.
        method("nestedSubroutines", JSR, 0, 8, JSR, 0, 5, ILOAD_1, IRETURN,
            ASTORE_3, ILOAD_1, ICONST_1, IAND, IFEQ, 0, 6, JSR, 0, 5, RET, 3,
            WIDE, ASTORE, 1, 44, IINC, 1, 7, WIDE, RET, 1, 44);
        method("wide", GOTO_W, 0, 0, 0, 5, NOP, ALOAD_0, WIDE, ASTORE, 1, 9, WIDE, ALOAD, 1, 9, POP,
            ILOAD_1, WIDE, ISTORE, 1, 0, WIDE, IINC, 1, 0, 0x80, 1, WIDE, ILOAD, 1, 0, I2F, WIDE, FSTORE, 1, 1,
            WIDE, FLOAD, 1, 1, F2D, WIDE, DSTORE, 1, 2, WIDE, DLOAD, 1, 2, D2L, WIDE, LSTORE, 1, 3, WIDE, LLOAD, 1, 3, L2I, IRETURN);
        method("shuffles", ILOAD_1, ICONST_2, SWAP, DUP_X1, ICONST_3, DUP_X2, DUP2, ICONST_5, DUP2_X1, BIPUSH, 11, DUP2_X2, DUP, POP2,
            ISUB, IMUL, ISUB, IMUL, ISUB, IMUL, ISUB, IMUL, ISUB, IMUL, ISUB, IRETURN);
        // A long over an int, an int over a long, a long over a long, a long over two ints, two ints over a long.
        method("wideShuffles", ICONST_3, ILOAD_1, I2L, DUP2_X1, L2I, ISUB, DUP_X2, I2L, DUP2_X2, LSUB, LSUB, L2I,
            ICONST_5, I2L, DUP2_X2, L2I, IMUL, DUP2_X2, ISUB, I2L, LSUB, L2I, IMUL, ISUB, IRETURN);
        // An even n jumps into the middle of the loop at 15.
        method("twoEntries", ICONST_0, ISTORE_2, ILOAD_1, BIPUSH, 7, IAND, DUP, ISTORE_1, ICONST_1, IAND, IFEQ, 0, 8, NOP, NOP,
            IINC, 2, 100, IINC, 2, 1, IINC, 1, -1, ILOAD_1, IFGT, -1, -10, ILOAD_2, IRETURN);
        method("stackAcrossLoop", BIPUSH, 9, ICONST_0, ILOAD_1, IADD, IINC, 1, -1, ILOAD_1, IFGT, -1, -6, ISUB, IRETURN);
        method("booleanStore", ICONST_1, NEWARRAY, T_BOOLEAN, DUP, ICONST_0, ILOAD_1, BASTORE, ICONST_0, BALOAD, IRETURN);
        // The handler at 7 lies in its own range, and tries the division again with n + 1.
        method("handlerCoversItself", "(I)I", new int[] {0, 14, 7, 0},
            BIPUSH, 100, ILOAD_1, IDIV, IRETURN, NOP, NOP, POP, IINC, 1, 1, GOTO, -1, -11);
        method("narrowReturn", "(I)B", new int[0], ILOAD_1, IRETURN);

        var file = new ByteArrayOutputStream();
        var output = new DataOutputStream(file);
        shorts(output, 0xcafe, 0xbabe, 0, 49, constantCount);
        poolBytes.writeTo(output);
        shorts(output, 0x21, self, parent, 1, raw, 0, methodCount);
        methodBytes.writeTo(output);
        shorts(output, 0);
        return defineClass("Old", file.toByteArray(), 0, file.size());
    }

    public static void main(String[] args) throws Exception {
        Raw raw = (Raw) new RawBytecodes().assemble().getConstructor().newInstance();
        System.out.println(raw.stackAcrossLoop(100_000));
        long[] sums = new long[10];
        for (int n = 0; n < 25_000; n++) {
            sums[0] = sums[0] * 31 + raw.subroutine(n);
            sums[1] = sums[1] * 31 + raw.nestedSubroutines(n);
            sums[2] = sums[2] * 31 + raw.wide(n);
            sums[3] = sums[3] * 31 + raw.shuffles(n);
            sums[4] = sums[4] * 31 + raw.wideShuffles(n);
            sums[5] = sums[5] * 31 + raw.twoEntries(n);
            sums[6] = sums[6] * 31 + raw.stackAcrossLoop(n & 3);
            sums[7] = sums[7] * 31 + raw.booleanStore(n);
            sums[8] = sums[8] * 31 + raw.handlerCoversItself(n % 200);
            sums[9] = sums[9] * 31 + raw.narrowReturn(n);
        }
        for (long sum : sums) System.out.println(sum);
    }
}
