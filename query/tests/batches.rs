//! Batches that come as a message: their limits, and a truncation that races with one.

#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../coordinator/tests/replication/cluster.rs"]
mod cluster;

use std::pin::pin;

use cluster::Cluster;
use futures::FutureExt;
use quoit_model::Consistency::All;
use quoit_query::{Batched, Client, Engine, Error, Outcome, Parameters, Reference, Value};

const NO_ROWS: &str = "UPDATE a SET v = null WHERE k = 0 AND c IN ()";

struct Node {
    engine: Engine,
    _cluster: Cluster,
}

fn client() -> Client<'static> {
    Client { keyspace: Some("app"), local_address: ([127, 0, 0, 1], 9042).into() }
}

fn text(text: &str) -> Batched<'_> {
    Batched { statement: Reference::Text(text), values: Vec::new() }
}

impl Node {
    async fn new() -> Self {
        let cluster = Cluster::start(3, 0).await;
        let engine = Engine::new(cluster.nodes[0].clone(), 64 << 20);
        let node = Self { engine, _cluster: cluster };
        for name in ["a", "b"] {
            let columns = "k int, c timeuuid, v text, PRIMARY KEY (k, c)";
            node.run(&format!("CREATE TABLE {name} ({columns})")).await;
        }
        node
    }

    async fn run(&self, text: &str) -> Outcome {
        self.engine.query(text, &Parameters::new(All), client()).await.expect(text)
    }

    async fn rows(&self, table: &str) -> u32 {
        let outcome = self.run(&format!("SELECT k FROM {table}")).await;
        let Outcome::Rows(rows) = outcome else { panic!("no rows") };
        rows.count
    }

    async fn batch(&self, statements: &[Batched<'_>], is_logged: bool) -> Result<(), Error> {
        self.engine.batch(statements, is_logged, &Parameters::new(All), client()).await.map(drop)
    }

    async fn repeat(&self, text: &str, values: &[Value<'_>], count: usize) -> Result<(), Error> {
        let statement = Reference::Prepared(self.engine.prepare(text, client()).unwrap().id);
        self.batch(&vec![Batched { statement, values: values.into() }; count], true).await
    }

    /// Truncates `a` while the batch gives other requests their turn, between the two parts.
    async fn race(&self, before: &[&str], after: &[&str], is_logged: bool) -> Result<(), Error> {
        let texts = [before, &[NO_ROWS; 100], after].concat();
        let statements = Vec::from_iter(texts.into_iter().map(text));
        let mut batch = pin!(self.batch(&statements, is_logged));
        assert!(batch.as_mut().now_or_never().is_none());
        self.run("TRUNCATE a").await;
        batch.await
    }
}

#[tokio::test(start_paused = true)]
async fn long_statements_add_up_to_the_limits_of_one_text() {
    let node = Node::new().await;
    let keys = format!("UPDATE a SET v = null WHERE k IN ({}0) AND c IN ()", "0,".repeat(10_000));
    let value = format!("UPDATE a SET v = '{}' WHERE k = 0 AND c IN ()", "x".repeat(500_000));
    for text in [keys, value] {
        node.repeat(&text, &[], 20).await.unwrap();
        let error = node.repeat(&text, &[], 40).await.unwrap_err();
        assert!(error.to_string().contains("long statements may add up"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_may_be_full_of_ordinary_inserts() {
    let node = Node::new().await;
    let names = Vec::from_iter((0..20).map(|index| format!("a_column_with_a_long_name_{index}")));
    node.run(&format!("CREATE TABLE wide (k int PRIMARY KEY, {} int)", names.join(" int, "))).await;
    let markers = ", ?".repeat(names.len());
    let insert = format!("INSERT INTO app.wide (k, {}) VALUES (1{markers})", names.join(", "));
    node.repeat(&insert, &[Value::Unset; 20], 65_535).await.unwrap();
    assert_eq!(node.rows("wide").await, 1);
}

#[tokio::test(start_paused = true)]
async fn the_statements_share_one_limit_on_what_they_compute() {
    let (node, large) = (Node::new().await, vec![b'x'; 1 << 20]);
    let copies = format!("{}?{}", "blobAsText(textAsBlob(".repeat(5), "))".repeat(5));
    let update = format!("UPDATE a SET v = {copies} WHERE k = 0 AND c IN ()");
    node.repeat(&update, &[Value::Bytes(&large)], 6).await.unwrap();
    let error = node.repeat(&update, &[Value::Bytes(&large)], 7).await.unwrap_err();
    assert!(error.to_string().contains("may add up to 64 MiB"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_meets_a_truncation_is_run_again_only_if_it_has_one_table() {
    let node = Node::new().await;
    let [a, b] = ["a", "b"].map(|name| format!("INSERT INTO {name} (k, c) VALUES (0, now())"));
    node.race(&[&a], &[], false).await.unwrap();
    assert_eq!(node.rows("a").await, 1);
    node.race(&[&a], &[&a], true).await.unwrap();
    assert_eq!(node.rows("a").await, 2);

    let error = node.race(&[&a, &b], &[], false).await.unwrap_err();
    assert!(error.to_string().contains("may have been applied"), "{error}");
    assert!(node.rows("b").await <= 1);
}
