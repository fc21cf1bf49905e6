// Members, nesting, generics, annotations, records, proxies and serialisation, seen and used through reflection.
import java.io.*;
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

public class Reflection {
    @Retention(RetentionPolicy.RUNTIME)
    @Inherited
    @interface Tag {
        String value() default "none";
        int[] numbers() default {1, 2};
        Class<?> type() default void.class;
        ElementType kind() default ElementType.FIELD;
        double real() default 0.5;
        long big() default 1L << 40;
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Use {}

    sealed interface Shape extends Serializable permits Circle, Box {}
    record Circle(@Tag("radius") double radius, List<String> names) implements Shape {}

    @Tag(value = "box", numbers = 7, type = String[].class)
    static non-sealed class Box<T extends Comparable<T>> implements Shape {
        static long total = 5;
        private final int fixed;
        protected transient volatile byte small;
        public @Use List<? super T> items;

        private Box(int fixed) {
            this.fixed = fixed;
        }

        synchronized <E extends Exception> long add(@Tag("first") int a, double b, String... rest) throws E {
            return fixed / a + (long) b + rest.length;
        }
    }

    static class Crate extends Box<String> {
        Crate() {
            super(1);
        }
    }

    interface Greeter {
        int length(String name) throws IOException;
        default String greet() { return "hello"; }
    }

    static void print(Object... parts) {
        System.out.println(Arrays.deepToString(parts));
    }

    static void refuse(java.util.concurrent.Callable<?> action) {
        try {
            print("allowed", action.call());
        } catch (Exception refused) {
            print(refused.getClass().getName(), refused instanceof InvocationTargetException ? refused.getCause() : "");
        }
    }

    static void describe() throws Exception {
        class Local {}
        Object anonymous = new Object() {};
        for (Class<?> type : List.of(int.class, void.class, int[][].class, Box[].class, Shape.class, Circle.class, Tag.class,
                Local.class, anonymous.getClass(), Thread.State.class)) {
            print(type.toGenericString(), type.getSimpleName(), type.getCanonicalName(), type.getModifiers(), type.getSuperclass(),
                type.getInterfaces(), type.getDeclaringClass(), type.getEnclosingMethod(), type.getNestHost(), type.descriptorString());
        }
        for (Field field : Box.class.getDeclaredFields()) print(field.toGenericString(), field.getAnnotatedType());
        for (RecordComponent part : Circle.class.getRecordComponents()) print(part, part.getGenericType(), part.getAnnotations().length);
        print(Circle.class.getRecordComponents()[1].getGenericSignature() == "Ljava/util/List<Ljava/lang/String;>;");
        Tag tag = Crate.class.getAnnotation(Tag.class);
        print(tag.value(), tag.numbers(), tag.type(), tag.kind(), tag.real(), tag.big(), Crate.class.getGenericSuperclass());
        print(Shape.class.getPermittedSubclasses(), Reflection.class.getDeclaredClasses().length, Reflection.class.getNestMembers().length);
        print((Object[]) Circle.class.getDeclaredConstructors()[0].getParameters());
    }

    public static void main(String[] args) throws Exception {
        describe();
        Box<?> box = Box.class.getDeclaredConstructor(int.class).newInstance((short) 100);
        Method add = Box.class.getDeclaredMethod("add", int.class, double.class, String[].class);
        print(add.toGenericString(), add.isVarArgs(), ((Tag) add.getParameterAnnotations()[0][0]).value());
        Field small = Box.class.getDeclaredField("small"), total = Box.class.getDeclaredField("total");
        Field fixed = Box.class.getDeclaredField("fixed");
        refuse(() -> add.invoke(box, 0, 1f, new String[0]));
        refuse(() -> add.invoke(box, 1L, 1f, null));
        refuse(() -> add.invoke("text", 1, 1, null));
        refuse(() -> String.class.getDeclaredField("value").get("text"));
        refuse(() -> Box.class.getMethod("add"));
        refuse(() -> InputStream.class.getConstructor().newInstance());
        fixed.setAccessible(true);
        fixed.setInt(box, 200);

        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.isDefault()) return InvocationHandler.invokeDefault(proxy, method) + "!";
            if (arguments == null) throw new Exception("undeclared");
            return ((String) arguments[0]).length();
        };
        var greeter = (Greeter) Proxy.newProxyInstance(Reflection.class.getClassLoader(), new Class<?>[] {Greeter.class}, handler);
        refuse(greeter::greet);
        refuse(greeter::hashCode);
        String[] rest = {"a"};
        for (int i = 1; i < 20_000; i++) {
            small.setByte(box, (byte) i);
            total.setLong(null, total.getLong(null) + (Long) add.invoke(box, i, 2.5, rest) + small.getInt(box) + greeter.length("four"));
        }
        print(Box.total);

        var bytes = new ByteArrayOutputStream();
        try (var output = new ObjectOutputStream(bytes)) {
            output.writeObject(new Object[] {new Circle(1.5, List.of("a")), box, new double[] {0.25}});
        }
        var copies = (Object[]) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        print(copies[0], ((Box<?>) copies[1]).fixed, ((Box<?>) copies[1]).small, copies[2], Arrays.hashCode(bytes.toByteArray()));
        StackWalker.getInstance().forEach(frame -> print(frame.getMethodName(), frame.getLineNumber()));
    }
}
