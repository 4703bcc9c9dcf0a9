//! What a status promises, while nodes start, stall, die and stop.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::{Http, ROWS, Reply};
use crate::cluster::{Cluster, create_keyspace};
use crate::support::{Process, wait_until};

const TABLE: &str = "t (k int PRIMARY KEY, v int)";

#[tokio::test]
async fn nothing_is_applied_after_503_and_something_may_be_after_504() {
    let mut cluster = Cluster::with_tables(3, 3, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    http.cql(&create_keyspace(1).replace("test", "single")).is(200);
    http.cql(&format!("CREATE TABLE single.{TABLE}")).is(200);

    cluster.kill(&[2]);
    // Unless gossip is quicker than the request, the node is still thought to be up.
    let status = http.rows("PUT", "/0?w=3", "{}").status;
    cluster.settle().await;
    assert!(matches!((status, http.rows("GET", "/0?r=2", "").status), (504, 200) | (503, 404)));

    http.rows("PUT", "/1?w=3", "{}").fails(503, "unavailable");
    http.rows("GET", "/1?r=3", "").fails(503, "unavailable");
    http.rows("GET", "/1?r=2", "").fails(404, "no_row");
    http.rows("PUT", "/1", "{}").is(204);
    // So many that some are on the dead node, however its tokens fall.
    let keys = Vec::from_iter((0..100).map(|key| key.to_string())).join(", ");
    http.cql(&format!("UPDATE single.t SET v = 1 WHERE k IN ({keys})")).fails(504, "incomplete");

    cluster.kill(&[1]);
    cluster.settle().await;
    http.rows("PUT", "/2", "{}").fails(503, "unavailable");
    assert_eq!(http.rows("POST", "", r#"{"k": 2}"#).is(207).json()["failed"][0]["status"], 503);
    http.rows("GET", "/2?consistency=one", "").fails(404, "no_row");
    http.rows("PUT", "/2?w=1", "{}").is(204);
    let nodes = http.send("GET /v1/cluster", &[], "").json()["nodes"].clone();
    assert_eq!(nodes.as_array().unwrap().iter().filter(|node| node["up"] == true).count(), 1);
}

#[tokio::test]
async fn plans_follow_the_schema_and_writes_take_their_options() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    http.rows("PUT", "/1?ttl=9000&timestamp=7", r#"{"v": 1}"#).is(204);
    http.rows("DELETE", "/1?timestamp=6", "").is(204);
    let stamps = http.cql("SELECT writetime(v) AS at, ttl(v) AS left FROM test.t").json();
    assert!(stamps["rows"][0]["at"] == 7 && stamps["rows"][0]["left"].as_u64() > Some(8000));
    http.rows("GET", "/1", "").is(200);

    http.cql("DROP TABLE test.t").is(200);
    http.rows("GET", "/1", "").fails(404, "no_table");
    http.cql("CREATE TABLE test.t (k text PRIMARY KEY, v text)").is(200);
    http.rows("PUT", "/1?ttl=9000&timestamp=7", r#"{"v": "1"}"#).is(204);
    assert_eq!(http.rows("GET", "/1", "").json()["rows"], json!([{"k": "1", "v": "1"}]));
    for operation in ["flush", "compact", "verify", "repair"] {
        http.send(&format!("POST /v1/admin/{operation}?keyspace=test"), &[], "").is(200);
    }
    assert_eq!(http.send("GET /v1/cluster", &[], "").json()["tables"][0]["files"], 1);
}

#[tokio::test]
async fn a_node_that_waits_for_its_seeds_is_alive_but_not_ready() {
    let cluster = Cluster::new(2);
    let (http, _node) = (Http::of(&cluster, 0), Process::spawn(&mut cluster.command(0)));
    wait_until("it listens", async || TcpStream::connect(&http.0).is_ok()).await;
    http.send("GET /healthz", &[], "").is(200);
    http.send("GET /readyz", &[], "").fails(503, "starting");
    http.rows("GET", "", "").fails(503, "starting");
}

#[tokio::test]
async fn a_busy_port_is_named_and_the_door_can_be_left_shut() {
    let cluster = Cluster::new(1);
    let address = Http::of(&cluster, 0).0;
    let _squatter = TcpListener::bind(&address).unwrap();
    Process::spawn(&mut cluster.command(0)).fails_saying(&[&address, "--http-port"]).await;
    Process::spawn(cluster.command(0).args(["--http-port", "0"])).ready().await;
}

#[tokio::test]
async fn a_node_that_is_stopping_answers_what_it_has_begun() {
    let mut cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (http, node) = (Http::of(&cluster, 0), cluster.take(0));
    let head = "Host: localhost\r\nContent-Length: 2\r\nExpect: 100-continue";
    let mut stream = http.connect(format!("PUT {ROWS}/1 HTTP/1.1\r\n{head}\r\n\r\n"));
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    node.terminate();
    wait_until("it takes no more clients", async || TcpStream::connect(&http.0).is_err()).await;
    stream.write_all(b"{}").unwrap();
    Reply::read(stream).is(204);
    node.success().await;
    cluster.start_all().await;
    assert_eq!(http.count(), 1);
}
