//! A damaged file, as an operator meets it.

use std::fs;
use std::path::{Path, PathBuf};

use scylla::statement::Consistency;

use crate::cluster::{Cluster, numbers};
use crate::support::wait_until;

fn find_sstable(path: &Path) -> Option<PathBuf> {
    match path.read_dir() {
        Ok(mut entries) => entries.find_map(|entry| find_sstable(&entry.unwrap().path())),
        Err(_) => path.extension().is_some_and(|it| it == "sst").then(|| path.to_owned()),
    }
}

/// A cluster with one row in an SSTable, and the node and path of a copy that has rotted.
async fn damaged_cluster(replication: usize) -> (Cluster, usize, PathBuf) {
    let tables = ["empty (id int PRIMARY KEY)", "ids (id int PRIMARY KEY)"];
    let cluster = Cluster::with_tables(3, replication, &tables).await;
    let mut client = cluster.client(0).await;
    client.consistency = Consistency::All;
    client.execute("INSERT INTO test.ids (id) VALUES (1)").await.unwrap();
    cluster.admin(&["verify"]).success().await;

    let holder = |node| Some((node, find_sstable(&cluster.data_dir(node))?));
    let (node, path) = (0..3).find_map(holder).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[24] ^= 1;
    fs::write(&path, &bytes).unwrap();
    (cluster, node, path)
}

#[tokio::test]
async fn damage_to_an_only_copy_is_named_with_its_node() {
    let (cluster, node, path) = damaged_cluster(1).await;
    let blame = format!("1 of 3 nodes. On {}: {} is damaged", cluster.host(node), path.display());
    cluster.admin(&["verify", "test"]).fails_saying(&[&blame]).await;
    cluster.admin(&["verify", "test.empty"]).success().await;
    cluster.admin(&["repair"]).fails_saying(&[&blame, "no other replica"]).await;

    let text = cluster.admin(&["status"]).success().await;
    let callout = format!("DAMAGED: 1 of the 1 files of test.ids on {}", cluster.host(node));
    assert!(text.contains(&callout), "{text}");
    let totals = text.lines().find(|line| line.starts_with(" test.ids")).unwrap();
    assert_eq!(totals.split('|').nth(2).map(str::trim), Some("1"), "{text}");

    let status = cluster.status().await;
    let shares = status["tables"].as_array().unwrap();
    let column = |name| Vec::from_iter(shares.iter().map(|share| share[name].as_u64().unwrap()));
    let only_there = Vec::from_iter((0..6).map(|row| u64::from(row == 3 + node)));
    assert_eq!([column("files"), column("damaged_files")], [only_there.clone(), only_there]);
    assert_eq!(column("bytes")[3 + node], path.metadata().unwrap().len());
}

#[tokio::test]
async fn d6_repair_mends_a_damaged_file_from_the_other_replicas() {
    let (mut cluster, node, path) = damaged_cluster(3).await;
    cluster.admin(&["repair", "test.ids"]).success().await;
    wait_until("the damaged file is gone", async || !path.exists()).await;
    cluster.admin(&["verify"]).success().await;

    cluster.kill(&[(node + 1) % 3, (node + 2) % 3]);
    let mut client = cluster.client(node).await;
    client.consistency = Consistency::One;
    assert_eq!(numbers(&mut client, "SELECT id FROM test.ids").await, [1]);
}
