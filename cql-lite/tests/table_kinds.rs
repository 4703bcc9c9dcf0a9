//! Definitions of counters, causal tables, families and indexes.

use std::collections::BTreeSet;

use quoit_cql_lite::plan::Action;
use quoit_cql_lite::{Context, CqlError, parse, plan};
use quoit_model::Generation;
use quoit_model::schema::{Schema, Table};

const START: [&str; 7] = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}",
    "CREATE TABLE hits (k int PRIMARY KEY, n counter)",
    "CREATE TABLE cart (k int PRIMARY KEY, v int) WITH conflict_resolution = 'causal'",
    "CREATE TABLE web (k int PRIMARY KEY, f family<int>) WITH FAMILY f = {'max_versions': 3}",
    "CREATE TABLE t (p int, c int, v int, l list<int>, z frozen<set<int>>, PRIMARY KEY (p, c))",
    "CREATE INDEX ON t (v)",
    "CREATE INDEX ON t (c)",
];

struct Definitions {
    schema: Schema,
    fresh: Generation,
}

impl Definitions {
    fn new() -> Self {
        let mut all = Self { schema: Schema::default(), fresh: Generation(1) };
        START.iter().for_each(|text| assert_eq!(all.run(text), Ok(Vec::new())));
        all
    }

    /// Gives the warnings.
    fn run(&mut self, text: &str) -> Result<Vec<String>, CqlError> {
        let (schema, system) = (&self.schema, &Schema::default());
        let context = Context { schema, system, keyspace: Some("k"), datacenters: &["here"] };
        let Action::Define(definition) = plan(&parse(text)?, &context)?.action else { panic!() };
        self.schema.apply(definition.change, &mut self.fresh)?;
        Ok(definition.warnings)
    }

    fn table(&self, name: &str) -> &Table {
        self.schema.table("k", name).unwrap()
    }
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        ("CREATE TABLE z (k int PRIMARY KEY, a counter, b int)", "only counters"),
        ("CREATE TABLE z (k int PRIMARY KEY, a int, b counter)", "only counters"),
        ("CREATE TABLE z (k counter PRIMARY KEY)", "PRIMARY KEY"),
        ("CREATE TABLE z (k int PRIMARY KEY, a tuple<counter>)", "cannot hold a counter"),
        ("CREATE TYPE z (a counter)", "cannot hold a counter"),
        ("ALTER TABLE hits ADD v int", "only counters"),
        ("ALTER TABLE t ADD n counter", "no counter"),
        ("ALTER TABLE hits WITH default_time_to_live = 1", "do not expire"),
        ("ALTER TABLE cart ADD l list<int>", "not frozen"),
        ("ALTER TABLE cart ADD f family<int>", "families"),
        ("ALTER TABLE cart WITH default_time_to_live = 1", "default_time_to_live"),
        ("ALTER TABLE cart WITH sync = 'periodic'", "periodic"),
        ("ALTER TABLE cart WITH conflict_resolution = 'last_write_wins'", "cannot be changed"),
        ("ALTER TABLE t WITH conflict_resolution = 'causal'", "cannot be changed"),
        ("ALTER TABLE cart DROP v USING TIMESTAMP 1", "USING TIMESTAMP"),
        (
            "CREATE TABLE z (k int PRIMARY KEY, n counter) WITH conflict_resolution = 'causal'",
            "counters",
        ),
        ("CREATE TABLE z (k int PRIMARY KEY) WITH conflict_resolution = 'vote'", "'causal'"),
        ("CREATE TABLE z (k family<int> PRIMARY KEY)", "PRIMARY KEY"),
        ("CREATE TYPE z (f family<int>)", "only a column"),
        ("ALTER TABLE t ADD f family<int> STATIC", "static"),
        ("ALTER TABLE t ADD f frozen<family<int>>", "only a column"),
        ("ALTER TABLE t ADD f family<list<int>>", "must be frozen"),
        ("ALTER TABLE t WITH FAMILY l = {}", "not a family"),
        ("ALTER TABLE web DROP f USING TIMESTAMP 1", "USING TIMESTAMP"),
        ("ALTER TABLE web WITH FAMILY f = {'max_version': 1}", "did you mean max_versions"),
        ("ALTER TABLE web WITH FAMILY f = {'max_versions': 0}", "from 1"),
        ("ALTER TABLE web WITH FAMILY f = {'max_age': 30}", "like '30d'"),
        ("ALTER TABLE web WITH FAMILY f = {'max_age': '1mo'}", "like '30d'"),
        ("ALTER TABLE web WITH FAMILY f = {'locality_group': '../a'}", "letters, digits"),
        ("ALTER TABLE web WITH FAMILY f = {'compression': 'lz4'}", "zstd level"),
        ("CREATE INDEX ON hits (n)", "has counters"),
        ("CREATE INDEX ON cart (v)", "is causal"),
        ("CREATE INDEX ON web (f)", "is a family"),
        ("CREATE INDEX ON t (p)", "whole partition key"),
        ("CREATE INDEX ON t (z)", "full(z)"),
        ("CREATE INDEX ON t (full(l))", "not frozen"),
        ("CREATE INDEX ON t (keys(l))", "only a map"),
        ("CREATE INDEX ON t (v, l)", "exactly one"),
        ("CREATE INDEX again ON t (v)", "t_v_idx already"),
        ("CREATE INDEX t_v_idx ON t (l)", "already exists"),
        ("CREATE INDEX ON t (l) USING 'sai' WITH OPTIONS = {'normalize': true}", "normalize"),
        ("ALTER TABLE t DROP v", "t_v_idx"),
        ("ALTER TABLE t RENAME c TO d", "t_c_idx"),
    ] {
        let error = Definitions::new().run(text).expect_err(text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_table_keeps_counting_when_its_counters_are_dropped() {
    let mut all = Definitions::new();
    all.run("ALTER TABLE hits DROP n").unwrap();
    assert!(all.run("ALTER TABLE hits ADD v int").is_err());
    assert!(all.run("ALTER TABLE hits ADD n counter").is_err());
    all.run("ALTER TABLE hits ADD m counter").unwrap();
}

#[test]
fn only_loosening_a_familys_retention_ends_its_rule() {
    let mut all = Definitions::new();
    for (change, rules) in [
        ("ALTER TABLE web WITH FAMILY f = {'max_versions': 2, 'max_age': '1d'}", 1),
        (
            "ALTER TABLE web WITH FAMILY f = {'max_versions': 2, 'max_age': '1d', 'compression': 1}",
            1,
        ),
        ("ALTER TABLE web WITH FAMILY f = {'max_versions': 1, 'max_age': '2d'}", 2),
        ("ALTER TABLE web WITH FAMILY f = {'max_age': '2d'}", 3),
        ("TRUNCATE web", 1),
    ] {
        all.run(change).unwrap();
        let family = all.table("web").families.values().next().unwrap();
        let ended = family.rules.iter().filter(|rule| rule.ended_at.is_some()).count();
        assert_eq!((family.rules.len(), ended), (rules, rules - 1), "{change}");
        assert_eq!(family.rule_in_force().ended_at, None);
    }
}

#[test]
fn every_index_and_every_truncation_gets_a_tree_of_its_own() {
    let (mut all, mut seen) = (Definitions::new(), BTreeSet::new());
    all.run("CREATE INDEX ON t (v) USING 'sai'").unwrap();
    assert_eq!(all.table("t").indexes[2].name, "t_v_idx_1");
    for _ in 0..3 {
        let table = all.table("t");
        for tree in table.indexes.iter().map(|it| it.generation).chain([table.generation.paxos()]) {
            assert!(tree.is_local() && seen.insert(tree));
        }
        all.run("TRUNCATE t").unwrap();
    }
}

#[test]
fn causal_and_counter_tables_warn_of_a_sloppy_quorum() {
    let mut all = Definitions::new();
    for (text, warnings) in [
        ("ALTER KEYSPACE k WITH sloppy_quorum = true", 1),
        ("CREATE TABLE a (k int PRIMARY KEY, n counter)", 1),
        ("CREATE TABLE b (k int PRIMARY KEY) WITH conflict_resolution = 'causal'", 1),
        ("CREATE TABLE c (k int PRIMARY KEY)", 0),
    ] {
        assert_eq!(all.run(text).unwrap().len(), warnings, "{text}");
    }
}

#[test]
fn altering_a_family_warns_of_the_options_that_it_loses() {
    let mut all = Definitions::new();
    let options = "{'max_versions': 2, 'max_age': '1d', 'locality_group': 'g'}";
    all.run(&format!(
        "CREATE TABLE o (k int PRIMARY KEY, f family<int>) WITH FAMILY f = {options}"
    ))
    .unwrap();
    let warnings = all.run("ALTER TABLE o WITH FAMILY f = {'max_age': '2d'}").unwrap();
    assert!(matches!(&warnings[..], [it] if it.contains("max_versions, locality_group")));
    assert_eq!(all.run("ALTER TABLE o WITH FAMILY f = {'max_age': '3d'}"), Ok(Vec::new()));
}

#[test]
fn a_dropped_family_is_called_a_family() {
    let mut all = Definitions::new();
    all.run("CREATE TABLE o (k int PRIMARY KEY, f family<frozen<list<int>>>)").unwrap();
    all.run("ALTER TABLE o DROP f").unwrap();
    let error = all.run("ALTER TABLE o ADD f map<text, int>").unwrap_err().to_string();
    assert!(error.contains("dropped as family<frozen<list<int>>>"), "{error}");
}

#[test]
fn versions_of_a_plain_column_says_that_it_is_no_family() {
    let error = Definitions::new().run("SELECT versions(v) FROM t").unwrap_err().to_string();
    assert!(error.contains("v is not one"), "{error}");
}
