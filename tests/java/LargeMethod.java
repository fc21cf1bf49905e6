// The method that lists the JDK's time zone names keeps hundreds of arrays alive across hundreds of allocations.
// Compiling it must not use up the machine's memory.
// @modes compiled
// @boards hosted
import java.util.Locale;
import java.util.TimeZone;

public class LargeMethod {
    public static void main(String[] args) {
        System.out.println(TimeZone.getTimeZone("Asia/Kolkata").getDisplayName(Locale.ENGLISH));
    }
}
