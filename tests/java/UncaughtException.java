// An exception that leaves main is printed and gives status 1, once the other threads and the hooks have ended.
// A daemon thread holds nothing up.
// @javac -XDstringConcat=inline
// @status 1
public class UncaughtException extends Thread {
    static final Thread MAIN = Thread.currentThread();

    UncaughtException(String name) {
        super(name);
        setDaemon(name.equals("daemon"));
    }

    @Override public void run() {
        try {
            if (isDaemon()) Thread.sleep(Long.MAX_VALUE);
            if (getName().equals("worker")) MAIN.join();
            System.out.println(getName() + " ends");
        } catch (InterruptedException interrupted) {
            System.out.println("interrupted");
        }
    }

    public static void main(String[] args) {
        System.setErr(System.out);
        Runtime.getRuntime().addShutdownHook(new UncaughtException("hook"));
        new UncaughtException("daemon").start();
        new UncaughtException("worker").start();
        throw new IllegalStateException("from main", new Error("the cause"));
    }
}
