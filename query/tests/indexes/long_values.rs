//! Values of 64 KiB and more.

use quoit_query::Error;

use crate::database::Database;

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
