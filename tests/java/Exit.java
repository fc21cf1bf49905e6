// System.exit on another thread runs the hooks, stops running threads, skips finally blocks and sets the status.
// @javac -XDstringConcat=inline
// @status 42
public class Exit {
    static long turns;

    public static void main(String[] args) {
        Runtime.getRuntime().addShutdownHook(new Thread() {
            @Override public void run() {
                System.out.print("hook, with no line end");
            }
        });
        new Thread() {
            @Override public void run() {
                try {
                    System.out.println("exiting");
                    System.exit(256 + 42);
                } finally {
                    System.out.println("finally");
                }
            }
        }.start();
        while (true) turns++;
    }
}
