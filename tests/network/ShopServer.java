import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import javax.servlet.http.*;
import org.eclipse.jetty.server.*;
import org.eclipse.jetty.server.handler.AbstractHandler;
import org.h2.jdbcx.JdbcConnectionPool;

/** Jetty in front of an H2 database in the working directory. {@link ShopClient} is its customer. */
public class ShopServer extends AbstractHandler {
    private final JdbcConnectionPool pool = JdbcConnectionPool.create("jdbc:h2:./shop", "", "");

    public static void main(String[] args) throws Exception {
        var shop = new ShopServer();
        try (var database = shop.pool.getConnection()) {
            prepare(database, "create table items (owner int, id int, text varchar, primary key (owner, id))").execute();
        }
        var server = new Server(Site.HTTP);
        server.setHandler(shop);
        server.start();
        Site.run();
    }

    private static PreparedStatement prepare(Connection database, String sql, Object... values) throws SQLException {
        var statement = database.prepareStatement(sql);
        for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
        return statement;
    }

    private Object execute(String sql, Object... values) throws IOException {
        try (var database = pool.getConnection(); var statement = prepare(database, sql, values)) {
            if (!statement.execute()) return statement.getUpdateCount();
            var rows = statement.getResultSet();
            return rows.next() ? rows.getObject(1) : null;
        } catch (SQLException failure) {
            throw new IOException(failure);
        }
    }

    /** All that the machine uses: heap, classes, code, stacks, buffers and the kernel's own. */
    private static long memoryInUse() {
        System.gc();
        var machine = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        return machine.getTotalMemorySize() - machine.getFreeMemorySize();
    }

    @Override
    public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response) throws IOException {
        base.setHandled(true);
        String owner = request.getParameter("owner"), id = request.getParameter("id");
        if (path.equals("/download")) {
            Site.generate(response.getOutputStream(), Long.parseLong(id));
            return;
        }
        response.getWriter().print(switch (path) {
            case "/put" -> execute("merge into items values (?, ?, ?)", owner, id, request.getReader().readLine());
            case "/get" -> execute("select text from items where owner = ? and id = ?", owner, id);
            case "/delete" -> execute("delete from items where owner = ? and id = ?", owner, id);
            case "/total" -> execute("select coalesce(sum(length(text)), 0) from items where owner = ?", owner);
            case "/sync" -> execute("checkpoint sync");
            default -> memoryInUse();
        });
    }
}
