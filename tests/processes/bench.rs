//! `quoit bench`.

use std::fs;
use std::io::Write;

use serde_json::Value;

use crate::cluster::Cluster;
use crate::support::{Process, quoit, quoit_dev, wait_until};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/bench.toml");

fn spawn(host: &str, words: &str) -> Process {
    let fixed = ["bench", "--json", "--quiet", "--concurrency", "4", "--host", host];
    let words = words.split_whitespace().map(|word| if word == "EXAMPLE" { EXAMPLE } else { word });
    Process::spawn(quoit(&fixed).args(words))
}

/// One for each run. The command must succeed, so none has an error, or a wrong or lost value.
async fn reports(bench: Process) -> Vec<Value> {
    bench.success().await.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn every_workload_passes_its_own_checks_through_each_door() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let host = &cluster.host(0);
    let runs = [
        "--workload a --value-size 10 --first-key 1000 --keyspace small",
        "--workload d --protocol http",
        "--workload e",
        "--workload f --unprepared",
        "--workload time-series --threads 2",
        "--workload wide-rows",
        "--workload counters --distribution zipfian",
        "--workload conditional --protocol http",
        "--workload carts --distribution latest --protocol http",
        "--workload families --connections 8",
        "--workload mixed --rate 1000",
        "--workload scan --protocol http --unprepared",
        "--workload slice --reversed",
        "--workload update-causal",
        "--workload insert-if --consistency ONE,ALL",
        "--workload lookup",
        "--file EXAMPLE",
        "--file EXAMPLE --protocol http",
    ];
    for words in runs {
        for report in reports(spawn(host, &format!("{words} --rows 100 --requests 40"))).await {
            assert_eq!([&report["requests"], &report["stale_reads"]], [40, 0], "{words}");
        }
    }

    let claims =
        reports(spawn(host, "--workload insert-if --first-key 999 --rows 9 --duration 1h")).await;
    assert_eq!(claims[0]["requests"], 9);

    let [file, page] = ["<i>.toml", "page.html"].map(|name| cluster.path(name));
    let workload = r#"
        schema = []
        [[run]]
        cql = "SELECT key FROM pairs WHERE key IN ?"
        prepared = false
        rows = 3"#;
    fs::write(&file, workload).unwrap();
    // A window in which no request ends would leave its chart without a line.
    let words =
        format!("--file {} --rows 9 --window 1h --report {}", file.display(), page.display());
    assert_eq!(reports(spawn(host, &format!("{words} --consistency ONE,ALL"))).await.len(), 2);
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("&lt;i&gt;.toml") && !page.contains("<i>"));
    assert_eq!(page.matches("class=\"line run1\" d=\"M").count(), 3);
}

#[tokio::test]
async fn it_notices_lost_writes_and_keeps_to_its_own_keyspace() {
    let cluster = Cluster::with_tables(1, 1, &["pairs (key int PRIMARY KEY)"]).await;
    let (host, mut client) = (&cluster.host(0), cluster.client(0).await);

    // A delete from the future swallows every write that the server acknowledges.
    let future = jiff::Timestamp::now().as_microsecond() + 3_600_000_000;
    for (workload, table, key) in [
        ("mixed --rows 1", "pairs", "key = 0"),
        ("a --rows 1", "usertable", "y_id = 'user6284781860667377211'"),
        ("wide-rows --rows 100", "wide", "key = 0"),
        ("time-series --rows 1", "readings", "sensor = 0"),
    ] {
        reports(spawn(host, &format!("--workload {workload} --requests 1"))).await;
        let delete =
            format!("DELETE FROM quoit_bench.{table} USING TIMESTAMP {future} WHERE {key}");
        client.execute(&delete).await.unwrap();
        let (load, requests) = if table == "readings" { ("", 250) } else { ("--load", 50) };
        let bench = spawn(host, &format!("--workload {workload} {load} --requests {requests}"));
        bench.fails_saying(&["writes were lost", "reads were stale"]).await;
    }
    let unwritten = spawn(host, "--workload read --rows 10 --first-key 1000");
    unwritten.fails_saying(&["10 reads were wrong", "is missing"]).await;
    reports(spawn(host, "--fresh --rows 1")).await;
    let resized = spawn(host, "--workload read --rows 1 --value-size 50");
    resized.fails_saying(&["has the wrong value"]).await;

    spawn(host, "--keyspace test --fresh").fails_saying(&["did not make"]).await;
    client.execute("DROP TABLE test.pairs").await.unwrap();
    reports(spawn(host, "--keyspace test --rows 1")).await;
    spawn(host, "--keyspace test --fresh").fails_saying(&["will not drop it"]).await;
    spawn(host, "--keyspace test --replication 2").fails_saying(&["leave out --replication"]).await;
}

#[tokio::test]
async fn it_advises_loading_where_that_would_help() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let host = &cluster.host(0);

    let file = cluster.path("typo.toml");
    let workload = r#"
        schema = ["CREATE TABLE things (key int PRIMARY KEY)"]
        load = [{ cql = "INSERT INTO things (kye) VALUES (?)" }]
        run = [{ cql = "SELECT key FROM things WHERE key = ?" }]"#;
    fs::write(&file, workload).unwrap();
    spawn(host, &format!("--file {}", file.display())).fails_saying(&["kye", "--load"]).await;

    let claim = || spawn(host, "--workload insert-if --rows 1");
    reports(claim()).await;
    let complaint = claim().failure().await;
    assert!(complaint.contains("--first-key") && !complaint.contains("--load"), "{complaint}");
}

#[tokio::test]
async fn a_replica_that_is_behind_shows_at_one_and_not_at_quorum() {
    let (mut command, address) = quoit_dev();
    let (input, mut controls) = std::io::pipe().unwrap();
    let dir = tempfile::tempdir().unwrap();
    let dev = Process::reading(command.arg("--data-dir").arg(dir.path()), input.into());
    let mut control = async |line: &str, shown: &str, times: usize| {
        writeln!(controls, "{line}").unwrap();
        wait_until(line, async || dev.output().matches(shown).count() >= times).await;
    };
    let mixed = async |hosts: &str, words: &str| {
        let words = format!("--port {} --workload mixed --rows 10 {words}", address.port());
        reports(spawn(hosts, &words)).await.remove(0)
    };

    control("NODES", "running", 3).await;
    mixed("127.0.0.1", "--consistency ALL --replication 3").await;
    control("ISOLATE 3", "isolated", 1).await;
    let one = mixed("127.0.0.1", "--consistency ONE --requests 300 --read-back 0").await;
    assert!(one["stale_reads"].as_u64() > Some(0) && one["levels_overlap"] == false, "{one}");

    control("HEAL 3", "running", 8).await;
    let quorum = mixed("127.0.0.1,127.0.0.2", "--only-hosts --requests 200").await;
    assert_eq!([&quorum["stale_reads"], &quorum["lost_writes"]], [0, 0]);
    assert!(quorum["writes_read_back"].as_u64() > Some(0));
}
