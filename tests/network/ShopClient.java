import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;

/**
 * Puts a mixed load on {@link ShopServer}, and checks each answer against a model. Arguments: SITE SECONDS SAMPLES.
 * Prints, at even intervals, the number of requests so far and the server's memory in bytes.
 */
public class ShopClient {
    private static final int CUSTOMERS = 4;
    private static final int ITEMS = 200;
    private static final int PAUSE_MILLIS = 100;
    private static final LongAdder REQUESTS = new LongAdder();

    private final String site;
    private final int owner;
    private final Random random;
    private final Map<Integer, String> items = new HashMap<>();

    private ShopClient(String site, int owner) {
        this.site = site;
        this.owner = owner;
        random = new Random(owner);
    }

    private InputStream open(String path, int id, String body) throws IOException {
        var address = URI.create(site + path + "?owner=" + owner + "&id=" + id).toURL();
        var connection = (HttpURLConnection) address.openConnection(Proxy.NO_PROXY);
        if (random.nextInt(10) == 0) connection.setRequestProperty("Connection", "close");
        if (body != null) {
            connection.setRequestProperty("Content-Type", "text/plain; charset=UTF-8");
            connection.setDoOutput(true);
            connection.getOutputStream().write(body.getBytes(StandardCharsets.UTF_8));
        }
        REQUESTS.increment();
        return connection.getInputStream();
    }

    private String ask(String path, int id, String body) throws IOException {
        try (var answer = open(path, id, body)) {
            return new String(answer.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private void expect(Object expected, String path, int id, String body) throws IOException {
        String answer = ask(path, id, body);
        if (!answer.equals(String.valueOf(expected))) throw new IOException(path + " gave " + answer + ", not " + expected);
    }

    private void step() throws IOException {
        int id = random.nextInt(ITEMS), choice = random.nextInt(100);
        if (choice < 45) {
            expect(items.get(id), "/get", id, null);
        } else if (choice < 75) {
            items.put(id, Long.toString(random.nextLong(), 36).repeat(1 + random.nextInt(100)));
            expect(1, "/put", id, items.get(id));
        } else if (choice < 85) {
            expect(items.remove(id) == null ? 0 : 1, "/delete", id, null);
        } else if (choice < 94) {
            expect(items.values().stream().mapToInt(String::length).sum(), "/total", id, null);
        } else if (choice < 95) {
            expect(0, "/sync", id, null);
        } else {
            try (var download = open("/download", id * 1000, null)) {
                if (Site.check(download) != id * 1000) throw new IOException("a download is short");
            }
        }
    }

    private void shop() {
        try {
            while (true) {
                step();
                Thread.sleep(random.nextInt(2 * PAUSE_MILLIS));
            }
        } catch (IOException | InterruptedException failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    public static void main(String[] args) throws Exception {
        // A connection that breaks must show, and not be tried again.
        System.setProperty("sun.net.http.retryPost", "false");
        for (int owner = 1; owner <= CUSTOMERS; owner++) Thread.ofPlatform().daemon().start(new ShopClient(args[0], owner)::shop);
        var watcher = new ShopClient(args[0], 0);
        int samples = Integer.parseInt(args[2]);
        for (int sample = 0; sample < samples; sample++) {
            Thread.sleep(Long.parseLong(args[1]) * 1000 / samples);
            String memory = watcher.ask("/memory", 0, null);
            System.out.println(REQUESTS + " " + memory);
        }
    }
}
