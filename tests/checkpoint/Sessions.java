import ibrik.Checkpoint;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.security.Security;
import java.util.HexFormat;
import java.util.Map;
import javax.crypto.SecretKey;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;

/** TLS resumes no session from before the checkpoint, and each restore has its own key for tickets. */
public class Sessions {
    static SSLContext context() throws Exception {
        SSLContext context = SSLContext.getInstance("TLSv1.2");
        context.init(null, new javax.net.ssl.TrustManager[0], null);
        return context;
    }

    /** Connects two engines without a certificate, and gives the time at which their session was made. */
    static long handshake(SSLContext clients, SSLContext servers) throws Exception {
        SSLEngine[] engines = {clients.createSSLEngine("peer", 443), servers.createSSLEngine()};
        ByteBuffer[] wires = {ByteBuffer.allocate(1 << 16), ByteBuffer.allocate(1 << 16)};
        for (SSLEngine engine : engines) {
            engine.setUseClientMode(engine == engines[0]);
            engine.setEnabledCipherSuites(new String[] {"TLS_ECDH_anon_WITH_AES_128_CBC_SHA"});
            engine.beginHandshake();
        }
        for (int side = 0, done = 0; done < 2; side ^= 1) {
            SSLEngine engine = engines[side];
            done = engine.getHandshakeStatus() == HandshakeStatus.NOT_HANDSHAKING ? done + 1 : 0;
            switch (engine.getHandshakeStatus()) {
                case NEED_TASK -> engine.getDelegatedTask().run();
                case NEED_WRAP -> engine.wrap(ByteBuffer.allocate(0), wires[side]);
                case NEED_UNWRAP -> {
                    engine.unwrap(wires[side ^ 1].flip(), ByteBuffer.allocate(1 << 16));
                    wires[side ^ 1].compact();
                }
                default -> {}
            }
        }
        return engines[0].getSession().getCreationTime();
    }

    static Object field(Object holder, String name) throws Exception {
        Field field = holder.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(holder);
    }

    public static void main(String[] arguments) throws Exception {
        Security.setProperty("jdk.tls.disabledAlgorithms", "");
        SSLContext clients = context(), servers = context();
        long made = handshake(clients, servers);
        Report.check(handshake(clients, servers) == made, "a session is resumed");

        Checkpoint.here();

        Report.check(handshake(clients, servers) > made, "no old session is resumed");
        Map<?, ?> keys = (Map<?, ?>) field(servers.getServerSessionContext(), "keyHashMap");
        Report.check(keys.size() == 1, "there is one key for tickets");
        SecretKey key = (SecretKey) field(keys.values().iterator().next(), "key");
        Report.differs("the key for tickets", HexFormat.of().formatHex(key.getEncoded()));
    }
}
