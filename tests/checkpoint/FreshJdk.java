import java.lang.management.ManagementFactory;
import java.security.SecureRandom;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;

/** A program that goes on from a booted JDK has its own numbers, and sees what it would after a cold start. */
public class FreshJdk {
    public static void main(String[] arguments) {
        Report.same("thread", Thread.currentThread() + " " + new Thread());
        Report.same("threads", Thread.getAllStackTraces().keySet().stream().map(Thread::toString).sorted().toList());
        Report.same("properties", new java.util.TreeMap<>(System.getProperties()).toString().replace("\n", "\\n"));
        Report.same("arguments and environment", java.util.List.of(arguments) + " " + System.getenv());
        Report.same("packages", java.util.List.of(FreshJdk.class.getClassLoader().getDefinedPackages()));
        Report.differs("Random", new Random().nextLong());
        Report.differs("Math.random", Math.random());
        Report.differs("SplittableRandom", new SplittableRandom().nextLong());
        Report.differs("ThreadLocalRandom", ThreadLocalRandom.current().nextLong());
        Report.differs("SecureRandom", new SecureRandom().nextLong());
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            if (collector.getName().equals("Full")) Report.same("full collections", collector.getCollectionCount() + " " + collector.getCollectionTime());
        }
        Report.same("unloaded classes", ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
        var threads = ManagementFactory.getThreadMXBean();
        Report.same("started threads", threads.getTotalStartedThreadCount() + ", at most " + threads.getPeakThreadCount());
    }
}
