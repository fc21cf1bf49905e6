// The collector finds and updates the references inside flat arrays, fields and statics, old ones included.
// @sources values
// @options -Xmx32m
import ibrik.value.*;
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.Arrays;

public class ValueCollection {
    /** Its long looks like an address, and must be left alone. */
    @ValueType
    record Link(int[] first, long bits, int[] second) {
        static Link of(int n) { return new Link(new int[] {n}, 0x1000_0000L + 8L * n, new int[] {~n, 0}); }

        void verify(int n) { Check.that(first[0] == n && bits == 0x1000_0000L + 8L * n && second[0] == ~n); }
    }

    @ValueType
    record Chain(byte lead, @Flattenable Link inline, Link boxed) {
        @Flattenable static Chain own;

        static Chain of(int n) { return new Chain((byte) n, Link.of(n), Link.of(n + 1)); }

        void verify(int n) {
            inline.verify(n);
            boxed.verify(n + 1);
        }
    }

    static class Holder {
        @Flattenable Chain chain;
        @Flattenable volatile Link shared;
    }

    static final VarHandle LINKS = MethodHandles.arrayElementVarHandle(Link[].class);
    /** Prime, and large enough for the arrays to span many cards. */
    static final int LENGTH = 1009;
    @Flattenable static Link global;
    static Object garbage;

    public static void main(String[] arguments) throws Throwable {
        var chains = Values.newFlatArray(Chain.class, LENGTH);
        var links = Values.newFlatArray(Link.class, LENGTH);
        var holders = new Holder[LENGTH];
        Arrays.setAll(holders, n -> new Holder());
        var field = Holder.class.getDeclaredField("chain");
        System.gc();

        Check.hot("young objects in old containers", n -> {
            // Scattered, so that no neighbour's store dirties the card.
            int at = n * 97 % LENGTH;
            if (n >= LENGTH) {
                chains[at].verify(n - LENGTH);
                links[at].verify(n - LENGTH);
                holders[at].chain.verify(n - LENGTH);
                holders[at].shared.verify(n - LENGTH);
                global.verify(n - 1);
                Chain.own.verify(n - 1);
            }
            chains[at] = Chain.of(n);
            switch (n % 4) {
                case 0 -> ((Object[]) links)[at] = Link.of(n);
                case 1 -> LINKS.setRelease(links, at, Link.of(n));
                case 2 -> System.arraycopy(new Link[] {Link.of(n)}, 0, links, at, 1);
                default -> {
                    var young = Values.newFlatArray(Link.class, 1);
                    young[0] = Link.of(n);
                    System.arraycopy(young.clone(), 0, links, at, 1);
                }
            }
            if (n % 8 == 0) field.set(holders[at], Chain.of(n)); else holders[at].chain = Chain.of(n);
            holders[at].shared = Link.of(n);
            global = Link.of(n);
            Chain.own = Chain.of(n);
            // These references are in no container while the allocation collects.
            var held = Link.of(-n);
            garbage = new byte[2000];
            held.verify(-n);
            if (n % 9973 == 0) System.gc();
        });

        var large = Values.newFlatArray(Link.class, 200_000);
        Check.hot("a large array", n -> {
            large[n * 6] = Link.of(n);
            garbage = new byte[500];
        });
        var copy = Arrays.copyOfRange(large, 0, 600);
        System.gc();
        for (int n = 0; n < Check.TURNS; n++) large[n * 6].verify(n);
        copy[594].verify(99);

        var kept = watch(links, 0);
        var dropped = watch(links, 1);
        links[1] = Values.defaultValue(Link.class);
        System.gc();
        System.out.println("kept " + (kept.get() == links[0].second()) + ", dropped " + dropped.refersTo(null));
    }

    static WeakReference<int[]> watch(Link[] links, int at) {
        links[at] = Link.of(at);
        return new WeakReference<>(links[at].second());
    }
}
