use quoit_cql_lite::plan::Action;
use quoit_cql_lite::{Context, parse, plan};
use quoit_metadata::ClusterState;
use quoit_model::encoding::Reader;
use quoit_model::schema::{Column, SchemaError, Table};

use super::describe;
use crate::system::tests::cluster_at;
use crate::{Error, system};

const SCHEMA: [&str; 21] = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}",
    r#"CREATE KEYSPACE "Other" WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1}
        AND durable_writes = false AND sloppy_quorum = true"#,
    "CREATE TABLE k.plain (id int PRIMARY KEY, body text)",
    r#"CREATE TABLE "Other"."table" (
        a int, "B" text, "say ""when""" date, "1st" timeuuid, "true" int static, "p1d" duration, "é;" blob,
        PRIMARY KEY ((a, "B"), "say ""when""", "1st")
    ) WITH CLUSTERING ORDER BY ("say ""when""" DESC) AND comment = 'it''s */; here'
      AND default_time_to_live = 60 AND gc_grace_seconds = 7200 AND bloom_filter_fp_chance = 0.1
      AND speculative_retry = '99p' AND compaction = {'class': 'LeveledCompactionStrategy', 'x': 'a''b'}
      AND id = 5a1c395e-b41f-11e5-9f22-ba0be0483c18"#,
    r#"CREATE TYPE "Other"."text" (x int)"#,
    r#"CREATE TYPE "Other"."Z z" ("Y" tuple<int, list<date>>, v vector<float, 3>)"#,
    r#"CREATE TYPE "Other".a (inner frozen<"text">, many set<int>)"#,
    r#"ALTER TYPE "Other"."text" ADD later frozen<"Z z">"#,
    r#"CREATE TABLE "Other".rich (k frozen<"Z z">, c int, m map<int, frozen<a>>, gone int, PRIMARY KEY (k, c))"#,
    r#"ALTER TABLE "Other".rich ADD (b "text", s list<int> STATIC, t int STATIC)"#,
    r#"ALTER TABLE "Other".rich DROP gone"#,
    r#"ALTER TABLE "Other".rich WITH sync = 'periodic' AND caching = 'ALL' AND comment = '7'
        AND compression = {'sstable_compression': ''} AND bloom_filter_fp_chance = 1e-3"#,
    r#"CREATE INDEX ON "Other".rich (entries(m))"#,
    r#"CREATE INDEX "By" ON "Other".rich (t) USING 'sai'"#,
    r#"CREATE INDEX ON "Other"."table" ("say ""when""")"#,
    r#"ALTER TABLE "Other".rich ADD (f frozen<set<int>>, "G" family<frozen<a>>, h family<int>)"#,
    r#"CREATE INDEX ON "Other".rich (full(f))"#,
    r#"ALTER TABLE "Other".rich WITH FAMILY h = {'max_age': '90s', 'compression': 'none'}
        AND FAMILY "G" = {'max_versions': 2, 'max_age': '1w', 'locality_group': 'g', 'compression': 7}"#,
    r#"ALTER TABLE "Other".rich ADD unbounded family<text>"#,
    r#"CREATE TABLE "Other".carts (k int PRIMARY KEY, v text) WITH conflict_resolution = 'causal'"#,
    r#"CREATE TABLE "Other".hits (k int PRIMARY KEY, n counter)"#,
];

fn action(state: &ClusterState, text: &str) -> Action {
    let datacenters = &["datacenter1"; 2];
    let context =
        Context { schema: &state.schema, system: system::schema(), keyspace: None, datacenters };
    let planned = parse(text).and_then(|statement| plan(&statement, &context));
    planned.unwrap_or_else(|error| panic!("{error} in {text}")).action
}

fn cluster_with(statements: &[impl AsRef<str>]) -> ClusterState {
    statements.iter().fold(cluster_at(&["127.0.0.1:9042", "127.0.0.2:9042"]), |state, text| {
        let Action::Define(definition) = action(&state, text.as_ref()) else {
            panic!("not a definition")
        };
        state.with_schema_change(definition.change).unwrap()
    })
}

/// The last column of each row.
fn run(keyspace: Option<&str>, text: &str) -> Result<Vec<String>, Error> {
    let state = cluster_with(&SCHEMA);
    let Action::Describe(request) = action(&state, text) else { panic!("not a DESCRIBE") };
    let rows = describe(&request, keyspace, &state)?;
    let mut reader = Reader(&rows.values);
    let mut value = || {
        let length = u32::from_be_bytes(reader.array().unwrap());
        String::from_utf8_lossy(reader.take(length as usize).unwrap()).into_owned()
    };
    let last = (0..rows.count)
        .map(|_| rows.columns.specs.iter().fold(String::new(), |_, _| value()))
        .collect();
    assert!(reader.is_empty());
    Ok(last)
}

#[test]
fn the_output_creates_the_same_schema() {
    let again = cluster_with(&run(None, "DESCRIBE SCHEMA WITH INTERNALS").unwrap());
    let original = cluster_with(&SCHEMA);
    let columns = |table: &Table| {
        let column = |it: &Column| {
            let indexes = table.indexes.iter().filter(|index| index.column == it.id);
            let indexes =
                indexes.map(|index| (index.name.clone(), index.target, index.sai_class.clone()));
            let family = table.families.get(&it.id).cloned();
            (it.name.clone(), it.kind.clone(), it.role, family, Vec::from_iter(indexes))
        };
        Vec::from_iter(table.columns.iter().map(column))
    };
    assert_eq!(again.schema.tables().count(), 5);
    for (again, original) in again.schema.tables().zip(original.schema.tables()) {
        assert_eq!((&again.name, again.id), (&original.name, original.id));
        assert_eq!((columns(again), &again.options), (columns(original), &original.options));
    }
    for (name, keyspace) in &original.schema.keyspaces {
        let [again, original] = [&again.schema.keyspaces[name], keyspace]
            .map(|it| (&it.replication, it.durable_writes, it.sloppy_quorum, &it.types));
        assert_eq!(again, original);
    }
}

#[test]
fn each_target_selects_its_elements() {
    let plain = "CREATE TABLE k.plain (\n    id int PRIMARY KEY,\n    body text\n) WITH comment = ''\n    \
        AND default_time_to_live = 0\n    AND gc_grace_seconds = 864000;";
    assert_eq!(run(None, "DESCRIBE k.plain").unwrap(), [plain]);
    assert_eq!(run(Some("k"), "DESC plain").unwrap(), [plain]);
    assert_eq!(run(None, "DESC k").unwrap(), run(Some("k"), "DESC KEYSPACE").unwrap());
    assert_eq!(run(None, "DESC ONLY KEYSPACE k").unwrap(), run(None, "DESC k").unwrap()[..1]);
    assert_eq!(run(None, "DESC KEYSPACES").unwrap()[..3], ["\"Other\"", "k", "system"]);
    assert_eq!(run(Some("k"), "DESC TABLES").unwrap(), ["plain"]);
    assert!(run(Some("k"), "DESC TYPES").unwrap().is_empty());
    assert_eq!(run(None, "DESC TYPES").unwrap().len(), 3);
    assert!(run(Some("k"), "DESC CLUSTER").unwrap()[0].contains("127.0.0.2:7042"));

    let mut full = run(None, "DESC FULL SCHEMA").unwrap();
    assert!(full.iter().any(|statement| statement.contains("system.local")));
    full.retain(|statement| !statement.starts_with("/*"));
    assert_eq!(full, run(None, "DESC SCHEMA").unwrap());
}

#[test]
fn what_is_missing_is_named() {
    for (text, words) in [
        ("DESC nowhere", "keyspace nowhere does not exist"),
        ("DESC TABLE k.nothing", "table k.nothing does not exist"),
        ("DESC TABLE plain", "no keyspace is in use"),
    ] {
        assert!(
            matches!(run(None, text), Err(Error::Invalid(message)) if message.contains(words)),
            "{text}"
        );
    }
}

#[test]
fn a_replication_that_would_leave_data_with_no_node_is_refused() {
    let alter = |state: &ClusterState, options: &str| {
        let text = format!("ALTER KEYSPACE k WITH replication = {{'class': {options}}}");
        let Action::Define(definition) = action(state, &text) else { panic!("{text}") };
        state.with_schema_change(definition.change).map(drop)
    };
    let (empty, used) = (cluster_with(&SCHEMA[..1]), cluster_with(&SCHEMA));
    let none = "'NetworkTopologyStrategy', 'datacenter1': 0";
    assert_eq!(alter(&empty, none), Ok(()));
    assert!(matches!(alter(&used, none), Err(SchemaError::Invalid(it)) if it.contains("lose")));
    assert_eq!(alter(&used, "'NetworkTopologyStrategy', 'datacenter1': 3"), Ok(()));
}
