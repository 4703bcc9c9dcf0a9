use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::harness::*;

async fn lone_node() -> Cluster {
    let mut cluster = Cluster::new(0, 1, 0);
    cluster.start(&[0]).await;
    for change in [create_keyspace("k"), create_table("t")] {
        cluster[0].change_schema(change).await.unwrap();
    }
    cluster
}

async fn assert_blames_the_disk(cluster: &Cluster, host: usize, fate: &str) {
    let error = cluster[host].change_schema(truncate()).await.unwrap_err().to_string();
    assert!(error.contains("disk is full") && error.contains(fate), "{error}");
}

#[tokio::test(start_paused = true)]
async fn changes_work_again_once_there_is_room() {
    let cluster = lone_node().await;
    cluster.hosts[0].machine.disk.set_capacity(0);
    assert_blames_the_disk(&cluster, 0, "may still").await;
    assert_blames_the_disk(&cluster, 0, "not made").await;
    cluster.hosts[0].machine.disk.set_capacity(usize::MAX);
    cluster[0].change_schema(create_table("u")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_full_node_restarts_and_stops_promptly() {
    let mut cluster = lone_node().await;
    let before = generation(&cluster[0]);
    cluster.hosts[0].machine.disk.set_capacity(0);
    cluster.kill(&[0]);
    cluster.start(&[0]).await;
    assert_eq!(generation(&cluster[0]), before);
    assert_blames_the_disk(&cluster, 0, "not made").await;
    timeout(Duration::from_secs(1), cluster[0].shutdown()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_others_go_on_without_a_full_node_and_it_votes_again_later() {
    for role in 0..2 {
        let mut cluster = Cluster::with_table().await;
        let full = cluster.by_role()[role];
        let (other, third) = ((full + 1) % 3, (full + 2) % 3);
        cluster.hosts[full].machine.disk.set_capacity(0);
        assert_blames_the_disk(&cluster, full, "").await;
        sleep(Duration::from_secs(10)).await;
        cluster[other].change_schema(truncate()).await.unwrap();

        cluster.hosts[full].machine.disk.set_capacity(usize::MAX);
        cluster.assert_agreed().await;
        cluster.kill(&[third]);
        cluster[full].change_schema(truncate()).await.unwrap();
    }
}
