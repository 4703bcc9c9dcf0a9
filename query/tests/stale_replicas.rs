//! SELECT at QUORUM, on two replicas that have each missed writes that the other took.

#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../coordinator/tests/replication/cluster.rs"]
mod cluster;

use cluster::Cluster;
use quoit_model::Consistency::{self, All, One, Quorum};
use quoit_query::{Client, Engine, Outcome, Parameters};

/// Nodes 0 and 1 of three. The third takes the first rows, and is then down for good.
struct Pair {
    cluster: Cluster,
    engines: [Engine; 2],
    timestamp: i64,
}

impl Pair {
    async fn new() -> Self {
        let cluster = Cluster::start(3, 0).await;
        let engines = [0, 1].map(|node| Engine::new(cluster.nodes[node].clone(), 64 << 20));
        let mut pair = Self { cluster, engines, timestamp: 0 };
        let table =
            "t (p int, c int, s int STATIC, v int, w int, tags set<int>, PRIMARY KEY (p, c))";
        pair.write(0, All, &format!("CREATE TABLE {table}")).await;
        pair
    }

    async fn run(&self, node: usize, text: &str, parameters: &Parameters<'_>) -> Outcome {
        let client = Client { keyspace: Some("app"), local_address: ([127, 0, 0, 1], 9042).into() };
        self.engines[node].query(text, parameters, client).await.expect(text)
    }

    async fn write(&mut self, node: usize, level: Consistency, text: &str) {
        self.timestamp += 1;
        let parameters = Parameters { timestamp: Some(self.timestamp), ..Parameters::new(level) };
        self.run(node, text, &parameters).await;
    }

    /// Replaces all that is in the table, on every replica. Reads repair, so each needs this.
    async fn reset(&mut self, assignments: &str) {
        self.cluster.mark_down(&[]);
        self.write(0, All, "TRUNCATE t").await;
        let rows = "p IN (0, 1, 2, 3, 4, 5) AND c IN (0, 1, 2, 3, 4, 5, 6, 7)";
        self.write(0, All, &format!("UPDATE t SET {assignments} WHERE {rows}")).await;
    }

    async fn write_only_on(&mut self, node: usize, text: &str) {
        self.cluster.mark_down(&[1 - node, 2]);
        self.write(node, One, text).await;
    }

    /// Every value of every page, which the two nodes take turns to give.
    async fn read(&self, text: &str, page_size: Option<u32>) -> Vec<i64> {
        self.cluster.mark_down(&[2]);
        let (mut numbers, mut state) = (Vec::new(), None::<Vec<u8>>);
        for node in [0, 1].into_iter().cycle() {
            let paging_state = state.as_deref();
            let parameters = Parameters { page_size, paging_state, ..Parameters::new(Quorum) };
            let Outcome::Rows(page) = self.run(node, text, &parameters).await else { panic!() };
            let mut rest = &page.values[..];
            while let Some(length) = rest.split_off(..4) {
                let value = rest.split_off(..number(length) as usize).expect("no null");
                numbers.push(number(value));
            }
            state = page.paging_state;
            match state {
                Some(_) => assert_eq!(Some(page.count), page_size, "a short page of {text}"),
                None => break,
            }
        }
        numbers
    }
}

fn number(bytes: &[u8]) -> i64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
}

const PAGE_SIZES: [Option<u32>; 3] = [None, Some(1), Some(3)];

/// By token, the partitions come in the order 5, 1, 0, 2, 4, 3.
#[tokio::test(start_paused = true)]
async fn r1_limits_and_pages_are_filled_though_each_replica_missed_every_other_delete() {
    let mut pair = Pair::new().await;
    for (text, expected) in [
        ("SELECT c FROM t WHERE p = 4 LIMIT 2", &[4, 5][..]),
        ("SELECT c FROM t WHERE p = 4 ORDER BY c DESC LIMIT 2", &[6, 5]),
        ("SELECT p, c FROM t PER PARTITION LIMIT 2", &[4, 4, 4, 5, 3, 4, 3, 5]),
        ("SELECT p, c FROM t WHERE p IN (0, 3, 4) PER PARTITION LIMIT 1", &[3, 4, 4, 4]),
        ("SELECT p, c FROM t LIMIT 4", &[4, 4, 4, 5, 4, 6, 3, 4]),
        ("SELECT DISTINCT p FROM t LIMIT 2", &[4, 3]),
        ("SELECT DISTINCT p FROM t WHERE p IN (0, 1, 2, 3) LIMIT 1", &[3]),
        ("SELECT p, count(*) FROM t GROUP BY p LIMIT 2", &[4, 3, 3, 3]),
        ("SELECT count(*) FROM t", &[6]),
    ] {
        for page_size in PAGE_SIZES {
            pair.reset("v = 1").await;
            for (node, partitions, rows) in [(0, "5, 0", "0, 2"), (1, "1, 2", "1, 3, 7")] {
                pair.write_only_on(node, &format!("DELETE FROM t WHERE p IN ({partitions})")).await;
                let delete = format!("DELETE FROM t WHERE p IN (3, 4) AND c IN ({rows})");
                pair.write_only_on(node, &delete).await;
            }
            assert_eq!(pair.read(text, page_size).await, expected, "{text}, by {page_size:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn r2_a_filter_is_judged_on_the_merged_row() {
    let mut pair = Pair::new().await;
    for (filter, expected) in [
        // Each of these rows matches on the replica that missed a write, and only there.
        ("p = 0 AND c < 3 AND v = 1", &[0, 0][..]),
        ("p = 0 AND c < 3 AND w = 1", &[0, 0, 0, 2]),
        ("p = 0 AND c < 3 AND tags CONTAINS 1", &[0, 0, 0, 2]),
        ("p IN (0, 1) AND c = 0 AND s = 1", &[0, 0]),
        // These match on neither replica alone.
        ("v = 2 AND w = 2", &[0, 1]),
        ("tags CONTAINS 2 AND tags CONTAINS 3", &[0, 1]),
        ("s = 2 AND v = 3", &[1, 5]),
    ] {
        for page_size in PAGE_SIZES {
            pair.reset("s = 1, v = 1, w = 1, tags = {1}").await;
            for (node, text) in [
                (0, "UPDATE t SET v = 2, tags = {2} WHERE p = 0 AND c = 1"),
                (1, "UPDATE t SET w = 2, tags = tags + {3} WHERE p = 0 AND c = 1"),
                (1, "DELETE v FROM t WHERE p = 0 AND c = 2"),
                (0, "UPDATE t SET s = 2 WHERE p = 1"),
                (1, "UPDATE t SET v = 3 WHERE p = 1 AND c = 5"),
            ] {
                pair.write_only_on(node, text).await;
            }
            let text = format!("SELECT p, c FROM t WHERE {filter} ALLOW FILTERING");
            assert_eq!(pair.read(&text, page_size).await, expected, "{text}, by {page_size:?}");
        }
    }
}
