//! What is taken away is gone from connections, statements and requests that already had it.

use std::io::{Read, Write};

use scylla::response::PagingState;

use super::{PASSWORD, Site, basic, is_refusal};
use crate::http::Reply;
use crate::support::wait_until;

const TABLE: &str = "CREATE TABLE test.t (k int PRIMARY KEY, v text)";
const ROWS: &str = "/v1/keyspaces/test/tables/t/rows";

#[tokio::test]
async fn it_reaches_open_connections_and_prepared_statements_on_every_node() {
    let mut site = Site::start(3, &[TABLE, "UPDATE test.t SET v = '' WHERE k IN (1, 2)"]).await;
    site.run("CREATE ROLE readers").await;
    site.run("GRANT SELECT ON KEYSPACE test TO readers").await;
    site.add_role("app", &["SELECT ON test.t"]).await;

    // On each node, a read that has had its first page.
    let mut reads = Vec::new();
    for node in 0..3 {
        let log_in = async || site.cluster.client_as(node, "app", PASSWORD).await;
        wait_until("the node knows the role", async || {
            let Ok(mut client) = log_in().await else { return false };
            client.execute("SELECT * FROM test.t").await.is_ok()
        })
        .await;
        let mut client = log_in().await.unwrap();
        let mut select = client.prepare("SELECT * FROM test.t").await.unwrap();
        select.set_page_size(1);
        let session = client.into_session().await.unwrap();
        let first = session.execute_single_page(&select, (), PagingState::start()).await.unwrap();
        reads.push((session, select, first.1.into_paging_control_flow().continue_value().unwrap()));
    }

    for (change, is_allowed) in [
        ("REVOKE SELECT ON test.t FROM app", false),
        ("GRANT readers TO app", true),
        ("REVOKE readers FROM app", false),
        ("GRANT readers TO app", true),
        ("ALTER ROLE app WITH LOGIN = false", false),
        ("ALTER ROLE app WITH LOGIN = true", true),
        ("DROP ROLE app", false),
    ] {
        site.run(change).await;
        for (session, select, page) in &reads {
            wait_until(change, async || {
                match session.execute_single_page(select, (), page.clone()).await {
                    Ok(_) => is_allowed,
                    Err(error) => !is_allowed && is_refusal(&error),
                }
            })
            .await;
        }
    }

    // A namesake is another role.
    site.add_role("app", &["SELECT ON test.t"]).await;
    site.cql("app", "SELECT * FROM test.t").is(200);
    let (session, select, _) = &reads[0];
    assert!(is_refusal(&session.execute_unpaged(select, ()).await.unwrap_err()));
    assert!(is_refusal(&session.prepare("SELECT * FROM system.local").await.unwrap_err()));
}

#[tokio::test]
async fn it_stops_a_load_and_an_export() {
    let mut site = Site::start(1, &[TABLE]).await;
    site.add_role("app", &["SELECT ON test.t", "MODIFY ON test.t"]).await;

    let (first, second) = ("{\"k\": -1}\n", "{\"k\": -2}\n");
    let length = format!("Content-Length: {}", first.len() + second.len());
    let mut load = site.http().begin(&format!("POST {ROWS}"), &[&basic("app"), &length]);
    load.write_all(first.as_bytes()).unwrap();
    let has = |site: &Site, k| site.send("admin", &format!("GET {ROWS}/{k}"), "").status == 200;
    wait_until("the first row is written", async || has(&site, -1)).await;
    site.run("REVOKE MODIFY ON test.t FROM app").await;
    load.write_all(second.as_bytes()).unwrap();
    assert_eq!(Reply::read(load).fails(403, "forbidden")["written"], 1);
    assert!(!has(&site, -2));

    // Far more than the sockets between hold, since JSON takes six bytes for each of these.
    let (rows, value) = (64, "\u{1}".repeat(100_000));
    let session = site.admin.session().await.unwrap();
    let insert = session.prepare("INSERT INTO test.t (k, v) VALUES (?, ?)").await.unwrap();
    for k in 0..rows {
        session.execute_unpaged(&insert, (k as i32, &value)).await.unwrap();
    }
    let headers = [&basic("app"), "Accept: application/x-ndjson"];
    let mut export = site.http().begin(&format!("GET {ROWS}?page_size=1"), &headers);
    let mut bytes = vec![0; 12];
    export.read_exact(&mut bytes).unwrap();
    assert!(bytes.ends_with(b"200"));
    site.run("REVOKE SELECT ON test.t FROM app").await;
    _ = export.read_to_end(&mut bytes);
    assert!(bytes.len() < rows * 6 * value.len() / 2, "{}", bytes.len());
}
