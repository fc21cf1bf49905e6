/** BeanShell interprets a script by reflection, and implements interfaces with proxies. */
public class Driver {
    public static void main(String[] args) throws Exception {
        System.out.println(new bsh.Interpreter().eval("""
            counter() { count = 0; next() { return ++super.count; } return this; }
            int ackermann(int m, int n) { return m == 0 ? n + 1 : n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1)); }
            ticks = counter(); words = new ArrayList(); random = new Random(5);
            for (i = 0; i < 3000; i++) words.add(Integer.toString(random.nextInt(50000), 36));
            Collections.sort(words, new Comparator() { compare(a, b) { ticks.next(); return b.compareTo(a); } });
            try { Integer.parseInt("x"); } catch (NumberFormatException error) { caught = error.getMessage(); }
            return words.subList(0, 5) + " " + ticks.count + " " + ackermann(2, 9) + " " + caught;
            """));
    }
}
