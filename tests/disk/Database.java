// Adds a thousand rows to an H2 database in a file, and prints what it then holds.
import java.sql.DriverManager;

public class Database {
    public static void main(String[] arguments) throws Exception {
        var connection = DriverManager.getConnection("jdbc:h2:./shop");
        var statement = connection.createStatement();
        statement.execute("create table if not exists orders (id int auto_increment primary key, amount bigint)");
        statement.execute("insert into orders (amount) select x from system_range(1, 1000)");
        var totals = statement.executeQuery("select count(*), sum(amount) from orders");
        totals.next();
        System.out.println(totals.getLong(1) + " " + totals.getLong(2));
        // H2's own shutdown hook closes the database.
    }
}
