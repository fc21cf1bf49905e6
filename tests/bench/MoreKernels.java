import java.math.*;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.*;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.*;
import java.util.function.LongSupplier;
import java.util.zip.CRC32;

/** Ordinary Java that is closer to applications than Kernels: parsers, caches, codecs and the library's larger classes. */
public final class MoreKernels {
    public static void main(String[] args) {
        var kernels = new LinkedHashMap<String, LongSupplier>();
        kernels.put("json", MoreKernels::json);
        kernels.put("lru-cache", MoreKernels::lruCache);
        kernels.put("routes", MoreKernels::routes);
        kernels.put("edit-distance", MoreKernels::editDistance);
        kernels.put("machine", MoreKernels::machine);
        kernels.put("report", MoreKernels::report);
        kernels.put("order-book", MoreKernels::orderBook);
        kernels.put("codec", MoreKernels::codec);
        kernels.put("ledger", MoreKernels::ledger);
        kernels.put("calendar", MoreKernels::calendar);
        kernels.put("word-index", MoreKernels::wordIndex);
        kernels.put("options", MoreKernels::options);
        Harness.run(args, kernels);
    }

    static final class Json {
        private final String text;
        private int at;

        Json(String text) { this.text = text; }

        private char peek() {
            while (Character.isWhitespace(text.charAt(at))) at++;
            return text.charAt(at);
        }

        private boolean take(char expected) {
            boolean found = peek() == expected;
            if (found) at++;
            return found;
        }

        Object value() {
            if (take('{')) {
                var members = new LinkedHashMap<String, Object>();
                for (; !take('}'); take(',')) {
                    String name = (String) value();
                    take(':');
                    members.put(name, value());
                }
                return members;
            }
            if (take('[')) {
                var items = new ArrayList<Object>();
                for (; !take(']'); take(',')) items.add(value());
                return items;
            }
            if (take('"')) {
                var out = new StringBuilder();
                for (char c; (c = text.charAt(at++)) != '"'; ) out.append(c == '\\' ? text.charAt(at++) : c);
                return out.toString();
            }
            int start = at;
            while (",]} ".indexOf(text.charAt(at)) < 0) at++;
            String word = text.substring(start, at);
            return switch (word) {
                case "true", "false" -> Boolean.valueOf(word);
                case "null" -> null;
                default -> word.contains(".") ? (Object) Double.valueOf(word) : (Object) Long.valueOf(word);
            };
        }

        static StringBuilder write(Object value, StringBuilder out) {
            if (value instanceof Map<?, ?> members) {
                out.append('{');
                members.forEach((name, member) -> write(member, write(name, out).append(": ")).append(", "));
                return out.append('}');
            }
            if (value instanceof List<?> items) {
                out.append('[');
                for (Object item : items) write(item, out).append(',');
                return out.append(']');
            }
            if (value instanceof String text) return out.append('"').append(text.replace("\"", "\\\"")).append('"');
            return out.append(value);
        }
    }

    static long json() {
        var source = new StringBuilder("[");
        for (int i = 0; i < 400; i++) {
            source.append("{\"id\": ").append(i * 7919L).append(", \"name\": \"item \\\"").append(i).append("\\\"\", ");
            source.append("\"price\": ").append(i % 90).append(".25, \"tags\": [\"new\", \"sale\", null], ");
            source.append("\"stock\": {\"ready\": ").append(i % 3 == 0).append(", \"count\": ").append(i % 17).append("}},");
        }
        String text = source.append(']').toString();
        for (int round = 0; round < 12; round++) text = Json.write(new Json(text).value(), new StringBuilder()).toString();
        return text.hashCode();
    }

    record Page(String site, int number, boolean compressed) {}

    static long lruCache() {
        String[] sites = {"north.example", "south.example", "east.example", "west.example"};
        var cache = new LinkedHashMap<Page, byte[]>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Page, byte[]> eldest) { return size() > 2_000; }
        };
        long state = 5, total = 0;
        for (int i = 0; i < 200_000; i++) {
            state = Harness.next(state);
            int number = (int) ((state >>> 58) * (state >>> 52 & 15));
            var page = new Page(sites[(int) (state >>> 40) & 3], number, (state & 1L << 35) != 0);
            total += cache.computeIfAbsent(page, missed -> new byte[16 + missed.number() % 48]).length;
        }
        return total + cache.keySet().iterator().next().number();
    }

    record Road(int to, int length) {}

    record Visit(int town, long distance) implements Comparable<Visit> {
        public int compareTo(Visit other) { return Long.compare(distance, other.distance); }
    }

    static long routes() {
        int towns = 20_000;
        var roads = new ArrayList<List<Road>>();
        long state = 6;
        for (int town = 0; town < towns; town++) {
            var out = new ArrayList<Road>();
            for (int i = 0; i < 4; i++) {
                state = Harness.next(state);
                out.add(new Road((town + 1 + (int) (state >>> 54)) % towns, 1 + (int) (state >>> 30 & 63)));
            }
            roads.add(out);
        }
        var distances = new long[towns];
        Arrays.fill(distances, Long.MAX_VALUE);
        var frontier = new PriorityQueue<>(List.of(new Visit(0, distances[0] = 0)));
        for (Visit visit; (visit = frontier.poll()) != null; ) {
            if (visit.distance() > distances[visit.town()]) continue;
            for (Road road : roads.get(visit.town())) {
                long distance = visit.distance() + road.length();
                if (distance < distances[road.to()]) frontier.add(new Visit(road.to(), distances[road.to()] = distance));
            }
        }
        var seen = new BitSet();
        var queue = new ArrayDeque<>(List.of(0));
        long total = 0;
        while (!queue.isEmpty()) {
            int town = queue.remove();
            total = total * 3 + distances[town];
            for (Road road : roads.get(town)) {
                if (!seen.get(road.to())) queue.add(road.to());
                seen.set(road.to());
            }
        }
        return total;
    }

    static String word(long state, int length, int letters) {
        var word = new char[length];
        for (int i = 0; i < length; i++) word[i] = (char) ('a' + ((state = Harness.next(state)) >>> 40) % letters);
        return new String(word);
    }

    static long editDistance() {
        long total = 0;
        for (int pair = 0; pair < 40; pair++) {
            String a = word(pair, 200 + pair, 4), b = word(~pair, 260 - pair, 4);
            var costs = new int[a.length() + 1][b.length() + 1];
            for (int i = 0; i <= a.length(); i++) costs[i][0] = i;
            for (int j = 0; j <= b.length(); j++) costs[0][j] = j;
            for (int i = 1; i <= a.length(); i++) {
                for (int j = 1; j <= b.length(); j++) {
                    int replace = costs[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                    costs[i][j] = Math.min(replace, Math.min(costs[i - 1][j], costs[i][j - 1]) + 1);
                }
            }
            total = total * 31 + costs[a.length()][b.length()];
        }
        return total;
    }

    enum Operator { ADD, MULTIPLY, REMAINDER, LESS }

    sealed interface Instruction {}

    record Push(long value) implements Instruction {}

    record Load(int slot) implements Instruction {}

    record Store(int slot) implements Instruction {}

    record Apply(Operator operator) implements Instruction {}

    record JumpIf(int target) implements Instruction {}

    record Halt() implements Instruction {}

    static long machine() {
        List<Instruction> program = List.of(
                new Load(1), new Push(31), new Apply(Operator.MULTIPLY), new Load(0), new Apply(Operator.ADD),
                new Push(1_000_003), new Apply(Operator.REMAINDER), new Store(1),
                new Load(0), new Push(1), new Apply(Operator.ADD), new Store(0),
                new Load(0), new Push(100_000), new Apply(Operator.LESS), new JumpIf(0), new Halt());
        long[] stack = new long[8], slots = new long[2];
        for (int next = 0, top = 0; ; ) {
            switch (program.get(next++)) {
                case Push(long value) -> stack[top++] = value;
                case Load(int slot) -> stack[top++] = slots[slot];
                case Store(int slot) -> slots[slot] = stack[--top];
                case Apply(Operator operator) -> {
                    long right = stack[--top], left = stack[top - 1];
                    stack[top - 1] = switch (operator) {
                        case ADD -> Math.addExact(left, right);
                        case MULTIPLY -> Math.multiplyExact(left, right);
                        case REMAINDER -> Math.floorMod(left, right);
                        case LESS -> left < right ? 1 : 0;
                    };
                }
                case JumpIf(int target) -> next = stack[--top] != 0 ? target : next;
                case Halt() -> { return slots[1]; }
            }
        }
    }

    record Sale(String product, int count, double price) {}

    static long report() {
        long total = 0;
        for (int page = 0; page < 100; page++) {
            var lines = new StringJoiner("\n", "Page " + page + "\n" + "-".repeat(40) + "\n", "\n");
            for (int i = 0; i < 50; i++) {
                var sale = new Sale(word(page * 50 + i, 4 + i % 9, 26), i * page, 0.5 + i * 1.25);
                lines.add(String.format(Locale.ROOT, "%-14s %6d %9.2f %04x", sale.product(), sale.count(), sale.price(), i));
                lines.add("  \u2192 " + sale);
            }
            total += lines.toString().lines().map(String::strip).mapToInt(String::hashCode).sum();
        }
        return total;
    }

    static final class Order {
        int quantity;

        Order(int quantity) { this.quantity = quantity; }
    }

    static long orderBook() {
        var bids = new TreeMap<Integer, Deque<Order>>(Comparator.reverseOrder());
        var asks = new TreeMap<Integer, Deque<Order>>();
        long state = 7, turnover = 0;
        for (int i = 0; i < 120_000; i++) {
            state = Harness.next(state);
            boolean buys = state < 0;
            int price = 10_000 + (int) (state >>> 40 & 511) + (buys ? -150 : 150);
            var order = new Order(1 + (int) (state >>> 32 & 63));
            var opposite = buys ? asks : bids;
            while (order.quantity > 0 && opposite.floorKey(price) != null) {
                var best = opposite.firstEntry();
                Order resting = best.getValue().getFirst();
                int traded = Math.min(order.quantity, resting.quantity);
                turnover += (long) traded * best.getKey();
                order.quantity -= traded;
                if ((resting.quantity -= traded) == 0) best.getValue().removeFirst();
                if (best.getValue().isEmpty()) opposite.pollFirstEntry();
            }
            if (order.quantity > 0) (buys ? bids : asks).computeIfAbsent(price, level -> new ArrayDeque<>()).addLast(order);
        }
        return turnover + bids.headMap(10_000).size();
    }

    static long codec() {
        var buffers = List.of(ByteBuffer.allocate(256), ByteBuffer.allocateDirect(256).order(ByteOrder.LITTLE_ENDIAN));
        String[] topics = {"sensors/hall/temperature", "sensors/caf\u00e9/humidity", "alarms"};
        var crc = new CRC32();
        long total = 0;
        for (int i = 0; i < 50_000; i++) {
            ByteBuffer frame = buffers.get(i & 1).clear();
            byte[] topic = topics[i % 3].getBytes(StandardCharsets.UTF_8);
            frame.putInt(i).putShort((short) topic.length).put(topic).putDouble(i * 0.25);
            long rest = (long) i * i;
            for (; rest >= 128; rest >>>= 7) frame.put((byte) (rest | 128));
            frame.put((byte) rest).flip();
            crc.reset();
            crc.update(frame.duplicate());
            total += crc.getValue() + frame.getInt();
            var name = new byte[frame.getShort()];
            frame.get(name);
            total += new String(name, StandardCharsets.UTF_8).length() + (long) frame.getDouble();
            for (int shift = 0; frame.hasRemaining(); shift += 7) total += (frame.get() & 127L) << shift;
            if (i % 4 == 0) total += Base64.getDecoder().decode(Base64.getEncoder().encodeToString(name))[2];
        }
        return total;
    }

    static long ledger() {
        long total = 0;
        for (int loan = 0; loan < 150; loan++) {
            var balance = new BigDecimal((150_000 + loan * 1_234) + ".00");
            var rate = BigDecimal.valueOf(250 + loan, 4).divide(BigDecimal.valueOf(12), MathContext.DECIMAL64);
            var growth = BigDecimal.ONE.add(rate).pow(240, MathContext.DECIMAL128);
            var payment = balance.multiply(rate).multiply(growth).divide(growth.subtract(BigDecimal.ONE), 2, RoundingMode.UP);
            var paid = BigDecimal.ZERO;
            while (balance.signum() > 0) {
                var interest = balance.multiply(rate).setScale(2, RoundingMode.HALF_EVEN);
                paid = paid.add(interest);
                balance = balance.subtract(payment.subtract(interest).min(balance));
            }
            total += paid.toPlainString().hashCode();
        }
        return total;
    }

    static long calendar() {
        var zone = ZoneOffset.ofHoursMinutes(5, 30);
        var worked = new EnumMap<DayOfWeek, Duration>(DayOfWeek.class);
        var epoch = LocalDate.of(2001, 3, 14);
        long total = 0;
        for (int i = 0; i < 8_000; i++) {
            var start = Instant.ofEpochSecond(1_000_000_000L + i * 98_765L).atOffset(zone);
            var end = OffsetDateTime.parse(start.plusMinutes(i % 600).format(DateTimeFormatter.ISO_OFFSET_DATE_TIME));
            worked.merge(start.getDayOfWeek(), Duration.between(start, end), Duration::plus);
            var payday = end.toLocalDate().with(TemporalAdjusters.lastInMonth(DayOfWeek.FRIDAY));
            total += ChronoUnit.DAYS.between(epoch, payday) + Period.between(epoch, payday).getMonths();
        }
        return total + worked.toString().hashCode();
    }

    static long wordIndex() {
        var counts = new ConcurrentHashMap<String, LongAdder>();
        var places = new HashMap<String, Set<Integer>>();
        var letters = new AtomicLong();
        for (int line = 0; line < 5_000; line++) {
            var text = new StringBuilder();
            for (int i = 0; i < 12; i++) text.append(word(line * 12 + i, 2 + i % 4, 6)).append(i % 5 == 4 ? ", " : " ");
            for (var words = new StringTokenizer(text.toString(), " ,"); words.hasMoreTokens(); ) {
                String word = words.nextToken();
                counts.computeIfAbsent(word, first -> new LongAdder()).increment();
                letters.addAndGet(word.length());
                if (word.startsWith("a") || word.endsWith("ed")) places.computeIfAbsent(word, first -> new HashSet<>()).add(line);
            }
        }
        var words = counts.keySet().toArray(String[]::new);
        Arrays.sort(words);
        long total = letters.get();
        for (String word : words) total = total * 31 + counts.get(word).sum() + places.getOrDefault(word, Set.of()).size();
        return total;
    }

    /** Prices options by simulating the paths of a share. The rounding hides the last bits, which Math leaves open. */
    static long options() {
        var random = new Random(8);
        long total = 0;
        for (int strike = 80; strike < 120; strike += 5) {
            var payoffs = new double[1_500];
            for (int path = 0; path < payoffs.length; path++) {
                double price = 100, highest = price;
                for (int month = 0; month < 12; month++) {
                    double radius = Math.sqrt(-2 * Math.log(1 - random.nextDouble()));
                    price *= Math.exp(0.001 + 0.06 * radius * Math.cos(2 * Math.PI * random.nextDouble()));
                    highest = Math.max(highest, price);
                }
                payoffs[path] = Math.max(0, highest - strike) / Math.pow(1.03, 1 + path % 3 * 0.5);
            }
            Arrays.sort(payoffs);
            total += Math.round(100 * (Arrays.stream(payoffs).average().orElseThrow() + payoffs[payoffs.length * 19 / 20]));
        }
        return total;
    }
}
