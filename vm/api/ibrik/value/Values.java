package ibrik.value;

import java.lang.reflect.Array;
import java.util.Arrays;

/** Flat arrays and default values. */
public final class Values {
    // Ibrik replaces these methods with its own. The bodies serve other virtual machines.

    private Values() {}

    /**
     * Makes an array whose elements all start as the {@linkplain #defaultValue default value}.
     *
     * <p>On Ibrik the elements lie inline, and storing null throws {@link NullPointerException}. A read that races with
     * a write may see parts of both values. On other virtual machines the array is an ordinary one.
     *
     * @param <T> the type of the elements
     * @param type a {@link ValueType}, which is initialised first
     * @param length the number of elements
     * @return the array
     * @throws IllegalArgumentException if {@code type} is not a value type
     * @throws NegativeArraySizeException if {@code length} is negative
     */
    public static <T> T[] newFlatArray(Class<T> type, int length) {
        T element = defaultValue(type);
        @SuppressWarnings("unchecked")
        T[] array = (T[]) Array.newInstance(type, length);
        Arrays.fill(array, element);
        return array;
    }

    /**
     * Returns the instance whose fields are all zero, false or null, except that {@link Flattenable} ones hold their own
     * type's default value. No constructor runs.
     *
     * @param <T> the type of the value
     * @param type a {@link ValueType}, which is initialised first
     * @return the default value
     * @throws IllegalArgumentException if {@code type} is not a value type
     */
    public static <T> T defaultValue(Class<T> type) {
        return type.cast(Defaults.of(type));
    }

    /**
     * Tells whether an object is an array whose elements lie inline. On other virtual machines none is.
     *
     * @param array any object, or null
     * @return whether it is a flat array
     */
    public static boolean isFlat(Object array) {
        return false;
    }
}
