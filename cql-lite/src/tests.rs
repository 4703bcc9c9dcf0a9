mod fuzz;
mod hints;
mod roles;
mod selects;
mod terms;
mod writes;

use quoit_model::Generation;
use quoit_model::schema::{Replication, Schema, SchemaChange};

use crate::plan::{Action, Plan};
use crate::{Context, CqlError, parse, plan};

const DEFINITIONS: [&str; 13] = [
    "CREATE KEYSPACE IF NOT EXISTS k WITH replication = {'class': 'SimpleStrategy'} AND durable_writes = true",
    "CREATE TABLE t (v int, s int STATIC, d int, c int, p int, PRIMARY KEY ((p), c, d),)
         WITH CLUSTERING ORDER BY (c DESC) AND compaction = {'class': 'X', 'n': 4} AND comment = $$it's$$",
    "create table y (k text primary key, \"At\" timestamp, u timeuuid, du duration, f float, b blob, exists int);",
    "CREATE TYPE IF NOT EXISTS home (zip int, rooms frozen<list<text>>)",
    "CREATE TABLE n (k int PRIMARY KEY, l list<int>, s set<int>, m map<text, tuple<int, text>>,
         h home, v vector<float, 2>)",
    "CREATE TABLE hits (p int, c int, n counter, s counter STATIC, PRIMARY KEY (p, c))",
    "CREATE TABLE cart (p int, c int, items frozen<set<text>>, note text, PRIMARY KEY (p, c))
         WITH conflict_resolution = 'causal'",
    "CREATE TABLE web (site text PRIMARY KEY, contents family<blob>, anchor family<text>)
         WITH FAMILY contents = {'max_versions': 3, 'max_age': '30d', 'locality_group': 'g', 'compression': 9}",
    "CREATE TABLE found (p int, c int, v int, n int, m map<int, int>, PRIMARY KEY (p, c))",
    "CREATE INDEX ON found (v)",
    "CREATE INDEX IF NOT EXISTS by_c ON k.found (c) USING 'legacy_local_table'",
    "CREATE INDEX ON found (n) USING 'sai' WITH OPTIONS = {'ascii': false}",
    "CREATE CUSTOM INDEX ON found (keys(m)) USING 'StorageAttachedIndex'",
];

fn plan_in(schema: &Schema, text: &str) -> Result<Plan, CqlError> {
    let mut system = Schema::default();
    let change = SchemaChange::CreateKeyspace {
        name: "system".into(),
        replication: Replication::Simple(1),
        sloppy_quorum: false,
        durable_writes: true,
    };
    system.apply(change, &mut Generation(1)).unwrap();
    plan(
        &parse(text)?,
        &Context { schema, system: &system, keyspace: Some("k"), datacenters: &["a", "a", "b"] },
    )
}

fn schema() -> Schema {
    let (mut schema, mut fresh) = (Schema::default(), Generation(1));
    for text in DEFINITIONS {
        let Action::Define(definition) = plan_in(&schema, text).unwrap().action else { panic!() };
        schema.apply(definition.change, &mut fresh).unwrap();
    }
    schema
}

fn assert_refused(text: &str, cause: &str) {
    match plan_in(&schema(), text) {
        Err(CqlError::Invalid(message)) if message.contains(cause) => {}
        other => panic!("{cause}: {other:?}"),
    }
}

fn marker_names(text: &str) -> String {
    let markers = plan_in(&schema(), text).expect(text).markers;
    Vec::from_iter(markers.into_iter().map(|marker| marker.name)).join(" ")
}

#[test]
fn syntax_errors_give_the_place_and_what_was_expected() {
    for (text, message) in [
        ("SELECT *\n  FORM t", "line 2:2 expected FROM, found 'FORM'"),
        ("SELECT a b", "line 1:9 expected AS, ',' or FROM, found 'b'"),
        ("USE", "line 1:3 expected a name, found the end of the statement"),
        ("SELECT 'é', 'x", "line 1:12 expected a string with a closing quote, found '"),
        (
            "CREATE TABLE z (k int PRIMARY KEY) WITH foo = 1",
            "line 1:40 expected a known option, found 'foo'",
        ),
    ] {
        assert_eq!(parse(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn refusals_name_their_cause() {
    let deep = format!("SELECT {}v FROM t", "(".repeat(10_000));
    let wordy =
        format!("CREATE TABLE z (k int PRIMARY KEY) WITH comment = '{}'", "x".repeat(1 << 20));
    let long_names =
        format!("SELECT * FROM t WHERE p IN ({}1)", format!(":{},", "x".repeat(60_000)).repeat(80));
    for (text, cause) in [
        (&wordy[..], "definition may take"),
        (&long_names, "names may add up"),
        ("CREATE CUSTOM INDEX ON t (v) USING 'SASIIndex'", "SASI"),
        ("CREATE TABLE z (k int PRIMARY KEY) WITH cdc = true", "cdc"),
        ("CREATE TABLE z (k int PRIMARY KEY) WITH COMPACT STORAGE", "COMPACT STORAGE"),
        ("CREATE TABLE z (k duration PRIMARY KEY)", "no order"),
        ("UPDATE t SET v = v + 1 WHERE p = 1", "counters"),
        ("SELECT * FROM t WHERE p = 1 AND d = 1", "ALLOW FILTERING"),
        ("SELECT * FROM t WHERE p = 1 AND c > 1 AND c > 2", "two bounds"),
        ("SELECT * FROM t WHERE p = 1 ORDER BY c DESC, d DESC", "exact reverse"),
        ("SELECT s FROM t WHERE p = 1 AND c = 1", "only static"),
        ("SELECT * FROM t WHERE p = 'x'", "whose type is int"),
        ("INSERT INTO t (p, c, s) VALUES (1, 1, 1)", "clustering columns: (d)"),
        ("DELETE v FROM t WHERE p = 1 AND c = 1 AND d > 1", "clustering columns: (d)"),
        ("UPDATE y SET u = uuid() WHERE k = 'a'", "needs timeuuid"),
        (&deep, "nests deeper"),
    ] {
        assert_refused(text, cause);
    }
    assert!(matches!(plan_in(&schema(), "DROP KEYSPACE system"), Err(CqlError::Unauthorized(_))));
}

#[test]
fn columns_and_markers_have_cassandras_names() {
    let plan = |text| plan_in(&schema(), text).unwrap();
    let names = |specs: &[crate::ColumnSpec]| {
        specs.iter().map(|spec| spec.name.clone()).collect::<Vec<_>>().join(" ")
    };
    for (text, columns) in [
        ("SELECT * FROM t", "p c d s v"),
        (
            "SELECT count(1), count(v), token(p), ttl(v), toDate(now()), (int)1 FROM t",
            "count system.count(v) system.token(p) ttl(v) system.todate(system.now()) (int)1",
        ),
    ] {
        let Action::Select(select) = plan(text).action else { panic!() };
        assert_eq!(names(&select.columns), columns);
    }
    let select = plan("SELECT * FROM t WHERE p IN ? AND token(p) < ? AND c = :x LIMIT ?");
    assert_eq!(names(&select.markers), "in(p) partition key token x [limit]");
    let update = plan("UPDATE y USING TTL ? SET u = minTimeuuid(?) WHERE k = ?");
    assert_eq!(names(&update.markers), "[ttl] arg0(system.mintimeuuid) k");
    assert_eq!(update.action.partition_key_markers(), [2]);
}

#[test]
fn replication_is_checked_against_the_datacentres() {
    let create = |options: &str| {
        let text = format!(
            "CREATE KEYSPACE n WITH replication = {{'class': 'NetworkTopologyStrategy', {options}}}"
        );
        plan_in(&Schema::default(), &text)
    };
    let Action::Define(definition) = create("'replication_factor': 2").unwrap().action else {
        panic!()
    };
    let replication = Replication::ByDatacenter([("a".into(), 2), ("b".into(), 2)].into());
    assert_eq!(
        definition.change,
        SchemaChange::CreateKeyspace {
            name: "n".into(),
            replication,
            sloppy_quorum: false,
            durable_writes: true
        }
    );
    assert!(matches!(&definition.warnings[..], [warning] if warning.contains("b has only 1")));
    assert!(matches!(create("'c': 1"), Err(CqlError::Config(_))));
    assert!(matches!(create("'a': -1"), Err(CqlError::Config(_))));
}
