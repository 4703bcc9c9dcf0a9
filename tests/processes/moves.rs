//! Nodes join, leave and are replaced, as operators and drivers see it.

use std::fs;
use std::net::IpAddr;

use quoit::client::Client;
use scylla::client::session::Session;
use scylla::statement::Consistency;
use serde_json::Value;

use crate::cluster::{Cluster, numbers};
use crate::support::{Process, quoit, wait_until};

const ROWS: i32 = 60;

/// Every replica has every one of its rows.
async fn filled(size: usize, replication: usize) -> Cluster {
    let cluster = Cluster::with_tables(size, replication, &["ids (id int PRIMARY KEY)"]).await;
    let mut client = cluster.client(0).await;
    client.consistency = Consistency::All;
    for id in 0..ROWS {
        client.execute(&format!("INSERT INTO test.ids (id) VALUES ({id})")).await.unwrap();
    }
    cluster
}

async fn assert_has_all(cluster: &Cluster, node: usize, consistency: Consistency) {
    let mut client = cluster.client(node).await;
    client.consistency = consistency;
    assert_eq!(numbers(&mut client, "SELECT id FROM test.ids").await, Vec::from_iter(0..ROWS));
}

fn admin(cluster: &Cluster, node: usize, words: &[&str]) -> Process {
    Process::spawn(quoit(&["admin", "--host", &cluster.host(node)]).args(words))
}

async fn wait_for_status(cluster: &Cluster, text: &str) {
    let says_it = async || cluster.admin(&["status"]).success().await.contains(text);
    wait_until(&format!("status says {text:?}"), says_it).await;
}

/// Until the driver, which is never asked to look, knows just these nodes.
async fn wait_for_driver(driver: &Session, cluster: &Cluster, nodes: &[usize]) {
    let expected: Vec<IpAddr> = nodes.iter().map(|&node| cluster.address(node).ip()).collect();
    wait_until(&format!("the driver knows {expected:?}"), async || {
        let state = driver.get_cluster_state();
        let mut known: Vec<_> = state.get_nodes_info().iter().map(|it| it.address.ip()).collect();
        known.sort();
        known == expected
    })
    .await;
}

async fn least_share(cluster: &Cluster) -> f64 {
    let ring = cluster.admin(&["ring", "test", "--json"]).success().await;
    let ring: Value = serde_json::from_str(&ring).unwrap();
    let shares = ring["shares"].as_array().unwrap().iter();
    shares.map(|share| share["owns"].as_f64().unwrap()).fold(1.0, f64::min)
}

#[tokio::test]
async fn a_node_joins_and_takes_the_place_of_the_first() {
    let mut cluster = filled(1, 1).await;
    let driver = cluster.driver().await;
    let mut joiner = cluster.spawn_joiner(1);
    joiner.ready().await;
    wait_for_driver(&driver, &cluster, &[0, 1]).await;
    cluster.admin(&["weight", &cluster.host(1), "3"]).success().await;
    // Tokens depend on the nodes' random ids. The ring's own tests say how near a quarter it is.
    let share = least_share(&cluster).await;
    assert!((0.2..0.3).contains(&share), "{share}");

    // The node that is asked is the one that goes.
    cluster.admin(&["decommission", &cluster.host(0)]).success().await;
    assert!(cluster.take(0).success().await.contains("no longer in the cluster"));
    wait_for_driver(&driver, &cluster, &[1]).await;
    assert_has_all(&cluster, 1, Consistency::One).await;
    Process::spawn(&mut cluster.command(0)).fails_saying(&["has left its cluster"]).await;
}

#[tokio::test]
async fn m3_a_wiped_node_serves_nothing_until_it_is_refilled() {
    let mut cluster = filled(5, 5).await;
    cluster.kill(&[3, 4]);
    fs::remove_dir_all(cluster.data_dir(4)).unwrap();

    // The move waits for the other node that is down.
    let mut heir = Process::spawn(&mut cluster.command(4));
    wait_for_status(&cluster, "up, replacing").await;
    wait_for_status(&cluster, &format!("{} is down, and the move waits", cluster.host(3))).await;
    assert!(Client::connect(vec![cluster.address(4)]).await.is_err());
    assert!(!heir.output().contains("Ready"));
    let peers = cluster.client(0).await.rows::<(IpAddr,)>("SELECT peer FROM system.peers").await;
    assert_eq!(peers.unwrap().len(), 4);
    cluster.admin(&["weight", &cluster.host(4), "2"]).fails_saying(&["more than one node"]).await;

    let mut returned = Process::spawn(&mut cluster.command(3));
    tokio::join!(heir.ready(), returned.ready());
    cluster.admin(&["wait"]).success().await;
    cluster.kill(&[0, 1, 2]);
    drop(returned);
    assert_has_all(&cluster, 4, Consistency::One).await;
}

#[tokio::test]
async fn m4_all_nodes_swap_addresses() {
    let mut cluster = filled(3, 1).await;
    cluster.kill(&[0, 1, 2]);
    let mut nodes = [0, 1, 2].map(|node| {
        Process::spawn(cluster.command(node).args(["--listen", &cluster.host((node + 1) % 3)]))
    });
    for node in &mut nodes {
        node.ready().await;
    }
    wait_for_driver(&cluster.driver().await, &cluster, &[0, 1, 2]).await;
    for node in 0..3 {
        let mut client = cluster.client(node).await;
        client.consistency = Consistency::All;
        let finds_all = async || client.execute("SELECT id FROM test.ids").await.is_ok();
        wait_until("it has found the others", finds_all).await;
        assert_has_all(&cluster, node, Consistency::All).await;
    }
    cluster.client(0).await.execute("CREATE TABLE test.more (id int PRIMARY KEY)").await.unwrap();
}

#[tokio::test]
async fn a_stuck_join_is_cancelled_and_a_dead_node_removed() {
    let mut cluster = filled(3, 2).await;
    cluster.kill(&[2]);
    let joiner = cluster.spawn_joiner(3);
    wait_for_status(&cluster, &format!("quoit admin removenode {}", cluster.host(2))).await;
    wait_for_status(&cluster, "up, joining").await;
    // Cancelled any sooner, it would fail to start instead.
    wait_until("it has started", async || joiner.output().contains("not on the ring")).await;
    cluster.admin(&["cancel", "--no-wait"]).success().await;
    cluster.admin(&["removenode", &cluster.host(2)]).success().await;
    assert!(joiner.success().await.contains("no longer in the cluster"));
    assert!(least_share(&cluster).await > 0.999);
    cluster.kill(&[1]);
    assert_has_all(&cluster, 0, Consistency::One).await;
}

#[tokio::test]
async fn a_cluster_recovers_from_losing_most_of_its_voters() {
    let mut cluster = filled(3, 3).await;
    let lost = [1, 2].map(|node| cluster.host(node));
    cluster.kill(&[1, 2]);
    wait_for_status(&cluster, "quoit admin recover").await;
    cluster.admin(&["recover", &lost[0]]).fails_saying(&[&lost[1], "does not answer"]).await;
    cluster.admin(&["recover", &lost[0], &lost[1]]).success().await;
    wait_for_status(&cluster, "Keyspace test wants 3 replicas").await;
    assert_has_all(&cluster, 0, Consistency::One).await;
}

#[tokio::test]
async fn what_would_do_harm_is_refused_with_the_reason() {
    let cluster = filled(2, 2).await;
    let other = &cluster.host(1)[..];
    for (words, reason) in [
        (&["decommission", other][..], "would have 1 of its 2 replicas"),
        (&["removenode", other, "--force"], "is running"),
        (&["decommission", "it's"], "no node has the name, id or address \"it's\""),
        (&["weight", other, "-1"], "from 0.25 to 64"),
        (&["cancel"], "no change of the ring"),
        (&["recover", other], "still have a quorum"),
        (&["autoremove", "1s"], "at least 10s"),
        (&["ring", "nothing"], "no keyspace"),
    ] {
        admin(&cluster, 0, words).fails_saying(&[reason]).await;
    }
    admin(&cluster, 1, &["autoremove", "6h"]).success().await;
    wait_for_status(&cluster, "down for 6h").await;
    admin(&cluster, 1, &["upgrade"]).success().await;
    assert_eq!(cluster.status().await["cluster"]["cluster_version"], 1);
    assert_eq!(cluster.status().await["cluster"]["at_rest"], true);
    let is_well =
        async || cluster.status().await["cluster"]["problems"] == Value::Array(Vec::new());
    wait_until("no problem is left", is_well).await;
}
