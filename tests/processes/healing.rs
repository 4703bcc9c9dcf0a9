//! A node that was away catches up with no command given.

use std::fs;
use std::time::Duration;

use scylla::statement::Consistency;

use crate::cluster::{Cluster, numbers, rows};
use crate::support::wait_until;

/// Node 2 has missed a delete and an insert, and node 0 holds the hints.
async fn cluster_with_absent_node() -> Cluster {
    let mut cluster = Cluster::with_tables(3, 3, &["ids (id int PRIMARY KEY)"]).await;
    let client = &mut cluster.client(0).await;
    client.consistency = Consistency::All;
    client.execute("INSERT INTO test.ids (id) VALUES (1)").await.unwrap();
    cluster.kill(&[2]);
    cluster.settle().await;
    client.consistency = Consistency::Quorum;
    client.execute("DELETE FROM test.ids WHERE id = 1").await.unwrap();
    client.execute("INSERT INTO test.ids (id) VALUES (2)").await.unwrap();
    cluster
}

/// Starts node 2, waits until a counter shows the two writes, and reads the node alone.
async fn assert_heals(mut cluster: Cluster, counter: &str) {
    cluster.start(&[2]).await;
    let (mut client, query) =
        (cluster.client(2).await, format!("SELECT {counter} FROM system_views.nodes"));
    client.consistency = Consistency::One;
    let counted = async {
        while rows::<(Option<i64>,)>(client.execute(&query).await.unwrap())
            .iter()
            .all(|it| it.0 < Some(2))
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), counted).await.expect("healing");
    cluster.kill(&[0, 1]);
    assert_eq!(numbers(&mut client, "SELECT id FROM test.ids").await, [2]);
}

#[tokio::test]
async fn hints_reach_a_node_that_returns_and_status_names_it_meanwhile() {
    let cluster = cluster_with_absent_node().await;
    let causes = [
        format!("{} does not answer", cluster.host(2)),
        format!("{} holds hints", cluster.host(0)),
    ];
    // A hint is stored after its write has been answered.
    wait_until(&format!("status says {causes:?}"), async || {
        let text = cluster.admin(&["status"]).success().await;
        causes.iter().all(|cause| text.contains(cause))
    })
    .await;
    cluster.admin(&["repair"]).fails_saying(&[&format!("{}: it is down", cluster.host(2))]).await;
    assert_heals(cluster, "hints_delivered").await;
}

#[tokio::test]
async fn anti_entropy_brings_the_writes_whose_hints_were_destroyed() {
    let mut cluster = cluster_with_absent_node().await;
    cluster.kill(&[0]);
    fs::remove_dir_all(cluster.data_dir(0).join("hints")).unwrap();
    cluster.start(&[0]).await;
    assert_heals(cluster, "rows_repaired").await;
}
