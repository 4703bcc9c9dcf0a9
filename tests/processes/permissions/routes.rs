//! Each route that the OpenAPI document lists: with no login, without its permission, and with it.

use std::collections::BTreeSet;

use super::Site;

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Anyone,
    AnyRole,
    Reader,
    Writer,
    Superuser,
}
use Who::*;

/// A route, the query or else the body to send, who may, and what they get. They run in order.
/// With one node, those that change the ring can get no further than being allowed.
#[rustfmt::skip]
const CASES: &[(&str, &str, Who, u16)] = &[
    ("GET /", "", Anyone, 200),
    ("GET /console/{file}", "", Anyone, 200),
    ("GET /openapi.json", "", Anyone, 200),
    ("GET /healthz", "", Anyone, 200),
    ("GET /readyz", "", Anyone, 200),
    ("POST /v1/token", "", AnyRole, 200),
    ("GET /metrics", "", AnyRole, 200),
    ("GET /v1/cluster", "", AnyRole, 200),
    ("GET /v1/keyspaces", "", AnyRole, 200),
    ("GET /v1/keyspaces/{keyspace}", "", AnyRole, 200),
    ("GET /v1/keyspaces/{keyspace}/tables", "", AnyRole, 200),
    ("GET /v1/keyspaces/{keyspace}/tables/{table}", "", AnyRole, 200),
    ("PUT /v1/keyspaces/{keyspace}/tables/{table}/rows/{key}", r#"{"v": 1}"#, Writer, 204),
    ("POST /v1/keyspaces/{keyspace}/tables/{table}/rows", r#"[{"k": 2}]"#, Writer, 200),
    ("GET /v1/keyspaces/{keyspace}/tables/{table}/rows/{key}", "", Reader, 200),
    ("GET /v1/keyspaces/{keyspace}/tables/{table}/rows", "", Reader, 200),
    ("DELETE /v1/keyspaces/{keyspace}/tables/{table}/rows/{key}", "", Writer, 204),
    ("POST /v1/cql", r#"{"query": "SELECT * FROM test.t"}"#, Reader, 200),
    ("GET /v1/admin/status", "", AnyRole, 200),
    ("GET /v1/admin/ring", "?keyspace=test", AnyRole, 200),
    ("GET /v1/admin/top", "", AnyRole, 200),
    ("GET /v1/admin/dropped", "", AnyRole, 200),
    ("GET /v1/admin/wait", "", Superuser, 200),
    ("POST /v1/admin/flush", "", Superuser, 200),
    ("POST /v1/admin/compact", "", Superuser, 200),
    ("POST /v1/admin/verify", "", Superuser, 200),
    ("POST /v1/admin/repair", "", Superuser, 200),
    ("POST /v1/admin/decommission", "?node=none", Superuser, 400),
    ("POST /v1/admin/removenode", "?node=none", Superuser, 400),
    ("POST /v1/admin/weight", "?node=none&weight=1", Superuser, 400),
    ("POST /v1/admin/recover", "?nodes=none", Superuser, 400),
    ("POST /v1/admin/cancel", "", Superuser, 400),
    ("POST /v1/admin/upgrade", "", Superuser, 200),
    ("POST /v1/admin/autoremove", "?after=1h", Superuser, 200),
    ("POST /v1/admin/snapshot", "?to={url}", Superuser, 200),
    ("POST /v1/admin/snapshots", "?in={url}", Superuser, 200),
    ("POST /v1/admin/restore", "?from={url}&table=test.t&as=test.copy", Superuser, 200),
    ("POST /v1/admin/undrop", "?table=test.a", Superuser, 200),
    ("POST /v1/admin/purge", "?table=test.b", Superuser, 200),
];

#[tokio::test]
async fn each_route_needs_a_login_and_its_permission() {
    let mut site = Site::start(1, &["CREATE TABLE test.t (k int PRIMARY KEY, v int)"]).await;
    for table in ["test.a", "test.b"] {
        site.run(&format!("CREATE TABLE {table} (k int PRIMARY KEY)")).await;
        site.run(&format!("DROP TABLE {table}")).await;
    }
    site.add_role("plain", &[""; 0]).await;
    site.add_role("reader", &["SELECT ON test.t"]).await;
    site.add_role("writer", &["MODIFY ON test.t"]).await;
    site.add_role("owner", &["ALL ON ALL KEYSPACES", "ALL ON ALL ROLES"]).await;

    let document = site.http().send("GET /openapi.json", &[], "").json();
    let mut routes = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let methods = methods.as_object().unwrap().keys();
        routes.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let cases = BTreeSet::from_iter(CASES.iter().map(|case| case.0.to_owned()));
    let missing = Vec::from_iter(routes.symmetric_difference(&cases));
    assert!(missing.is_empty(), "CASES and the routes differ in {missing:?}");

    let url = format!("file://{}", site.cluster.path("snapshots").display());
    let blanks = [
        ("{keyspace}", "test"),
        ("{table}", "t"),
        ("{key}", "1"),
        ("{file}", "api.js"),
        ("{url}", &url),
    ];
    for &(route, rest, who, status) in CASES {
        let (query, body) = if rest.starts_with('?') { (rest, "") } else { ("", rest) };
        let fill = |line: String, (blank, value): &(&str, &str)| line.replace(blank, value);
        let line = &blanks.iter().fold(format!("{route}{query}"), fill);
        let stranger = site.http().send(line, &[], body);
        assert_eq!(stranger.status, if who == Anyone { status } else { 401 }, "{route}");
        let (without, with) = match who {
            Anyone | AnyRole => (None, "plain"),
            Reader => (Some("writer"), "reader"),
            Writer => (Some("reader"), "writer"),
            Superuser => (Some("owner"), "admin"),
        };
        if let Some(role) = without {
            assert_eq!(site.send(role, line, body).status, 403, "{route}");
        }
        let reply = site.send(with, line, body);
        assert_eq!(reply.status, status, "{route}: {}", reply.body);
    }
}
