/** Greets from whatever machine it finds itself on, and draws one picture often enough for the compiler to help. */
public final class Hello {
    private static final int COLUMNS = 72;
    private static final int ROWS = 21;
    private static final int DEPTH = 400;
    private static final int DRAWINGS = 60;
    private static final String SHADES = " .:-=+*#%";

    private Hello() {}

    public static void main(String[] args) {
        Runtime runtime = Runtime.getRuntime();
        System.out.println("Hello from " + System.getProperty("java.vm.name") + "!");
        System.out.println("  Java       " + System.getProperty("java.version"));
        System.out.println("  processor  " + runtime.availableProcessors() + " x " + System.getProperty("os.arch"));
        System.out.println("  heap       up to " + (runtime.maxMemory() >> 20) + " MiB");

        String picture = "";
        long first = 0;
        long best = Long.MAX_VALUE;
        for (int drawing = 0; drawing < DRAWINGS; drawing++) {
            long start = System.nanoTime();
            picture = mandelbrot();
            long microseconds = (System.nanoTime() - start) / 1000;
            if (drawing == 0) first = microseconds;
            best = Math.min(best, microseconds);
        }
        System.out.println();
        System.out.println(picture);
        System.out.println("The first drawing took " + first + " us, and the best of " + DRAWINGS + " took " + best + " us.");
    }

    private static String mandelbrot() {
        var picture = new StringBuilder();
        for (int row = 0; row < ROWS; row++) {
            for (int column = 0; column < COLUMNS; column++) {
                int steps = escapeTime(-2.2 + 3.0 * column / COLUMNS, -1.1 + 2.2 * row / (ROWS - 1));
                picture.append(steps == DEPTH ? '@' : SHADES.charAt(Math.min(steps / 3, SHADES.length() - 1)));
            }
            picture.append('\n');
        }
        return picture.toString();
    }

    private static int escapeTime(double real, double imaginary) {
        double x = 0;
        double y = 0;
        int steps = 0;
        while (steps < DEPTH && x * x + y * y <= 4) {
            double next = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next;
            steps++;
        }
        return steps;
    }
}
