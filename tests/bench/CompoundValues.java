import ibrik.value.Flattenable;
import ibrik.value.ValueType;
import ibrik.value.Values;
import java.util.LinkedHashMap;
import java.util.function.LongSupplier;

/** Values within values, values that hold references, and values that pass through calls that are not inlined. */
public final class CompoundValues {
    public static void main(String[] args) {
        var kernels = new LinkedHashMap<String, LongSupplier>();
        kernels.put("bounds", CompoundValues::bounds);
        kernels.put("curves", CompoundValues::curves);
        kernels.put("best-run", CompoundValues::bestRun);
        kernels.put("descent", CompoundValues::descent);
        kernels.put("ledger", CompoundValues::ledger);
        kernels.put("warps", CompoundValues::warps);
        Harness.run(args, kernels);
    }

    @ValueType
    record Point(double x, double y) {
        Point plus(Point other) { return new Point(x + other.x, y + other.y); }

        Point halfwayTo(Point other) { return new Point((x + other.x) / 2, (y + other.y) / 2); }

        double blocksTo(Point other) { return Math.abs(x - other.x) + Math.abs(y - other.y); }
    }

    @ValueType
    record Box(@Flattenable Point low, @Flattenable Point high) {
        Box moved(Point by) { return new Box(low.plus(by), high.plus(by)); }

        boolean meets(Box other) {
            return low.x <= other.high.x && other.low.x <= high.x && low.y <= other.high.y && other.low.y <= high.y;
        }
    }

    @ValueType
    record Sprite(@Flattenable Box box, @Flattenable Point speed) {}

    /** Three levels of values in one array. */
    static long bounds() {
        Sprite[] sprites = Values.newFlatArray(Sprite.class, 50_000);
        for (int i = 0; i < sprites.length; i++) {
            var corner = new Point(i % 500, i / 100);
            sprites[i] = new Sprite(new Box(corner, corner.plus(new Point(4, 3))), new Point(i % 5 - 2, i % 3 - 1));
        }
        var view = new Box(new Point(100, 100), new Point(400, 300));
        long visible = 0;
        for (int frame = 0; frame < 25; frame++) {
            for (int i = 0; i < sprites.length; i++) {
                Box box = sprites[i].box().moved(sprites[i].speed());
                sprites[i] = new Sprite(box, sprites[i].speed());
                if (box.meets(view)) visible++;
            }
        }
        return visible;
    }

    @ValueType
    record Curve(@Flattenable Point from, @Flattenable Point control, @Flattenable Point to) {
        double length(int depth) {
            if (depth == 0) return from.blocksTo(to);
            Point left = from.halfwayTo(control), right = control.halfwayTo(to), middle = left.halfwayTo(right);
            return new Curve(from, left, middle).length(depth - 1) + new Curve(middle, right, to).length(depth - 1);
        }
    }

    /** Nested values go down a recursion. */
    static long curves() {
        double total = 0;
        for (int i = 0; i < 300; i++) total += new Curve(new Point(0, i), new Point(i % 17, 900), new Point(640, 0)).length(11);
        return (long) total;
    }

    @ValueType
    record Runs(long total, long prefix, long suffix, long best) {
        Runs then(Runs next) {
            return new Runs(total + next.total, Math.max(prefix, total + next.prefix),
                    Math.max(next.suffix, suffix + next.total), Math.max(Math.max(best, next.best), suffix + next.prefix));
        }
    }

    static Runs runs(int[] gains, int from, int to) {
        if (to - from == 1) return new Runs(gains[from], gains[from], gains[from], gains[from]);
        int middle = (from + to) >>> 1;
        return runs(gains, from, middle).then(runs(gains, middle, to));
    }

    /** Values come back from a recursion. */
    static long bestRun() {
        var gains = new int[1 << 16];
        long state = 3, total = 0;
        for (int i = 0; i < gains.length; i++) gains[i] = (int) ((state = Harness.next(state)) >> 56);
        for (int round = 0; round < 16; round++) total += runs(gains, round, gains.length).best();
        return total;
    }

    @ValueType
    record Cursor(String text, int position) {
        char peek() { return text.charAt(position); }

        Cursor next() { return new Cursor(text, position + 1); }
    }

    @ValueType
    record Parsed(long value, @Flattenable Cursor rest) {}

    static Parsed sum(Cursor at) {
        Parsed left = product(at);
        while (left.rest().peek() == '+') {
            Parsed right = product(left.rest().next());
            left = new Parsed(left.value() + right.value(), right.rest());
        }
        return left;
    }

    static Parsed product(Cursor at) {
        Parsed left = atom(at);
        while (left.rest().peek() == '*') {
            Parsed right = atom(left.rest().next());
            left = new Parsed(left.value() * right.value(), right.rest());
        }
        return left;
    }

    static Parsed atom(Cursor at) {
        if (at.peek() == '(') {
            Parsed inner = sum(at.next());
            return new Parsed(inner.value(), inner.rest().next());
        }
        long value = 0;
        for (; at.peek() >= '0'; at = at.next()) value = value * 10 + at.peek() - '0';
        return new Parsed(value, at);
    }

    static String formula(int depth) {
        return depth == 0 ? "17" : "(" + formula(depth - 1) + "+3*" + depth + ")*(41+" + formula(depth - 1) + ")";
    }

    static final String FORMULA = formula(6) + ".";

    /** A parser whose position is a value with a reference, within its result. */
    static long descent() {
        long total = 0;
        for (int i = 0; i < 2_000; i++) total = total * 31 + sum(new Cursor(FORMULA, 0)).value();
        return total;
    }

    enum Currency { EURO, POUND, YEN }

    @ValueType
    record Money(long cents, Currency currency) {
        Money plus(Money other) {
            if (currency != other.currency) throw new IllegalArgumentException();
            return new Money(cents + other.cents, currency);
        }
    }

    @ValueType
    record Account(String owner, @Flattenable Money balance, int postings) {
        Account post(Money amount) { return new Account(owner, balance.plus(amount), postings + 1); }
    }

    /** Values with references are replaced all over a table. */
    static long ledger() {
        String[] owners = {"Ada", "Grace", "Edsger", "Barbara"};
        Currency[] currencies = Currency.values();
        Account[] accounts = Values.newFlatArray(Account.class, 1 << 16);
        for (int i = 0; i < accounts.length; i++) accounts[i] = new Account(owners[i & 3], new Money(0, currencies[i % 3]), 0);
        long state = 7, total = 0;
        for (int i = 0; i < 1_000_000; i++) {
            state = Harness.next(state);
            int at = (int) (state >>> 48);
            accounts[at] = accounts[at].post(new Money(state >> 20 & 1023, currencies[at % 3]));
        }
        for (Account account : accounts) total += account.balance().cents() * account.owner().length() + account.postings();
        return total;
    }

    interface Warp {
        Point apply(Point point);
    }

    /** Values go through a call with many targets. */
    static long warps() {
        var shift = new Point(0.25, -0.5);
        Warp[] warps = {
            point -> point.plus(shift),
            point -> new Point(0.6 * point.x - 0.8 * point.y, 0.8 * point.x + 0.6 * point.y),
            point -> point.halfwayTo(shift),
            point -> new Point(point.y, -point.x),
            point -> new Point(point.x + point.y / 4, point.y),
        };
        Point[] points = Values.newFlatArray(Point.class, 20_000);
        for (int i = 0; i < points.length; i++) points[i] = new Point(i % 200, i / 200);
        for (int round = 0; round < 12; round++) {
            for (int i = 0; i < points.length; i++) {
                Point point = points[i];
                for (Warp warp : warps) point = warp.apply(point);
                points[i] = point;
            }
        }
        double total = 0;
        for (Point point : points) total += point.blocksTo(shift);
        return (long) (total * 1000);
    }
}
