// The library's loops over strings, for each length, place and coding.
// @sources digest
// @javac -XDstringConcat=inline
// @stress 20000
import static java.nio.charset.StandardCharsets.*;

import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.*;

public class TextLoops {
    static final Random RANDOM = new Random(1);

    static String text(int length, String letters) {
        var chars = new char[length];
        for (int i = 0; i < length; i++) chars[i] = letters.charAt(RANDOM.nextInt(letters.length()));
        return new String(chars);
    }

    static String with(String text, int index, char letter) {
        char[] chars = text.toCharArray();
        chars[index] = letter;
        return new String(chars);
    }

    static void compare(String text, String other) {
        Digest.add(text.equals(other) ? 1 : 0);
        Digest.add(text.compareTo(other));
        Digest.add(other.compareTo(text));
        Digest.add(text.startsWith(other) ? 1 : 0);
        Digest.add(other.hashCode());
    }

    static void search(String text, int index, char letter) {
        Digest.add(text.indexOf(letter));
        Digest.add(text.indexOf(letter, index + 1));
        Digest.add(text.indexOf(letter, index / 2, index));
        for (int length : new int[] {1, 2, 9, 70, 290}) {
            String pattern = text.substring(Math.max(0, index + 1 - length), index + 1);
            Digest.add(text.indexOf(pattern));
            Digest.add(text.indexOf(pattern, index / 2));
            Digest.add(text.indexOf(pattern, 0, index));
            Digest.add(new StringBuilder(text).append(pattern).indexOf(pattern, index));
        }
    }

    static void convert(String text, int index) {
        var chars = new char[text.length() + 3];
        text.getChars(index / 2, text.length(), chars, 3);
        Digest.add(chars);
        Digest.add(new String(chars, 3, text.length() - index));
        Digest.add(new StringBuilder("\u20ac").append(text).append(chars, 1, index).substring(1));
        for (Charset charset : List.of(UTF_8, ISO_8859_1, US_ASCII)) {
            Digest.add(new String(text.getBytes(charset), charset));
            Digest.add(charset.encode(CharBuffer.wrap(chars, 3, index)).hashCode());
        }
    }

    static void base64(int length) {
        var bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        var encoders = List.of(Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder());
        for (var encoder : encoders) {
            byte[] letters = encoder.encode(bytes), spoiled = letters.clone();
            if (length > 0) spoiled[RANDOM.nextInt(spoiled.length)] = (byte) "=*\u00e9_".charAt(length % 4);
            Digest.add(letters);
            for (var decoder : List.of(Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder())) {
                Digest.attempt(() -> decoder.decode(letters));
                Digest.attempt(() -> decoder.decode(spoiled));
            }
        }
        byte[] inPlace = Base64.getEncoder().encode(bytes);
        Digest.add(Arrays.copyOf(inPlace, Base64.getDecoder().decode(inPlace, inPlace)));
    }

    public static void main(String[] args) {
        for (String letters : List.of("ab", "a\u00e1", "a\u0161\u6100")) {
            for (int length = 0; length < 300; length += 1 + length / 24 * 7) {
                String text = text(length, letters);
                compare(text, new String(text.toCharArray()));
                compare(text, text + "\0");
                for (int index = length - 1; index >= 0; index -= 1 + length / 24 * 5) {
                    char letter = "c\0\u0080\u00ff\u0100\uffff".charAt(RANDOM.nextInt(letters.length() * 2));
                    String changed = with(text, index, letter);
                    compare(text, changed);
                    search(changed, index, letter);
                    if (index % 3 == 0) convert(changed, index);
                }
                for (int bad : new int[] {-1, length + 1, Integer.MIN_VALUE, Integer.MAX_VALUE}) {
                    Digest.add(text.indexOf('a', bad) + text.indexOf("ab", bad) + text.indexOf(bad));
                    Digest.attempt(() -> new String(text.toCharArray(), 1, bad));
                    Digest.attempt(() -> {
                        text.getChars(0, text.length(), new char[text.length()], bad);
                        return null;
                    });
                }
            }
            Digest.print("letters " + letters.length());
        }
        for (int length = 0; length < 200; length += 1 + length / 30) base64(length);
        Digest.print("base64");

        String longer = "ab".repeat(100_000) + "c", wide = longer + "\u0100";
        compare(longer, with(longer, 199_999, 'd'));
        compare(wide, with(wide, 199_999, 'd'));
        for (int index : new int[] {131_071, 131_072, 131_073}) {
            Digest.add(with(longer, index, 'd').indexOf(index % 2 == 0 ? "bdb" : "ada"));
            Digest.add(with(wide, index, 'd').indexOf('d', 1));
        }
        Digest.add(Arrays.hashCode(Base64.getDecoder().decode(Base64.getEncoder().encode(longer.repeat(3).getBytes()))));
        Digest.print("long");
    }
}
