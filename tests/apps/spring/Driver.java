import java.nio.charset.StandardCharsets;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.annotation.*;
import org.springframework.context.event.*;
import org.springframework.context.support.GenericXmlApplicationContext;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.expression.spel.*;
import org.springframework.expression.spel.standard.SpelExpressionParser;

/** Spring wires beans from XML and annotations, proxies one, and compiles an expression. */
public class Driver {
    public static class Rates {
        int percent;
        public void setPercent(int percent) { this.percent = percent; }
        public int getPercent() { return percent; }
    }

    public interface Prices { int price(int net); }

    public static class Shop implements Prices {
        @Autowired Rates rates;
        @Value("#{'shop-' + rates.percent * 2}") String name;
        public int price(int net) { return net + net * rates.percent / 100; }
        @EventListener public void closed(ContextClosedEvent event) { System.out.println(name + " closes"); }
    }

    static final String BEANS = """
        <!DOCTYPE beans PUBLIC "-//SPRING//DTD BEAN 2.0//EN" "classpath:/org/springframework/beans/factory/xml/spring-beans-2.0.dtd">
        <beans>
          <bean id="rates" class="Driver$Rates"><property name="percent" value="19"/></bean>
          <bean id="shop" class="Driver$Shop"/>
        </beans>""";

    public static void main(String[] args) {
        try (var context = new GenericXmlApplicationContext()) {
            context.load(new ByteArrayResource(BEANS.getBytes(StandardCharsets.UTF_8)));
            org.springframework.context.annotation.AnnotationConfigUtils.registerAnnotationConfigProcessors(context);
            context.removeBeanDefinition("org.springframework.context.annotation.internalConfigurationAnnotationProcessor");
            context.refresh();
            var factory = new ProxyFactory(context.getBean(Shop.class));
            factory.addAdvice((MethodInterceptor) call -> (int) call.proceed() + 1);
            Prices shop = (Prices) factory.getProxy();
            var parser = new SpelExpressionParser(new SpelParserConfiguration(SpelCompilerMode.MIXED, null));
            var expression = parser.parseExpression("percent > 10 ? percent * 3 : 0");
            long sum = 0;
            for (int i = 0; i < 30_000; i++) sum += shop.price(i) + expression.getValue(context.getBean("rates"), int.class);
            System.out.println(sum);
        }
    }
}
