import java.util.Locale;
import org.joda.time.*;
import org.joda.time.chrono.*;
import org.joda.time.format.*;

/** Joda-Time walks the transitions of every zone in its jar, and formats and parses in several calendars. */
public class Driver {
    public static void main(String[] args) {
        DateTimeFormatter format = DateTimeFormat.forPattern("EEEE d MMMM yyyy HH:mm:ss Z").withLocale(Locale.FRANCE);
        long hash = 0;
        for (String id : DateTimeZone.getAvailableIDs()) {
            DateTimeZone zone = DateTimeZone.forID(id);
            long time = 0;
            for (int i = 0; i < 30; i++) hash = hash * 31 + format.parseMillis(format.withZone(zone).print(time = zone.nextTransition(time)));
        }
        System.out.println(hash);
        var day = new DateTime(2024, 2, 29, 12, 0, DateTimeZone.UTC);
        for (Chronology calendar : new Chronology[] {IslamicChronology.getInstanceUTC(), CopticChronology.getInstanceUTC()}) {
            System.out.println(day.withChronology(calendar).plusMonths(13));
        }
        System.out.println(PeriodFormat.wordBased(Locale.GERMAN).print(new Period(new DateTime(0, DateTimeZone.UTC), day)));
    }
}
