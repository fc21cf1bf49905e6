// What reaches a program from outside: arguments, properties, assertions and standard input. Its main is an instance's.
// @javac -XDstringConcat=inline
// @options -ea -Dgreeting="grüß dich" -Dempty
// @arguments one "two words" "" -Dnot=property é☃𝄞
// @stdin first line
// @stdin
// @stdin zweite Zeile ☃
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

public class Launch {
    void main(String[] args) throws IOException {
        for (String argument : args) System.out.println("[" + argument + "] " + argument.length());
        String[] keys = {"greeting", "empty", "not", "os.name", "file.separator", "file.encoding", "java.specification.version"};
        for (String key : keys) System.out.println(key + "=" + System.getProperty(key));
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) System.out.println("read [" + line + "]");
        System.out.println(System.in.read());
        try {
            assert args.length == 0 : "assertions are on";
        } catch (AssertionError failed) {
            System.out.println(failed.getMessage() + ", but in the JDK: " + String.class.desiredAssertionStatus());
        }
        System.out.println(getClass().getClassLoader().getName() + " " + String.class.getModule() + " " + Runtime.version().feature());
    }
}
