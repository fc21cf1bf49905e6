package ibrik.value;

import java.lang.invoke.MethodHandles.Lookup;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.util.HashSet;
import java.util.Set;

/** Builds default values out of ordinary objects, on virtual machines that have no value types. */
final class Defaults extends ClassValue<Object> {
    private static final Defaults CACHE = new Defaults();
    /** The modes of a lookup that may write any field. */
    private static final int ALL_ACCESS = -1;

    private Defaults() {}

    static Object of(Class<?> type) {
        if (!type.isAnnotationPresent(ValueType.class)) {
            throw new IllegalArgumentException(type.getName() + " is not a value type");
        }
        return CACHE.get(type);
    }

    @Override
    protected Object computeValue(Class<?> type) {
        try {
            return build(type, new HashSet<>());
        } catch (InvocationTargetException exception) {
            if (exception.getCause() instanceof Error error) throw error;
            throw unsupported(type, exception.getCause());
        } catch (Error error) {
            throw error;
        } catch (Throwable exception) {
            throw unsupported(type, exception);
        }
    }

    private static RuntimeException unsupported(Class<?> type, Throwable cause) {
        return new UnsupportedOperationException("cannot make the default value of " + type.getName(), cause);
    }

    private static Object build(Class<?> type, Set<Class<?>> enclosing) throws Throwable {
        if (!enclosing.add(type)) throw new ClassCircularityError(type.getName());
        Object value = constructor(type, Object.class.getConstructor()).newInstance();
        for (Field field : type.getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers()) || !field.isAnnotationPresent(Flattenable.class)) continue;
            if (!field.getType().isAnnotationPresent(ValueType.class)) {
                throw new IncompatibleClassChangeError(field + " is flattenable, but its type is not a value type");
            }
            // Reflection refuses to write the fields of a record.
            Constructor<?> lookups = Lookup.class.getDeclaredConstructor(Class.class, Class.class, int.class);
            Lookup lookup = (Lookup) constructor(Lookup.class, lookups).newInstance(type, null, ALL_ACCESS);
            lookup.findSetter(type, field.getName(), field.getType()).invoke(value, build(field.getType(), enclosing));
        }
        enclosing.remove(type);
        return value;
    }

    /** Allocates a {@code type} and runs only {@code body} on it, as serialisation libraries do. */
    private static Constructor<?> constructor(Class<?> type, Constructor<?> body) throws ReflectiveOperationException {
        // By name, because javac hides this class when it compiles for an earlier release.
        Class<?> factory = Class.forName("sun.reflect.ReflectionFactory");
        return (Constructor<?>) factory.getMethod("newConstructorForSerialization", Class.class, Constructor.class)
                .invoke(factory.getMethod("getReflectionFactory").invoke(null), type, body);
    }
}
