import java.sql.*;

/** HSQLDB fills a cached table through a trigger and a stored function, and opens its files again. */
public class Driver {
    static void show(Statement statement, String query) throws SQLException {
        try (ResultSet rows = statement.executeQuery(query)) {
            while (rows.next()) System.out.println(rows.getString(1) + " " + rows.getString(2));
        }
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:hsqldb:file:data/base")) {
            Statement statement = connection.createStatement();
            statement.execute("create cached table node (id int primary key, parent int, made date)");
            statement.execute("create table tally (total bigint)");
            statement.execute("insert into tally values 0");
            statement.execute("create function half(n int) returns int return n / 2");
            statement.execute("create trigger counted after insert on node referencing new row as n for each row update tally set total = total + n.id");
            statement.execute("insert into node select n, half(n), date '2020-02-01' + n day from unnest(sequence_array(1, 20000, 1)) as t(n)");
            statement.execute("shutdown compact");
        }
        try (Connection connection = DriverManager.getConnection("jdbc:hsqldb:file:data/base;shutdown=true")) {
            show(connection.createStatement(), "select total, (select max(made) from node) from tally");
            show(connection.createStatement(), """
                with recursive path(id, parent) as (select id, parent from node where id = 19999
                union select node.id, node.parent from node, path where node.id = path.parent) select count(*), sum(id) from path""");
        }
    }
}
