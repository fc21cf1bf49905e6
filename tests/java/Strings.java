// Strings in both of their encodings and at each short length, where replaced library loops have their edges.
// @javac -XDstringConcat=inline
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Locale;

public class Strings {
    static String make(int length, char odd, int at) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) chars[i] = i == at ? odd : (char) ('a' + i % 5);
        return new String(chars);
    }

    static long search(String a, String b) {
        long hash = a.compareTo(b) * 31L + (a.equals(b) ? 1 : 0) + (a.startsWith(b) ? 2 : 0);
        hash = hash * 31 + a.indexOf('é') + 3 * a.indexOf('☃', 2) + 5 * a.lastIndexOf('a');
        return hash * 31 + a.indexOf(b.substring(b.length() / 2)) + new StringBuilder(a).append(b).reverse().toString().hashCode();
    }

    public static void main(String[] args) {
        char[] odd = {'z', 'é', '☃', '\0', '\ud834'};
        String[] samples = new String[140];
        for (int i = 0; i < samples.length; i++) samples[i] = make(i % 35, odd[i / 7 % 5], i * 11 % 37);
        long hash = 0;
        for (String a : samples) {
            for (String b : samples) hash = hash * 31 + search(a, b);
        }
        System.out.println(hash);
        for (Charset charset : new Charset[] {StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII, StandardCharsets.UTF_16}) {
            hash = 0;
            for (int i = 0; i < 1400; i++) hash = hash * 31 + new String(samples[i % 140].getBytes(charset), charset).hashCode();
            System.out.println(charset + " " + hash);
        }

        String built = new StringBuilder("not a lit").append("eral yet").toString(), literal = "nul \0, clef 𝄞, lone \udd1e";
        System.out.println((built.intern() == built) + " " + literal.length() + " " + literal.hashCode());
        System.gc();
        System.out.println((new String(built).intern() == built) + " " + (new String(literal).intern() == literal));
        System.out.println("Straße ÉΣ".toUpperCase(Locale.ROOT) + " " + "a,b;;c".replaceAll("[,;]+", "|") + " " + "ab".repeat(3));
        System.out.println(String.format(Locale.ROOT, "%08.3f %x %-5s| %e", Math.PI, -1L, true, 1e-7) + " " + Double.parseDouble("2.5e-320"));
        System.out.println(BigInteger.valueOf(3).pow(300).modPow(BigInteger.TEN, BigInteger.ONE.shiftLeft(127).subtract(BigInteger.ONE)));
        System.out.println(new BigDecimal("1.10").pow(20) + " " + Instant.ofEpochSecond(1_720_000_000).atZone(ZoneId.of("Europe/Istanbul")));
    }
}
