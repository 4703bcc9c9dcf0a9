//! Each kind of statement: with no login, with every permission but one that it needs, and with
//! only those that it needs.

use std::collections::{BTreeMap, BTreeSet};

use quoit::client::Client;
use quoit_cql_lite::plan::Action;
use quoit_cql_lite::{Context, parse, plan};
use quoit_model::Generation;
use quoit_model::schema::Schema;
use scylla::statement::batch::Batch;
use serde_json::json;

use super::kinds::{KINDS, kind_of};
use super::{PASSWORD, Site, is_refusal};
use crate::cluster::create_keyspace;
use crate::wire::{self, Wire};

const AUTH_RESPONSE: u8 = 0x0f;
const INVALID: [u8; 4] = [0, 0, 0x22, 0];

const SUPERUSER: &str = "SUPERUSER";
const PERMISSIONS: [&str; 7] =
    ["CREATE", "ALTER", "DROP", "SELECT", "MODIFY", "AUTHORIZE", "DESCRIBE"];

const SETUP: &[&str] = &[
    "CREATE KEYSPACE other WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TABLE test.t (p int, c int, v int, PRIMARY KEY (p, c))",
    "CREATE TABLE test.n (p int PRIMARY KEY, n counter)",
];

/// A statement, and what it needs. They run in order. With one node, those about `{node}` can get
/// no further than being allowed.
#[rustfmt::skip]
const CASES: &[(&str, &[&str])] = &[
    ("USE test", &[]),
    ("DESCRIBE SCHEMA", &[]),
    ("SELECT * FROM test.t", &["SELECT ON test.t"]),
    ("INSPECT SELECT * FROM test.t WHERE p = 1", &["SELECT ON test.t"]),
    ("INSERT INTO test.t (p, c, v) VALUES (1, 1, 1)", &["MODIFY ON test.t"]),
    (r#"INSERT INTO test.t JSON '{"p": 1, "c": 2}'"#, &["MODIFY ON test.t"]),
    ("UPDATE test.t SET v = 2 WHERE p = 1 AND c = 1 IF v = 1", &["SELECT ON test.t", "MODIFY ON test.t"]),
    ("UPDATE test.n SET n = n + 1 WHERE p = 1", &["MODIFY ON test.n"]),
    ("DELETE FROM test.t WHERE p = 1 AND c = 1", &["MODIFY ON test.t"]),
    ("DELETE FROM test.t WHERE p = 1", &["MODIFY ON test.t"]),
    ("BEGIN BATCH DELETE FROM test.t WHERE p = 2 APPLY BATCH", &["MODIFY ON test.t"]),
    ("BEGIN BATCH DELETE FROM test.t WHERE p = 2; DELETE FROM test.t WHERE p = 2 AND c = 2 IF EXISTS APPLY BATCH",
        &["SELECT ON test.t", "MODIFY ON test.t"]),

    ("CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
        &["CREATE ON ALL KEYSPACES"]),
    ("ALTER KEYSPACE k WITH durable_writes = false", &["ALTER ON KEYSPACE k"]),
    ("CREATE TYPE k.u (a int)", &["CREATE ON ALL TABLES IN KEYSPACE k"]),
    ("ALTER TYPE k.u ADD b int", &["ALTER ON ALL TABLES IN KEYSPACE k"]),
    ("DROP TYPE k.u", &["DROP ON ALL TABLES IN KEYSPACE k"]),
    ("CREATE TABLE k.t (p int PRIMARY KEY)", &["CREATE ON ALL TABLES IN KEYSPACE k"]),
    ("ALTER TABLE k.t ADD v int", &["ALTER ON k.t"]),
    ("CREATE INDEX i ON k.t (v)", &["ALTER ON k.t"]),
    ("DROP INDEX k.i", &["ALTER ON k.t"]),
    ("DROP INDEX IF EXISTS k.i", &["ALTER ON ALL TABLES IN KEYSPACE k"]),
    ("TRUNCATE k.t", &["MODIFY ON k.t"]),
    ("DROP TABLE k.t", &["DROP ON k.t"]),
    ("LIST DROPPED TABLES", &[]),
    ("UNDROP TABLE k.t", &[SUPERUSER]),
    ("PURGE TABLE k.t", &[SUPERUSER]),
    ("DROP KEYSPACE k", &["DROP ON KEYSPACE k"]),

    ("CREATE ROLE r", &["CREATE ON ALL ROLES"]),
    ("CREATE ROLE boss WITH SUPERUSER = true", &[SUPERUSER]),
    ("ALTER ROLE r WITH LOGIN = true", &["ALTER ON ROLE r"]),
    ("ALTER ROLE boss WITH LOGIN = true", &[SUPERUSER]),
    ("GRANT r TO boss", &["AUTHORIZE ON ROLE r"]),
    ("REVOKE r FROM boss", &["AUTHORIZE ON ROLE r"]),
    ("GRANT boss TO r", &[SUPERUSER]),
    ("REVOKE boss FROM r", &[SUPERUSER]),
    ("GRANT SELECT ON test.t TO r", &["AUTHORIZE ON test.t", "SELECT ON test.t"]),
    ("REVOKE SELECT ON test.t FROM r", &["AUTHORIZE ON test.t", "SELECT ON test.t"]),
    ("LIST ROLES OF r", &["DESCRIBE ON ALL ROLES"]),
    ("LIST USERS", &[]),
    ("LIST ALL PERMISSIONS OF r", &["DESCRIBE ON ALL ROLES"]),
    ("DROP ROLE r", &["DROP ON ROLE r"]),

    ("SNAPSHOT TO {url} NAMED 's'", &[SUPERUSER]),
    ("LIST SNAPSHOTS IN {url}", &[SUPERUSER]),
    ("CHECK SNAPSHOTS IN {url}", &[SUPERUSER]),
    ("RESTORE TABLE test.t AS test.copy FROM {url}", &[SUPERUSER]),
    ("RESTORE MISSING ROLES FROM {url}", &[SUPERUSER]),
    ("PRUNE SNAPSHOTS IN {url} KEEP 1", &[SUPERUSER]),
    ("DROP SNAPSHOT 's' IN {url}", &[SUPERUSER]),
    ("LIST RUNNING BACKUPS", &[SUPERUSER]),

    ("DECOMMISSION NODE {node}", &[SUPERUSER]),
    ("REMOVE NODE {node}", &[SUPERUSER]),
    ("RECOVER WITHOUT {node}", &[SUPERUSER]),
    ("ALTER NODE {node} WITH weight = 1", &[SUPERUSER]),
    ("CANCEL MOVE", &[SUPERUSER]),
    ("UPGRADE CLUSTER", &[SUPERUSER]),
    ("ALTER CLUSTER WITH remove_dead_after = 1h", &[SUPERUSER]),
    ("FLUSH test.t", &[SUPERUSER]),
    ("COMPACT test.t", &[SUPERUSER]),
    ("VERIFY test.t", &[SUPERUSER]),
    ("REPAIR test.t", &[SUPERUSER]),
];

#[test]
fn every_kind_of_statement_has_a_case() {
    let (mut schema, mut fresh, mut seen) = (Schema::default(), Generation(1), BTreeSet::new());
    let (first, system) = (create_keyspace(1), &Schema::default());
    let setup = [&first[..]].into_iter().chain(SETUP.iter().copied()).map(|text| (text, false));
    for (text, is_case) in setup.chain(CASES.iter().map(|(text, _)| (*text, true))) {
        let statement = parse(&text.replace("{url}", "''").replace("{node}", "''")).expect(text);
        let context = Context { schema: &schema, system, keyspace: None, datacenters: &["dc1"] };
        let action = plan(&statement, &context).expect(text).action;
        seen.extend(is_case.then(|| kind_of(&action)));
        if let Action::Define(definition) = action {
            _ = schema.apply(definition.change, &mut fresh);
        }
    }
    let missing = Vec::from_iter(KINDS.iter().filter(|kind| !seen.contains(*kind)));
    assert!(missing.is_empty(), "CASES lacks {missing:?}");
}

/// For each permission, a role that has all the others everywhere, and that one elsewhere.
async fn roles_that_lack_one(site: &mut Site) -> BTreeMap<&'static str, (String, Client)> {
    let mut roles = BTreeMap::new();
    for lacking in PERMISSIONS.into_iter().chain([SUPERUSER]) {
        let mut grants = vec!["ALL ON KEYSPACE other".to_owned()];
        for had in PERMISSIONS.into_iter().filter(|it| *it != lacking) {
            grants.extend((had != "DESCRIBE").then(|| format!("{had} ON ALL KEYSPACES")));
            let is_of_roles = !matches!(had, "SELECT" | "MODIFY");
            grants.extend(is_of_roles.then(|| format!("{had} ON ALL ROLES")));
        }
        let name = format!("without_{}", lacking.to_lowercase());
        site.add_role(&name, &grants).await;
        let client = site.client(&name).await;
        roles.insert(lacking, (name, client));
    }
    roles
}

/// By hand, since a driver would read the whole schema first.
async fn ask_as(site: &Site, role: &str, text: &str) -> wire::Reply {
    let mut wire = Wire::unproven(site.cluster.address(0)).await;
    let plain = format!("\0{role}\0{PASSWORD}");
    let body = [&(plain.len() as u32).to_be_bytes(), plain.as_bytes()].concat();
    wire.send(&wire::frame(1, AUTH_RESPONSE, &body)).await;
    assert_ne!(wire.receive().await.unwrap().opcode, wire::ERROR);
    wire.send(&wire::query(1, text)).await;
    wire.receive().await.unwrap()
}

#[tokio::test]
async fn each_statement_needs_a_login_and_exactly_its_permissions() {
    let mut site = Site::start(1, SETUP).await;
    let mut lacking = roles_that_lack_one(&mut site).await;
    site.run("CREATE ROLE mighty WITH SUPERUSER = true").await;
    let url = format!("'file://{}'", site.cluster.path("snapshots").display());
    let node = format!("'{}'", site.cluster.host(0));
    for (number, &(pattern, needs)) in CASES.iter().enumerate() {
        let text = &pattern.replace("{url}", &url).replace("{node}", &node);

        let mut stranger = Wire::unproven(site.cluster.address(0)).await;
        stranger.send(&wire::query(1, text)).await;
        assert_eq!(stranger.receive().await.unwrap().opcode, wire::ERROR, "{text}");
        let body = json!({"query": text}).to_string();
        site.http().send("POST /v1/cql", &[], body).fails(401, "unauthenticated");

        for need in needs {
            let (name, client) = lacking.get_mut(need.split(' ').next().unwrap()).unwrap();
            assert!(is_refusal(&client.execute(text).await.expect_err(text)), "{name}: {text}");
            let prepared = client.prepare(text).await.expect(text);
            let outcome = client.session().await.unwrap().execute_unpaged(&prepared, ()).await;
            assert!(is_refusal(&outcome.expect_err(text)), "{name}: {text}");
            site.cql(name, text).fails(403, "forbidden");
        }

        let name = &format!("case{number}");
        let grants = needs.iter().map(|&it| if it == SUPERUSER { "mighty" } else { it });
        site.add_role(name, &Vec::from_iter(grants)).await;
        let reply = ask_as(&site, name, text).await;
        let is_impossible = pattern.contains("{node}") || pattern == "CANCEL MOVE";
        assert!(
            reply.opcode == wire::RESULT || is_impossible && reply.body.starts_with(&INVALID),
            "{text}: {}",
            String::from_utf8_lossy(&reply.body)
        );
    }
    assert!(site.cluster.path("snapshots").exists());

    // A batch of the protocol is refused whole, whichever of its statements is not allowed.
    site.run("CREATE TABLE other.t (p int PRIMARY KEY)").await;
    let session = lacking.get_mut("MODIFY").unwrap().1.session().await.unwrap();
    let mut batch = Batch::default();
    batch.append_statement("INSERT INTO other.t (p) VALUES (1)");
    batch.append_statement(session.prepare("DELETE FROM test.t WHERE p = 1").await.unwrap());
    assert!(is_refusal(&session.batch(&batch, ((), ())).await.unwrap_err()));
    assert_eq!(site.cql("admin", "SELECT * FROM other.t").json()["rows"], json!([]));

    // Of the system's tables, only those of roles need a grant.
    let all = "SELECT keyspace_name, table_name FROM system_schema.tables";
    let mut tables = site.admin.rows::<(String, String)>(all).await.unwrap();
    let all = all.replace("system_schema", "system_virtual_schema");
    tables.extend(site.admin.rows::<(String, String)>(&all).await.unwrap());
    tables.retain(|(keyspace, _)| keyspace.starts_with("system"));
    assert!(tables.len() > 25 && tables.iter().any(|it| it.0 == "system_auth"));
    for (keyspace, table) in tables {
        let reply = site.cql("case0", &format!(r#"SELECT * FROM {keyspace}."{table}""#));
        assert_eq!(reply.status, if keyspace == "system_auth" { 403 } else { 200 }, "{table}");
    }
}
