import java.sql.*;

/** Derby creates a database on disk, compiles its queries to bytecode, and reads the data again after a shutdown. */
public class Driver {
    static void show(Statement statement, String query) throws SQLException {
        try (ResultSet rows = statement.executeQuery(query)) {
            while (rows.next()) System.out.println(rows.getString(1) + " " + rows.getString(2));
        }
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:derby:data;create=true")) {
            connection.setAutoCommit(false);
            Statement statement = connection.createStatement();
            statement.execute("create table sale (id int primary key, shop varchar(9), price decimal(9, 2))");
            PreparedStatement insert = connection.prepareStatement("insert into sale values (?, ?, cast(? as int) / 4.0)");
            for (int id = 0; id < 4000; id++) {
                insert.setInt(1, id);
                insert.setString(2, "shop" + id % 4);
                insert.setInt(3, id * 31 % 997);
                insert.execute();
            }
            connection.commit();
            statement.execute("delete from sale where price > 100");
            show(statement, "select shop, sum(price) from sale group by shop order by 1");
            connection.rollback();
        }
        try {
            DriverManager.getConnection("jdbc:derby:data;shutdown=true");
        } catch (SQLException closed) {
            System.out.println(closed.getSQLState());
        }
        try (Connection connection = DriverManager.getConnection("jdbc:derby:data")) {
            show(connection.createStatement(), "select count(*), max(b.price) from sale a join sale b on a.id = b.id + 7");
        }
    }
}
