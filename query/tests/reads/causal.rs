use quoit_model::Consistency::{All, One, Quorum};
use quoit_model::data::MAX_SIBLINGS;
use quoit_query::{Error, Parameters};

use crate::database::Database;

const TABLE: &str = "t (k int PRIMARY KEY, v int, w int) WITH conflict_resolution = 'causal'";
const READ: &str = "SELECT siblings(v), context() FROM t WHERE k = 0";

/// The siblings, and the context as a literal.
async fn read(database: &Database, node: usize) -> (String, String) {
    let [siblings, context] = &database.read(node, Quorum, READ).await.concat()[..] else {
        panic!("no row")
    };
    (siblings.clone(), context.replace('"', ""))
}

fn set(value: usize, context: &str) -> String {
    format!("UPDATE t USING CONTEXT {context} SET v = {value} WHERE k = 0")
}

async fn refusal(database: &Database, text: &str) -> String {
    match database.run(0, text, &Parameters::new(Quorum)).await {
        Err(Error::Invalid(message)) => message,
        other => panic!("{text}: {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn c1_writes_that_reached_different_replicas_are_both_read() {
    let database = Database::with_table(3, TABLE).await;
    database.write(0, All, &set(0, "null")).await;
    let (_, seen) = read(&database, 0).await;
    database.write_only_on(0, &set(1, &seen)).await;
    database.write_only_on(1, &set(2, &seen)).await;
    assert_eq!(database.read(1, One, READ).await[0][0], "[2]");

    database.cluster.mark_down(&[2]);
    let (siblings, seen) = read(&database, 0).await;
    assert!(["[1, 2]", "[2, 1]"].contains(&&*siblings), "{siblings}");
    database.write(1, Quorum, &set(3, &seen)).await;
    database.cluster.mark_down(&[1]);
    assert_eq!(read(&database, 2).await.0, "[3]");
}

#[tokio::test(start_paused = true)]
async fn c6_two_clients_that_alternate_leave_two_siblings() {
    for nodes in [1, 3] {
        let database = Database::with_table(nodes, TABLE).await;
        let mut contexts = ["null"; 2].map(String::from);
        for turn in 0..100 {
            database.write(turn, Quorum, &set(turn, &contexts[turn % 2])).await;
            let siblings;
            (siblings, contexts[turn % 2]) = read(&database, turn).await;
            assert!(turn == 0 || siblings == format!("[{turn}, {}]", turn - 1), "{siblings}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn c6_the_sibling_limit_binds_clients_and_not_repair() {
    let database = Database::with_table(3, TABLE).await;
    for value in 0..MAX_SIBLINGS * 2 {
        database.write_only_on(value % 2, &set(value, "null")).await;
    }
    database.cluster.mark_down(&[2]);
    let (siblings, seen) = read(&database, 0).await;
    assert_eq!(siblings.split(',').count(), MAX_SIBLINGS * 2);

    assert!(refusal(&database, &set(0, "null")).await.contains("100 siblings"));
    assert_eq!(read(&database, 1).await.0, siblings);
    database.write(0, Quorum, &set(7, &seen)).await;
    assert_eq!(read(&database, 1).await.0, "[7]");
}

#[tokio::test(start_paused = true)]
async fn a_context_that_is_cut_short_or_changed_anywhere_is_refused() {
    let database = Database::with_table(1, TABLE).await;
    database.write(0, One, &set(1, "null")).await;
    let before @ (_, seen) = &read(&database, 0).await;
    for digit in 2..seen.len() {
        let other = if &seen[digit..=digit] == "0" { "1" } else { "0" };
        let changed = [&seen[..digit], other, &seen[digit + 1..]].concat();
        for damaged in [&changed, &seen[..(digit & !1).max(4)]] {
            assert!(refusal(&database, &set(2, damaged)).await.contains("damaged"));
        }
    }
    assert_eq!(&read(&database, 0).await, before);
}

#[tokio::test(start_paused = true)]
async fn only_a_result_that_leaves_out_siblings_has_a_warning() {
    let database = Database::with_table(1, TABLE).await;
    database.write(0, One, "UPDATE t SET v = 1, w = 1 WHERE k IN (0, 1, 2)").await;
    database.write(0, One, "UPDATE t SET v = 2 WHERE k IN (0, 1)").await;
    for (text, warnings) in [
        ("SELECT * FROM t", 1),
        ("SELECT writetime(v) FROM t WHERE k = 0", 1),
        ("SELECT * FROM t WHERE k = 2", 0),
        ("SELECT w, siblings(v), context() FROM t", 0),
        ("SELECT v FROM t WHERE v = 1 ALLOW FILTERING", 0),
    ] {
        let outcome = database.run(0, text, &Parameters::new(One)).await.unwrap();
        assert_eq!(outcome.warnings().len(), warnings, "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn writetime_is_that_of_the_newest_sibling_that_is_left() {
    let database = Database::with_table(1, TABLE).await;
    let text = "SELECT writetime(v) FROM t";
    database.write(0, One, &set(1, "null")).await;
    let (first, (_, seen)) = (database.read(0, One, text).await, read(&database, 0).await);
    database.write(0, One, &set(2, "null")).await;
    let second = database.read(0, One, text).await;
    database.write(0, One, &format!("DELETE v FROM t USING CONTEXT {seen} WHERE k = 0")).await;
    assert!(first < second);
    assert_eq!(database.read(0, One, text).await, second);
}
