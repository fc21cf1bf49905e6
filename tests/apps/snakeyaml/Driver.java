import java.util.*;
import org.yaml.snakeyaml.Yaml;

/** SnakeYAML writes and reads beans, and a document with anchors, merges and tags. */
public class Driver {
    public static class Service {
        public String name;
        public List<Integer> ports;
        public Map<String, Double> limits;
    }

    public static void main(String[] args) {
        var yaml = new Yaml();
        long hash = 0;
        for (int i = 0; i < 2000; i++) {
            var service = new Service();
            service.name = "naïve: #" + i;
            service.ports = List.of(i, i * i);
            service.limits = Map.of("cpu", i / 7.0);
            Service copy = yaml.loadAs(yaml.dumpAsMap(service), Service.class);
            hash = hash * 31 + Objects.hash(copy.name, copy.ports, copy.limits);
        }
        System.out.println(hash);
        System.out.print(yaml.dump(yaml.load("""
            base: &base {when: 2001-12-14t21:59:43.10-05:00, big: 123456789012345678901234567890, hex: 0xff}
            other: {<<: *base, bytes: !!binary aGk=, set: !!set {a, b}}
            """)));
    }
}
