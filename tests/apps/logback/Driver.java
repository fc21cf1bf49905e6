import java.nio.file.*;
import org.slf4j.*;

/** Logback, behind SLF4J, configures itself by reflection and logs to the console and, from a queue, to a file. */
public class Driver {
    public static void main(String[] args) throws Exception {
        Files.writeString(Path.of("logback.xml"), """
            <configuration>
              <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
                <filter class="ch.qos.logback.classic.filter.ThresholdFilter"><level>WARN</level></filter>
                <encoder><pattern>%level [%thread] %method:%line %mdc %msg %ex%n</pattern></encoder>
              </appender>
              <appender name="file" class="ch.qos.logback.core.FileAppender">
                <file>all.log</file><prudent>true</prudent><encoder><pattern>%date %msg%n</pattern></encoder>
              </appender>
              <appender name="queue" class="ch.qos.logback.classic.AsyncAppender">
                <discardingThreshold>0</discardingThreshold><maxFlushTime>0</maxFlushTime><appender-ref ref="file"/>
              </appender>
              <root level="debug"><appender-ref ref="console"/><appender-ref ref="queue"/></root>
            </configuration>""");
        Logger log = LoggerFactory.getLogger(Driver.class);
        MDC.put("request", "7");
        for (int i = 0; i < 10_000; i++) log.debug("step {}", i);
        log.warn("failed", new IllegalStateException("outer", new ArithmeticException("inner")));
        ((ch.qos.logback.classic.LoggerContext) LoggerFactory.getILoggerFactory()).stop();
        System.out.println(Files.size(Path.of("all.log")));
    }
}
