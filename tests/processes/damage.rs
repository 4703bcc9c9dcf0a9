//! A damaged file, as an operator meets it.

use std::fs;
use std::path::{Path, PathBuf};

use scylla::statement::Consistency;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::support::{Process, quoit};

fn admin(cluster: &Cluster, words: &[&str]) -> Process {
    Process::spawn(quoit(&["admin", "--host", &cluster.host(0)]).args(words))
}

fn find_sstable(path: &Path) -> Option<PathBuf> {
    match path.read_dir() {
        Ok(mut entries) => entries.find_map(|entry| find_sstable(&entry.unwrap().path())),
        Err(_) => path.extension().is_some_and(|it| it == "sst").then(|| path.to_owned()),
    }
}

#[tokio::test]
async fn verify_names_a_damaged_file_and_its_node_and_status_shows_it() {
    let tables = ["empty (id int PRIMARY KEY)", "ids (id int PRIMARY KEY)"];
    let cluster = Cluster::with_tables(3, 3, &tables).await;
    let mut client = cluster.client(0).await;
    client.consistency = Consistency::All;
    client.execute("INSERT INTO test.ids (id) VALUES (1)").await.unwrap();
    admin(&cluster, &["verify"]).success().await;

    let path = find_sstable(&cluster.data_dir(1)).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[24] ^= 1;
    fs::write(&path, &bytes).unwrap();
    let blame = format!("1 of 3 nodes. On {}: {} is damaged", cluster.host(1), path.display());
    admin(&cluster, &["verify", "test"]).fails_saying(&[&blame]).await;
    admin(&cluster, &["verify", "test.empty"]).success().await;

    let text = admin(&cluster, &["status"]).success().await;
    let callout = format!("DAMAGED: 1 of the 1 files of test.ids on {}", cluster.host(1));
    assert!(text.contains(&callout), "{text}");
    let totals = text.lines().find(|line| line.starts_with(" test.ids")).unwrap();
    assert_eq!(totals.split('|').nth(2).map(str::trim), Some("3"), "{text}");

    let status = admin(&cluster, &["status", "--json"]).success().await;
    let status: Value = serde_json::from_str(&status).unwrap();
    let shares = status["tables"].as_array().unwrap();
    let column = |name| Vec::from_iter(shares.iter().map(|share| share[name].as_u64().unwrap()));
    assert_eq!(column("files"), [0, 0, 0, 1, 1, 1]);
    assert_eq!(column("damaged_files"), [0, 0, 0, 0, 1, 0]);
    assert_eq!(column("bytes")[4], bytes.len() as u64);
}
