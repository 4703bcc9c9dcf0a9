//! `quoit dev` and `admin`.

use std::net::TcpStream;
use std::path::Path;

use scylla::statement::Consistency;
use serde_json::Value;

use crate::cluster::{Cluster, create_keyspace, numbers};
use crate::support::{Process, quoit, quoit_dev, wait_until};

fn dev(dir: &Path, input: &str) -> Process {
    let (mut command, _) = quoit_dev();
    Process::with_input(command.arg("--data-dir").arg(dir), input)
}

fn insert(word: &str) -> String {
    format!("INSERT INTO test.words (word) VALUES ('{word}');")
}

#[tokio::test]
async fn dev_obeys_its_controls_and_keeps_its_data() {
    let dir = tempfile::tempdir().unwrap();
    let script = [
        &format!("{};", create_keyspace(3)),
        "CREATE TABLE test.words (word text PRIMARY KEY);",
        "STOP 3",
        &insert("alpha"),
        "START 3",
        "ISOLATE 2",
        &insert("beta"),
        "HEAL 2",
        "STOP 3",
        &insert("gamma"),
    ];
    let output = dev(dir.path(), &script.join("\n")).success().await;
    let states = output.lines().filter(|line| line.starts_with("node"));
    let states: Vec<_> = states.filter_map(|line| line.split_whitespace().last()).collect();
    let expected = [
        ["running", "running", "stopped"],
        ["running", "running", "running"],
        ["running", "isolated", "running"],
        ["running", "running", "running"],
        ["running", "running", "stopped"],
    ];
    assert_eq!(states, expected.concat(), "{output}");

    // The first failure ends a script, and an isolated node cannot take part in a read.
    let script = "CONSISTENCY ALL\nSELECT * FROM test.words;\nISOLATE 2\nSELECT * FROM test.words;";
    dev(dir.path(), script).fails_saying(&["alpha", "beta", "gamma", "3 rows", "line 4"]).await;
}

#[tokio::test]
async fn dev_gains_and_loses_nodes() {
    let dir = tempfile::tempdir().unwrap();
    let table = "CREATE TABLE test.words (word text PRIMARY KEY);";
    let script = format!("{};\n{table}\n{}\nJOIN", create_keyspace(3), insert("alpha"));
    assert!(dev(dir.path(), &script).success().await.contains("node4  127.0.0.4"));

    let (mut command, address) = quoit_dev();
    let mut cluster = Process::spawn(command.arg("--no-shell").arg("--data-dir").arg(dir.path()));
    cluster.ready().await;
    let port = address.port().to_string();
    Process::spawn(&mut quoit(&["admin", "--port", &port, "decommission", "node1"]))
        .success()
        .await;
    wait_until("node1 knows, and stops", async || TcpStream::connect(address).is_err()).await;
    cluster.terminate();
    cluster.success().await;

    let script = "CONSISTENCY ALL\nSELECT * FROM test.words;\nNODES\nSTART 1";
    dev(dir.path(), script).fails_saying(&["alpha", "node1 has left"]).await;
}

async fn run(cluster: &Cluster, words: &str) -> String {
    spawn(cluster, words).success().await
}

fn spawn(cluster: &Cluster, words: &str) -> Process {
    Process::spawn(quoit(&[]).args(words.split(' ')).args(["--host", &cluster.host(0)]))
}

async fn json(cluster: &Cluster, words: &str) -> Value {
    serde_json::from_str(&run(cluster, &format!("{words} --json")).await).unwrap()
}

fn count_sstables(dir: &Path) -> usize {
    let paths = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_sstable = |path: &Path| path.extension().is_some_and(|it| it == "sst");
    paths
        .map(|path| if path.is_dir() { count_sstables(&path) } else { is_sstable(&path).into() })
        .sum()
}

#[tokio::test]
async fn admin_flushes_compacts_and_reports_on_every_node() {
    let mut cluster = Cluster::with_tables(3, 3, &["ids (id int PRIMARY KEY)"]).await;
    let mut client = cluster.client(0).await;
    client.consistency = Consistency::All;
    let sstables = || [0, 1, 2].map(|node| count_sstables(&cluster.data_dir(node)));

    client.execute("INSERT INTO test.ids (id) VALUES (1)").await.unwrap();
    assert!(run(&cluster, "admin flush").await.starts_with("Done"));
    assert_eq!(sstables(), [1; 3]);
    client.execute("INSERT INTO test.ids (id) VALUES (2)").await.unwrap();
    assert_eq!(json(&cluster, "admin flush test.ids").await["operation"], "flush");
    assert_eq!(json(&cluster, "admin compact test").await["operation"], "compact");
    wait_until("one SSTable is left", async || sstables() == [1; 3]).await;
    assert_eq!(numbers(&mut client, "SELECT id FROM test.ids").await, [1, 2]);
    spawn(&cluster, "admin compact test.absent").fails_saying(&["absent"]).await;

    cluster.kill(&[2]);
    cluster.settle().await;
    let (text, mut status) = (run(&cluster, "admin status").await, Value::Null);
    // A node that is slow to report is shown without its figures.
    wait_until("both nodes report", async || {
        status = json(&cluster, "admin status").await;
        (0..2).all(|node: usize| status["nodes"][node]["disk_bytes"].is_u64())
    })
    .await;
    let members = status["nodes"].as_array().unwrap();
    assert_eq!(members.len(), 3);
    for (node, member) in members.iter().enumerate() {
        let is_up = node != 2;
        assert_eq!(member["address"], cluster.host(node));
        assert_eq!(member["up"], is_up);
        assert_eq!(member["disk_bytes"].as_u64().is_some_and(|bytes| bytes > 0), is_up);
        assert!((0.3..0.37).contains(&member["share"].as_f64().unwrap()), "{member}");
        let line = text.lines().find(|line| line.contains(&cluster.host(node))).unwrap();
        assert_eq!(line.contains("DOWN"), !is_up, "{text}");
    }
}
