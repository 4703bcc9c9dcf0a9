//! Indexes of rows that come and go as files.

use quoit_model::Consistency::All;
use quoit_sim::{Keyspace, Layout, script};
use tokio::time::sleep;

use crate::SECOND;
use crate::cql::{held, write};
use crate::ring::set_replicas;

#[test]
fn a_replica_finds_by_its_indexes_the_rows_that_it_gained() {
    script(Layout::plain(3), async |cluster| {
        let schema = [
            "CREATE TABLE pets (id int, n int, kind int, PRIMARY KEY (id, n))",
            "CREATE INDEX ON pets (kind)",
            "CREATE INDEX ON pets (n)",
        ];
        cluster.define(&schema).await.unwrap();
        for round in 0..2 {
            set_replicas(cluster, Keyspace::Cql, 1).await;
            // Meanwhile the postings of what was dropped are swept away.
            sleep(10 * SECOND).await;
            for id in round * 15..(round + 1) * 15 {
                let insert = format!("INSERT INTO pets (id, n, kind) VALUES ({id}, 1, 7)");
                write(cluster, 0, All, &insert).await.unwrap();
            }
            set_replicas(cluster, Keyspace::Cql, 3).await;
            for node in cluster.everyone() {
                for condition in ["kind = 7", "n = 1"] {
                    let query = format!("SELECT id AS it FROM pets WHERE {condition}");
                    let mut found = held::<i32>(cluster, node, &query).await;
                    found.sort_unstable();
                    assert_eq!(found, Vec::from_iter(0..(round + 1) * 15), "node{node}: {query}");
                }
            }
        }
    });
}
