// The method that lists the JDK's time zone names keeps hundreds of arrays alive across hundreds of allocations.
// Compiling it must not use up the machine's memory.
// @modes compiled
// @boards hosted
import java.text.DateFormatSymbols;
import java.util.Locale;

public class LargeMethod {
    public static void main(String[] args) {
        System.out.println(new DateFormatSymbols(Locale.ENGLISH).getZoneStrings().length);
    }
}
