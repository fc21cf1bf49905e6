import ibrik.value.Flattenable;
import ibrik.value.ValueType;

/** Classes for `layout` to draw. */
class Shapes {
    @ValueType record Empty() {}
    @ValueType record Tag(String label, byte rank) {}
    @ValueType record Entry(long key, @Flattenable Tag tag, Tag spare) {}

    static class Base { long id; byte state; }

    static class Derived extends Base {
        @Flattenable Entry entry;
        @Flattenable volatile Entry latest;
        @Flattenable Empty nothing;
        short count;
    }
}
