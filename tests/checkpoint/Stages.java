import ibrik.Checkpoint;

/** Prints what shows where its checkpoint lies. With an argument, a callback fails. */
public class Stages {
    public static void main(String[] arguments) {
        for (String name : new String[] {"first", "second"}) {
            Checkpoint.before(() -> System.out.println(name + " before" + "!".repeat(-arguments.length)));
            Checkpoint.after(() -> System.out.println(name + " after"));
        }
        System.out.print("rea");
        System.out.flush();
        System.out.println("dy now");
        System.out.println("printed");
        Checkpoint.here();
        Checkpoint.here();
        System.out.println("called");
    }
}
