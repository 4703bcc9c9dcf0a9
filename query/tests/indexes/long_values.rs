//! Values of 64 KiB and more, and keys of nearly that.

use std::pin::pin;

use futures::FutureExt;
use quoit_model::data::{Mutation, merge_runs};
use quoit_model::key::KeyRange;
use quoit_query::Error;
use quoit_replica::message::Purpose;
use quoit_storage::ExcerptOptions;
use tokio::time::sleep;

use crate::database::{Database, SECOND, list};

fn text(length: usize) -> String {
    format!("'{}'", "x".repeat(length))
}

fn is_too_long(outcome: Result<(), Error>) -> bool {
    outcome.is_err_and(|error| error.to_string().contains("the limit for the index"))
}

#[tokio::test(start_paused = true)]
async fn only_sai_takes_values_past_cassandras_limit() {
    let database = Database::start(1, 0).await;
    database.run("CREATE TABLE t (k int PRIMARY KEY, v text, s set<text>, long text)").await;
    for index in ["(v)", "(s)", "(long) USING 'sai'"] {
        database.run(&format!("CREATE INDEX ON t {index}")).await;
    }
    let set = async |it: String| database.try_run(&format!("UPDATE t SET {it} WHERE k = 1")).await;
    let [fits, past, far] = [65_534, 65_535, 200_000].map(text);
    assert!(is_too_long(set(format!("v = {past}")).await));
    assert!(is_too_long(set(format!("s = {{{past}}}")).await));
    assert!(is_too_long(database.try_run(&format!("SELECT k FROM t WHERE v = {far}")).await));

    set(format!("v = {fits}, s = {{{fits}}}, long = {far}")).await.unwrap();
    for filter in [format!("v = {fits}"), format!("s CONTAINS {fits}"), format!("long = {far}")] {
        assert_eq!(database.read(&format!("SELECT k FROM t WHERE {filter}")).await, [1]);
    }
}

fn for_each_column(form: fn(i32) -> String) -> String {
    Vec::from_iter((0..16).map(form)).join(", ")
}

/// Two tables of sixteen values. `t` has an index on each, and `u` has none.
async fn with_wide_tables() -> Database {
    let (database, values) =
        (Database::start(1, 0).await, for_each_column(|n| format!("v{n} int")));
    for name in ["t", "u"] {
        let columns = format!("p text, c int, {values}, PRIMARY KEY (p, c)");
        database.run(&format!("CREATE TABLE {name} ({columns})")).await;
    }
    for column in 0..16 {
        database.run(&format!("CREATE INDEX ON t (v{column})")).await;
    }
    database
}

/// Its 36 rows take 2 MiB, and so do their postings in each index.
fn update(table: &str, values: &str) -> String {
    format!("UPDATE {table} SET {values} WHERE p = {} AND c IN ({})", text(60_000), list(0..36))
}

#[tokio::test(start_paused = true)]
async fn the_copies_of_a_long_key_in_indexes_count_toward_the_size_of_a_write() {
    let database = with_wide_tables().await;
    let outcome = database.try_run(&update("t", &for_each_column(|n| format!("v{n} = 1")))).await;
    assert!(outcome.unwrap_err().to_string().contains("with its entries in indexes"));
    database.run(&update("t", "v0 = 2")).await;
    assert_eq!([database.count("v0 = 1").await, database.count("v0 = 2").await], [0, 36]);
}

#[tokio::test(start_paused = true)]
async fn the_copies_of_a_long_key_are_written_in_pieces_by_a_repair() {
    let database = with_wide_tables().await;
    database.run(&update("u", &for_each_column(|n| format!("v{n} = 1")))).await;
    let (node, storage) = (&database.cluster.nodes[0], database.storage());
    let source = node.metadata().state().schema.table("app", "u").unwrap().generation;
    let options = ExcerptOptions { entries: 1000, expired_by: 0, may_use_cache: false };
    let (mut rest, mut runs) = (Some(KeyRange::all()), Vec::new());
    while let Some(range) = rest {
        let excerpt = storage.excerpt(source, &range, options).unwrap();
        runs.push(excerpt.run);
        rest = excerpt.cut.map(|start| KeyRange { start, ..range });
    }
    let run = merge_runs(&runs, &KeyRange::all());
    let mutation = Mutation { generation: database.table().generation, run };
    let writes = [(database.cluster.id(0), mutation, Purpose::Repair { settled: 0 })];

    // It goes on only when it is polled.
    let mut repair = pin!(node.write_all(&writes, 100 * SECOND));
    assert!(repair.as_mut().now_or_never().is_none());
    sleep(SECOND).await;
    let rows = database.read("SELECT count(*) FROM t").await[0];
    assert!((1..36).contains(&rows), "{rows}");
    repair.await.unwrap();
    assert_eq!(database.count("v15 = 1").await, 36);
}
