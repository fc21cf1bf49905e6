// A program that starts from a booted JDK may still choose in `main` what the JDK settles on first use.
// @modes mixed
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import java.util.TimeZone;
import java.util.concurrent.ForkJoinPool;
import java.util.logging.Logger;

public class LateSettings {
    public static void main(String[] arguments) throws Exception {
        System.setProperty("user.timezone", "Asia/Tokyo");
        System.setProperty("java.util.concurrent.ForkJoinPool.common.parallelism", "5");
        Path logging = Files.createTempFile("logging", null);
        Path security = Files.createTempFile("security", null);
        Files.writeString(logging, ".level=FINE");
        Files.writeString(security, "late.setting=chosen");
        System.setProperty("java.util.logging.config.file", logging.toString());
        System.setProperty("java.security.properties", security.toString());

        System.out.println(TimeZone.getDefault().getID());
        System.out.println(ForkJoinPool.getCommonPoolParallelism());
        System.out.println(Logger.getLogger("").getLevel());
        System.out.println(Security.getProperty("late.setting"));
        Files.delete(logging);
        Files.delete(security);

        ClassLoader loader = LateSettings.class.getClassLoader();
        System.out.println(loader == ClassLoader.getSystemClassLoader());
        System.out.println(loader == Thread.currentThread().getContextClassLoader());
        System.out.println(loader.getResource("Rehearsal.class"));
        System.out.println(System.getProperty("sun.java.command"));
        System.out.println(Thread.currentThread().getName() + " " + new Thread().getName());
    }
}
