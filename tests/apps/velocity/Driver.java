import java.io.StringWriter;
import java.util.TreeMap;
import org.apache.velocity.VelocityContext;
import org.apache.velocity.app.VelocityEngine;

/** Velocity runs a recursive macro that calls methods by reflection. */
public class Driver {
    public static void main(String[] args) {
        var context = new VelocityContext();
        context.put("counts", new TreeMap<Integer, Integer>());
        var text = new StringWriter();
        new VelocityEngine().evaluate(context, text, "digits", """
            #macro(digits $n)#set($sum = $sum + $n % 10)#if($n > 9)#set($rest = $n / 10)#digits($rest)#end#end
            #foreach($i in [1..9000])#set($sum = 0)#digits($i)#set($key = $sum % 7)
            #set($count = $counts.getOrDefault($key, 0) + 1)#set($old = $counts.put($key, $count))#end
            #foreach($entry in $counts.entrySet())$entry.key=$entry.value#if($foreach.hasNext), #end#end""");
        System.out.println(text.toString().strip());
    }
}
