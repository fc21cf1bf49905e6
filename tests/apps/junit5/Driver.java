import static org.junit.jupiter.api.Assertions.*;

import java.nio.file.*;
import java.time.Duration;
import java.util.stream.*;
import org.junit.jupiter.api.*;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.*;
import org.junit.platform.launcher.core.*;

/** JUnit 5 finds its engine as a service and runs nested, dynamic, parameterised and timed tests. */
public class Driver {
    static class Cases {
        @Test void folder(@TempDir Path folder) throws Exception { assertEquals(2, Files.size(Files.writeString(folder.resolve("a"), "é"))); }
        @Test void fails() { assertAll(() -> assertEquals(1, 2), () -> assertThrows(Error.class, () -> {})); }
        @Test void slow() { assertTimeoutPreemptively(Duration.ofMillis(20), () -> Thread.sleep(600_000)); }
        @ParameterizedTest @CsvSource({"2024-02-29, 60", "2023-03-01, 61"})
        void day(java.time.LocalDate date, int number) { assertEquals(number, date.getDayOfYear()); }
        @TestFactory Stream<DynamicTest> made() { return IntStream.range(0, 3).mapToObj(n -> DynamicTest.dynamicTest("by " + n, () -> assertTrue(6 / n > 0))); }
        @Nested class Inner { @RepeatedTest(2) void assumes() { Assumptions.assumeTrue(false); } }
    }

    public static void main(String[] args) {
        var request = LauncherDiscoveryRequestBuilder.request().selectors(DiscoverySelectors.selectClass(Cases.class)).build();
        LauncherFactory.create().execute(request, new TestExecutionListener() {
            @Override public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                System.out.println(test.getDisplayName() + " " + result);
            }
        });
    }
}
