// Value types in the LW1 class-file form: the two instructions, flat containers, initialisation, and the format and
// verification rules.
// @ibrik-only
// @sources lw1
// @javac -XDstringConcat=inline
import java.util.*;

public class ValueClassFiles extends Rules {
    static final int TURNS = 20_000;
    static final Class<?> NULL = NullPointerException.class;
    static final List<String> initialised = new ArrayList<>();

    public static void main(String[] arguments) throws Throwable {
        factories();
        fields();
        arrays();
        initialisation();
        format();
        verification();
    }

    static long sum(int turns) {
        return turns * (turns + 1L) / 2;
    }

    static void factories() throws Throwable {
        String[] types = {"Z", "B", "C", "S", "I", "J", "F", "D", STRING};
        Object[] zeros = {false, (byte) 0, '\0', (short) 0, 0, 0L, 0f, 0d, null};
        Object[] contents = {true, (byte) -2, '\uFFF0', (short) -4, 5, 1L << 40, 7f, -8d, "nine"};
        Source mixed = value("Mixed").function("narrow", "(I)B", "defaultvalue Mixed iload_0 withfield Mixed.f1:B getfield Mixed.f1:B ireturn");
        for (int i = 0; i < types.length; i++) mixed.property(FINAL, "f" + i, types[i]);
        Loader loader = new Loader(mixed, point(), label(), value("Empty"), user("(I)J", """
            iconst_0 iconst_0 invokestatic Point.of:(II)LPoint; astore_1 loop I,Point
            aload_1 getfield Point.y:J l2i aload_1 getfield Point.x:J l2i iload_0 iadd invokestatic Point.of:(II)LPoint; astore_1
            again aload_1 getfield Point.x:J aload_1 getfield Point.y:J ladd lreturn""", "Point"));
        Object zero = loader.call("Mixed.make"), filled = zero;
        for (int i = 0; i < types.length; i++) filled = loader.call("Mixed.set_f" + i, filled, contents[i]);
        Object[] before = new Object[types.length], after = before.clone();
        for (int i = 0; i < types.length; i++) {
            before[i] = loader.call("Mixed.get_f" + i, zero);
            after[i] = loader.call("Mixed.get_f" + i, filled);
        }
        check("defaultvalue is all zero, and withfield leaves it so", Arrays.equals(before, zeros));
        check("withfield sets one field of any type", Arrays.equals(after, contents));
        check("withfield narrows", loader.call("Mixed.narrow", 0x1FE).equals((byte) -2));
        for (int round = 0; round < 3; round++) check("a factory in a hot loop", loader.call("User.run", TURNS).equals(sum(TURNS)));
        check("equal values are the same", loader.call("Point.of", 1, 2) == loader.call("Point.of", 1, 2)
            && loader.call("Point.of", 1, 2) != loader.call("Point.of", 2, 1) && loader.call("Empty.make") == loader.call("Empty.make"));
        fails("withfield on null", NULL, () -> loader.call("Point.set_x", null, 1L));
        fails("withfield of null into a flattenable field", NULL, () -> loader.call("Label.set_at", loader.call("Label.make"), null));

        Loader foreign = new Loader(point(), user("()V", "defaultvalue Point lconst_1 withfield Point.x:J return", "Point"));
        fails("withfield outside the class", IllegalAccessError.class, () -> foreign.call("User.run"));
        Loader mistaken = new Loader(point().field(STATIC | FINAL, "s", "I").function("run", "()V", "defaultvalue Point iconst_1 withfield Point.s:I return"));
        fails("withfield on a static field", INCOMPATIBLE, () -> mistaken.call("Point.run"));
    }

    static void fields() throws Throwable {
        for (int kind : new int[] {0, VOLATILE, STATIC, STATIC | VOLATILE}) {
            boolean isStatic = (kind & STATIC) != 0;
            String what = ((kind & VOLATILE) != 0 ? "volatile " : "") + (isStatic ? "static" : "instance") + " field: ";
            String read = isStatic ? " getstatic Holder.label:LLabel; " : " aload_1 getfield Holder.label:LLabel; ";
            Source holder = identity("Holder").lists("Point", "Label", "Small", "Empty").property(kind, "guard", "B")
                .property(kind | FLATTENABLE, "label", "LLabel;").property(kind | FLATTENABLE, "small", "LSmall;")
                .property(kind | FLATTENABLE, "empty", "LEmpty;").property(kind, "plain", "LSmall;")
                .function("count", "(ILHolder;)J", "loop I,Holder aload_1" + read + "dup getfield Label.at:LPoint; dup getfield Point.x:J iload_0 i2l ladd"
                    + " invokestatic Point.set_x:(LPoint;J)LPoint; invokestatic Label.set_at:(LLabel;LPoint;)LLabel;"
                    + " invokestatic Holder.set_label:(LHolder;LLabel;)V again" + read + "getfield Label.at:LPoint; getfield Point.x:J lreturn");
            Loader loader = new Loader(holder, point(), label(), value("Empty"), value("Small").property(FINAL, "a", "S").property(FINAL, "b", "B"));
            Object object = loader.call("Holder.make"), initial = loader.call("Holder.get_label", object);
            check(what + "starts as the default", initial == loader.call("Label.make") && loader.call("Label.get_at", initial) == loader.call("Point.make")
                && loader.call("Holder.get_empty", object) == loader.call("Empty.make"));
            check(what + "starts null unless flattenable", loader.call("Holder.get_plain", object) == null);
            Object small = loader.call("Small.set_b", loader.call("Small.set_a", loader.call("Small.make"), (short) -1), (byte) -1);
            loader.call("Holder.set_guard", object, (byte) 7);
            loader.call("Holder.set_small", object, small);
            loader.call("Holder.set_empty", object, loader.call("Empty.make"));
            loader.call("Holder.set_plain", object, small);
            loader.call("Holder.set_plain", object, null);
            loader.call("Holder.set_label", object, loader.call("Label.set_text", initial, "text " + kind));
            check(what + "nested update in a hot loop", loader.call("Holder.count", TURNS, object).equals(sum(TURNS)));
            fails(what + "refuses null", NULL, () -> loader.call("Holder.set_label", object, null));
            System.gc();
            check(what + "keeps its references and its neighbours", loader.call("Label.get_text", loader.call("Holder.get_label", object)).equals("text " + kind)
                && loader.call("Holder.get_small", object) == small && loader.call("Holder.get_guard", object).equals((byte) 7)
                && loader.call("Holder.get_plain", object) == null && loader.call("Label.get_text", initial) == null);
        }
        Loader own = new Loader(point().property(STATIC | FLATTENABLE, "origin", "LPoint;").function("<clinit>", "()V",
            "getstatic Point.origin:LPoint; lconst_1 withfield Point.y:J putstatic Point.origin:LPoint; return"));
        check("a static of the class's own type is the default from preparation", own.call("Point.get_origin", (Object) null) == own.call("Point.of", 0, 1));
        Loader mutual = new Loader(value("Inner").lists("Outer").property(STATIC | FLATTENABLE, "outer", "LOuter;"),
            value("Outer").lists("Inner").field(FINAL | FLATTENABLE, "inner", "LInner;"));
        check("a static may hold the class's container", mutual.call("Inner.get_outer", (Object) null) == mutual.call("Outer.make"));
    }

    static void arrays() throws Throwable {
        Loader loader = new Loader(point(), label(), user("(I)" + OBJECT, "iload_0 anewarray Label areturn", "Point", "Label")
            .function("grid", "()" + OBJECT, "iconst_2 iconst_3 multianewarray [[LPoint; 2 areturn")
            .function("rows", "()" + OBJECT, "iconst_2 anewarray [LPoint; areturn")
            .function("partial", "()" + OBJECT, "iconst_2 iconst_3 multianewarray [[[LPoint; 2 areturn")
            .function("store", "([LPoint;LPoint;)V", "aload_0 iconst_0 aload_1 aastore return")
            .function("count", "(I)J", """
                iconst_2 anewarray Point astore_1 loop I,[LPoint;
                aload_1 aload_1 iconst_0 aaload iconst_1 anewarray Point iconst_0 aaload getfield Point.y:J
                aload_1 iconst_0 aaload getfield Point.x:J ladd iload_0 i2l ladd invokestatic Point.set_x:(LPoint;J)LPoint;
                invokestatic User.store:([LPoint;LPoint;)V again aload_1 iconst_0 aaload getfield Point.x:J lreturn"""),
            new Source("Silent", SUPER).function("run", "()" + OBJECT, "iconst_1 anewarray Point areturn"));
        Object[] labels = (Object[]) loader.call("User.run", 50);
        check("anewarray fills with defaults", labels[0] == loader.call("Label.make") && labels[49] == labels[0]);
        for (int i = 0; i < labels.length; i++) labels[i] = loader.call("Label.set_text", labels[i], "text " + i);
        fails("an array refuses null", NULL, () -> labels[1] = null);
        fails("an array refuses another class", ArrayStoreException.class, () -> labels[1] = loader.call("Point.make"));
        fails("an array checks the index first", ArrayIndexOutOfBoundsException.class, () -> labels[50] = null);
        fails("a negative length", NegativeArraySizeException.class, () -> loader.call("User.run", -1));
        System.gc();
        boolean isIntact = true;
        for (int i = 0; i < labels.length; i++) isIntact &= loader.call("Label.get_text", labels[i]).equals("text " + i);
        check("elements keep their references", isIntact);
        for (int round = 0; round < 2; round++) check("arrays in a hot loop", loader.call("User.count", TURNS).equals(sum(TURNS)));

        Object[][] grid = (Object[][]) loader.call("User.grid");
        check("multianewarray fills with defaults", grid[1].length == 3 && grid[1][2] == loader.call("Point.make"));
        fails("its rows refuse null, in hot code too", NULL, () -> loader.call("User.store", grid[1], null));
        grid[0] = null;
        check("arrays of arrays hold null", ((Object[]) loader.call("User.rows"))[1] == null && ((Object[][]) loader.call("User.partial"))[1][2] == null);
        Object[] nullable = (Object[]) loader.call("Silent.run");
        loader.call("User.store", nullable, null);
        check("code without beliefs makes arrays that hold null", nullable[0] == null && ((Object[]) loader.call("Silent.run"))[0] == null);
    }

    public static void note(String name) {
        initialised.add(name);
    }

    static void initialisation() throws Throwable {
        String note = " invokestatic ValueClassFiles.note:(" + STRING + ")V return";
        for (String code : List.of("defaultvalue Point", "iconst_1 anewarray Point", "iconst_1 iconst_1 multianewarray [[LPoint; 2",
                "getstatic Shared.point:LPoint;", "invokestatic Holder.make:()" + OBJECT + " checkcast Holder getfield Holder.point:LPoint;")) {
            Source user = user("()V", code + " ldc exposed" + note, "Point"), holder = identity("Holder").lists("Point").field(FLATTENABLE, "point", "LPoint;"),
                shared = identity("Shared").lists("Point").field(STATIC | FLATTENABLE, "point", "LPoint;");
            initialised.clear();
            new Loader(user, holder, shared, point().function("<clinit>", "()V", "ldc Point" + note)).call("User.run");
            check("initialises first: " + code, initialised.equals(List.of("Point", "exposed")));
            Loader broken = new Loader(user, holder, shared, point().function("<clinit>", "()V", "aconst_null athrow"));
            fails("  and reports a failure", ExceptionInInitializerError.class, () -> broken.call("User.run"));
            fails("  each time", NoClassDefFoundError.class, () -> broken.call("User.run"));
        }
        initialised.clear();
        new Loader(user("(LPoint;)V", "ldc text instanceof Point return", "Point"), point().function("<clinit>", "()V", "ldc Point" + note)).call("User.run", (Object) null);
        check("loading and linking initialise nothing", initialised.isEmpty());
    }

    static void malformed(String rule, Source source) {
        fails(rule, ClassFormatError.class, () -> new Loader(source, point()).link(source.name));
    }

    static void format() throws Throwable {
        malformed("a value class that is not final", new Source("Wrong", SUPER | VALUE));
        malformed("an abstract value class", new Source("Wrong", SUPER | VALUE | ABSTRACT));
        malformed("a value enum", new Source("Wrong", SUPER | VALUE | FINAL | ENUM));
        malformed("a value interface", new Source("Wrong", VALUE | INTERFACE | ABSTRACT));
        malformed("a Cloneable value class", value("Wrong").implement("java/lang/Cloneable"));
        malformed("a value class with a superclass", value("Wrong").extend("java/lang/Number"));
        malformed("a flagged record", value("Wrong").extend("java/lang/Record"));
        malformed("a mutable field", value("Wrong").field(0, "x", "I"));
        malformed("a synchronized method", value("Wrong").method(SYNCHRONIZED, "run", "()V", "return"));
        malformed("a flattenable array", identity("Wrong").lists("Point").field(FLATTENABLE, "points", "[LPoint;"));
        malformed("a flattenable primitive", identity("Wrong").field(FLATTENABLE, "x", "I"));
        malformed("defaultvalue before version 55", user("()V", "defaultvalue Point return", "Point").version(54));
        malformed("withfield before version 55", user("(LPoint;)V", "aload_0 lconst_1 withfield Point.x:J return", "Point").version(54));
        Loader old = new Loader(new Source("Plain", SUPER | VALUE).version(54).lists("Absent").field(FLATTENABLE, "x", "LAbsent;"));
        check("flags and attribute mean nothing before version 55", old.link("Plain") != null);
    }

    static void unverifiable(String rule, String descriptor, String code) {
        fails(rule, VerifyError.class, () -> new Loader(user(descriptor, code + " return", "Point", "Label"), point(), label(), identity("Plain")).link("User"));
    }

    static void verification() throws Throwable {
        unverifiable("defaultvalue with a bad index", "()V", "defaultvalue #999");
        unverifiable("defaultvalue of a field", "()V", "defaultvalue Point.x:J");
        unverifiable("defaultvalue of an unlisted class", "()V", "defaultvalue Plain");
        unverifiable("defaultvalue of an array", "()V", "defaultvalue [LPoint;");
        unverifiable("withfield with a bad index", "()V", "defaultvalue Point lconst_1 withfield #0");
        unverifiable("withfield of a class", "()V", "defaultvalue Point lconst_1 withfield Point");
        unverifiable("withfield with an unassignable operand", "()V", "defaultvalue Point iconst_1 withfield Point.x:J");
        unverifiable("withfield on another value class", "()V", "defaultvalue Label lconst_1 withfield Point.x:J");
        unverifiable("withfield on an Object", "(" + OBJECT + ")V", "aload_0 lconst_1 withfield Point.x:J");
        unverifiable("withfield on an unlisted class", "(LPlain;)V", "aload_0 lconst_1 withfield Plain.x:J");
        unverifiable("new of a listed class", "()V", "new Point");
        unverifiable("monitorenter on a listed class", "()V", "defaultvalue Point monitorenter");
        unverifiable("putfield on a listed class", "()V", "defaultvalue Point lconst_1 putfield Point.x:J");
        Loader loader = new Loader(point().method(0, "<init>", "()V", "aload_0 invokespecial java/lang/Object.<init>:()V aload_0 lconst_1 putfield Point.x:J return"),
            user("(" + OBJECT + ")V", "aload_0 monitorenter aload_0 monitorexit return", "Point"));
        check("putfield in a constructor", loader.link("Point") != null);
        fails("locking a value, without the API at hand", IllegalMonitorStateException.class, () -> loader.call("User.run", loader.call("Point.make")));
    }
}
