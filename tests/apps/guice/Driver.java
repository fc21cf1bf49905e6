import com.google.inject.*;
import com.google.inject.matcher.Matchers;
import com.google.inject.multibindings.Multibinder;
import com.google.inject.name.*;
import java.util.List;
import java.util.Set;

/** Guice injects generic, named, circular and intercepted dependencies. */
public class Driver {
    public interface Hen { int eggs(); }
    public interface Egg { Hen hen(); }

    @Singleton public static class RealHen implements Hen {
        @Inject @Named("eggs") int eggs;
        @Inject public RealHen(Egg egg) {}
        public int eggs() { return eggs; }
    }

    public static class RealEgg implements Egg {
        final Hen hen;
        @Inject public RealEgg(Hen hen) { this.hen = hen; }
        public Hen hen() { return hen; }
    }

    public static class Farm {
        @Inject Provider<Egg> eggs;
        @Inject Set<String> names;
        @Inject List<Integer> sizes;
        public int worth() { return eggs.get().hen().eggs() + names.size() + sizes.get(1); }
    }

    public static void main(String[] args) {
        Injector injector = Guice.createInjector(new AbstractModule() {
            @Override protected void configure() {
                bind(Hen.class).to(RealHen.class);
                bind(Egg.class).to(RealEgg.class);
                bindConstant().annotatedWith(Names.named("eggs")).to("12");
                for (String name : List.of("a", "b")) Multibinder.newSetBinder(binder(), String.class).addBinding().toInstance(name);
                bindInterceptor(Matchers.subclassesOf(Farm.class), Matchers.returns(Matchers.only(int.class)), call -> 2 * (int) call.proceed());
            }

            @Provides List<Integer> sizes() { return List.of(3, 4); }
        });
        injector.getInstance(Hen.class);
        long sum = 0;
        for (int i = 0; i < 30_000; i++) sum += injector.getInstance(Farm.class).worth();
        System.out.println(sum);
    }
}
