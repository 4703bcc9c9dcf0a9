import static java.util.Map.entry;

import com.datastax.oss.driver.api.core.ConsistencyLevel;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.ResultSet;
import com.datastax.oss.driver.api.core.cql.Row;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.data.CqlDuration;
import com.datastax.oss.driver.api.core.data.CqlVector;
import com.datastax.oss.driver.api.core.ssl.ProgrammaticSslEngineFactory;
import com.datastax.oss.driver.api.core.type.DataTypes;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Apache's Java driver. test_languages.py says what it is given and what it must do. */
public record Check(CqlSession session) {
  private static final String INSERT_NUMBER = "INSERT INTO numbers (p, c) VALUES (?, ?)";

  public static void main(String[] args) throws Exception {
    var contact = new InetSocketAddress(args[0], Integer.parseInt(args[1]));
    var builder = CqlSession.builder().addContactPoint(contact);
    builder.withAuthCredentials(System.getenv("QUOIT_USER"), System.getenv("QUOIT_PASSWORD"));
    // It verifies each node, and by its address rather than by what reverse DNS calls it.
    var tls = trusting(Path.of(System.getenv("QUOIT_TLS_CA")));
    builder.withSslEngineFactory(new ProgrammaticSslEngineFactory(tls, null, true, false));
    try (var session = builder.withLocalDatacenter("datacenter1").withKeyspace(args[2]).build()) {
      for (String cql : Files.readString(Path.of(args[3])).strip().split(";")) {
        session.execute(atQuorum(cql));
      }
      var check = new Check(session);
      check.roundTrip();
      check.page();
      check.kindsOfTable();
      check.followNodes();
    }
  }

  private static SSLContext trusting(Path pem) throws IOException, GeneralSecurityException {
    var store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null);
    try (var file = Files.newInputStream(pem)) {
      for (var authority : CertificateFactory.getInstance("X.509").generateCertificates(file)) {
        store.setCertificateEntry("authority " + store.size(), authority);
      }
    }
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    var context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  private Map<String, Object> values() throws IOException {
    var keyspace = session.getKeyspace().flatMap(session.getMetadata()::getKeyspace).orElseThrow();
    var place = keyspace.getUserDefinedType("place").orElseThrow().newValue("Main", 7);
    return Map.ofEntries(
        entry("c_ascii", "plain"),
        entry("c_bigint", Long.MIN_VALUE),
        entry("c_blob", ByteBuffer.wrap(new byte[] {0, -1})),
        entry("c_boolean", true),
        entry("c_date", LocalDate.of(1969, 12, 31)),
        entry("c_decimal", new BigDecimal("-3.140")),
        entry("c_double", 0.1),
        entry("c_duration", CqlDuration.newInstance(14, 3, 4)),
        entry("c_float", 1.5f),
        entry("c_inet", InetAddress.getByName("192.0.2.1")),
        entry("c_int", Integer.MAX_VALUE),
        entry("c_smallint", Short.MIN_VALUE),
        entry("c_text", "日本語 🪁"),
        entry("c_time", LocalTime.of(0, 0, 1, 2)),
        entry("c_timestamp", Instant.parse("2013-01-01T05:15:00.125Z")),
        entry("c_timeuuid", UUID.fromString("ffffffff-0000-11ee-8000-000000000001")),
        entry("c_tinyint", Byte.MIN_VALUE),
        entry("c_uuid", UUID.fromString("00000000-0000-4000-8000-000000000002")),
        entry("c_varint", BigInteger.TEN.pow(30).negate()),
        entry("c_list", List.of(3, 1, 3)),
        entry("c_set", Set.of("a", "b")),
        entry("c_map", Map.of("a", 1, "b", 2)),
        entry("c_tuple", DataTypes.tupleOf(DataTypes.INT, DataTypes.TEXT).newValue(1, "one")),
        entry("c_place", place),
        entry("c_nested", Map.of("home", List.of(place))),
        entry("c_vector", CqlVector.newInstance(0.5f, -1f, 2f)));
  }

  private void roundTrip() throws IOException {
    var values = values();
    values.forEach(
        (column, value) -> run("INSERT INTO every_type (id, " + column + ") VALUES (1, ?)", value));
    for (int id : List.of(0, 1)) {
      Row row = run("SELECT * FROM every_type WHERE id = ?", id).one();
      expect("the columns", row.size(), values.size() + 1);
      values.forEach((column, value) -> expect(column, row.getObject(column), value));
    }
  }

  private void page() {
    var numbers = IntStream.range(0, 100).boxed().toList();
    numbers.forEach(number -> run(INSERT_NUMBER, 0, number));
    var rows = session.execute(atQuorum("SELECT c FROM numbers WHERE p = 0").setPageSize(7));
    expect("the first page", rows.getAvailableWithoutFetching(), 7);
    expect("all pages", rows.map(row -> row.getInt(0)).all(), numbers);
  }

  private void kindsOfTable() {
    var keyspace = session.getKeyspace().flatMap(session.getMetadata()::getKeyspace).orElseThrow();
    var family = keyspace.getTable("web").flatMap(table -> table.getColumn("anchor")).orElseThrow();
    expect("a family's type", family.getType(), DataTypes.mapOf(DataTypes.TEXT, DataTypes.TEXT));
    expect("the indexes", keyspace.getTable("users").orElseThrow().getIndexes().size(), 1);

    var readCart = "SELECT siblings(items), context() FROM carts WHERE id = 'ann'";
    Row cart = run(readCart).one();
    expect("siblings", cart.getObject(0), List.of(Set.of("eggs"), Set.of("milk")));
    var both = Set.of("eggs", "milk");
    run("UPDATE carts USING CONTEXT ? SET items = ? WHERE id = 'ann'", cart.getObject(1), both);
    expect("merged siblings", run(readCart).one().getObject(0), List.of(both));

    Row page = run("SELECT anchor, versions(anchor[?]) FROM web WHERE site = 'a'", "home").one();
    var version = DataTypes.tupleOf(DataTypes.BIGINT, DataTypes.TEXT);
    var history = List.of(version.newValue(2L, "new"), version.newValue(1L, "old"));
    expect("a family", page.getObject(0), Map.of("home", "new"));
    expect("versions", page.getObject(1), history);

    run("UPDATE hits SET total = total + ? WHERE site = 'a'", 5L);
    expect("a counter", run("SELECT total FROM hits WHERE site = 'a'").one().getLong(0), 5L);

    var claim = "INSERT INTO users (name, city) VALUES ('ann', ?) IF NOT EXISTS";
    expect("the first claim", run(claim, "Oslo").wasApplied(), true);
    expect("the row that was there", run(claim, "Rome").one().getString("city"), "Oslo");
  }

  private void followNodes() throws InterruptedException {
    var insert = prepare(INSERT_NUMBER);
    var select = prepare("SELECT c FROM numbers WHERE p = ?");
    var local = prepare("SELECT host_id FROM system.local");
    int key = 0;
    for (var input = new Scanner(System.in); input.hasNextInt(); System.out.println("ok")) {
      var answered = new HashSet<UUID>();
      int nodes = input.nextInt();
      int least = key + 20;
      while (answered.size() < nodes || key < least) {
        key++;
        session.execute(insert.bind(key, -key));
        expect("a number", session.execute(select.bind(key)).one().getInt(0), -key);
        for (int turn = 0; turn < 3; turn++) {
          answered.add(session.execute(local.bind()).one().getUuid(0));
        }
        Thread.sleep(10);
      }
    }
  }

  private ResultSet run(String cql, Object... values) {
    return session.execute(prepare(cql).bind(values));
  }

  private PreparedStatement prepare(String cql) {
    return session.prepare(atQuorum(cql));
  }

  private static SimpleStatement atQuorum(String cql) {
    return SimpleStatement.newInstance(cql).setConsistencyLevel(ConsistencyLevel.QUORUM);
  }

  private static void expect(String what, Object found, Object wanted) {
    if (!wanted.equals(found)) {
      throw new AssertionError(what + ": found " + found + ", wanted " + wanted);
    }
  }
}
