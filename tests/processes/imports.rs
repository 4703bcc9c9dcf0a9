//! `quoit import`, with one Quoit as the source of another.

use quoit::client::Client;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::cluster::{Cluster, create_keyspace, numbers};
use crate::support::{Process, quoit, wait_until};

struct Sides {
    clusters: [Cluster; 2],
    source: Client,
    target: Client,
}

impl Sides {
    async fn new(script: &str) -> Self {
        let mut clusters = [Cluster::new(1), Cluster::new(1)];
        futures::future::join_all(clusters.iter_mut().map(Cluster::start_all)).await;
        let (mut source, target) = (clusters[0].client(0).await, clusters[1].client(0).await);
        run(&mut source, &format!("{}; USE test; {script}", create_keyspace(1))).await;
        Self { clusters, source, target }
    }

    fn import(&self, flags: &[&str]) -> Process {
        let [from, to] = self.clusters.each_ref().map(|it| it.host(0));
        let mut command = quoit(&["import", "--from", &from, "--host", &to, "--settle-ms", "10"]);
        Process::spawn(command.args(flags).current_dir(self.clusters[1].path("")))
    }

    async fn write_to_both(&mut self, script: &str) {
        run(&mut self.source, script).await;
        run(&mut self.target, script).await;
    }
}

async fn run(client: &mut Client, script: &str) {
    for statement in script.split(';') {
        client.execute(statement).await.unwrap();
    }
}

async fn json(client: &mut Client, selection: &str) -> Vec<(String,)> {
    client.rows(&format!("SELECT JSON {selection}")).await.unwrap()
}

#[tokio::test]
async fn cells_keep_their_times_and_lose_to_later_writes() {
    let mut sides = Sides::new(
        r#"CREATE TYPE "U" (x int, y int);
        CREATE TABLE t (k int, c int, "a"") b" int, l list<int>, m map<int, int>, u "U",
            s set<int> STATIC, PRIMARY KEY (k, c));
        CREATE INDEX by_key ON t (keys(m));
        INSERT INTO t (k, c, "a"") b", l, m) VALUES (1, 1, 1, [1, 2], {1: 1}) USING TIMESTAMP 10;
        UPDATE t USING TIMESTAMP 20 AND TTL 900 SET l = [0] + l, m[2] = 2, u.y = 2 WHERE k = 1 AND c = 1;
        INSERT INTO t (k, c) VALUES (1, 2);
        INSERT INTO t (k, c, m) VALUES (1, 3, {3: 3}) USING TIMESTAMP 10;
        UPDATE t SET s = {1} WHERE k = 2"#,
    )
    .await;
    sides.import(&["--schema-only"]).success().await;
    sides
        .write_to_both("UPDATE test.t USING TIMESTAMP 30 SET l += [1] WHERE k = 1 AND c = 1")
        .await;
    // This delete reaches the source only after the copy has read the row.
    let delete = "DELETE FROM test.t USING TIMESTAMP 30 WHERE k = 1 AND c = 3";
    run(&mut sides.target, delete).await;
    sides.import(&["--page-size", "1"]).success().await;
    run(&mut sides.source, delete).await;

    let all =
        "k, c, l, m, u, s, writetime(l), writetime(m), writetime(u), writetime(s) FROM test.t";
    let copied = json(&mut sides.target, all).await;
    assert_eq!((copied.len(), &copied), (3, &json(&mut sides.source, all).await));
    assert_eq!(
        numbers(&mut sides.target, "SELECT c FROM test.t WHERE m CONTAINS KEY 2").await,
        [1]
    );
    sides.import(&["--verify"]).success().await;

    let planted = "UPDATE test.t USING TIMESTAMP 40 SET m[1] = 1 WHERE k = 1 AND c = 1;
        UPDATE test.t USING TIMESTAMP 20 AND TTL 2000 SET u.y = 2 WHERE k = 1 AND c = 1;
        DELETE FROM test.t WHERE k = 2; INSERT INTO test.t (k, c) VALUES (3, 3)";
    run(&mut sides.target, planted).await;
    let found =
        ["m was written at 10", "u has the TTL", "2): only at the source", "3): only in Quoit"];
    sides.import(&["--verify"]).fails_saying(&found).await;
}

#[tokio::test]
async fn counters_count_once_across_a_kill() {
    let keys = Vec::from_iter((0..200).map(|it| it.to_string())).join(", ");
    let add = format!("UPDATE test.t SET n += 5 WHERE k IN ({keys})");
    let mut sides =
        Sides::new(&format!("CREATE TABLE t (k int PRIMARY KEY, n counter); {add}")).await;
    sides.import(&["--schema-only"]).success().await;
    sides.write_to_both(&add).await;
    let first = sides.import(&["--rate", "3", "--concurrency", "1"]);
    let checkpoint = sides.clusters[1].path("quoit-import.json");
    wait_until("there is a checkpoint", async || checkpoint.exists()).await;
    sides.import(&[]).fails_saying(&["another import is using it"]).await;
    drop(first);
    for flags in [&[][..], &["--restart", "--reset-counters"]] {
        let output = sides.import(flags).success().await;
        assert_eq!(output.contains("t: 200 rows copied"), !flags.is_empty(), "{output}");
        let totals = numbers(&mut sides.target, "SELECT CAST(n AS int) FROM test.t").await;
        assert_eq!(totals, [10; 200]);
    }
    let port = disguise(&sides.clusters[0], &[("token(", "wrong")]).await;
    let restart = ["--restart", "--reset-counters", "--from-port", &port];
    sides.import(&restart).fails_saying(&["without --restart"]).await;
    assert!(sides.import(&["--reset-counters"]).success().await.contains("t: 200 rows copied"));
    run(&mut sides.target, "DROP TABLE test.t").await;
    sides.import(&[]).fails_saying(&["is of another import"]).await;
}

#[tokio::test]
async fn a_second_import_sets_no_counter_back() {
    let script = "CREATE TABLE t (k int PRIMARY KEY, n counter); UPDATE t SET n += 5 WHERE k = 1";
    let mut sides = Sides::new(script).await;
    sides.import(&[]).success().await;
    run(&mut sides.target, "UPDATE test.t SET n += 2 WHERE k = 1").await;
    for flags in [&["--restart"][..], &["--checkpoint", "another"]] {
        sides.import(flags).fails_saying(&["test.t", "--reset-counters"]).await;
    }
    sides.import(&[]).success().await;
    assert_eq!(numbers(&mut sides.target, "SELECT CAST(n AS int) FROM test.t").await, [7]);
}

#[tokio::test]
async fn an_unlike_table_and_bad_input_are_refused() {
    let mut sides = Sides::new("CREATE TABLE t (k int PRIMARY KEY, a int, b int)").await;
    let unlike = "CREATE TABLE test.t (k int PRIMARY KEY, a text)";
    run(&mut sides.target, &format!("{}; {unlike}", create_keyspace(1))).await;
    let how = ["a is int at the source and text in Quoit", "Quoit lacks the column b"];
    sides.import(&[]).fails_saying(&how).await;
    sides.import(&["test.u"]).fails_saying(&["no keyspace or table", "test.u"]).await;
    sides.import(&["--from-user", "ann"]).fails_saying(&["QUOIT_FROM_PASSWORD"]).await;
    std::fs::write(sides.clusters[1].path("notes"), "mine").unwrap();
    sides.import(&["--checkpoint", "notes"]).fails_saying(&["not an import's"]).await;
}

/// Has a node pass for another server: at the port returned, each of these words in a request
/// has its beginning written over.
async fn disguise(cluster: &Cluster, words: &'static [(&str, &str)]) -> String {
    let listener = TcpListener::bind((cluster.host(0), 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    let relay = move |client: TcpStream| async move {
        let (mut replies, mut node) = TcpStream::connect((address.ip(), 9042)).await?.into_split();
        let ((mut requests, mut client), mut header) = (client.into_split(), [0; 9]);
        tokio::spawn(async move { tokio::io::copy(&mut replies, &mut client).await });
        while requests.read_exact(&mut header).await.is_ok() {
            let mut body = vec![0; u32::from_be_bytes(header[5..].try_into().unwrap()) as usize];
            requests.read_exact(&mut body).await?;
            for (old, new) in words {
                if let Some(at) = body.windows(old.len()).position(|it| it == old.as_bytes()) {
                    body[at..at + new.len()].copy_from_slice(new.as_bytes());
                }
            }
            node.write_all(&[&header[..], &body].concat()).await?;
        }
        std::io::Result::Ok(())
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client));
        }
    });
    address.port().to_string()
}

#[tokio::test]
async fn nothing_is_written_to_the_source_or_to_what_is_not_quoit() {
    let sides = Sides::new("CREATE TABLE t (k int PRIMARY KEY)").await;
    let source = sides.clusters[0].host(0);
    let mut onto_itself = quoit(&["import", "--from", &source, "--host", &source]);
    let onto_itself = Process::spawn(onto_itself.current_dir(sides.clusters[1].path("")));
    onto_itself.fails_saying(&["the same cluster"]).await;
    let port =
        disguise(&sides.clusters[1], &[("system_views.cluster", "system_views.unknown")]).await;
    sides.import(&["--port", &port]).fails_saying(&["is not Quoit"]).await;
}

#[tokio::test]
async fn roles_are_copied_on_request_and_never_over_those_that_are_there() {
    let mut sides = Sides::new(
        r#"CREATE TABLE "T" (k int PRIMARY KEY); CREATE ROLE readers; CREATE USER cassandra;
        CREATE USER 'O''Ann' WITH PASSWORD 'secret' SUPERUSER; GRANT readers TO 'O''Ann';
        GRANT SELECT, MODIFY ON "T" TO readers; GRANT CREATE ON ALL TABLES IN KEYSPACE test TO readers;
        GRANT ALTER ON ROLE 'O''Ann' TO readers"#,
    )
    .await;
    let output = sides.import(&["--schema-only"]).success().await;
    assert!(output.contains("the role readers, and its permissions: --roles copies"), "{output}");

    let output = sides.import(&["--schema-only", "--roles"]).success().await;
    assert!(output.contains("Not kept: the role cassandra") && !output.contains("$2a"), "{output}");
    sides.write_to_both("REVOKE MODIFY ON test.\"T\" FROM readers").await;
    run(&mut sides.source, "GRANT DROP ON test.\"T\" TO readers").await;
    sides.import(&["--schema-only", "--roles"]).success().await;
    run(&mut sides.source, "REVOKE DROP ON test.\"T\" FROM readers; DROP USER cassandra").await;
    for table in ["roles", "role_permissions"] {
        let all = format!("* FROM system_auth.{table}");
        let copied = json(&mut sides.target, &all).await;
        assert_eq!((copied.len(), &copied), (3, &json(&mut sides.source, &all).await));
    }
}

#[tokio::test]
async fn a_role_that_was_limited_to_some_places_cannot_log_in() {
    let mut sides = Sides::new(&format!(
        "CREATE USER ann; CREATE USER bob; CREATE USER cy; {}; USE source_auth;
        CREATE TABLE network_permissions (role text PRIMARY KEY, dcs set<text>);
        CREATE TABLE cidr_permissions (role text PRIMARY KEY, cidr_groups set<text>);
        INSERT INTO network_permissions (role, dcs) VALUES ('ann', {{'east'}});
        INSERT INTO cidr_permissions (role, cidr_groups) VALUES ('bob', {{'office'}});
        INSERT INTO network_permissions (role) VALUES ('cy')",
        create_keyspace(1).replace("test", "source_auth"),
    ))
    .await;
    let words = &[("system_auth.network", "source"), ("system_auth.cidr", "source")];
    let port = disguise(&sides.clusters[0], words).await;
    let flags = ["--from-port", &port, "--schema-only", "--roles", "test"];
    let output = sides.import(&flags).success().await;
    for (role, may_log_in) in [("ann", false), ("bob", false), ("cy", true)] {
        let query = format!("SELECT can_login FROM system_auth.roles WHERE role = '{role}'");
        assert_eq!(sides.target.rows::<(bool,)>(&query).await.unwrap(), [(may_log_in,)]);
        assert_eq!(output.contains(&format!("the login of {role},")), !may_log_in, "{output}");
    }
}

#[tokio::test]
async fn what_only_cassandra_has_is_named_and_masked_values_are_not_taken_for_data() {
    // The keys are those of Cassandra 5's own tables.
    let mut script = format!(
        "CREATE TABLE t (k int PRIMARY KEY, card text); CREATE TABLE open (k int PRIMARY KEY);
        {}; CREATE TABLE source_auth.roles (role text PRIMARY KEY);
        INSERT INTO source_auth.roles (role) VALUES ('ann'); {}",
        create_keyspace(1).replace("test", "source_auth"),
        create_keyspace(1).replace("test", "source_schema"),
    );
    for (table, key, values) in [
        ("views", "view_name", "'by_card'"),
        ("functions", "function_name", "'twice'"),
        ("aggregates", "aggregate_name", "'total'"),
        ("triggers", "table_name, trigger_name", "'t', 'audit'"),
        ("column_masks", "table_name, column_name", "'t', 'card'"),
    ] {
        let (table, key) = (format!("source_schema.{table}"), format!("keyspace_name, {key}"));
        script += &format!(
            "; CREATE TABLE {table} ({} text, PRIMARY KEY ({key}));
            INSERT INTO {table} ({key}) VALUES ('test', {values})",
            key.replace(',', " text,")
        );
    }
    let sides = Sides::new(&script).await;
    let words = &[
        ("system_auth.roles", "source_auth"),
        ("system_schema.views", "source"),
        ("system_schema.functions", "source"),
        ("system_schema.aggregates", "source"),
        ("system_schema.triggers", "source"),
        ("system_schema.column_masks", "source"),
    ];
    let port = disguise(&sides.clusters[0], words).await;
    let output = sides.import(&["--from-port", &port, "test"]).success().await;
    for what in [
        "materialized view by_card in test",
        "function twice in test",
        "aggregate total in test",
        "trigger audit in test.t",
        "mask on the column card in test.t",
        "role ann",
    ] {
        assert!(output.contains(&format!("Not kept: the {what}")), "{what}: {output}");
    }

    std::fs::write(sides.clusters[1].path("password"), "any").unwrap();
    let login = ["--from-port", &port, "--from-user", "ann", "--from-password-file", "password"];
    let as_ann = |more: &[&str]| sides.import(&[&login, more].concat());
    for more in [&["test"][..], &["test", "--verify"]] {
        as_ann(more).fails_saying(&["test.t has masked columns", "--unmasked"]).await;
    }
    as_ann(&["test.open"]).success().await;
    as_ann(&["test", "--schema-only"]).success().await;
    as_ann(&["test", "--unmasked"]).success().await;
}

#[tokio::test]
async fn siblings_and_versions_are_not_lost_in_silence() {
    let mut sides = Sides::new(
        "CREATE TABLE carts (k int PRIMARY KEY, v int) WITH conflict_resolution = 'causal';
        CREATE TABLE web (k int PRIMARY KEY, f family<int>);
        CREATE TABLE plain (k int PRIMARY KEY, m map<text, int>);
        INSERT INTO plain (k, m) VALUES (1, {'a': 1})",
    )
    .await;
    let left_out = ["LEFT OUT: the table test.carts", "LEFT OUT: the table test.web"];
    sides.import(&[]).fails_saying(&left_out).await;
    assert_eq!(numbers(&mut sides.target, "SELECT k FROM test.plain").await, [1]);
    assert!(sides.target.execute("SELECT k FROM test.web").await.is_err());
}
