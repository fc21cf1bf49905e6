// Appends, syncs and renames until it is killed. A line on standard output promises that something is durable.
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.Random;

public class Crashes {
    static final int SEGMENT = 200_000;
    static final Random RANDOM = new Random();

    interface Work {
        void run() throws IOException;
    }

    /** The bytes of an endless stream, from a position on. */
    static byte[] stream(long start, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) bytes[i] = (byte) ((start + i) % 251 + 1);
        return bytes;
    }

    static void promise(String what, long number) {
        System.out.print(new StringBuilder(what).append(' ').append(number).append('\n'));
    }

    static File segment(long number) {
        return new File("log", Long.toString(number));
    }

    /** The stream goes into numbered segments, of which at least the last two are kept. */
    static void append() throws IOException {
        new File("log").mkdir();
        long last = 0;
        for (String name : new File("log").list()) last = Math.max(last, Long.parseLong(name));
        for (long end = last * SEGMENT + segment(last).length(); ; segment(end / SEGMENT - 3).delete()) {
            try (var output = new FileOutputStream(segment(end / SEGMENT), true)) {
                do {
                    int length = (int) Math.min(1 + RANDOM.nextInt(9000), SEGMENT - end % SEGMENT);
                    output.write(stream(end, length));
                    end += length;
                    if (RANDOM.nextInt(4) > 0) {
                        output.getFD().sync();
                        promise("log", end);
                    }
                } while (end % SEGMENT != 0);
            }
        }
    }

    /** Replaces a file with the next version: its number, and a part of the stream whose length that decides. */
    static void replace() throws IOException {
        Path state = Path.of("state"), draft = Path.of("state.new");
        for (long version = Files.exists(state) ? ByteBuffer.wrap(Files.readAllBytes(state)).getLong() : 0; ; ) {
            version++;
            try (var channel = FileChannel.open(draft, CREATE, TRUNCATE_EXISTING, WRITE)) {
                channel.write(ByteBuffer.allocate(8).putLong(0, version));
                channel.write(ByteBuffer.wrap(stream(version, (int) (version * 7919 % 20_000))));
                if (version % 2 == 0) channel.force(true);
            }
            Files.move(draft, state, ATOMIC_MOVE);
            try (var folder = FileChannel.open(Path.of("."))) {
                folder.force(true);
            }
            promise("state", version);
        }
    }

    /** Counts through a mapping, and fills files without a name, whose size forces checkpoints. */
    static void churn() throws IOException {
        try (var channel = FileChannel.open(Path.of("counter"), CREATE, READ, WRITE)) {
            var counter = channel.map(FileChannel.MapMode.READ_WRITE, 0, 8);
            for (byte[] bytes = stream(0, 600_000); ; ) {
                try (var scratch = FileChannel.open(Path.of("scratch"), CREATE, WRITE, DELETE_ON_CLOSE)) {
                    scratch.write(ByteBuffer.wrap(bytes, 0, RANDOM.nextInt(bytes.length)));
                    counter.putLong(0, counter.getLong(0) + 1);
                    counter.force();
                    promise("counter", counter.getLong(0));
                }
            }
        }
    }

    public static void main(String[] arguments) {
        for (Work work : new Work[] {Crashes::append, Crashes::replace, Crashes::churn}) {
            new Thread(() -> {
                try {
                    work.run();
                } catch (IOException | RuntimeException failure) {
                    failure.printStackTrace();
                    System.exit(1);
                }
            }).start();
        }
    }
}
