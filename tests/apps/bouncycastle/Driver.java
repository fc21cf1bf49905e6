import java.security.*;
import java.util.HexFormat;
import javax.crypto.*;
import javax.crypto.spec.*;
import org.bouncycastle.crypto.generators.SCrypt;
import org.bouncycastle.jce.provider.BouncyCastleProvider;

/** Bouncy Castle, as a provider, hashes and encrypts, and signs what the JDK's own providers then verify. */
public class Driver {
    public static void main(String[] args) throws Exception {
        Security.addProvider(new BouncyCastleProvider());
        byte[] key = SCrypt.generate(new byte[] {1}, new byte[] {2}, 1024, 8, 1, 32), data = new byte[1 << 20];
        for (String name : new String[] {"AES/GCM/NoPadding", "Twofish/CTR/NoPadding", "Serpent/CTR/NoPadding", "ChaCha20-Poly1305"}) {
            Cipher cipher = Cipher.getInstance(name, "BC");
            cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key, name.split("[/-]")[0]), new IvParameterSpec(new byte[12]));
            data = cipher.doFinal(data);
        }
        for (String name : new String[] {"SHA3-256", "BLAKE2B-256", "RIPEMD160", "WHIRLPOOL", "SKEIN-512-256"}) {
            System.out.println(name + " " + HexFormat.of().formatHex(MessageDigest.getInstance(name, "BC").digest(data)));
        }
        for (String[] names : new String[][] {{"RSA", "SHA256withRSA"}, {"EC", "SHA256withECDSA"}, {"Ed25519", "Ed25519"}}) {
            KeyPair pair = KeyPairGenerator.getInstance(names[0]).generateKeyPair();
            Signature signer = Signature.getInstance(names[1], "BC"), verifier = Signature.getInstance(names[1]);
            signer.initSign(pair.getPrivate());
            signer.update(key);
            verifier.initVerify(pair.getPublic());
            verifier.update(key);
            System.out.println(names[1] + " " + verifier.getProvider().getName() + " " + verifier.verify(signer.sign()));
        }
    }
}
