//! SIGTERM.

use crate::cluster::{Cluster, numbers};
use crate::support::{Process, wait_until};
use crate::wire::{RESULT, Wire, query};

const IN_FLIGHT: usize = 200;

#[tokio::test]
async fn a_loaded_node_answers_all_that_it_has_read_and_exits_0() {
    let mut cluster = Cluster::with_tables(1, 1, &["ids (id int PRIMARY KEY)"]).await;
    let (node, mut wire) = (cluster.take(0), Wire::open(cluster.address(0)).await);
    let mut inserts =
        (0..i16::MAX).map(|id| query(id, &format!("INSERT INTO test.ids (id) VALUES ({id})")));

    wire.send(&inserts.by_ref().take(IN_FLIGHT).flatten().collect::<Vec<_>>()).await;
    let mut answered = Vec::new();
    while let Some(reply) = wire.receive().await {
        assert_eq!(reply.opcode, RESULT, "{}", String::from_utf8_lossy(&reply.body));
        answered.push(i32::from(reply.stream));
        if answered.len() == 1000 {
            node.terminate();
        }
        wire.send(&inserts.next().unwrap_or_default()).await;
    }
    node.success().await;

    // Requests are read in order, so a gap would be one that was read and never answered.
    answered.sort();
    assert!(answered.len() >= 1000);
    assert_eq!(answered, Vec::from_iter(0..answered.len() as i32));
    cluster.start_all().await;
    assert_eq!(numbers(&mut cluster.client(0).await, "SELECT id FROM test.ids").await, answered);
}

#[tokio::test]
async fn members_exit_0_down_to_the_last() {
    let mut cluster = Cluster::with_tables(3, 3, &[]).await;
    for node in 0..3 {
        let process = cluster.take(node);
        process.terminate();
        process.success().await;
        cluster.settle().await;
    }
}

#[tokio::test]
async fn a_node_that_waits_for_its_seeds_exits_0() {
    let cluster = Cluster::new(2);
    let node = Process::spawn(&mut cluster.command(0));
    let absent = cluster.host(1);
    wait_until("it says for whom it waits", async || node.output().contains(&absent)).await;
    node.terminate();
    node.success().await;
}
