import ibrik.Checkpoint;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Uses the loops that choose their instructions by the processor, before its checkpoint and after. */
public class Processors {
    static final byte[] TEXT = new byte[1500];

    /** Half of a job is done, and the rest gives its result. */
    interface Rest {
        Object finish() throws Exception;
    }

    static List<Rest> begin() throws Exception {
        var jobs = new ArrayList<Rest>();
        for (String name : "MD5 SHA-1 SHA-256 SHA-512 SHA3-256".split(" ")) {
            var digest = MessageDigest.getInstance(name);
            digest.update(TEXT);
            jobs.add(() -> Arrays.hashCode(digest.digest(TEXT)));
        }
        for (String name : "AES/CBC/PKCS5Padding AES/CTR/NoPadding AES/GCM/NoPadding ChaCha20-Poly1305".split(" ")) {
            var cipher = Cipher.getInstance(name);
            var start = new IvParameterSpec(TEXT, 40, name.startsWith("AES") ? 16 : 12);
            var key = new SecretKeySpec(TEXT, 0, 32, name.split("[/-]")[0]);
            cipher.init(Cipher.ENCRYPT_MODE, key, name.contains("GCM") ? new GCMParameterSpec(128, start.getIV()) : start);
            cipher.update(TEXT);
            jobs.add(() -> Arrays.hashCode(cipher.doFinal(TEXT)));
        }
        for (Checksum sum : List.of(new CRC32(), new CRC32C())) {
            sum.update(TEXT);
            jobs.add(() -> {
                sum.update(TEXT);
                return sum.getValue();
            });
        }
        var number = new BigInteger(1, TEXT, 0, 128).setBit(0);
        jobs.add(() -> number.shiftRight(9).modPow(BigInteger.valueOf(65537), number));
        jobs.add(() -> Base64.getEncoder().encodeToString(TEXT).concat("\u20ac").indexOf("=\u20ac"));
        jobs.add(Processors::compiled);
        return jobs;
    }

    static long compiled() {
        long sum = 1;
        for (int i = 1; i < 40_000; i++) {
            sum += Long.compress(sum, i) + Long.expand(i, sum) + Long.numberOfLeadingZeros(i);
            sum += Double.doubleToLongBits(Math.sin(i) + Math.pow(i, 0.3) + Math.fma(i, 0.1, 1e-3));
        }
        return sum;
    }

    static List<Object> finish(List<Rest> jobs) throws Exception {
        var results = new ArrayList<>();
        for (Rest job : jobs) results.add(job.finish());
        return results;
    }

    public static void main(String[] arguments) throws Exception {
        new Random(1).nextBytes(TEXT);
        List<Object> expected = finish(begin());
        List<Rest> halfDone = begin();
        Checkpoint.here();
        Report.check(finish(halfDone).equals(expected), "the jobs that span the checkpoint");
        Report.check(finish(begin()).equals(expected), "the jobs that follow it");
        System.out.println("all agree");
    }
}
