// What LW1 class files believe about value types is checked against the truth and against each other: on loading,
// on linking, for class constants, and between a member and the class that uses or overrides it.
// @ibrik-only
// @sources lw1
// @javac -XDstringConcat=inline
import java.util.*;

public class ValueConsistency extends Rules {
    public static void main(String[] arguments) throws Throwable {
        loading();
        linking();
        classConstants();
        agreement();
    }

    static void loading() throws Throwable {
        for (String[] listed : new String[][] {{"Point"}, {}}) {
            Source holder = identity("Holder").lists(listed).field(FLATTENABLE, "point", "LPoint;");
            fails("a flattenable field of an identity class", INCOMPATIBLE, () -> new Loader(holder, identity("Point")).loadClass("Holder"), "Holder", "Point");
            fails("a flattenable field of a missing class", NoClassDefFoundError.class, () -> new Loader(holder).loadClass("Holder"), "Point");
        }
        Loader loader = new Loader(identity("Holder").lists("Label", "Absent").field(FLATTENABLE, "label", "LLabel;").field(0, "other", "LAbsent;"), label(), point());
        loader.loadClass("Holder");
        check("flattenable fields are pre-loaded", loader.has("Label") && loader.has("Point"));
        check("other fields load nothing", loader.call("Holder.make") != null);
        fails("a value that contains itself", ClassCircularityError.class, () -> new Loader(point().field(FINAL | FLATTENABLE, "next", "LPoint;")).loadClass("Point"));
        Loader cycle = new Loader(point().lists("Label").field(FINAL | FLATTENABLE, "label", "LLabel;"), label());
        for (String name : List.of("Point", "Label", "Point")) fails("values that contain each other", ClassCircularityError.class, () -> cycle.loadClass(name));
        check("a value may refer to its own class", new Loader(point().field(FINAL, "next", "LPoint;")).call("Point.make") != null);
    }

    static void linking() throws Throwable {
        Map<String, Source> users = new TreeMap<>(Map.of("parameter", user("(ILPoint;)V", "return", "Point"), "array parameter", user("([[LPoint;)V", "return", "Point"),
            "result", user("()LPoint;", "aconst_null areturn", "Point"), "flattenable static", user("()V", "return", "Point").field(STATIC | FLATTENABLE, "point", "LPoint;")));
        for (var entry : users.entrySet()) {
            Loader right = new Loader(entry.getValue(), point()), wrong = new Loader(entry.getValue(), identity("Point"));
            check("a listed " + entry.getKey() + " is loaded by linking", right.loadClass("User") != null && !right.has("Point") && right.link("User") != null && right.has("Point"));
            wrong.loadClass("User");
            for (int round = 0; round < 2; round++) fails("  and must be a value", INCOMPATIBLE, () -> wrong.link("User"), "User", "Point");
            fails("  and must exist", NoClassDefFoundError.class, () -> new Loader(entry.getValue()).link("User"), "Point");
        }
        Loader unaware = new Loader(user("(LPoint;)V", "return"), point());
        check("an unlisted parameter is not loaded", unaware.link("User") != null && !unaware.has("Point"));
    }

    static void classConstants() {
        for (String code : List.of("defaultvalue Point", "new Point", "ldc text checkcast Point", "ldc text instanceof Point", "ldc text instanceof [LPoint;",
                "iconst_1 anewarray Point", "iconst_1 anewarray [LPoint;", "iconst_1 iconst_1 multianewarray [[LPoint; 2", "ldc_w Point", "invokestatic Point.make:()" + OBJECT)) {
            Loader listed = new Loader(user("()V", code + " return", "Point"), identity("Point")), unlisted = new Loader(user("()V", code + " return"), point());
            for (int round = 0; round < 2; round++) {
                if (!code.startsWith("new")) fails("listed, but no value: " + code, INCOMPATIBLE, () -> listed.call("User.run"), "User", "Point");
                if (!code.startsWith("defaultvalue")) fails("a value, but not listed: " + code, INCOMPATIBLE, () -> unlisted.call("User.run"), "User", "Point");
            }
        }
    }

    /** What a class knows of Point. Only the first two can disagree. */
    enum Belief {
        AWARE, UNAWARE, SILENT;

        Source of(Source source) {
            return this == AWARE ? source.lists("Point") : this == UNAWARE ? source.lists() : source;
        }
    }

    static void agreement() throws Throwable {
        String holder = "invokestatic Holder.make:()" + OBJECT + " checkcast Holder ";
        List<String> uses = List.of("getstatic Holder.shared:LPoint;", "aconst_null putstatic Holder.shared:LPoint;", holder + "getfield Holder.own:[LPoint;",
            holder + "aconst_null putfield Holder.own:[LPoint;", "aconst_null invokestatic Holder.take:(LPoint;)V", holder + "invokevirtual Holder.give:()[LPoint;");
        for (Belief ours : Belief.values()) {
            for (Belief theirs : Belief.values()) {
                boolean agree = ours == theirs || ours == Belief.SILENT || theirs == Belief.SILENT;
                String sides = ours + " against " + theirs + ": ";
                Source callee = theirs.of(identity("Holder")).field(STATIC, "shared", "LPoint;").field(0, "own", "[LPoint;")
                    .function("take", "(LPoint;)V", "return").method(0, "give", "()[LPoint;", "aconst_null areturn");
                for (String code : uses) {
                    Source caller = ours.of(new Source("User", SUPER)).function("run", "()V", code + " return");
                    succeedsIf(agree, sides + code.replace(holder, ""), () -> new Loader(caller, callee, point()).call("User.run"));
                }
                Source overrider = ours.of(new Source("User", SUPER)).extend("Holder").method(0, "give", "()[LPoint;", "aconst_null areturn");
                succeedsIf(agree, sides + "overriding", () -> new Loader(overrider, callee, point()).link("User"));
                Source contract = theirs.of(new Source("Holder", INTERFACE | ABSTRACT)).method(0, "take", "(LPoint;)V", "return");
                Source implementer = ours.of(new Source("User", SUPER)).implement("Holder").method(0, "take", "(LPoint;)V", "return");
                succeedsIf(agree, sides + "implementing", () -> new Loader(implementer, contract, point()).link("User"));
                Source client = ours.of(new Source("User", SUPER)).function("run", "()V",
                    "invokestatic Plain.make:()" + OBJECT + " aconst_null invokeinterface Holder.take:(LPoint;)V 2 0 return");
                succeedsIf(agree, sides + "invokeinterface", () -> new Loader(client, contract, identity("Plain").implement("Holder"), point()).call("User.run"));
            }
        }
    }

    static void succeedsIf(boolean agree, String rule, Action action) throws Throwable {
        if (agree) {
            action.run();
            System.out.println(rule);
        } else {
            fails(rule, INCOMPATIBLE, action, "User", "Holder");
        }
    }
}
