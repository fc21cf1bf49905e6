import ibrik.value.Flattenable;
import ibrik.value.ValueType;

/** Classes that the virtual machine would refuse, and a program that loads none of them. */
class Wrong {
    @ValueType static class Open {}
    @ValueType static final class Mutable { int count; }
    static class Plain {}
    static class Holder { @Flattenable Plain plain; @Flattenable String text; }

    @ValueType record Hen(@Flattenable Egg egg) {}
    @ValueType record Egg(@Flattenable Hen hen) {}

    public static void main(String[] arguments) {
        System.out.println("ran");
    }
}
