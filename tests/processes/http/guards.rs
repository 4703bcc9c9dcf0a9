//! Requests that must be refused.

use std::io::{Read, Write};

use super::{Http, ROWS, Reply};
use crate::cluster::Cluster;
use crate::support::wait_until;

const TABLE: &str = "t (a int, b int, c text, v list<int>, PRIMARY KEY ((a, b), c))";

#[tokio::test]
async fn no_route_serves_another_site() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    let document = http.send("GET /openapi.json", &[], "").json();
    let own_origin = format!("Origin: http://{}", http.0);
    for (path, operations) in document["paths"].as_object().unwrap() {
        let path =
            path.replace("{keyspace}", "test").replace("{table}", "t").replace(['{', '}'], "");
        for method in operations.as_object().unwrap().keys() {
            let send =
                |headers| http.send(&format!("{} {path}", method.to_uppercase()), headers, "");
            // A page that has pointed its own name here is of the same origin.
            send(&["Host: a.example:9080", "Origin: http://a.example:9080"])
                .fails(403, "foreign_host");
            send(&["Origin: http://a.example"]).fails(403, "foreign_origin");
            send(&["Origin: null"]).fails(403, "foreign_origin");
            send(&["Host: localhost:9080", "Origin: http://localhost:3000"])
                .fails(403, "foreign_origin");
            send(&["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: script"])
                .fails(403, "foreign_origin");
        }
    }
    http.send("GET /v1/cluster", &[&own_origin, "Sec-Fetch-Site: same-origin"], "").is(200);
    http.send("GET /readyz", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"], "")
        .is(200);
    http.send("GET /readyz", &["Host: localhost", "Host: a.example"], "").fails(400, "invalid");
    Reply::read(http.connect("GET /readyz HTTP/1.0\r\n\r\n")).is(200);
}

#[tokio::test]
async fn a_mistake_never_widens_a_delete_or_a_write() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    http.rows("PUT", "/1/2/c", r#"{"v": [1]}"#).is(204);
    http.rows("DELETE", "", "").fails(405, "wrong_method");
    let wrong =
        ["/", "/1", "/1/2/c/d", "/1/2/c?column=v", "/1/2/c?columns=", "/1/2/c?w=0", "/1/2/c?w=2"];
    for path in wrong.into_iter().chain(["/1/2/c?w=1&consistency=ONE", "/1/2/c?columns=v:1"]) {
        http.rows("DELETE", path, "").fails(400, "invalid");
    }
    http.rows("DELETE", "/1/2/c", r#"{"columns": "v"}"#).fails(400, "invalid");
    http.rows("DELETE", "/1/2/%FF", "").fails(400, "malformed");
    http.rows("DELETE", "/1/2/", "").is(204);
    for header in ["If-Match: \"x\"", "If-None-Match: \"x\"", "Quoit-Context: 0x00"] {
        for (method, body) in [("DELETE", ""), ("PUT", r#"{"v": [2]}"#)] {
            http.send(&format!("{method} {ROWS}/1/2/c"), &[header], body).fails(400, "invalid");
        }
    }
    for body in [r#"{"a": 2, "v": [2]}"#, r#"{"v": [2], "v": [3]}"#, "[]", "7"] {
        http.rows("PUT", "/1/2/c", body).fails(400, "invalid");
    }
    assert_eq!(http.rows("GET", "", "").json()["rows"][0]["v"], serde_json::json!([1]));
    http.rows("DELETE", "/1/2", "").is(204);
    assert_eq!(http.count(), 0);
}

#[tokio::test]
async fn what_is_oversized_nested_or_malformed_is_refused() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (http, put) = (Http::of(&cluster, 0), format!("PUT {ROWS}/1/2/c"));
    // Before any of the body is sent.
    Reply::read(http.begin(&put, &["Content-Length: 99999999999"])).fails(413, "too_large");
    assert_eq!(http.send("GET /readyz", &[&format!("X: {}", "x".repeat(70_000))], "").status, 431);
    Reply::read(http.connect(b"\x04\0\0\0\x01\0\0\0\0\r\n\r\n")).is(400);

    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    http.send(&put, &[], format!(r#"{{"v": {deep}}}"#)).fails(400, "invalid");
    let select = r#""query": "SELECT * FROM system.local WHERE key = ?""#;
    http.send("POST /v1/cql", &[], format!(r#"{{{select}, "values": {deep}}}"#))
        .fails(400, "invalid");
    http.rows("POST", "", &deep).fails(400, "malformed");
    for body in [&b""[..], b"{", b"{\"v\": [1]} x", b"{\"c\": \"\xff\"}"] {
        http.send(&put, &[], body).fails(400, "malformed");
    }
    http.cql("SELEC").fails(400, "syntax");
    http.cql("USE test").fails(400, "invalid");
    http.rows("GET", "?page=AAAA", "").fails(400, "invalid");
    assert_eq!(http.count(), 0);
}

#[tokio::test]
async fn what_never_ends_is_cut_off() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (http, put, load) =
        (Http::of(&cluster, 0), format!("PUT {ROWS}/1/2/c"), format!("POST {ROWS}"));
    let mut half_a_head = http.connect("GET /readyz HTTP/1.1\r\nHo");
    let no_body = http.begin(&put, &["Content-Length: 2"]);

    let floods = [
        (&put, " ", 413, "too_large"),
        (&load, "x", 413, "too_large"),
        (&load, "x\n", 400, "too_many_failures"),
    ];
    for (line, filler, status, code) in floods {
        let mut stream = http.begin(line, &["Transfer-Encoding: chunked"]);
        let chunk = format!("10000\r\n{}\r\n", filler.repeat(0x10000 / filler.len()));
        // 20 MiB, and no last chunk.
        _ = (0..320).try_for_each(|_| stream.write_all(chunk.as_bytes()));
        Reply::read(stream).fails(status, code);
    }
    Reply::read(no_body).fails(408, "too_slow");
    assert_eq!(half_a_head.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn large_bodies_share_a_budget_and_small_ones_always_pass() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (http, put) = (Http::of(&cluster, 0), format!("PUT {ROWS}/1/2/c"));
    let (large, mut unfinished) = (" ".repeat(2 << 20) + "{}", Vec::new());
    while http.send(&put, &[], &large).status == 204 {
        assert!(unfinished.len() < 60, "nothing bounds the bodies in progress");
        // Several at a time, to fill the budget before the node tires of waiting for the first.
        for _ in 0..4 {
            let mut stream = http.begin(&put, &["Content-Length: 9999999"]);
            _ = stream.write_all(large.as_bytes());
            unfinished.push(stream);
        }
    }
    http.send(&put, &[], "{}").is(204);
    drop(unfinished);
    wait_until("the memory is given back", async || http.send(&put, &[], &large).status == 204)
        .await;
}

#[tokio::test]
async fn waits_that_their_clients_gave_up_leave_room_for_others() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let (http, wait) = (Http::of(&cluster, 0), "GET /v1/admin/wait?epoch=999999&seconds=");
    let is_full = (0..256).any(|_| {
        drop(http.begin(&format!("{wait}3600"), &[]));
        http.send(&format!("{wait}0"), &[], "").status == 503
    });
    assert!(is_full, "nothing bounds the waits");
    http.send("GET /healthz", &[], "").is(200);
}
