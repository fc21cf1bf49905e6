import com.ibm.icu.text.*;
import com.ibm.icu.util.ULocale;
import java.util.*;

/** ICU transliterates, collates, breaks and formats with the data in its large jar. */
public class Driver {
    public static void main(String[] args) {
        System.out.println(Transliterator.getInstance("Any-Latin; Latin-ASCII").transform("Ελλάδα Москва 東京 서울"));
        var spelling = new RuleBasedNumberFormat(ULocale.GERMAN, RuleBasedNumberFormat.SPELLOUT);
        var words = new ArrayList<String>();
        for (int i = 0; i < 10_000; i++) words.add(spelling.format(i * 37L));
        words.sort(Collator.getInstance(new ULocale("de@collation=phonebook")));
        System.out.println(words.hashCode() + " " + words.get(5000));
        var breaks = BreakIterator.getWordInstance(new ULocale("th"));
        breaks.setText("ภาษาไทยไม่มีช่องว่าง");
        while (breaks.next() != BreakIterator.DONE) System.out.print(breaks.current() + " ");
        var dates = DateFormat.getDateInstance(DateFormat.FULL, new ULocale("he@calendar=hebrew"));
        dates.setTimeZone(com.ibm.icu.util.TimeZone.GMT_ZONE);
        System.out.println(dates.format(new Date(1L << 40)));
        System.out.println(new MessageFormat("{0, plural, one {# plik} few {# pliki} other {# plików}}", new ULocale("pl")).format(new Object[] {22}));
    }
}
