import ibrik.bridge.Bridge;
import java.util.List;

/** Runs the scenarios in one machine. Each starts with nothing in doubt, and must leave no native object behind. */
public class Scenarios extends Checks {
    public static void main(String[] args) throws Exception {
        failOnAnyThread();
        check(Bridge.isPresent(), "an extension is linked");
        Delays.flags();
        Lifetimes.singleton();
        Cell.pin(null);
        long immortal = objects();
        for (List<Action> group : List.of(Lifetimes.ALL, Delays.ALL, Calls.ALL)) {
            for (Action scenario : group) {
                scenario.run();
                Cell.onDestruction = id -> {};
                collectUntil(() -> objects() == immortal, "scenario " + group.indexOf(scenario) + " leaves nothing");
            }
        }
        System.out.println("passed");
    }
}
