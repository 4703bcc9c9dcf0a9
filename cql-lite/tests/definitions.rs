//! Definitions, from their text to the schema.

use quoit_cql_lite::plan::{Action, Definition};
use quoit_cql_lite::{Context, CqlError, parse, plan};
use quoit_model::Generation;
use quoit_model::schema::{Schema, SchemaError, SyncMode};
use rand::prelude::*;

const START: [&str; 4] = [
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}",
    "CREATE TYPE a (x int)",
    "CREATE TYPE b (inner frozen<a>)",
    "CREATE TABLE t (p int, c int, v frozen<b>, w int, PRIMARY KEY (p, c))",
];

const CHANGES: [&str; 24] = [
    "ALTER KEYSPACE k WITH sloppy_quorum = true",
    "ALTER KEYSPACE IF EXISTS k WITH durable_writes = false",
    "CREATE TYPE a (y text)",
    "ALTER TYPE a ADD z int",
    "ALTER TYPE a ADD IF NOT EXISTS back frozen<b>",
    "ALTER TYPE a RENAME x TO y",
    "DROP TYPE a",
    "DROP TYPE IF EXISTS b",
    "CREATE TABLE u (p frozen<a> PRIMARY KEY, v map<int, frozen<b>>)",
    "DROP TABLE t",
    "ALTER TABLE t ADD (x a, s int STATIC)",
    "ALTER TABLE t ADD w int",
    "ALTER TABLE t DROP v",
    "ALTER TABLE t DROP IF EXISTS (w, s) USING TIMESTAMP 5",
    "ALTER TABLE t RENAME c TO x",
    "ALTER TABLE t WITH comment = 'x' AND compression = {'sstable_compression': 'LZ4Compressor'}",
    "ALTER TABLE t WITH sync = 'periodic' AND caching = {'keys': 'ALL'} AND read_repair = 'none'",
    "TRUNCATE t",
    "CREATE INDEX ON t (w)",
    "CREATE INDEX t_w_idx ON t (c) USING 'sai'",
    "DROP INDEX t_w_idx",
    "ALTER TABLE t ADD f family<frozen<a>>",
    "ALTER TABLE t WITH FAMILY f = {'max_versions': 2, 'max_age': '1d'}",
    "ALTER TABLE t DROP f",
];

fn planned(schema: &Schema, text: &str) -> Result<Definition, CqlError> {
    let system = &Schema::default();
    let context = Context { schema, system, keyspace: Some("k"), datacenters: &["here"] };
    match plan(&parse(text)?, &context)?.action {
        Action::Define(definition) => Ok(definition),
        _ => Err(CqlError::Invalid("not a definition".into())),
    }
}

/// Plans them all for the same schema, as different nodes would, and then makes them in order.
fn race(schema: &mut Schema, texts: &[&str]) -> Vec<Result<(), SchemaError>> {
    let plans: Vec<_> = texts.iter().map(|text| planned(schema, text).expect(text)).collect();
    plans.into_iter().map(|plan| schema.apply(plan.change, &mut Generation(1))).collect()
}

fn start() -> Schema {
    let mut schema = Schema::default();
    START.iter().for_each(|text| assert_eq!(race(&mut schema, &[text]), [Ok(())]));
    schema
}

#[test]
fn changes_that_race_end_as_if_each_had_seen_the_one_before() {
    let mut random = StdRng::seed_from_u64(1);
    let mut refused = 0;
    for _ in 0..500 {
        let texts: Vec<_> = (0..6).map(|_| *CHANGES.choose(&mut random).unwrap()).collect();
        let (mut raced, mut in_turn) = (start(), start());
        for (text, outcome) in texts.iter().zip(race(&mut raced, &texts)) {
            let is_made = planned(&in_turn, text)
                .is_ok_and(|plan| in_turn.apply(plan.change, &mut Generation(1)).is_ok());
            assert_eq!(outcome.is_ok(), is_made, "{text} in {texts:?}");
            refused += usize::from(!is_made);
        }
        assert_eq!(raced, in_turn, "{texts:?}");
    }
    assert!((300..2000).contains(&refused), "{refused}");
}

#[test]
fn options_that_race_all_take_effect() {
    let mut schema = start();
    race(&mut schema, &[CHANGES[0], CHANGES[1], CHANGES[15], CHANGES[16]]);
    let (keyspace, options) = (&schema.keyspaces["k"], &schema.table("k", "t").unwrap().options);
    assert_eq!((keyspace.sloppy_quorum, keyspace.durable_writes), (true, false));
    assert_eq!((&options.comment[..], options.sync), ("x", SyncMode::Periodic));
    assert_eq!(Vec::from_iter(options.hints.keys()), ["caching", "compression", "read_repair"]);
}

#[test]
fn a_column_never_gets_the_id_of_another() {
    let mut schema = start();
    let mut seen = Vec::from_iter(schema.table("k", "t").unwrap().columns.iter().map(|it| it.id));
    for (dropped, added) in [("w", "w"), ("w", "x"), ("x", "w"), ("w", "x"), ("(v, x)", "y")] {
        let [drop, add] =
            [format!("ALTER TABLE t DROP {dropped}"), format!("ALTER TABLE t ADD {added} int")];
        assert_eq!(race(&mut schema, &[&drop, &add]), [Ok(()), Ok(())]);
        let id = schema.table("k", "t").unwrap().column(added).unwrap().id;
        assert!(!seen.contains(&id), "{add}");
        seen.push(id);
    }
}

#[test]
fn types_that_multiply_are_refused() {
    let mut schema = start();
    race(&mut schema, &["CREATE TYPE t0 (x int)"]);
    let refusal = (1..40).find_map(|level| {
        let text = format!("CREATE TYPE t{level} (l frozen<t{0}>, r frozen<t{0}>)", level - 1);
        race(&mut schema, &[&text]).remove(0).err()
    });
    assert!(refusal.unwrap().to_string().contains("4096 types"));

    let before = schema.clone();
    let outcome = race(&mut schema, &["ALTER TYPE t0 ADD more tuple<int, int, int>"]).remove(0);
    assert!(outcome.unwrap_err().to_string().contains("4096 types"));
    assert_eq!(schema, before);
}

#[test]
fn risky_options_give_a_warning() {
    for (text, words) in [
        ("ALTER TABLE t WITH gc_grace_seconds = 3599", Some("acts as 3600")),
        ("CREATE TABLE z (k int PRIMARY KEY) WITH gc_grace_seconds = 0", Some("acts as 3600")),
        ("ALTER TABLE t WITH gc_grace_seconds = 3600", None),
        (
            "ALTER KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}",
            Some("only 1 node"),
        ),
    ] {
        let warnings = planned(&start(), text).unwrap().warnings;
        assert_eq!(warnings.len(), words.iter().len(), "{text}");
        assert!(warnings.iter().zip(words).all(|(warning, words)| warning.contains(words)));
    }
}

#[test]
fn a_factor_that_is_kept_or_assumed_gives_a_warning() {
    let alter =
        |options: &str| format!("ALTER KEYSPACE k WITH replication = {{'class': {options}}}");
    let mut schema = start();
    assert_eq!(race(&mut schema, &[&alter("'NetworkTopologyStrategy', 'here': 1")]), [Ok(())]);
    let warnings = |options: &str| planned(&schema, &alter(options)).unwrap().warnings.join("; ");

    let kept = warnings("'NetworkTopologyStrategy', 'replication_factor': 3");
    assert!(kept.contains("factor of 1 in here") && kept.contains("add 'here': 3"), "{kept}");
    assert_eq!(warnings("'NetworkTopologyStrategy', 'replication_factor': 1"), "");
    assert_eq!(warnings("'NetworkTopologyStrategy', 'replication_factor': 3, 'here': 1"), "");
    assert!(warnings("'SimpleStrategy'").contains("keyspace k gets 1"));
    assert_eq!(warnings("'SimpleStrategy', 'replication_factor': 1"), "");
}

#[test]
fn mutated_definitions_are_made_or_change_nothing() {
    let (start, mut random, mut made) = (start(), StdRng::seed_from_u64(2), 0);
    for _ in 0..10_000 {
        let [mut words, donor] =
            [(); 2].map(|()| Vec::from_iter(CHANGES.choose(&mut random).unwrap().split(' ')));
        let place = random.random_range(0..words.len());
        words.splice(place..place + random.random_range(0..2), donor.choose(&mut random).copied());
        let Ok(plan) = planned(&start, &words.join(" ")) else { continue };
        let mut schema = start.clone();
        match schema.apply(plan.change, &mut Generation(3)) {
            Ok(()) => made += 1,
            Err(_) => assert_eq!(schema, start),
        }
    }
    assert!(made > 100, "{made}");
}

#[test]
fn a_dropped_column_returns_though_its_type_has_grown() {
    let mut schema = start();
    for (text, is_made) in [
        ("ALTER TABLE t ADD l list<frozen<a>>", true),
        ("ALTER TABLE t DROP (v, l)", true),
        ("ALTER TYPE a ADD z int", true),
        ("ALTER TYPE b ADD z text", true),
        ("ALTER TABLE t ADD v frozen<a>", false),
        ("ALTER TABLE t ADD l set<frozen<a>>", false),
        ("ALTER TABLE t ADD (v frozen<b>, l list<frozen<a>>)", true),
        ("ALTER TABLE t DROP l", true),
        ("ALTER TABLE t ADD l list<tuple<int>>", false),
    ] {
        assert_eq!(race(&mut schema, &[text])[0].is_ok(), is_made, "{text}");
    }
}
