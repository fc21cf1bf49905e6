import net.sf.cglib.beans.*;
import net.sf.cglib.proxy.*;
import net.sf.cglib.reflect.FastClass;

/** cglib generates old-style classes: a proxy, a bean, a map view and a dispatcher by index. */
public class Driver {
    public static class Counter {
        long total;
        protected long add(int amount, double factor) { return total += (long) (amount * factor); }
        public long getTotal() { return total; }
    }

    public static void main(String[] args) throws Exception {
        MethodInterceptor doubling = (self, method, arguments, next) -> {
            if (arguments.length == 2) arguments[1] = 2 * (double) arguments[1];
            return next.invokeSuper(self, arguments);
        };
        var counter = (Counter) Enhancer.create(Counter.class, doubling);
        for (int i = 0; i < 100_000; i++) counter.add(i, 0.75);
        System.out.println(FastClass.create(Counter.class).invoke("getTotal", new Class<?>[0], counter, new Object[0]));
        var generator = new BeanGenerator();
        generator.addProperty("total", long.class);
        Object bean = generator.create();
        BeanCopier.create(Counter.class, bean.getClass(), false).copy(counter, bean, null);
        System.out.println(BeanMap.create(bean));
    }
}
