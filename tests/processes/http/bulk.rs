//! Loads, exports and pages.

use std::io::Write;

use serde_json::{Value, json};

use super::{Http, ROWS, Reply};
use crate::cluster::Cluster;
use crate::support::wait_until;

const TABLE: &str = "t (k int PRIMARY KEY, v int)";

fn failed_rows(report: &Value) -> Vec<u64> {
    report["failed"].as_array().unwrap().iter().map(|it| it["row"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn a_load_says_which_rows_failed_and_an_export_gives_the_others() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    let is_bad = |k: &u64| k.is_multiple_of(97);
    let rows =
        (1..=3000).map(|k| json!({"k": k, "v": if is_bad(&k) { json!("x") } else { json!(k) }}));
    let rows = Vec::from_iter(rows.map(|row| row.to_string()));
    for body in [rows.join("\r\n"), format!("[{}]", rows.join(", "))] {
        http.cql("TRUNCATE test.t").is(200);
        let report = http.rows("POST", "", &body).is(207).json();
        assert_eq!(failed_rows(&report), Vec::from_iter((1..=3000).filter(is_bad)));
        assert_eq!((&report["written"], http.count()), (&json!(2970), json!(2970)));
    }

    let export = http.send(&format!("GET {ROWS}"), &["Accept: application/x-ndjson"], "").is(200);
    let exported: Vec<Value> = export.body.lines().map(|it| it.parse().unwrap()).collect();
    let (mut paged, mut path) = (Vec::new(), "?page_size=700".to_owned());
    loop {
        let page = http.rows("GET", &path, "").is(200).json();
        paged.extend(page["rows"].as_array().unwrap().clone());
        let Some(token) = page["page"].as_str() else { break };
        path = format!("?page_size=700&page={token}");
    }
    assert!(exported.len() == 2970 && exported == paged);

    let statement =
        |page: &Value| json!({"query": "SELECT * FROM test.t", "page_size": 2000, "page": page});
    let first = http.send("POST /v1/cql", &[], statement(&Value::Null).to_string()).json();
    let second = http.send("POST /v1/cql", &[], statement(&first["page"]).to_string()).json();
    assert_eq!(second["rows"], json!(exported[2000..]));
}

#[tokio::test]
async fn the_later_of_two_rows_wins_unless_only_new_ones_are_wanted() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    let falling = Value::from_iter((0..2000).rev().map(|v| json!({"k": 1, "v": v})));
    http.rows("POST", "", &falling.to_string()).is(200);
    let new = r#"[{"k": 2}, {"k": 1, "v": 9}]"#;
    let report = http.send(&format!("POST {ROWS}"), &["If-None-Match: *"], new).is(207).json();
    assert_eq!(
        (failed_rows(&report), &report["failed"][0]["code"]),
        (vec![2], &json!("row_exists"))
    );
    assert_eq!(http.rows("GET", "/1", "").json()["rows"][0]["v"], 0);
}

#[tokio::test]
async fn rows_are_written_as_they_come_and_a_broken_load_says_how_far_it_got() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    let mut stream = http.begin(&format!("POST {ROWS}"), &["Content-Length: 1000"]);
    stream.write_all(b"{\"k\": 1}\n{}\n{\"k\": 3}\n{\"k\": 4}").unwrap();
    wait_until("the whole lines are written", async || http.count() == 2).await;
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    let report = Reply::read(stream).fails(400, "malformed");
    assert_eq!(
        (failed_rows(&report), &report["read"], &report["written"]),
        (vec![2], &json!(3), &json!(2))
    );
    assert_eq!(http.count(), 2);
}

#[tokio::test]
async fn an_export_that_fails_does_not_look_whole() {
    let cluster = Cluster::with_tables(1, 1, &["t (k int PRIMARY KEY, v text)"]).await;
    let http = Http::of(&cluster, 0);
    // More than the sockets' buffers hold.
    for key in 0..48 {
        http.rows("PUT", &format!("/{key}"), &format!(r#"{{"v": "{}"}}"#, "x".repeat(500_000)))
            .is(204);
    }
    let head = "Host: localhost\r\nAccept: application/x-ndjson\r\nConnection: close";
    let stream = http.connect(format!("GET {ROWS}?page_size=1 HTTP/1.1\r\n{head}\r\n\r\n"));
    stream.peek(&mut [0]).unwrap();
    http.cql("DROP TABLE test.t").is(200);
    let reply = Reply::read(stream).is(200);
    assert!(reply.head.contains("chunked") && !reply.body.ends_with("\r\n0\r\n\r\n"));
}

#[tokio::test]
async fn a_file_loads_as_an_editor_saved_it_or_is_refused_whole() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let http = Http::of(&cluster, 0);
    let indented = b"{\r\n  \"rows\": [\r\n    {\"k\": 1}\r\n  ]\r\n}\r\n";
    let refused: [(&[u8], _); 3] =
        [(indented, "one line"), (b"\xff\xfe{\0}\0\n\0", "UTF-16"), (b"\x1f\x8b\x08\0", "gzip")];
    for (body, cause) in refused {
        let report = http.send(&format!("POST {ROWS}"), &[], body).fails(400, "malformed");
        assert!(report["read"] == 0 && report["detail"].to_string().contains(cause), "{report}");
    }
    assert_eq!(http.count(), 0);

    // Two files, one after the other.
    http.rows("POST", "", "\u{feff}{\"k\": 1}\r\n\r\n\u{feff}{\"k\": 2}").is(200);
    http.rows("POST", "", "\u{feff}[\r\n  {\r\n    \"k\": 3\r\n  },\r\n  {\"k\": 4}\r\n]\r\n")
        .is(200);
    http.rows("PUT", "/5", "\u{feff}{}").is(204);
    http.send("POST /v1/cql", &[], "\u{feff}{\"query\": \"INSERT INTO test.t (k) VALUES (6)\"}")
        .is(200);
    assert_eq!(http.count(), 6);
}

#[tokio::test]
async fn a_partition_with_only_static_columns_loads_as_it_was_exported() {
    let table = "t (k int, c int, s int STATIC, v int, PRIMARY KEY (k, c))";
    let cluster = Cluster::with_tables(1, 1, &[table]).await;
    let http = Http::of(&cluster, 0);
    http.rows("POST", "", r#"[{"k": 1, "s": 1}, {"k": 2, "c": 2, "s": 2}]"#).is(200);
    let export = || http.send(&format!("GET {ROWS}"), &["Accept: application/x-ndjson"], "").body;
    let before = export();
    http.cql("TRUNCATE test.t").is(200);
    assert_eq!(http.rows("POST", "", &before).is(200).json()["written"], 2);
    let keyless = r#"[{"k": 3, "c": null, "s": 3, "v": 3}, {"k": 3, "c": null}]"#;
    assert_eq!(failed_rows(&http.rows("POST", "", keyless).is(207).json()), [1, 2]);
    assert_eq!(export(), before);
}
