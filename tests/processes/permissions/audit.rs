//! What the log says of refusals and changes, and what it never says.

use super::{HASH, Site};

#[tokio::test]
async fn it_has_who_did_what_with_no_secret_no_forgery_and_no_flood() {
    let mut site = Site::start(1, &["CREATE TABLE test.t (k text PRIMARY KEY, v text)"]).await;
    site.add_role("eve", &["SELECT ON test.t"]).await;
    site.run("ALTER ROLE 'eve' WITH LOGIN = true").await;
    site.run("CREATE ROLE bob WITH PASSWORD = 'SECRET'").await;
    site.run("ALTER CLUSTER WITH remove_dead_after = 1h").await;
    site.cql("admin", "CREATE ROLE carol WITH PASSWORD = SECRET").is(400);
    site.cql("admin", "DROP TABLE test.absent").is(400);
    site.cql("eve", "SNAPSHOT TO 's3://key:SECRET@bucket'").is(403);
    site.cql("eve", "DECOMMISSION NODE 'x\nFORGED\u{1b}[2J'").is(403);
    site.cql("eve", "UPDATE test.t SET v = 'SECRET' WHERE k = $$SECRET$$ -- SECRET").is(403);
    site.http().send("GET /v1/keyspaces/test/tables/t/rows/SECRET", &[], "").is(401);
    let mut eve = site.client("eve").await;
    for _ in 0..300 {
        eve.execute("TRUNCATE test.t").await.unwrap_err();
    }
    site.run("DROP TABLE test.t").await;

    let log = site.cluster.take(0).output();
    for (event, who, what) in [
        ("change", "admin", "CREATE TABLE test.t (k text PRIMARY KEY, v text): done"),
        ("change", "admin", "GRANT SELECT ON test.t TO eve"),
        ("change", "admin", "ALTER ROLE ? WITH LOGIN = ? [eve, LOGIN = true]: done"),
        ("change", "admin", "CREATE ROLE bob WITH PASSWORD = ?"),
        ("change", "admin", "ALTER CLUSTER WITH remove_dead_after = ? [3600s]: done"),
        ("failed_change", "admin", "DROP TABLE test.absent: not valid"),
        ("refusal", "eve", "UPDATE test.t SET v = ? WHERE k = ?: User eve has no MODIFY"),
        ("refusal", "eve", r"DECOMMISSION NODE ? [x\nFORGED\u{1b}[2J]: Only superusers"),
        ("refusal", "", "GET /v1/keyspaces/{keyspace}/tables/{table}/rows/{key}: you have not"),
        ("change", "admin", "DROP TABLE test.t: done"),
    ] {
        let (start, end) =
            (format!(r#"event="{event}" who="{who}" from=127."#), format!(r#"what="{what}"#));
        assert!(log.lines().any(|it| it.contains(&start) && it.contains(&end)), "{start} {end}");
    }
    assert!(!log.contains("SECRET") && !log.contains(&HASH[30..]));
    assert!(!log.contains("\nFORGED") && !log.contains('\u{1b}'));
    assert!(log.matches("TRUNCATE").count() < 100);
}
