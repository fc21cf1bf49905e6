import java.io.*;
import java.nio.ByteBuffer;
import java.security.KeyStore;
import javax.net.ssl.*;

/** What each kind of server offers on its two ports. */
class Site {
    static final int HTTP = 8080, HTTPS = 8443;
    private static final int BLOCK = 32 * 1024;

    static SSLContext tls() throws Exception {
        char[] password = "password".toCharArray();
        var keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(KeyStore.getInstance(new File("/keys.p12"), password), password);
        var context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        return context;
    }

    static String greeting(String server) {
        return "Hello from " + server + "\n";
    }

    /** Each 8 bytes of the stream hold their own position, so that any loss, repeat or swap shows. */
    private static ByteBuffer block(ByteBuffer block, long position) {
        for (int offset = 0; offset < BLOCK; offset += 8) block.putLong(offset, position + offset);
        return block;
    }

    static void generate(OutputStream output, long size) throws IOException {
        var block = ByteBuffer.allocate(BLOCK);
        for (long done = 0; done < size; done += BLOCK) output.write(block(block, done).array(), 0, (int) Math.min(BLOCK, size - done));
    }

    /** Gives the length of a stream that is as {@link #generate} writes it. */
    static long check(InputStream input) throws IOException {
        ByteBuffer expected = ByteBuffer.allocate(BLOCK), actual = ByteBuffer.allocate(BLOCK);
        long done = 0;
        for (int count; (count = input.readNBytes(actual.array(), 0, BLOCK)) > 0; done += count) {
            if (!actual.slice(0, count).equals(block(expected, done).slice(0, count))) throw new IOException("damage after " + done);
        }
        return done;
    }

    /** Announces the server, and ends the program with its input. */
    static void run() throws IOException {
        System.out.println("listening");
        System.in.readAllBytes();
        System.exit(0);
    }
}
