//! Batches that come as a message: their limits, and a truncation that races with one.

use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use quoit_model::Consistency::{All, Quorum};
use quoit_model::schema::SchemaChange;
use quoit_query::BatchKind::{self, Logged, Unlogged};
use quoit_query::{Batched, Error, Outcome, Reference, Value, WriteKind};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::nodes::{Nodes, client, kind_of, text};

const NO_ROWS: &str = "UPDATE a SET v = null WHERE k = 0 AND c IN ()";

impl Nodes {
    async fn with_two_tables() -> Self {
        let columns = "k int, c timeuuid, v text, PRIMARY KEY (k, c)";
        Self::with(&format!("CREATE TABLE a ({columns}); CREATE TABLE b ({columns})")).await
    }

    async fn rows(&self, table: &str) -> usize {
        self.numbers(&format!("SELECT k FROM {table}")).await.len()
    }

    async fn repeat(&self, text: &str, values: &[Value<'_>], count: usize) -> Result<(), Error> {
        let statement = Reference::Prepared(self.engines[0].prepare(text, client()).unwrap().id);
        self.batch_at(All, &vec![Batched { statement, values: values.into() }; count], Logged)
            .await
            .map(drop)
    }

    /// Truncates `a` while the batch gives other requests their turn, between the two parts.
    async fn race(
        &self,
        before: &[&str],
        after: &[&str],
        kind: BatchKind,
    ) -> Result<Outcome, Error> {
        let texts = [before, &[NO_ROWS; 100], after].concat();
        let statements = Vec::from_iter(texts.into_iter().map(text));
        let mut batch = pin!(self.batch_at(All, &statements, kind));
        assert!(batch.as_mut().now_or_never().is_none());
        self.run("TRUNCATE a").await;
        batch.await
    }
}

#[tokio::test(start_paused = true)]
async fn long_statements_add_up_to_the_limits_of_one_text() {
    let nodes = Nodes::with_two_tables().await;
    let keys = format!("UPDATE a SET v = null WHERE k IN ({}0) AND c IN ()", "0,".repeat(10_000));
    let value = format!("UPDATE a SET v = '{}' WHERE k = 0 AND c IN ()", "x".repeat(500_000));
    for text in [keys, value] {
        nodes.repeat(&text, &[], 20).await.unwrap();
        let error = nodes.repeat(&text, &[], 40).await.unwrap_err();
        assert!(error.to_string().contains("long statements may add up"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_may_be_full_of_ordinary_inserts() {
    let nodes = Nodes::with_two_tables().await;
    let names = Vec::from_iter((0..20).map(|index| format!("a_column_with_a_long_name_{index}")));
    nodes
        .run(&format!("CREATE TABLE wide (k int PRIMARY KEY, {} int)", names.join(" int, ")))
        .await;
    let markers = ", ?".repeat(names.len());
    let insert = format!("INSERT INTO app.wide (k, {}) VALUES (1{markers})", names.join(", "));
    nodes.repeat(&insert, &[Value::Unset; 20], 65_535).await.unwrap();
    assert_eq!(nodes.rows("wide").await, 1);
}

#[tokio::test(start_paused = true)]
async fn the_statements_share_one_limit_on_what_they_compute() {
    let (nodes, large) = (Nodes::with_two_tables().await, vec![b'x'; 1 << 20]);
    let copies = format!("{}?{}", "blobAsText(textAsBlob(".repeat(5), "))".repeat(5));
    let update = format!("UPDATE a SET v = {copies} WHERE k = 0 AND c IN ()");
    nodes.repeat(&update, &[Value::Bytes(&large)], 6).await.unwrap();
    let error = nodes.repeat(&update, &[Value::Bytes(&large)], 7).await.unwrap_err();
    assert!(error.to_string().contains("may add up to 64 MiB"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_meets_a_truncation_is_run_again_only_if_it_has_one_table() {
    let nodes = Nodes::with_two_tables().await;
    let [a, b] = ["a", "b"].map(|name| format!("INSERT INTO {name} (k, c) VALUES (0, now())"));
    nodes.race(&[&a], &[], Unlogged).await.unwrap();
    assert_eq!(nodes.rows("a").await, 1);
    nodes.race(&[&a], &[&a], Logged).await.unwrap();
    assert_eq!(nodes.rows("a").await, 2);

    let error = nodes.race(&[&a, &b], &[], Unlogged).await.unwrap_err();
    assert!(error.to_string().contains("may have been applied"), "{error}");
    assert!(nodes.rows("b").await <= 1);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_names_the_kind_of_batch() {
    let nodes = Nodes::with_two_tables().await;
    let [a, b] = ["a", "b"].map(|name| format!("INSERT INTO {name} (k, c) VALUES (0, now())"));
    let (one, both) = ([text(&a)], [text(&a), text(&b)]);
    nodes.cut_from_first(&[1, 2], Service::Data);
    assert_eq!(kind_of(nodes.batch_at(Quorum, &one, Logged).await), WriteKind::Simple);
    assert_eq!(kind_of(nodes.batch_at(Quorum, &both, Unlogged).await), WriteKind::UnloggedBatch);
    assert_eq!(kind_of(nodes.batch_at(Quorum, &both, Logged).await), WriteKind::Batch);
    nodes.isolate_first();
    assert_eq!(kind_of(nodes.batch_at(Quorum, &both, Logged).await), WriteKind::Batch);
}

#[tokio::test(start_paused = true)]
async fn a_logged_batch_from_a_node_that_missed_a_truncation_is_whole_or_fails() {
    let insert = |table, k| format!("INSERT INTO {table} (k, c) VALUES ({k}, now())");
    for second in ["a", "b"] {
        let nodes = Nodes::with_two_tables().await;
        let truncate = SchemaChange::Truncate { keyspace: "app".into(), name: "a".into() };
        nodes.isolate_first();
        sleep(Duration::from_secs(10)).await;
        nodes.cluster.nodes[1].change_schema(truncate).await.unwrap();
        nodes.cluster.hub.heal_all();

        let texts = [insert("a", 0), insert(second, 1)];
        let outcome = nodes.batch_at(All, &texts.each_ref().map(|it| text(it)), Logged).await;
        if second == "a" {
            outcome.unwrap();
            assert_eq!(nodes.rows("a").await, 2);
        } else {
            assert_eq!(kind_of(outcome), WriteKind::Batch);
            assert_eq!([nodes.rows("a").await, nodes.rows("b").await], [0, 1]);
        }
    }
}
