//! Metrics, hot spots, traces and the slow log.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::{Http, ROWS};
use crate::cluster::Cluster;
use crate::support::{Process, quoit, wait_until};

const TABLE: &str = "t (k text, c int, v text, PRIMARY KEY (k, c))";
const TRACE: &str = "0123456789abcdef0123456789abcdef";
const CALLER: &str = "00000000000000aa";

impl Http {
    /// The figure with this name and these labels.
    fn metric(&self, series: &str) -> Option<f64> {
        let page = self.send("GET /metrics", &[], "").is(200).body;
        page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }
}

#[tokio::test]
async fn both_doors_are_counted_and_a_dropped_table_goes() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (http, mut client) = (Http::of(&cluster, 0), cluster.client(0).await);
    client.execute("INSERT INTO test.t (k, c) VALUES ('a', 1)").await.unwrap();
    http.rows("PUT", "/a/2", "{}").is(204);
    http.rows("GET", "/a?consistency=ONE", "").is(200);
    http.rows("GET", "/a?consistency=THREE", "").is(503);
    client.execute("SELECT FROM").await.unwrap_err();
    client.execute("FLUSH").await.unwrap();

    let writes = r#"quoit_table_requests_total{keyspace="test",table="t",operation="write"}"#;
    for (series, count) in [
        (r#"quoit_request_duration_seconds_count{operation="write",level="QUORUM"}"#, 2.0),
        (r#"quoit_request_duration_seconds_count{operation="read",level="ONE"}"#, 1.0),
        (r#"quoit_request_errors_total{operation="read",kind="unavailable"}"#, 1.0),
        (r#"quoit_request_errors_total{operation="system",kind="syntax"}"#, 1.0),
        (r#"quoit_request_errors_total{operation="write",kind="timeout"}"#, 0.0),
        (r#"quoit_table_files{keyspace="test",table="t"}"#, 1.0),
        (r#"quoit_gossip_nodes{state="up"}"#, 1.0),
        (writes, 2.0),
    ] {
        assert_eq!(http.metric(series), Some(count), "{series}");
    }
    assert!(http.metric(r#"quoit_connections{door="native"}"#) >= Some(1.0));
    client.execute("DROP TABLE test.t").await.unwrap();
    assert_eq!(http.metric(writes), None);
}

#[tokio::test]
async fn top_finds_hot_and_large_partitions_whichever_nodes_saw_them() {
    let cluster = Cluster::with_tables(3, 1, &[TABLE]).await;
    let [first, second, third] = [0, 1, 2].map(|node| Http::of(&cluster, node));
    for (key, rows) in [("wide", 400), ("middling", 100)] {
        let row = |c: u64| {
            let hashes = (0..30)
                .map(|it| xxhash_rust::xxh3::xxh3_128(&[c, it].map(u64::to_be_bytes).concat()));
            format!(
                "{}\n",
                json!({"k": key, "c": c, "v": String::from_iter(hashes.map(|it| it.to_string()))})
            )
        };
        second.rows("POST", "", &String::from_iter((0..rows).map(row))).is(200);
    }
    cluster.admin(&["flush"]).success().await;
    for number in 0..30 {
        second.rows("GET", "/hot", "").is(200);
        third.rows("GET", "/hot", "").is(200);
        third.rows("GET", &format!("/cold{number}"), "").is(200);
    }

    let top = cluster.admin(&["top", "--json", "--count", "100"]).success().await;
    let top: Value = serde_json::from_str(&top).unwrap();
    let list = |name: &str| top[name].as_array().unwrap();
    let figure = |row: &Value, name: &str| row[name].as_f64().unwrap();
    let read = list("hot_partitions").iter().find(|it| figure(it, "reads_per_second") > 0.0);
    assert_eq!(read.unwrap()["partition_key"], r#"{"k": "hot"}"#);
    let [wide, middling] = &list("large_partitions")[..] else { panic!("{top}") };
    assert_eq!(wide["partition_key"], r#"{"k": "wide"}"#);
    assert!((3.0..5.0).contains(&(figure(wide, "bytes") / figure(middling, "bytes"))), "{top}");
    assert!(figure(&list("busy_clients")[0], "reads_per_second") > 0.0);
    assert!(cluster.admin(&["top"]).success().await.contains(r#"| {"k": "wide"}"#));

    let load = first.send("GET /v1/admin/top", &[], "").is(200).json()["load"].clone();
    let reads = load.as_array().unwrap().iter().filter(|it| it["operation"] == "read");
    assert_eq!(
        BTreeSet::from_iter(reads.map(|it| it["requests"].to_string())),
        ["0", "30", "60"].map(String::from).into()
    );
}

#[tokio::test]
async fn the_shell_shows_a_path_through_every_replica_and_no_value() {
    let cluster = Cluster::with_tables(3, 3, &[TABLE]).await;
    let insert = "INSERT INTO test.t (k, c) VALUES ('secret', 1)";
    let delete = "DELETE FROM test.t WHERE k = 'secret' AND c = 1 IF EXISTS";
    let script = format!("CONSISTENCY ALL; TRACING ON; {insert}; {delete}; TRACING OFF; {insert}");
    let shell = Process::spawn(&mut quoit(&["shell", "--host", &cluster.host(0), "-e", &script]));
    let output = shell.success().await;
    let [_, write, conditional] = Vec::from_iter(output.split("\nTrace "))[..] else {
        panic!("{output}")
    };
    for host in (0..3).map(|node| format!(" {} ", cluster.host(node))) {
        let is_there = |line: &str| line.starts_with(&host) && line.contains("Finished write in");
        assert!(write.lines().any(is_there), "{write}");
    }
    assert!(write.contains("VALUES (?, ?)") && !write.contains("secret"), "{write}");
    assert!(conditional.contains("Finished Paxos "), "{conditional}");

    let query = format!("SELECT * FROM system_traces.sessions WHERE session_id = {}", &write[..36]);
    let session = &Http::of(&cluster, 2).cql(&query).json()["rows"][0];
    assert_eq!(session["coordinator"], cluster.host(0));
    assert_eq!(session["parameters"]["consistency_level"], "ALL");
}

/// Takes OTLP's posts, and gives each span with its node's name.
fn receive_spans(listener: TcpListener) -> Receiver<(String, Value)> {
    let (sender, spans) = channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(|it| BufReader::new(it.unwrap())) {
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            assert_eq!(head[0], "POST /v1/traces HTTP/1.1");
            let length =
                head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            let post: Value =
                serde_json::from_reader(stream.by_ref().take(length.unwrap())).unwrap();
            stream.get_mut().write_all(b"HTTP/1.0 200 OK\r\n\r\n").unwrap();
            let post = &post["resourceSpans"][0];
            let attributes = post["resource"]["attributes"].as_array().unwrap();
            let instance = attributes.iter().find(|it| it["key"] == "service.instance.id").unwrap();
            for span in post["scopeSpans"][0]["spans"].as_array().unwrap() {
                let node = instance["value"]["stringValue"].as_str().unwrap();
                _ = sender.send((node.to_owned(), span.clone()));
            }
        }
    });
    spans
}

async fn start(cluster: &Cluster, size: usize, variables: &[(&str, &str)]) -> Vec<Process> {
    let spawn = |node| Process::spawn(cluster.command(node).envs(variables.iter().copied()));
    let mut nodes = Vec::from_iter((0..size).map(spawn));
    for node in &mut nodes {
        node.ready().await;
    }
    let http = Http::of(cluster, 0);
    http.cql(&crate::cluster::create_keyspace(size)).is(200);
    http.cql(&format!("CREATE TABLE test.{TABLE}")).is(200);
    nodes
}

fn put_within(http: &Http, trace: &str, flags: &str) -> u16 {
    let parent = format!("traceparent: 00-{trace}-{CALLER}-{flags}");
    http.send(&format!("PUT {ROWS}/secret/1?consistency=ALL"), &[&parent], "{}").status
}

#[tokio::test]
async fn a_callers_trace_goes_on_through_three_nodes() {
    let cluster = Cluster::new(3);
    let listener = TcpListener::bind((cluster.host(9), 0)).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (received, http) = (receive_spans(listener), Http::of(&cluster, 0));
    let variables = [("OTEL_EXPORTER_OTLP_ENDPOINT", &*url), ("OTEL_TRACES_SAMPLER_ARG", "0")];
    let _nodes = start(&cluster, 3, &variables).await;
    wait_until("all are up", async || put_within(&http, &"e".repeat(32), "00") == 204).await;
    assert_eq!(put_within(&http, TRACE, "01"), 204);

    // The request and its own write; and for each other replica a call, an answer and a write.
    let mut spans = Vec::new();
    wait_until("the spans have come", async || {
        spans.extend(received.try_iter());
        spans.len() >= 8
    })
    .await;
    let writers = spans.iter().filter(|it| it.1["name"] == "write").map(|it| it.0.clone());
    assert_eq!(BTreeSet::from_iter(writers), (0..3).map(|node| cluster.host(node)).collect());
    for (_, span) in &spans {
        let has_parent = spans.iter().any(|(_, it)| it["spanId"] == span["parentSpanId"]);
        assert_eq!(has_parent, span["name"] != "write test.t", "{span}");
        assert!(has_parent || span["parentSpanId"] == CALLER, "{span}");
        assert!(span["traceId"] == TRACE && !span.to_string().contains("secret"), "{span}");
    }
}

#[tokio::test]
async fn a_slow_request_is_logged_without_its_values_though_the_receiver_is_dead() {
    let cluster = Cluster::new(1);
    let url = format!("http://{}:4318", cluster.host(9));
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*url),
        ("QUOIT_LOG_FORMAT", "json"),
        ("QUOIT_SLOW_REQUEST_MS", "1"),
    ];
    let (nodes, http) = (start(&cluster, 1, &variables).await, Http::of(&cluster, 0));
    // Ten thousand constants take more than a millisecond on any machine.
    let list = Vec::from_iter((0..10_000).map(|it| format!("'secret{it}'"))).join(", ");
    http.cql(&format!("SELECT v FROM test.t /* secret */ WHERE k IN ({list})")).is(200);
    http.cql(&format!("SELECT v FROM test.t WHERE k IN ({list}, \"secret\")")).is(400);
    assert_eq!(put_within(&http, TRACE, "01"), 204);
    let dropped = async || http.metric("quoit_spans_dropped_total") > Some(0.0);
    wait_until("spans are dropped", dropped).await;

    let log = nodes[0].output();
    let lines = Vec::from_iter(log.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    let slow = Vec::from_iter(lines.iter().filter(|it| it["message"] == "slow request"));
    let query = slow[0]["query"].as_str().unwrap();
    assert!(query.starts_with("SELECT v FROM test.t WHERE k IN (?, ?") && query.len() < 1010);
    assert_eq!((&slow[0]["table"], &slow[1]["query"]), (&json!("test.t"), &json!("(not planned)")));
    assert!(!log.contains("secret") && log.matches("OTLP receiver").count() == 1, "{log}");
}
