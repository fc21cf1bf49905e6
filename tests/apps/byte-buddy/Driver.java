import static net.bytebuddy.matcher.ElementMatchers.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.concurrent.Callable;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.ClassFileVersion;
import net.bytebuddy.dynamic.loading.ClassLoadingStrategy;
import net.bytebuddy.implementation.*;
import net.bytebuddy.implementation.bind.annotation.*;

/** Byte Buddy makes subclasses that intercept calls, and loads them in three ways. */
public class Driver {
    public static class Account {
        long balance;
        public long add(int amount) { return balance += amount; }
    }

    public static class Audit {
        static long letters;

        @RuntimeType
        public static Object around(@Origin Method method, @AllArguments Object[] arguments, @SuperCall Callable<?> call) throws Exception {
            letters += method.getName().length() + arguments.length;
            return call.call();
        }
    }

    public static void main(String[] args) throws Exception {
        var lookup = ClassLoadingStrategy.UsingLookup.of(MethodHandles.lookup());
        for (var strategy : java.util.List.of(ClassLoadingStrategy.Default.WRAPPER, ClassLoadingStrategy.Default.CHILD_FIRST, lookup)) {
            Account account = new ByteBuddy(ClassFileVersion.JAVA_V17).subclass(Account.class)
                .method(named("add")).intercept(MethodDelegation.to(Audit.class))
                .method(isToString()).intercept(FixedValue.value("audited"))
                .make().load(Driver.class.getClassLoader(), strategy).getLoaded().getConstructor().newInstance();
            for (int i = 0; i < 50_000; i++) account.add(i);
            System.out.println(account + " " + account.balance + " " + Audit.letters);
        }
    }
}
