import com.thoughtworks.xstream.XStream;
import java.io.Serializable;
import java.util.*;
import java.util.function.IntUnaryOperator;

/** XStream turns final fields, cycles and a serialisable lambda into XML and back. */
public class Driver {
    static class Team {
        final Map<String, Object> facts = new TreeMap<>(Collections.reverseOrder());
        final IntUnaryOperator bonus;

        Team(int size) {
            bonus = (IntUnaryOperator & Serializable) pay -> pay * size;
            facts.putAll(Map.of("self", this, "day", java.time.LocalDate.ofEpochDay(size), "states", EnumSet.of(Thread.State.NEW), "bits", BitSet.valueOf(new long[] {size})));
        }
    }

    public static void main(String[] args) {
        var stream = new XStream();
        stream.allowTypesByWildcard(new String[] {"Driver**", "java.**"});
        long sum = 0;
        for (int size = 0; size < 1000; size++) {
            var copy = (Team) stream.fromXML(stream.toXML(new Team(size)));
            sum += copy.facts.get("self") == copy ? copy.bonus.applyAsInt(3) : 0;
        }
        System.out.println(sum + "\n" + stream.toXML(new Team(5)).replaceAll("0x\\w+", ""));
    }
}
