// Hashes and ciphers, for each length, in pieces, in place and overlapping.
// @sources digest
// @javac -XDstringConcat=inline
// @stress 20000
import java.nio.ByteBuffer;
import java.security.*;
import java.security.spec.AlgorithmParameterSpec;
import java.util.*;
import javax.crypto.*;
import javax.crypto.spec.*;

public class Cryptography {
    static final Random RANDOM = new Random(3);
    static final byte[] TEXT = bytes(140_000);

    static byte[] bytes(int length) {
        var bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static void hash(String name) throws Exception {
        var digest = MessageDigest.getInstance(name);
        for (int length = 0; length < 400; length += 1 + length / 20) {
            digest.update(TEXT, 1, length % 70);
            var copy = (MessageDigest) digest.clone();
            digest.update(TEXT, length % 9, length);
            Digest.add(digest.digest());
            Digest.add(copy.digest());
        }
        Digest.add(digest.digest(TEXT));
        Digest.print(name);
    }

    /** Some counters are about to carry into each of their bytes. */
    static AlgorithmParameterSpec parameters(String name, int length) {
        byte[] start = bytes(name.startsWith("DES") ? 8 : name.startsWith("AES") ? 16 : 12);
        if (length % 3 == 0) Arrays.fill(start, length % 8, start.length, (byte) -1);
        if (name.equals("ChaCha20")) return new ChaCha20ParameterSpec(start, length % 2 == 0 ? length : -100);
        return name.contains("ECB") ? null : name.contains("GCM") ? new GCMParameterSpec(128, start) : new IvParameterSpec(start);
    }

    static void crypt(String name, int keyLength, int length) throws Exception {
        var key = new SecretKeySpec(bytes(keyLength), name.split("[/-]")[0]);
        var parameters = parameters(name, length);
        var ciphers = new Cipher[3];
        for (int i = 0; i < ciphers.length; i++) {
            (ciphers[i] = Cipher.getInstance(name)).init(i == 0 ? Cipher.ENCRYPT_MODE : Cipher.DECRYPT_MODE, key, parameters);
            if (name.contains("GCM") || name.contains("Poly")) ciphers[i].updateAAD(TEXT, 5, length % 41);
        }
        var buffer = new byte[length + 80];
        int cut = RANDOM.nextInt(length + 1), size = ciphers[0].update(TEXT, 3, cut, buffer, 20);
        size += ciphers[0].doFinal(TEXT, 3 + cut, length - cut, buffer, 20 + size);
        Digest.add(Arrays.hashCode(buffer));

        var spoiled = ByteBuffer.allocateDirect(size).put(buffer, 20, size).flip();
        if (length % 2 == 1) spoiled.put(cut % size, (byte) ~spoiled.get(cut % size));
        var output = ByteBuffer.allocate(size);
        Digest.attempt(() -> ciphers[1].doFinal(spoiled, output) + output.flip().hashCode());

        int to = 20 - length % 3 * 7, restored = ciphers[2].doFinal(buffer, 20, size, buffer, to);
        if (!Arrays.equals(buffer, to, to + restored, TEXT, 3, 3 + length)) System.out.println(name + " fails for " + length);
        Digest.attempt(() -> ciphers[2].doFinal(buffer, 100, length, buffer, 0));
    }

    public static void main(String[] args) throws Exception {
        for (String name : "MD5 SHA-1 SHA-224 SHA-256 SHA-384 SHA-512 SHA-512/256 SHA3-256".split(" ")) hash(name);
        var names = "AES/ECB/PKCS5Padding AES/CBC/PKCS5Padding AES/CTR/NoPadding AES/GCM/NoPadding AES/CFB/NoPadding "
                + "DES/CBC/PKCS5Padding DES/CTR/NoPadding ChaCha20 ChaCha20-Poly1305";
        for (String name : names.split(" ")) {
            boolean isSlow = name.startsWith("DES") || name.contains("CFB");
            for (int length = 0; length < (isSlow ? 40 : 1400); length += 5 + length / 3) {
                crypt(name, name.startsWith("DES") ? 8 : name.startsWith("AES") ? 16 + RANDOM.nextInt(3) * 8 : 32, length);
            }
            if (!isSlow && !name.equals("ChaCha20")) crypt(name, 32, TEXT.length - 4);
            Digest.print(name);
        }
    }
}
