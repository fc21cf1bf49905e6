import java.util.function.IntBinaryOperator;
import javassist.*;
import javassist.util.proxy.ProxyFactory;

/** Javassist compiles source text into a class, weaves advice into it, and makes a proxy. */
public class Driver {
    public static class Greeter {
        public String greet(String name) { return "hello " + name; }
    }

    public static void main(String[] args) throws Exception {
        CtClass made = ClassPool.getDefault().makeClass("Made");
        made.addInterface(ClassPool.getDefault().get("java.util.function.IntBinaryOperator"));
        made.addField(CtField.make("public static long calls;", made));
        CtMethod method = CtNewMethod.make("public int applyAsInt(int a, int b) { return a % b == 0 ? b : applyAsInt(b, a % b); }", made);
        made.addMethod(method);
        method.insertBefore("calls++;");
        method.addCatch("return -1;", ClassPool.getDefault().get("java.lang.ArithmeticException"));
        var divisor = (IntBinaryOperator) made.toClass(Driver.class).getConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < 100_000; i++) sum += divisor.applyAsInt(i, i % 1000);
        System.out.println(sum + " " + divisor.getClass().getField("calls").get(null));

        var factory = new ProxyFactory();
        factory.setSuperclass(Greeter.class);
        var greeter = (Greeter) factory.create(new Class<?>[0], new Object[0], (self, called, next, arguments) -> next.invoke(self, arguments) + "!");
        System.out.println(greeter.greet("proxy"));
    }
}
