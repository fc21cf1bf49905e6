import freemarker.template.*;
import java.io.StringWriter;
import java.util.*;
import java.util.stream.IntStream;

/** FreeMarker fills a template from beans, in two locales. */
public class Driver {
    public static class Order {
        final int id;
        Order(int id) { this.id = id; }
        public double getPrice() { return id * 7919 % 10007 * 1.25; }
        public Date getDay() { return new Date(id * 86_400_000L); }
        public String label(String prefix) { return prefix + "<" + id + ">"; }
    }

    public static void main(String[] args) throws Exception {
        for (Locale locale : List.of(Locale.GERMANY, Locale.JAPAN)) {
            var configuration = new Configuration(Configuration.VERSION_2_3_31);
            configuration.setLocale(locale);
            configuration.setTimeZone(TimeZone.getTimeZone("Asia/Kolkata"));
            var text = new StringWriter();
            new Template("orders.ftlh", """
                <#macro row order>${order.label("no")} ${order.price?string.currency} ${order.day?datetime?string.full}</#macro>
                <#list orders?filter(order -> order.price gt 100)?sort_by("price") as order><@row order/>
                </#list>""", configuration).process(Map.of("orders", IntStream.range(0, 4000).mapToObj(Order::new).toList()), text);
            System.out.println(text.toString().hashCode() + " " + text.toString().substring(0, 120));
        }
    }
}
