import java.net.URI;
import java.net.http.*;
import java.util.*;
import java.util.concurrent.*;

/** What the HTTP servers are asked to do, and the client that asks. */
class Reversal {
    /** Posts generated bodies from four threads and checks that each comes back reversed. */
    static void call(int port, int requests) throws Exception {
        URI base = URI.create("http://127.0.0.1:" + port);
        try (HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY).build();
                ExecutorService callers = Executors.newFixedThreadPool(4)) {
            List<Future<String>> replies = new ArrayList<>();
            for (int i = 0; i < requests; i++) {
                String body = ("request " + i + ";").repeat(i % 50 == 0 ? 8000 : 1 + i % 20);
                replies.add(callers.submit(() -> {
                    HttpRequest request = HttpRequest.newBuilder(base.resolve("/reverse")).POST(HttpRequest.BodyPublishers.ofString(body)).build();
                    HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
                    if (response.statusCode() != 200 || !response.body().equals(reverse(body))) throw new AssertionError("wrong reply");
                    return response.body();
                }));
            }
            long bytes = 0;
            int hash = 0;
            for (Future<String> reply : replies) {
                bytes += reply.get().length();
                hash = hash * 31 + reply.get().hashCode();
            }
            System.out.println("replies " + replies.size() + ", bytes " + bytes + ", hash " + hash);
            HttpRequest missing = HttpRequest.newBuilder(base.resolve("/missing")).build();
            System.out.println("missing page " + client.send(missing, HttpResponse.BodyHandlers.discarding()).statusCode());
        }
    }

    static String reverse(String text) { return new StringBuilder(text).reverse().toString(); }
}
