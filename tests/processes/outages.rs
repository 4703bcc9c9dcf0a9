//! What works while nodes are dead.

use quoit::client::{Client, Failure};
use scylla::statement::Consistency;

use crate::cluster::{Cluster, numbers};

const TABLE: &str = "ids (id int PRIMARY KEY)";
const SELECT: &str = "SELECT id FROM test.ids";

fn insert(id: i32) -> String {
    format!("INSERT INTO test.ids (id) VALUES ({id})")
}

async fn assert_unavailable(client: &mut Client, level: Consistency) {
    client.consistency = level;
    for cql in [&insert(-1), SELECT, "SELECT id FROM test.ids WHERE id = 1"] {
        let outcome = client.execute(cql).await;
        let is_refused = matches!(outcome, Err(Failure::Refused { class: "Unavailable", .. }));
        assert!(is_refused, "{cql} at {level}: {outcome:?}");
    }
}

#[tokio::test]
async fn quorum_outlives_one_node_and_one_outlives_two() {
    let mut cluster = Cluster::with_tables(3, 3, &[TABLE]).await;
    let client = &mut cluster.client(0).await;
    client.consistency = Consistency::All;
    client.execute(&insert(1)).await.unwrap();

    cluster.kill(&[2]);
    // At once, while the dead node is still thought to be up.
    client.consistency = Consistency::Quorum;
    client.execute(&insert(2)).await.unwrap();
    assert_eq!(numbers(client, SELECT).await, [1, 2]);
    cluster.settle().await;
    client.execute(&insert(3)).await.unwrap();
    assert_eq!(numbers(&mut cluster.client(1).await, SELECT).await, [1, 2, 3]);
    assert_unavailable(client, Consistency::All).await;

    cluster.kill(&[1]);
    cluster.settle().await;
    assert_unavailable(client, Consistency::Quorum).await;
    client.consistency = Consistency::One;
    client.execute(&insert(4)).await.unwrap();
    assert_eq!(numbers(client, SELECT).await, [1, 2, 3, 4]);

    cluster.start(&[1, 2]).await;
    let client = &mut cluster.client(2).await;
    client.consistency = Consistency::All;
    assert_eq!(numbers(client, SELECT).await, [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_node_that_missed_a_truncate_brings_nothing_back() {
    let mut cluster = Cluster::with_tables(3, 3, &[TABLE]).await;
    let client = &mut cluster.client(0).await;
    client.consistency = Consistency::All;
    // One row in an SSTable, and one in the commit log.
    for cql in [&insert(1), "FLUSH test", &insert(2)] {
        client.execute(cql).await.unwrap();
    }

    cluster.kill(&[2]);
    cluster.settle().await;
    client.consistency = Consistency::Quorum;
    client.execute("TRUNCATE test.ids").await.unwrap();
    client.execute(&insert(3)).await.unwrap();

    cluster.start(&[2]).await;
    let client = &mut cluster.client(2).await;
    for level in [Consistency::All, Consistency::One] {
        client.consistency = level;
        assert_eq!(numbers(client, SELECT).await, [3]);
    }
}
