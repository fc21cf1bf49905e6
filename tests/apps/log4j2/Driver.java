import java.nio.file.*;
import org.apache.logging.log4j.*;

/** Log4j logs through the Disruptor into files that it rolls and compresses, with the place of each call. */
public class Driver {
    public static void main(String[] args) throws Exception {
        Files.writeString(Path.of("log4j2.xml"), """
            <Configuration><Appenders>
              <Console name="console"><PatternLayout pattern="%p %C.%M:%L %X %m %ex{2}%n"/></Console>
              <RollingFile name="file" fileName="logs/now.log" filePattern="logs/%i.log.gz">
                <PatternLayout pattern="%d{ISO8601} %c %m%n"/><SizeBasedTriggeringPolicy size="200 KB"/>
              </RollingFile>
            </Appenders><Loggers>
              <AsyncRoot level="debug" includeLocation="true"><AppenderRef ref="console" level="warn"/><AppenderRef ref="file"/></AsyncRoot>
            </Loggers></Configuration>""");
        Logger log = LogManager.getLogger();
        ThreadContext.put("user", "zoë");
        for (int i = 0; i < 10_000; i++) log.log(i % 4000 == 0 ? Level.WARN : Level.DEBUG, "step {} of {}", i, new int[] {1, 2});
        log.error("failed", new IllegalStateException("on purpose"));
        LogManager.shutdown();
        try (var files = Files.list(Path.of("logs"))) {
            System.out.println(files.sorted().toList());
        }
    }
}
