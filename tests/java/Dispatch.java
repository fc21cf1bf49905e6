// Virtual, interface, default, private and super calls, at sites that see one, two or many receivers.
// @javac -XDstringConcat=inline
public class Dispatch {
    interface Top {
        default int name() { return 1 + hidden(); }
        private int hidden() { return 100; }
        static int shared() { return 7; }
        int size();
    }
    interface Left extends Top { @Override default int name() { return 2; } }
    interface Right extends Top {}
    interface Again extends Left { @Override int name(); }
    interface Source<T> { T get(); }

    static class Sized { public int size() { return 10; } }
    static class Plain extends Sized implements Top {}
    static class Diamond extends Sized implements Right, Left {}
    static class Both extends Plain implements Left { @Override public int size() { return super.size() + Left.super.name(); } }
    abstract static class Partial implements Again { int twice() { return 2 * size(); } }
    static class Whole extends Partial implements Source<Integer> {
        @Override public int name() { return 3; }
        @Override public int size() { return 30; }
        @Override public Integer get() { return twice(); }
        @Override public int hashCode() { return 99; }
    }
    static final class Last extends Whole { @Override public int size() { return super.size() + 1; } }

    static class Outer {
        int field = 1;
        int seenByConstructor = overridden();
        private int secret() { return 1; }
        int overridden() { return -1; }
    }
    static class Inner extends Outer {
        int field = 2;
        int secret() { return 2; }
        @Override int overridden() { return field; }
    }

    static class Depth1 {} static class Depth2 extends Depth1 {} static class Depth3 extends Depth2 {}
    static class Depth4 extends Depth3 {} static class Depth5 extends Depth4 {} static class Depth6 extends Depth5 {}
    static class Depth7 extends Depth6 {} static class Depth8 extends Depth7 {} static class Depth9 extends Depth8 {}
    static class Depth10 extends Depth9 {} static class Depth11 extends Depth10 implements Cloneable {}

    static int one(Top top) { return top.name() + top.size(); }
    static int two(Top top) { return top.name() + top.size(); }
    static int many(Top top) { return top.name() * 1000 + top.size() + Top.shared(); }
    static int virtual(Partial partial) { return partial.name() + partial.twice() + ((Source<?>) partial).get().hashCode(); }

    static int types(Object value) {
        return (value instanceof Depth2 ? 1 : 0) | (value instanceof Depth8 ? 2 : 0) | (value instanceof Depth10 ? 4 : 0)
            | (value instanceof Cloneable ? 8 : 0) | (value instanceof Left ? 16 : 0) | (value instanceof Last ? 32 : 0)
            | (Right.class.isInstance(value) ? 64 : 0) | (value != null && Top.class.isAssignableFrom(value.getClass()) ? 128 : 0);
    }

    public static void main(String[] args) {
        Top[] tops = {new Plain(), new Diamond(), new Both(), new Whole(), new Last()};
        Object[] objects = {null, new Depth1(), new Depth7(), new Depth9(), new Depth11(), tops[1], tops[4], "text"};
        for (Top top : tops) System.out.println(many(top));
        for (Object object : objects) System.out.println(types(object));
        Outer outer = new Inner();
        System.out.println(outer.secret() + " " + outer.field + " " + outer.seenByConstructor + " " + outer.overridden());
        long hash = tops[3].hashCode();
        for (int i = 0; i < 30_000; i++) {
            hash = hash * 31 + one(tops[0]) + two(tops[i & 1]) + many(tops[i % 5]) + virtual((Partial) tops[3 + (i & 1)]);
            hash = hash * 31 + types(objects[i & 7]) + outer.secret();
        }
        System.out.println(hash);
        for (Top top : tops) System.out.println(one(top) + " " + two(top));
    }
}
