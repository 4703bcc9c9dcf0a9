//! Counters and causal tables.

use std::pin::pin;

use futures::FutureExt;
use quoit_coordinator::RequestError;
use quoit_model::Consistency::{All, Any, One};
use quoit_query::Value::{Bytes, Null, Unset};
use quoit_query::{BatchKind, Error, Parameters, WriteKind};

use crate::nodes::{Nodes, assert_invalid, kind_of, text, values};

const COUNTERS: &str =
    "CREATE TABLE a (k int PRIMARY KEY, n counter); CREATE TABLE b (k int PRIMARY KEY, n counter)";
const ADD_TO_A: &str = "UPDATE a SET n = n + 1 WHERE k = 0";
const ADD_TO_B: &str = "UPDATE b SET n = n + 1 WHERE k = 0";
const CAUSAL: &str =
    "CREATE TABLE t (k int PRIMARY KEY, v int, w int) WITH conflict_resolution = 'causal';
                      INSERT INTO t (k, v, w) VALUES (0, 1, 2)";

#[tokio::test(start_paused = true)]
async fn c7_a_batch_that_meets_a_truncation_counts_once() {
    let nodes = Nodes::with(COUNTERS).await;
    for (other, is_repeated) in [(ADD_TO_A, true), (ADD_TO_B, false)] {
        let texts = [&[ADD_TO_A, other][..], &["UPDATE a SET n = n + 1 WHERE k IN ()"; 100]];
        let statements = Vec::from_iter(texts.concat().into_iter().map(text));
        let mut batch = pin!(nodes.batch_at(All, &statements, BatchKind::Counter));
        assert!(batch.as_mut().now_or_never().is_none());
        nodes.run("TRUNCATE a").await;
        let result = batch.await;
        if is_repeated {
            result.unwrap();
            assert_eq!(nodes.numbers("SELECT n FROM a").await, [2]);
        } else {
            assert_eq!(kind_of(result), WriteKind::Counter);
            assert_eq!(nodes.numbers("SELECT n FROM b").await, [1]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn c7_no_error_that_drivers_retry_follows_an_increment() {
    let nodes = Nodes::with(&format!(
        "CREATE KEYSPACE single WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': 1}};
         CREATE TABLE single.a (k int PRIMARY KEY, n counter); {COUNTERS}"
    ))
    .await;
    nodes.cluster.mark_down(&[2]);
    let result = nodes.at(All, ADD_TO_A).await;
    assert!(matches!(result, Err(Error::Request(RequestError::Unavailable { .. }))), "{result:?}");
    let keys = Vec::from_iter((0..20).map(|key| key.to_string())).join(", ");
    let spread = format!("UPDATE single.a SET n = n + 1 WHERE k IN ({keys})");
    assert_eq!(kind_of(nodes.at(One, &spread).await), WriteKind::Counter);

    nodes.cluster.mark_down(&[]);
    nodes.isolate_first();
    assert_eq!(kind_of(nodes.at(All, ADD_TO_A).await), WriteKind::Counter);
    nodes.cluster.hub.heal_all();
    assert_eq!(nodes.numbers("SELECT n FROM a").await, [1]);
    let counted = nodes.numbers("SELECT n FROM single.a").await;
    assert!((1..20).contains(&counted.len()) && counted.iter().all(|&it| it == 1), "{counted:?}");
}

#[tokio::test(start_paused = true)]
async fn counters_take_no_notice_of_a_client_s_clock_or_of_unset_amounts() {
    let nodes = Nodes::with(COUNTERS).await;
    nodes.bind("UPDATE a SET n = n + ? WHERE k = 0", &[Unset]).await.unwrap();
    assert!(nodes.numbers("SELECT k FROM a").await.is_empty());
    assert_invalid(nodes.at(Any, ADD_TO_A).await, "ANY");
    assert_invalid(
        nodes.batch_at(All, &[text(ADD_TO_A)], BatchKind::Logged).await,
        "COUNTER BATCH",
    );

    let behind = Parameters { timestamp: Some(1), ..Parameters::new(All) };
    for delete in
        ["DELETE FROM a WHERE k = 0", "BEGIN COUNTER BATCH DELETE n FROM a WHERE k = 0 APPLY BATCH"]
    {
        nodes.run(ADD_TO_A).await;
        assert_eq!(nodes.numbers("SELECT n FROM a").await, [1]);
        nodes.ask(0, delete, &behind).await.unwrap();
        assert!(nodes.numbers("SELECT k FROM a").await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_null_removes_what_a_context_saw_and_without_one_nothing() {
    let nodes = Nodes::with(CAUSAL).await;
    for none in [Null, Unset] {
        assert_invalid(
            nodes.bind("DELETE FROM t USING CONTEXT ? WHERE k = 0", &[none]).await,
            "USING CONTEXT",
        );
        let update = "UPDATE t USING CONTEXT ? SET w = 9, v = ? WHERE k = 0";
        assert_invalid(nodes.bind(update, &[none, Null]).await, "USING CONTEXT");
        nodes.bind("INSERT INTO t (k, v) VALUES (0, null) USING CONTEXT ?", &[none]).await.unwrap();
        nodes.bind("INSERT INTO t JSON '{\"k\": 0}' USING CONTEXT ?", &[none]).await.unwrap();
    }
    assert_eq!(nodes.numbers("SELECT v, w FROM t").await, [1, 2]);

    let read = nodes.run("SELECT context() FROM t").await;
    let seen = [Bytes(values(&read)[0])];
    let json = |key| format!(r#"INSERT INTO t JSON '{{"k": {key}, "v": 3}}' USING CONTEXT ?"#);
    assert_invalid(nodes.bind(&json(1), &seen).await, "another row");
    assert_invalid(nodes.bind(&json(0), &[Bytes(b"")]).await, "damaged");
    nodes.bind(&json(0), &seen).await.unwrap();
    assert_eq!(nodes.numbers("SELECT k, v, w FROM t").await, [0, 3]);
    nodes.bind("DELETE FROM t USING CONTEXT ? WHERE k = 0", &seen).await.unwrap();
    assert_eq!(nodes.numbers("SELECT k, v, w FROM t").await, [0, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_logged_batch_keeps_to_one_partition_of_a_causal_table() {
    let nodes = Nodes::with(CAUSAL).await;
    let writes = [
        "UPDATE t SET v = 5 WHERE k = 1",
        "UPDATE t SET w = 6 WHERE k = 1",
        "UPDATE t SET v = 7 WHERE k = 2",
    ]
    .map(text);
    assert_invalid(nodes.batch_at(All, &writes, BatchKind::Logged).await, "one partition");
    nodes.batch_at(All, &writes[..2], BatchKind::Logged).await.unwrap();
    assert_eq!(nodes.numbers("SELECT v, w FROM t WHERE k IN (1, 2)").await, [5, 6]);
    nodes.batch_at(All, &writes[1..], BatchKind::Unlogged).await.unwrap();
    assert_eq!(nodes.numbers("SELECT v, w FROM t WHERE k IN (1, 2)").await, [5, 6, 7]);
}
