import ibrik.Checkpoint;
import java.io.Serial;
import java.security.NoSuchAlgorithmException;
import java.security.Provider;
import java.security.SecureRandom;
import java.security.SecureRandomSpi;
import java.security.Security;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.random.RandomGenerator.JumpableGenerator;
import java.util.random.RandomGenerator.SplittableGenerator;
import java.util.random.RandomGeneratorFactory;

/** Every generator differs after a restore, unless the program has seeded it. */
public class Generators {
    static final Map<String, Supplier<Object>> UNSEEDED = new LinkedHashMap<>();
    static final Map<String, RandomGenerator> SEEDED = new LinkedHashMap<>();
    /** For each of those, the number that follows its first. */
    static final Map<String, Long> SECOND = new LinkedHashMap<>();

    static final class Subclass extends Random {
        @Serial private static final long serialVersionUID = 1;
    }

    /** Another provider's, whose state only its own methods know. */
    public static final class Foreign extends SecureRandomSpi {
        @Serial private static final long serialVersionUID = 1;
        private long state;

        @Override protected void engineSetSeed(byte[] seed) {
            for (byte part : seed) state = state * 31 + part;
        }

        @Override protected void engineNextBytes(byte[] bytes) {
            new Random(state++).nextBytes(bytes);
        }

        @Override protected byte[] engineGenerateSeed(int length) {
            return new byte[length];
        }
    }

    /** Some libraries replace the methods and leave the provider unused. */
    static final class Replaced extends SecureRandom {
        @Serial private static final long serialVersionUID = 1;
        private final Foreign engine = new Foreign();

        @Override public void setSeed(byte[] seed) {
            engine.engineSetSeed(seed);
        }

        @Override public void nextBytes(byte[] bytes) {
            engine.engineNextBytes(bytes);
        }
    }

    static void unseeded(String name, RandomGenerator generator) {
        generator.nextInt();
        UNSEEDED.put(name, generator::nextLong);
    }

    static void seeded(String name, Supplier<RandomGenerator> maker) {
        RandomGenerator generator = maker.get(), twin = maker.get();
        Report.check(generator.nextLong() == twin.nextLong(), name + " is repeatable");
        SEEDED.put(name, generator);
        SECOND.put(name, twin.nextLong());
    }

    static <T extends Random> T withSeed(T random) {
        random.setSeed(7);
        return random;
    }

    static SecureRandom secure(String algorithm) {
        try {
            return SecureRandom.getInstance(algorithm);
        } catch (NoSuchAlgorithmException absent) {
            throw new AssertionError(absent);
        }
    }

    static void plain() {
        unseeded("Random", new Random());
        unseeded("subclass", new Subclass());
        UNSEEDED.put("new Random", () -> new Random().nextLong());
        Random gaussian = new Random();
        gaussian.nextGaussian();
        UNSEEDED.put("the second of two Gaussians", gaussian::nextGaussian);
        Math.random();
        UNSEEDED.put("Math.random", Math::random);
        UNSEEDED.put("StrictMath.random", StrictMath::random);
        unseeded("ThreadLocalRandom", ThreadLocalRandom.current());
        unseeded("stream of splits", new SplittableRandom().splits(1).findFirst().orElseThrow());
        unseeded("split from an unseeded source", new SplittableRandom(1).split(new SplittableRandom()));
        seeded("split from a seeded source", () -> new SplittableRandom().split(new SplittableRandom(1)));
        seeded("setSeed", () -> withSeed(new Random()));
        seeded("setSeed of a subclass", () -> withSeed(new Subclass()));
        // The last of many comes from compiled code, and the others are dead by the checkpoint.
        Random last = null;
        for (int i = 0; i < 5000; i++) last = new Random();
        unseeded("the last of many", last);
    }

    static void family(String name) {
        RandomGeneratorFactory<RandomGenerator> factory = RandomGeneratorFactory.of(name);
        unseeded(name, factory.create());
        UNSEEDED.put("new " + name, () -> factory.create().nextLong());
        seeded("seeded " + name, () -> factory.create(7));
        if (factory.create() instanceof SplittableGenerator parent) {
            unseeded("split " + name, parent.split().split());
            seeded("split seeded " + name, () -> ((SplittableGenerator) factory.create(7)).split());
        } else if (factory.create() instanceof JumpableGenerator parent) {
            unseeded("copied " + name, parent.copyAndJump());
            seeded("copied seeded " + name, () -> ((JumpableGenerator) factory.create(7)).copy());
        }
    }

    static void secure() {
        for (String name : new String[] {"NativePRNG", "NativePRNGBlocking", "SHA1PRNG", "DRBG"}) {
            unseeded(name, secure(name));
            UNSEEDED.put("new " + name, () -> secure(name).nextLong());
            SecureRandom supplemented = secure(name);
            supplemented.nextInt();
            UNSEEDED.put(name + " with a further seed", () -> withSeed(supplemented).nextLong());
        }
        for (String mechanism : new String[] {"HMAC_DRBG", "CTR_DRBG"}) {
            Security.setProperty("securerandom.drbg.config", mechanism);
            unseeded(mechanism, secure("DRBG"));
        }
        seeded("seeded SHA1PRNG", () -> withSeed(secure("SHA1PRNG")));
        UUID.randomUUID();
        UNSEEDED.put("UUID", UUID::randomUUID);
        Provider provider = new Provider("Foreign", "1", "") {};
        provider.put("SecureRandom.Foreign", Foreign.class.getName());
        Security.addProvider(provider);
        unseeded("another provider", secure("Foreign"));
        unseeded("a subclass of SecureRandom", new Replaced());
    }

    public static void main(String[] arguments) throws Exception {
        plain();
        // The remaining algorithms are first used after the restore.
        for (String name : new String[] {"Random", "SplittableRandom", "L32X64MixRandom", "L128X1024MixRandom", "Xoshiro256PlusPlus"}) {
            family(name);
        }
        secure();
        SynchronousQueue<Long> numbers = new SynchronousQueue<>();
        Runnable draw = () -> {
            ThreadLocalRandom own = ThreadLocalRandom.current();
            try {
                numbers.put(numbers.take() + own.nextLong());
            } catch (InterruptedException impossible) {
                throw new AssertionError(impossible);
            }
        };
        Thread waiting = Thread.ofVirtual().start(draw);
        while (waiting.getState() != Thread.State.WAITING) Thread.sleep(1);

        Checkpoint.here();

        UNSEEDED.forEach((name, next) -> Report.differs(name, next.get()));
        SEEDED.forEach((name, generator) -> Report.check(generator.nextLong() == SECOND.get(name), name + " goes on"));
        Report.differs("an algorithm that is new", RandomGenerator.of("L64X128MixRandom").nextLong());
        numbers.put(0L);
        Report.differs("ThreadLocalRandom of a waiting thread", numbers.take());
        Thread.ofPlatform().start(draw);
        numbers.put(0L);
        Report.differs("ThreadLocalRandom of a new thread", numbers.take());
    }
}
