import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/** Defines its classes when they are first needed. */
class Loader extends ClassLoader {
    final Source[] sources;

    Loader(Source... sources) {
        super(Loader.class.getClassLoader());
        this.sources = sources;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (has(name)) return findLoadedClass(name);
        for (Source source : sources) {
            if (!source.name.equals(name)) continue;
            byte[] bytes = source.finish();
            return defineClass(name, bytes, 0, bytes.length);
        }
        return getParent().loadClass(name);
    }

    boolean has(String name) {
        return findLoadedClass(name) != null;
    }

    Class<?> link(String name) throws ClassNotFoundException {
        return Class.forName(name, true, this);
    }

    Object call(String function, Object... arguments) throws Throwable {
        String[] parts = function.split("\\.");
        for (Method method : link(parts[0]).getDeclaredMethods()) {
            try {
                if (method.getName().equals(parts[1])) return method.invoke(null, arguments);
            } catch (InvocationTargetException wrapper) {
                throw wrapper.getCause();
            }
        }
        throw new AssertionError("no function " + function);
    }
}
