// A thread that sleeps 1 ms at a time keeps waking while a huge method is compiled, and while other threads compute.
// Wake-ups are compared with those of an idle spell, so that a loaded host does not decide the verdict.
// @options -XX:CompileThreshold=500
// @modes mixed wide-references
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.IntUnaryOperator;

public class Punctuality extends ClassLoader {
    /** It takes 20 bytes of bytecode a step. */
    static final int STEPS = 2500, CALLS = 1500, LOCALS = 8;
    static final long MILLISECOND = 1_000_000;

    static volatile boolean done;
    static volatile long wakeUps, worstGap, timeInLongGaps;

    static void hugeBody(CodeBuilder code) {
        for (int local = 0; local < LOCALS; local++) code.iload(1).bipush(local).iadd().istore(2 + local);
        for (int step = 0; step < STEPS; step++) {
            int target = 2 + step % LOCALS, source = 2 + (step * 5 + 1) % LOCALS, factor = 3 + 2 * step;
            code.iload(source).bipush(1 << step % 7).iand()
                .ifThen(then -> then.iload(target).sipush(factor).imul().iload(source).iadd().istore(target));
        }
        code.iload(2);
        for (int local = 1; local < LOCALS; local++) code.iload(2 + local).ixor();
        code.ireturn();
    }

    IntUnaryOperator huge() throws Exception {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Huge"), type -> type
            .withInterfaceSymbols(ClassDesc.of("java.util.function.IntUnaryOperator"))
            .withMethodBody(INIT_NAME, MTD_void, ClassFile.ACC_PUBLIC, code -> code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_())
            .withMethodBody("applyAsInt", MethodTypeDesc.of(CD_int, CD_int), ClassFile.ACC_PUBLIC, Punctuality::hugeBody));
        return (IntUnaryOperator) defineClass("Huge", bytes, 0, bytes.length).getConstructor().newInstance();
    }

    static void tick() {
        for (long last = System.nanoTime(); !done; wakeUps++) {
            try {
                Thread.sleep(1);
            } catch (InterruptedException unexpected) {
                throw new AssertionError(unexpected);
            }
            long gap = System.nanoTime() - last;
            last += gap;
            worstGap = Math.max(worstGap, gap);
            if (gap > 100 * MILLISECOND) timeInLongGaps += gap;
        }
    }

    record Outcome(int hash, boolean keptWaking, boolean neverShutOut) {}

    static Outcome measure() throws Exception {
        IntUnaryOperator huge = new Punctuality().huge();
        done = false;
        wakeUps = 0;
        var sleeper = new Thread(Punctuality::tick);
        sleeper.start();
        long start = System.nanoTime();
        while (wakeUps < 100) Thread.sleep(10);
        double idleRate = (double) wakeUps / (System.nanoTime() - start);

        long wakeUpsBefore = wakeUps;
        worstGap = timeInLongGaps = 0;
        start = System.nanoTime();
        int hash = 0;
        for (int call = 0; call < CALLS; call++) hash += huge.applyAsInt(call);
        // A compiler that works in the background gets the time to do so.
        for (int call = 0; System.nanoTime() - start < 600 * MILLISECOND; call++) huge.applyAsInt(call);
        long elapsed = System.nanoTime() - start;
        double busyRate = (double) (wakeUps - wakeUpsBefore) / elapsed;
        done = true;
        sleeper.join();

        System.err.println("worst gap " + worstGap / 1000 + " us; " + (wakeUps - wakeUpsBefore) + " wake-ups in " + elapsed / MILLISECOND + " ms");
        // Where the host has fewer cores than there are CPUs, its own time slices come on top.
        int slowdown = Runtime.getRuntime().availableProcessors() == 1 ? 5 : 25;
        return new Outcome(hash, busyRate > idleRate / slowdown, timeInLongGaps < elapsed / 5);
    }

    public static void main(String[] args) throws Exception {
        // The host may stall the machine once. Each attempt compiles a new class, so a fault of the scheduler shows in all.
        Outcome outcome = measure();
        for (int attempt = 1; attempt < 3 && !(outcome.keptWaking && outcome.neverShutOut); attempt++) outcome = measure();
        System.out.println(outcome.hash);
        System.out.println("kept waking: " + outcome.keptWaking);
        System.out.println("never shut out for long: " + outcome.neverShutOut);
    }
}
