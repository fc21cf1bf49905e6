// Old objects that only a weak slot reaches are taken back while G1 marks, in every way of reading such a slot.
// @ibrik-only
// @javac -XDstringConcat=inline
// @options -XX:+UseG1GC -Xmx32m --add-opens java.base/java.lang.ref=ALL-UNNAMED
// @stress 100000
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.SplittableRandom;

public class KeepAlive {
    static final int PLACES = 30_000, STEPS = 600_000;
    /** It reads through Unsafe, which does not know how strong the slot is. */
    static final VarHandle REFERENT;

    static {
        try {
            var lookup = MethodHandles.privateLookupIn(Reference.class, MethodHandles.lookup());
            REFERENT = lookup.findVarHandle(Reference.class, "referent", Object.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** A marking never looks into a holder that is younger than itself. */
    record Holder(Object target) {}

    static final Holder[] held = new Holder[PLACES];
    static final Object[] weak = new Object[PLACES];
    static final int[] takenBack = new int[3];
    /** What dies only once it is old, so that markings keep starting. */
    static final Object[] ballast = new Object[PLACES];

    static Object read(int place) {
        return switch (place % 3) {
            case 0 -> weak[place] == null ? null : ((Reference<?>) weak[place]).get();
            case 1 -> weak[place] == null ? null : (Object) REFERENT.get((Reference<?>) weak[place]);
            default -> name(place).intern();
        };
    }

    static String name(int place) {
        return "place " + place;
    }

    static void step(int place) {
        if (held[place] != null) {
            if (read(place) != held[place].target) throw new AssertionError(name(place) + " has lost what is held");
            held[place] = null;
            return;
        }
        Object target = read(place);
        if (target == null || !refersTo(weak[place], target)) {
            target = target == null ? name(place) : target;
            weak[place] = new WeakReference<>(target);
        } else {
            takenBack[place % 3]++;
        }
        if (!target.equals(name(place))) throw new AssertionError(name(place) + " is " + target);
        held[place] = new Holder(target);
    }

    @SuppressWarnings("unchecked")
    static boolean refersTo(Object reference, Object target) {
        return reference != null && ((Reference<Object>) reference).refersTo(target);
    }

    public static void main(String[] args) {
        var random = new SplittableRandom(1);
        for (int i = 0; i < STEPS; i++) {
            step(random.nextInt(PLACES));
            ballast[i % PLACES] = new byte[200];
        }
        for (int count : takenBack) System.out.println(count > 0 ? "taken back" : "never taken back");
        if (takenBack[0] == 0 || takenBack[1] == 0 || takenBack[2] == 0) System.exit(1);
    }
}
