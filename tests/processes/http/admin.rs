//! What `quoit admin` does, over HTTP.

use std::net::TcpStream;

use serde_json::{Value, json};

use super::{Http, Reply, encode};
use crate::cluster::Cluster;
use crate::support::{Process, quoit, wait_until};

const TABLE: &str = "t (k int PRIMARY KEY)";

impl Http {
    fn look(&self, path: &str) -> Value {
        self.send(&format!("GET /v1/admin/{path}"), &[], "").is(200).json()
    }

    fn act(&self, path: &str) -> Reply {
        self.send(&format!("POST /v1/admin/{path}"), &[], "")
    }

    fn readiness(&self) -> Reply {
        self.send("GET /readyz", &[], "")
    }

    /// Follows a move to its end.
    fn see_through(&self, path: &str) {
        let epoch = &self.act(path).is(200).json()["rows"][0]["epoch"];
        assert_eq!(self.look(&format!("wait?epoch={epoch}")), json!({"done": true}));
    }
}

/// The first word of each line of help that is indented by little.
fn listed<'a>(help: &'a str, section: &str) -> impl Iterator<Item = &'a str> {
    let lines = help.split_once(section).map_or("", |it| it.1).lines().skip(1);
    let items = lines.take_while(|line| !line.is_empty()).filter(|it| !it.starts_with("       "));
    items.filter_map(|line| line.split_whitespace().next())
}

#[tokio::test]
async fn each_command_has_a_route_and_each_option_a_parameter() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let document = Http::of(&cluster, 0).send("GET /openapi.json", &[], "").json();
    let help = async |words: &[&str]| Process::spawn(quoit(&["admin"]).args(words)).success().await;
    let general = help(&["-h"]).await;
    let commands = Vec::from_iter(listed(&general, "Commands:").filter(|it| *it != "help"));
    assert!(commands.contains(&"status") && commands.contains(&"purge"), "{general}");

    for command in commands {
        let route = document["paths"][format!("/v1/admin/{command}")].as_object();
        let operation = route.and_then(|it| it.values().next()).expect(command);
        let parameters = operation["parameters"].as_array().unwrap();
        for option in listed(&help(&[command, "-h"]).await, "Options:") {
            // A route never follows a move, and `top` only shapes what it prints.
            let is_the_clients = listed(&general, "Options:").any(|it| it == option)
                || option == "--no-wait"
                || command == "top";
            let name = option.trim_start_matches('-').replace('-', "_");
            let is_offered = parameters.iter().any(|it| it["name"] == name);
            assert!(is_the_clients || is_offered, "{command} {option}");
        }
    }
}

#[tokio::test]
async fn snapshots_and_dropped_tables_come_back() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (http, directory) = (Http::of(&cluster, 0), cluster.path("it's here"));
    std::fs::create_dir(&directory).unwrap();
    let url = encode(&format!("file://{}", directory.display()));
    let rows = |path: &str| http.act(path).is(200).json()["rows"].clone();
    http.rows("PUT", "/1", "{}").is(204);

    for name in ["a", "b", "c"] {
        let options = "keyspaces=test&allow_missing=true";
        assert_eq!(rows(&format!("snapshot?to={url}&name={name}&{options}"))[0]["name"], name);
    }
    assert_eq!(rows(&format!("snapshots?in={url}&delete=b"))[0]["snapshots_deleted"], "b");
    assert_eq!(rows(&format!("snapshots?in={url}&keep=1"))[0]["snapshots_deleted"], "a");
    assert_eq!(rows(&format!("snapshots?in={url}"))[0]["name"], "c");
    assert_eq!(rows(&format!("restore?from={url}&table=test.t&as=Old"))[0]["table_name"], "Old");

    http.rows("PUT", "/2", "{}").is(204);
    http.act(&format!("restore?from={url}&keyspaces=test")).fails(400, "invalid");
    rows(&format!("restore?from={url}&name=c&overwrite=true"));
    assert_eq!(http.count(), 1);
    let number = &http.look("dropped")["rows"][0]["number"];
    rows(&format!("undrop?table=test.t&number={number}&overwrite=true"));
    assert_eq!(http.count(), 2);
    rows("purge?table=test.t");
    assert_eq!(http.look("dropped")["rows"], json!([]));

    for wrong in [
        "snapshot".into(),
        format!("snapshots?in={url}&keep=1&delete=c"),
        format!("restore?from={url}&as=u"),
        format!("restore?from={url}&overwrite=yes"),
        format!("restore?from={url}&name={}", encode("c' OVERWRITE --")),
    ] {
        http.act(&wrong).fails(400, "invalid");
    }
}

#[tokio::test]
async fn the_ring_changes_and_only_settled_nodes_are_ready() {
    let mut cluster = Cluster::with_tables(3, 2, &[TABLE]).await;
    let (http, leaver) = (Http::of(&cluster, 0), Http::of(&cluster, 1));
    let [first, second, third] = [0, 1, 2].map(|node| cluster.host(node));
    for (after, seconds) in [("6h", json!(21_600)), ("never", Value::Null)] {
        http.act(&format!("autoremove?after={after}")).is(200);
        assert_eq!(http.look("status")["cluster"][0]["remove_dead_after_seconds"], seconds);
    }
    http.see_through(&format!("weight?node={first}&weight=1.5"));
    let nodes = http.look("status")["nodes"].clone();
    let node = |host: &str| nodes.as_array().unwrap().iter().find(|it| it["address"] == host);
    assert_eq!(node(&first).unwrap()["weight"], 1.5);
    http.act(&format!("weight?node={first}&weight=NaN")).fails(400, "invalid");
    http.act(&format!("recover?nodes={second},{third}")).fails(400, "invalid");
    http.act(&format!("removenode?node={third}&force=true")).fails(400, "invalid");
    assert!(http.look("top")["load"].is_array());

    // A node that is down holds each move up.
    cluster.kill(&[2]);
    let is_down = async || http.look("status").to_string().contains(r#""up":false"#);
    wait_until("it is seen to be down", is_down).await;
    http.act(&format!("decommission?node={second}")).is(200);
    wait_until("the leaver knows", async || leaver.readiness().status == 503).await;
    leaver.readiness().fails(503, "leaving");
    leaver.cql("SELECT * FROM system.local").is(200);
    assert_eq!(http.look("wait?seconds=0"), json!({"done": false}));
    let id = &node(&second).unwrap()["id"];
    wait_until("the ring shows the move", async || {
        let ring = http.look("ring?keyspace=test");
        let has = |side: &str| {
            let mut ranges = ring["ranges"].as_array().unwrap().iter();
            ranges.any(|range| range[side].as_array().unwrap().contains(id))
        };
        has("replicas") && !has("will_be")
    })
    .await;
    http.act("cancel").is(200);
    wait_until("it stays", async || leaver.readiness().status == 200).await;

    let (joiner, _process) = (Http::of(&cluster, 3), cluster.spawn_joiner(3));
    let is_joining = async || http.look("status").to_string().contains("joining");
    wait_until("it is a member", is_joining).await;
    wait_until("it listens", async || TcpStream::connect(&joiner.0).is_ok()).await;
    joiner.send("GET /healthz", &[], "").is(200);
    joiner.readiness().fails(503, "starting");
    http.see_through(&format!("removenode?node={third}"));
    wait_until("it has joined", async || joiner.readiness().status == 200).await;
}
