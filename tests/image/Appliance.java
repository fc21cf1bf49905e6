import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Tells what machine it has woken up on, and counts its boots if it has a disk. */
public class Appliance {
    public static void main(String[] arguments) throws IOException {
        System.out.println(ModuleLayer.boot().modules().size() == 1 ? "java.base alone" : "many modules");
        System.out.println(Runtime.getRuntime().availableProcessors());
        long hoursSinceBuild = Math.abs(System.currentTimeMillis() - Long.parseLong(arguments[0])) / 3_600_000;
        System.out.println(hoursSinceBuild == 0 ? "on time" : "the clock is wrong");
        if (System.getProperty("user.dir").equals("/data")) {
            Path boots = Path.of("boots");
            byte[] marks = new byte[Files.exists(boots) ? Files.readAllBytes(boots).length + 1 : 1];
            Files.write(boots, marks);
            System.out.println(marks.length);
        }
        System.err.println("to standard error");
        System.exit(3);
    }
}
