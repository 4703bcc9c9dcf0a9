//! INSPECT, which is behind the console's view of a key.

use serde_json::{Value, json};

use super::Http;
use crate::cluster::Cluster;
use crate::support::wait_until;

const TABLE: &str = "t (k int, c int, v text, PRIMARY KEY (k, c))";

/// These columns of each row that one node's replica gives.
fn of_node(page: &Value, name: &str, columns: &[&str]) -> Value {
    let rows = page["rows"].as_array().unwrap().iter().filter(|row| row["[node]"] == name);
    rows.map(|row| Value::from_iter(columns.iter().map(|it| row[it].clone()))).collect()
}

#[tokio::test]
async fn each_replica_answers_for_itself() {
    let mut cluster = Cluster::with_tables(3, 3, &[TABLE]).await;
    let (http, hosts) = (Http::of(&cluster, 0), [0, 1, 2].map(|node| cluster.host(node)));
    let inspect = |rest: &str| http.cql(&format!("INSPECT SELECT c, v FROM test.t {rest}"));
    http.rows("PUT", "/1/1?w=3", r#"{"v": "a"}"#).is(204);
    http.rows("PUT", "/1/2?w=3", "{}").is(204);

    let (full, none) = (inspect("WHERE k = 1").json(), inspect("WHERE k = 2").json());
    let token = &http.cql("SELECT token(k) AS t FROM test.t").json()["rows"][0]["t"];
    let request = json!({"query": "INSPECT SELECT c FROM test.t WHERE k = 1", "page_size": 1});
    let short = http.send("POST /v1/cql", &[], request.to_string()).json();
    for host in &hosts {
        let rows = of_node(&full, host, &["[token]", "[found]", "c", "v"]);
        assert_eq!(rows, json!([[token, true, 1, "a"], [token, true, 2, null]]));
        assert_eq!(of_node(&none, host, &["[found]", "c"]), json!([[false, null]]));
        assert_eq!(of_node(&short, host, &["[note]", "c"]), json!([["it may have more rows", 1]]));
    }
    for rest in ["", "WHERE k IN (1, 2)", "WHERE c = 1 ALLOW FILTERING"] {
        inspect(rest).fails(400, "invalid");
    }
    http.cql("INSPECT SELECT * FROM system.local WHERE key = 'local'").fails(400, "invalid");

    cluster.kill(&[2]);
    wait_until("it is said to be down", async || {
        let page = inspect("WHERE k = 1").is(200).json();
        of_node(&page, &hosts[2], &["[found]", "[note]"]) == json!([[null, "it is down"]])
    })
    .await;
}

#[tokio::test]
async fn a_row_with_siblings_is_shown_with_its_warning() {
    let table = format!("{TABLE} WITH conflict_resolution = 'causal'");
    let cluster = Cluster::with_tables(1, 1, &[&table]).await;
    let http = Http::of(&cluster, 0);
    http.rows("PUT", "/1/1", r#"{"v": "a"}"#).is(204);
    http.rows("PUT", "/1/1", r#"{"v": "b"}"#).is(204);
    let refusal = http.rows("DELETE", "/1/1", "").fails(400, "invalid");
    assert!(refusal["detail"].to_string().contains("Quoit-Context"), "{refusal}");

    let page = http.cql("INSPECT SELECT v FROM test.t WHERE k = 1").is(200).json();
    assert_eq!(of_node(&page, &cluster.host(0), &["[found]", "v"]), json!([[true, "b"]]));
    assert!(page["warnings"][0].is_string(), "{page}");
}
