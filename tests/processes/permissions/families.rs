//! A role that may read the family `open` must learn nothing of the family `hidden`.

use scylla::statement::Statement;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Site, basic, is_refusal};
use crate::support::wait_until;

const ROWS: &str = "/v1/keyspaces/test/tables/t/rows";

const SETUP: &[&str] = &[
    "CREATE TABLE test.t (p text, c int, s int STATIC, v int, open family<text>, \
     hidden family<text>, PRIMARY KEY (p, c))",
    "CREATE INDEX ON test.t (v)",
    "CREATE INDEX ON test.t (c)",
    "UPDATE test.t SET open['a'] = 'x', v = 1 WHERE p = 'one' AND c IN (1, 3, 5)",
    "UPDATE test.t SET open['b'] = 'y' WHERE p = 'two' AND c = 1",
];

/// In rows that `open` has too, in rows between those, and in partitions of their own.
const SECRETS: &[&str] = &[
    "UPDATE test.t SET hidden['k'] = 'SECRET' WHERE p = 'one' AND c IN (0, 1, 2, 4, 6)",
    "UPDATE test.t SET hidden['k'] = 'SECRET' WHERE p IN ('SECRET', 'three') AND c = 1",
    "UPDATE test.t SET s = 1 WHERE p IN ('one', 'SECRET too')",
    "INSERT INTO test.t (p, c, hidden) VALUES ('two', 2, {'SECRET': 'x'})",
];

const REFUSED: &[&str] = &[
    "SELECT * FROM test.t",
    "SELECT JSON * FROM test.t",
    "SELECT JSON open, hidden FROM test.t",
    "SELECT hidden AS open FROM test.t",
    "SELECT open, hidden['k'] FROM test.t",
    "SELECT open, hidden['a'..'z'] FROM test.t",
    "SELECT open, page(hidden, null, 1) FROM test.t",
    "SELECT open, versions(hidden) FROM test.t",
    "SELECT open, versions(hidden['k'], 1) FROM test.t",
    "SELECT open, writetime(hidden) FROM test.t",
    "SELECT open, maxwritetime(hidden['k']) FROM test.t",
    "SELECT open, ttl(hidden['k']) FROM test.t",
    "SELECT open, toJson(hidden) FROM test.t",
    "SELECT open, map_keys(hidden) FROM test.t",
    "SELECT open, collection_count(hidden) FROM test.t",
    "SELECT [open['a'], hidden['k']] FROM test.t",
    "SELECT open, token(hidden['k']) FROM test.t",
    "SELECT count(open), count(hidden) FROM test.t",
    "SELECT open, max(hidden['k']) FROM test.t GROUP BY p",
    "SELECT open FROM test.t WHERE hidden['k'] = 'SECRET' ALLOW FILTERING",
    "SELECT open FROM test.t WHERE hidden CONTAINS 'SECRET' ALLOW FILTERING",
    "SELECT open FROM test.t WHERE hidden CONTAINS KEY 'k' ALLOW FILTERING",
    "INSPECT SELECT * FROM test.t WHERE p = 'one'",
    "INSPECT SELECT open, hidden FROM test.t WHERE p = 'one'",
    // These would tell which rows exist.
    "SELECT p, c FROM test.t",
    "SELECT DISTINCT p FROM test.t",
    "SELECT count(*) FROM test.t",
    "UPDATE test.t SET open['a'] = 'x' WHERE p = 'one' AND c = 2 IF EXISTS",
    "INSERT INTO test.t (p, c, open) VALUES ('one', 2, {'a': 'x'}) IF NOT EXISTS",
    // Columns that are not families go with the table.
    "SELECT open, v FROM test.t",
    "SELECT open, s FROM test.t",
    "SELECT open FROM test.t WHERE v = 1",
    "UPDATE test.t SET open['a'] = 'x' WHERE p = 'one' AND c = 1 IF v = 2",
    // Nor may it write beyond its family.
    "UPDATE test.t SET open['a'] = 'x', hidden['k'] = 'x' WHERE p = 'one' AND c = 1",
    "UPDATE test.t SET open['a'] = 'x', v = 1 WHERE p = 'one' AND c = 1",
    "UPDATE test.t SET open['a'] = 'x', s = 1 WHERE p = 'one' AND c = 1",
    "INSERT INTO test.t (p, c) VALUES ('one', 1)",
    "INSERT INTO test.t (p, c, open) VALUES ('one', 1, {'a': 'x'}) USING TTL 1",
    r#"INSERT INTO test.t JSON '{"p": "one", "c": 1, "open": {}}'"#,
    "DELETE hidden FROM test.t WHERE p = 'one' AND c = 1",
    "DELETE FROM test.t WHERE p = 'one' AND c = 1",
    "DELETE FROM test.t WHERE p = 'one'",
    "TRUNCATE test.t",
    "BEGIN BATCH DELETE open FROM test.t WHERE p = 'x' AND c = 1; \
     DELETE hidden FROM test.t WHERE p = 'x' AND c = 1 APPLY BATCH",
];

const ALLOWED: &[&str] = &[
    "SELECT p, c, open FROM test.t",
    "SELECT JSON p, c, open['a'] FROM test.t",
    "SELECT p, c, versions(open), writetime(open['a']), page(open, null, 1) FROM test.t",
    "SELECT p, c, open['absent'] FROM test.t",
    "SELECT c, open FROM test.t WHERE p = 'one' ORDER BY c DESC LIMIT 2",
    "SELECT c, open FROM test.t WHERE p = 'one' AND c = 2",
    "SELECT p, c, open FROM test.t WHERE p IN ('three', 'two', 'SECRET too')",
    "SELECT p, c, open FROM test.t PER PARTITION LIMIT 1",
    "SELECT p, c, open FROM test.t WHERE c = 1",
    "SELECT p, c FROM test.t WHERE open CONTAINS KEY 'a' ALLOW FILTERING",
    "SELECT count(*), count(open) FROM test.t",
    "SELECT p, count(*), max(open['a']) FROM test.t GROUP BY p",
    "INSPECT SELECT c, open FROM test.t WHERE p = 'one'",
    "INSPECT SELECT c, open FROM test.t WHERE p = 'three'",
    "SELECT * FROM system.size_estimates",
    "SELECT * FROM system.table_estimates",
    "SELECT * FROM system_views.hot_partitions",
    "SELECT * FROM system_views.large_partitions",
    "SELECT * FROM system_views.busy_clients",
];

/// All that the role can get, byte for byte: rows, paging states, warnings and errors.
fn view(site: &Site, role: &str) -> Vec<String> {
    let mut view = Vec::new();
    for query in ALLOWED {
        let mut page = Value::Null;
        loop {
            let body = json!({"query": query, "page_size": 1, "page": page}).to_string();
            let reply = site.send(role, "POST /v1/cql", &body).is(200);
            page = reply.json()["page"].clone();
            view.push(format!("{query}: {}", reply.body));
            if page.is_null() {
                break;
            }
        }
    }
    for path in ["?columns=p,c,open", "/one?columns=c,open:a&versions=2", "/one/2?columns=open"] {
        for accept in ["Accept: application/json", "Accept: application/x-ndjson"] {
            let line = format!("GET {ROWS}{path}");
            view.push(site.http().send(&line, &[&basic(role), accept], "").body);
        }
    }
    let serial = json!({"query": "SELECT c, open FROM test.t WHERE p = 'two'"}).to_string();
    view.push(site.send(role, "POST /v1/cql?consistency=SERIAL", &serial).is(200).body);
    view.extend(REFUSED.iter().map(|query| site.cql(role, query).body));
    view
}

#[tokio::test]
async fn a_family_leaks_through_no_door() {
    let mut site = Site::start(1, SETUP).await;
    site.add_role("narrow", &["SELECT ON FAMILY test.t.open", "MODIFY ON FAMILY test.t.open"])
        .await;
    site.add_role("wide", &["SELECT ON test.t"]).await;
    let indexed = "SELECT * FROM test.t WHERE v = 1 AND c = 1 ALLOW FILTERING";
    wait_until("the indexes are built", async || {
        let built = site.cql("admin", r#"SELECT * FROM system."IndexInfo""#).json();
        built["rows"][1].is_object() && site.cql("admin", indexed).status == 200
    })
    .await;

    let before = view(&site, "narrow");
    assert!(before[0].contains(r#""open":{""#), "{}", before[0]);
    for secret in SECRETS {
        site.run(secret).await;
    }
    let hot = "SELECT * FROM system_views.hot_partitions";
    wait_until("the secret partition is hot", async || {
        site.run(SECRETS[1]).await;
        site.cql("wide", hot).body.contains("SECRET")
    })
    .await;
    let after = view(&site, "narrow");
    before.iter().zip(&after).for_each(|(before, after)| assert_eq!(before, after));
    assert!(site.cql("wide", ALLOWED[0]).body.contains("SECRET"));

    let mut narrow = site.client("narrow").await;
    for query in REFUSED {
        assert!(is_refusal(&narrow.execute(query).await.expect_err(query)), "{query}");
        assert_eq!(site.cql("narrow", query).status, 403, "{query}");
    }
    for path in ["", "/one", "/one/1", "?columns=hidden", "/one/1?columns=open,hidden:k"] {
        site.send("narrow", &format!("GET {ROWS}{path}"), "").fails(403, "forbidden");
    }
    assert!(!site.send("narrow", "GET /v1/admin/top", "").is(200).body.contains("SECRET"));

    site.send("narrow", &format!("PUT {ROWS}/new/1"), r#"{"open": {"q": "mine"}}"#).is(204);
    site.send("narrow", &format!("DELETE {ROWS}/new/1?columns=open:q"), "").is(204);

    // A trace is its own role's, and a superuser's.
    let mut statement = Statement::new(ALLOWED[0]);
    statement.set_tracing(true);
    let mut ids = Vec::new();
    for mut client in [narrow, site.client("wide").await] {
        let result = client.session().await.unwrap().query_unpaged(statement.clone(), ()).await;
        ids.push(result.unwrap().tracing_id().unwrap());
    }
    for table in ["sessions", "events"] {
        let seen = |role| {
            let body = site.cql(role, &format!("SELECT * FROM system_traces.{table}")).is(200).body;
            assert!(!body.contains("SECRET"));
            Vec::from_iter(ids.iter().map(|id: &Uuid| body.contains(&id.to_string())))
        };
        assert_eq!(
            ["narrow", "wide", "admin"].map(seen),
            [[true, false], [false, true], [true; 2]]
        );
    }
}
