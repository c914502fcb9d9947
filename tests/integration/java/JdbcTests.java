import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.CopyOut;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/** Runs the test that is named. It needs a fresh database with schema.sql, which libpq's variables point to. */
final class JdbcTests {
  // The driver prepares a statement, and turns to binary results, after five runs.
  private static final int REPEATS = 8;
  private static final String NEW_ITEM = "INSERT INTO items VALUES (4, 'screw', 0.20)";

  private final Connection connection = connect(Map.of());

  private JdbcTests() throws SQLException {}

  public static void main(String[] args) throws Exception {
    JdbcTests.class.getDeclaredMethod(args[0]).invoke(new JdbcTests());
    System.out.println("PASS");
  }

  private static Connection connect(Map<String, String> options) throws SQLException {
    Map<String, String> variables = System.getenv();
    Properties properties = new Properties();
    for (String name : List.of("user", "password", "sslmode", "sslrootcert")) {
      properties.put(name, variables.getOrDefault("PG" + name.toUpperCase(), ""));
    }
    properties.putAll(options);
    String address = variables.get("PGHOST") + ":" + variables.get("PGPORT") + "/" + variables.get("PGDATABASE");
    return DriverManager.getConnection("jdbc:postgresql://" + address, properties);
  }

  private static void equal(Object got, Object wanted) {
    if (!Objects.deepEquals(got, wanted)) {
      throw new AssertionError("got and wanted: " + Arrays.deepToString(new Object[] {got, wanted}));
    }
  }

  private interface Action {
    void run() throws SQLException;
  }

  private static String stateOf(Action action) {
    try {
      action.run();
      return "no error";
    } catch (SQLException error) {
      return error.getSQLState();
    }
  }

  /** Those columns of the present row, with commas between them. */
  private static String row(ResultSet rows, String... columns) throws SQLException {
    List<String> values = new ArrayList<>();
    for (String column : columns) values.add(rows.getString(column));
    return String.join(",", values);
  }

  /** Likewise of all rows, with spaces between them. */
  private static String text(ResultSet rows, String... columns) throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) lines.add(row(rows, columns));
    return String.join(" ", lines);
  }

  private static String ids(Connection through) throws SQLException {
    return text(through.createStatement().executeQuery("SELECT id FROM items ORDER BY id"), "id");
  }

  private static void runElsewhere(String sql) throws SQLException {
    try (Connection other = connect(Map.of())) {
      other.createStatement().execute(sql);
    }
  }

  void testParameters() throws SQLException {
    PreparedStatement query = connection.prepareStatement(
        "SELECT name, price FROM items WHERE id = ANY(?) AND name LIKE ? AND price < ? ORDER BY id LIMIT ?");
    for (int i = 0; i < REPEATS; i++) {
      query.setArray(1, connection.createArrayOf("int4", new Integer[] {1, 2, 3}));
      query.setString(2, "%t");
      query.setBigDecimal(3, BigDecimal.ONE);
      query.setInt(4, 5);
      equal(text(query.executeQuery(), "name", "price"), "bolt,0.10 nut,0.05");
    }
    PreparedStatement insert = connection.prepareStatement("INSERT INTO items (id, name) VALUES (?, ?)",
        Statement.RETURN_GENERATED_KEYS);
    equal(insert.getParameterMetaData().getParameterType(1), Types.INTEGER);
    for (int id = 4; id <= 6; id++) {
      insert.setInt(1, id);
      insert.setString(2, "batch");
      insert.addBatch();
    }
    equal(insert.executeBatch(), new int[] {1, 1, 1});
    equal(text(insert.getGeneratedKeys(), "id", "price"), "4,1.50 5,1.50 6,1.50");
  }

  void testAllTypes() throws SQLException {
    PGobject document = new PGobject();
    document.setType("jsonb");
    document.setValue("{\"a\": [1, null], \"b\": \"é\"}");
    Object[] sample = {
      true, (short) -32768, 2147483647, -9007199254740993L, 1.5f, -2.25e100,
      new BigDecimal("-12345678901234567890.00012"), "it's \"żółw\" \\ 🐢", new byte[] {0, -1, '\\', '\''},
      LocalDate.parse("1999-12-31"), LocalTime.parse("23:59:58.123456"), LocalDateTime.parse("1969-07-20T20:17:40.5"),
      OffsetDateTime.parse("2024-02-29T06:30:00.25Z"), new PGInterval(0, 0, 3, 4, 5, 6.5),
      UUID.fromString("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), document,
      new Integer[] {1, null, -3}, new String[] {"a,b", "", "NULL", "\"q\""},
    };
    PreparedStatement insert = connection.prepareStatement("INSERT INTO samples VALUES (?" + ", ?".repeat(17) + ")");
    PreparedStatement select = connection.prepareStatement("SELECT DISTINCT * FROM samples");
    for (int i = 0; i < REPEATS; i++) {
      for (int column = 0; column < sample.length; column++) insert.setObject(column + 1, sample[column]);
      equal(insert.executeUpdate(), 1);
      ResultSet rows = select.executeQuery();
      equal(rows.next(), true);
      for (int column = 0; column < sample.length; column++) {
        Class<?> type = sample[column].getClass();
        Object value = type.isArray() ? rows.getObject(column + 1) : rows.getObject(column + 1, type);
        equal(value instanceof Array array ? array.getArray() : value, sample[column]);
      }
      equal(rows.next(), false);
    }
  }

  void testTransactionsAndErrors() throws SQLException {
    connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    equal(connection.getTransactionIsolation(), Connection.TRANSACTION_REPEATABLE_READ);
    connection.setAutoCommit(false);
    Statement statement = connection.createStatement();
    statement.execute(NEW_ITEM);
    Savepoint savepoint = connection.setSavepoint();
    equal(stateOf(() -> statement.execute(NEW_ITEM)), "23505");
    equal(stateOf(() -> statement.execute("SELECT 1")), "25P02");
    connection.rollback(savepoint);
    Connection other = connect(Map.of());
    equal(ids(other), "1 2 3");
    connection.commit();
    equal(ids(other), "1 2 3 4");
    connection.setReadOnly(true);
    equal(stateOf(() -> statement.execute("DELETE FROM items")), "25006");
    connection.rollback();
    statement.setFetchSize(3);
    equal(text(statement.executeQuery("SELECT id FROM items ORDER BY id"), "id"), "1 2 3 4");
  }

  void testCopy() throws Exception {
    CopyManager copier = connection.unwrap(PGConnection.class).getCopyAPI();
    equal(copier.copyIn("COPY items FROM STDIN WITH CSV", new StringReader("4,\"a,b\",\n5,é,2\n")), 2L);
    StringWriter out = new StringWriter();
    equal(copier.copyOut("COPY (SELECT * FROM items WHERE id > 3 ORDER BY id) TO STDOUT", out), 2L);
    equal(out.toString(), "4\ta,b\t\\N\n5\té\t2.00\n");
  }

  void testCancel() throws SQLException {
    Statement statement = connection.createStatement();
    statement.setQueryTimeout(1);
    equal(stateOf(() -> statement.execute("SELECT * FROM slow")), "57014");
    equal(connection.isValid(30), true);
    equal(ids(connection), "1 2 3");
  }

  void testMetadata() throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    equal(meta.getDatabaseMajorVersion(), 15);
    equal(connection.getCatalog() + "." + connection.getSchema(), "shop.public");
    equal(text(meta.getCatalogs(), "TABLE_CAT").contains("shop"), true);
    equal(text(meta.getSchemas(), "TABLE_SCHEM"), "information_schema pg_catalog public");
    String[] kinds = {"TABLE", "VIEW", "MATERIALIZED VIEW"};
    equal(text(meta.getTables(null, "public", "%", kinds), "TABLE_NAME", "TABLE_TYPE"),
        "stock,MATERIALIZED VIEW items,TABLE samples,TABLE cheap,VIEW slow,VIEW");
    equal(text(meta.getColumns(null, "public", "items", "%"), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE",
        "COLUMN_DEF"), "id,int4,10,NO,null name,varchar,20,NO,null price,numeric,8,YES,1.50");
    equal(text(meta.getColumns(null, "public", "samples", "%"), "TYPE_NAME"), "bool int2 int4 int8 float4 float8 "
        + "numeric text bytea date time timestamp timestamptz interval uuid jsonb _int4 _text");
    equal(text(meta.getPrimaryKeys(null, "public", "items"), "PK_NAME", "COLUMN_NAME", "KEY_SEQ"), "items_pkey,id,1");
    equal(text(meta.getIndexInfo(null, "public", "items", false, true), "INDEX_NAME", "COLUMN_NAME"),
        "items_pkey,id items_by_name,name");
    equal(text(meta.getImportedKeys(null, "public", "items"), "FK_NAME"), "");
    equal(text(meta.getFunctions(null, "public", "%"), "FUNCTION_NAME"), "");
    equal(text(meta.getTypeInfo(), "TYPE_NAME").contains("timestamptz"), true);
    equal(meta.getSQLKeywords().contains("limit"), true);
    equal(meta.getMaxTableNameLength(), 63);
    var result = connection.createStatement().executeQuery("SELECT id, price FROM items").getMetaData();
    equal(List.of(result.getColumnTypeName(1), result.getPrecision(2), result.getScale(2)), List.of("int4", 8, 2));
  }

  void testLogin() throws SQLException {
    equal(ids(connection), "1 2 3");
    equal(stateOf(() -> connect(Map.of("password", "wrong"))), "28P01");
  }

  void testSubscribeByFetchSize() throws SQLException {
    connection.setAutoCommit(false);
    Statement statement = connection.createStatement();
    statement.setFetchSize(1);
    ResultSet changes = statement.executeQuery("SUBSCRIBE stock");
    runElsewhere(NEW_ITEM);
    for (String wanted : List.of("1,3", "-1,3", "1,4")) {
      equal(changes.next(), true);
      equal(row(changes, "diff", "kinds"), wanted);
    }
    changes.close();
    connection.commit();
    equal(ids(connection), "1 2 3 4");
  }

  void testSubscribeByCursor() throws SQLException {
    connection.setAutoCommit(false);
    Statement statement = connection.createStatement();
    statement.execute("DECLARE changes CURSOR FOR SUBSCRIBE stock");
    PreparedStatement fetch = connection.prepareStatement("FETCH ALL changes WITH (timeout = '30s')");
    equal(text(fetch.executeQuery(), "diff", "kinds"), "1,3");
    equal(statement.executeQuery("FETCH ALL changes WITH (timeout = '10ms')").next(), false);
    for (int kinds = 3; kinds < 3 + REPEATS; kinds++) {
      runElsewhere("INSERT INTO items VALUES (" + (kinds + 1) + ", 'more')");
      equal(text(fetch.executeQuery(), "diff", "kinds"), "-1," + kinds + " 1," + (kinds + 1));
    }
  }

  void testSubscribeByCopy() throws SQLException {
    CopyOut changes = connection.unwrap(PGConnection.class).getCopyAPI().copyOut("COPY (SUBSCRIBE stock) TO STDOUT");
    runElsewhere(NEW_ITEM);
    for (String wanted : List.of("1\t3\n", "-1\t3\n", "1\t4\n")) {
      equal(new String(changes.readFromCopy(), StandardCharsets.UTF_8).split("\t", 2)[1], wanted);
    }
  }
}
