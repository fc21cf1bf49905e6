import java.util.Random;
import org.jsoup.Jsoup;
import org.jsoup.safety.Safelist;

/** jsoup repairs, queries and cleans random tag soup. */
public class Driver {
    public static void main(String[] args) {
        String[] parts = {"<p class=a>", "<b>", "</b>", "<table><tr><td>", "</table>", "<li>", "caf&eacute; &#x1F600; ", "<a href='x y'>",
            "</div>", "<div id=\"k\">", "<script>1<2</script>", "<!-- c -->", "<svg><g/>", "<select><option>", "text 42 "};
        var random = new Random(9);
        long found = 0, hash = 0;
        for (int page = 0; page < 400; page++) {
            var html = new StringBuilder();
            for (int i = 0; i < 200; i++) html.append(parts[random.nextInt(parts.length)]);
            var document = Jsoup.parse(html.toString());
            found += document.select("div > p.a:has(b), td:matches(\\d+), li:nth-child(2n+1) a[href*=y]").size();
            hash = hash * 31 + document.outerHtml().hashCode() + Jsoup.clean(html.toString(), Safelist.basic()).hashCode();
        }
        System.out.println(found + " " + hash);
    }
}
