//! Who may change and list which roles, on a simulated cluster.
#![recursion_limit = "256"]

#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../../coordinator/tests/replication/cluster.rs"]
mod cluster;
#[expect(dead_code, reason = "the tests of backups use the rest")]
#[path = "../backups/database.rs"]
mod database;

use std::sync::Arc;

use database::{Database, lines};
use futures::future::join_all;
use quoit_metadata::ChangeError;
use quoit_model::Consistency::One;
use quoit_model::access::{AccessError, RoleChange, Roles};
use quoit_query::{Asker, Error, Outcome};

impl Database {
    async fn after(script: &str) -> Self {
        let database = Self::plain().await;
        for statement in script.split(';') {
            database.run(statement).await;
        }
        database
    }

    fn roles(&self, node: usize) -> Arc<Roles> {
        self.cluster.nodes[node].metadata().state().roles.clone()
    }

    async fn by(&self, name: &str, text: &str) -> Result<Outcome, Error> {
        self.attempt_as(Asker::Role(self.roles(1).named(name).unwrap().id), 1, One, text).await
    }

    /// Each line is a role, a statement, and `ok`, `unauthorized` or `invalid`.
    async fn judge(&self, table: &str) {
        for line in table.trim().lines() {
            let [name, text, expected] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
                panic!("{line}")
            };
            let before = self.roles(1);
            let verdict = match self.by(name, text).await {
                Ok(_) => "ok",
                Err(Error::Unauthorized(_)) => "unauthorized",
                Err(Error::Invalid(_)) => "invalid",
                Err(error) => panic!("{line}: {error}"),
            };
            assert_eq!(verdict, expected, "{line}");
            assert!(verdict == "ok" || before == self.roles(1), "{line}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn managing_roles_is_no_way_to_become_a_superuser() {
    let database = Database::after(
        "CREATE USER root SUPERUSER; CREATE USER heir; GRANT root TO heir; CREATE USER ann;
        CREATE USER hr; GRANT ALL ON ALL ROLES TO hr; CREATE ROLE staff",
    );
    let table = "
        ann  | CREATE ROLE x                                | unauthorized
        ann  | CREATE ROLE IF NOT EXISTS hr                 | unauthorized
        ann  | ALTER ROLE hr WITH PASSWORD = 'x'            | unauthorized
        ann  | ALTER ROLE ann WITH LOGIN = false            | unauthorized
        ann  | ALTER ROLE ann WITH SUPERUSER = true         | unauthorized
        ann  | ALTER ROLE ann WITH PASSWORD = 'x'           | ok
        ann  | DROP ROLE IF EXISTS staff                    | unauthorized
        ann  | GRANT staff TO ann                           | unauthorized
        hr   | CREATE USER x SUPERUSER                      | unauthorized
        hr   | ALTER USER ann SUPERUSER                     | unauthorized
        hr   | ALTER USER root WITH PASSWORD 'x'            | unauthorized
        hr   | ALTER USER heir WITH PASSWORD 'x'            | unauthorized
        hr   | GRANT heir TO hr                             | unauthorized
        hr   | GRANT admin TO hr                            | unauthorized
        hr   | REVOKE root FROM heir                        | unauthorized
        hr   | DROP ROLE heir                               | unauthorized
        hr   | DROP ROLE hr                                 | invalid
        hr   | GRANT SELECT ON t TO hr                      | unauthorized
        hr   | GRANT staff TO ann                           | ok
        ann  | REVOKE staff FROM ann                        | unauthorized
        hr   | ALTER ROLE staff WITH LOGIN = true           | ok
        hr   | DROP ROLE staff                              | ok
        heir | ALTER USER root NOSUPERUSER                  | unauthorized
        root | ALTER USER root NOSUPERUSER                  | unauthorized
        root | ALTER USER admin WITH PASSWORD 'x'           | invalid
        heir | ALTER USER ann SUPERUSER                     | ok";
    database.await.judge(table).await;
}

#[tokio::test(start_paused = true)]
async fn a_role_passes_on_only_what_it_has_and_owns_what_it_creates() {
    let database = Database::after(
        "CREATE USER ann; CREATE USER bob; ALTER TABLE t ADD f family<int>;
        GRANT CREATE ON ALL KEYSPACES TO ann; GRANT CREATE ON ALL ROLES TO ann;
        GRANT SELECT, AUTHORIZE ON t TO ann",
    )
    .await;
    let table = "
        ann | GRANT MODIFY ON t TO ann                           | unauthorized
        ann | GRANT ALL ON FAMILY t.f TO bob                     | unauthorized
        ann | GRANT SELECT ON KEYSPACE k TO bob                  | unauthorized
        ann | GRANT SELECT ON FAMILY t.f TO bob                  | ok
        ann | GRANT SELECT ON FAMILY t.v TO bob                  | invalid
        bob | GRANT SELECT ON FAMILY t.f TO ann                  | unauthorized
        bob | REVOKE SELECT ON t FROM ann                        | unauthorized
        ann | CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY)  | ok
        ann | DROP TABLE t                                       | unauthorized
        ann | CREATE USER IF NOT EXISTS bob                      | ok
        ann | DROP ROLE bob                                      | unauthorized
        ann | CREATE TABLE own (id int PRIMARY KEY)              | ok
        ann | GRANT ALL ON own TO bob                            | ok
        bob | DROP TABLE own                                     | ok
        ann | CREATE ROLE team                                   | ok
        ann | GRANT team TO bob                                  | ok
        ann | DROP ROLE team                                     | ok
        ann | CREATE KEYSPACE a WITH replication = {'class': 'SimpleStrategy'} | ok
        ann | DROP KEYSPACE a                                    | ok";
    database.judge(table).await;
    let left = database.run("SELECT resource FROM system_auth.role_permissions WHERE role = 'ann'");
    assert_eq!(left.await, ["data", "data/k/t", "roles"]);
}

#[tokio::test(start_paused = true)]
async fn a_role_sees_those_that_it_holds_or_may_describe_and_no_hash() {
    let database = Database::after(
        "CREATE USER ann WITH PASSWORD 'secret'; CREATE ROLE staff; GRANT staff TO ann;
        CREATE USER bob; GRANT DESCRIBE ON ROLE staff TO bob; CREATE USER root SUPERUSER;
        CREATE USER auditor; GRANT DESCRIBE ON ALL ROLES TO auditor;
        GRANT SELECT ON KEYSPACE system_auth TO auditor",
    )
    .await;
    let table = "
        ann     | LIST ROLES OF staff              | ok
        ann     | LIST ROLES OF bob                | unauthorized
        ann     | LIST ROLES OF nobody             | unauthorized
        ann     | LIST ALL PERMISSIONS             | unauthorized
        ann     | LIST ALL PERMISSIONS OF staff    | ok
        ann     | LIST ALL PERMISSIONS OF bob      | unauthorized
        ann     | SELECT * FROM system_auth.roles  | unauthorized
        bob     | LIST ALL PERMISSIONS OF staff    | ok
        bob     | LIST ALL PERMISSIONS OF ann      | unauthorized
        auditor | LIST ALL PERMISSIONS             | ok
        auditor | LIST ROLES OF nobody             | invalid";
    database.judge(table).await;
    let shown = async |name, text| lines(&database.by(name, text).await.unwrap());
    let held = ["ann | false | true | {} | ALL", "staff | false | false | {} | ALL"];
    assert_eq!(shown("ann", "LIST ROLES").await, held);
    assert_eq!(shown("ann", "LIST USERS").await, ["ann | false | ALL"]);
    assert_eq!(shown("auditor", "LIST ROLES").await.len(), 6);

    let hashes = "SELECT salted_hash FROM system_auth.roles WHERE salted_hash > '' ALLOW FILTERING";
    assert!(shown("auditor", hashes).await.is_empty());
    let [hash] = &shown("root", hashes).await[..] else { panic!() };
    assert!(hash.starts_with("$2a$10$") && bcrypt::verify("secret", hash).unwrap());
}

#[tokio::test(start_paused = true)]
async fn changes_are_judged_in_the_agreed_order_and_reach_every_node() {
    let database =
        Database::after("CREATE ROLE a; CREATE ROLE b; CREATE USER hr; CREATE ROLE c").await;
    let rivals = [(0, "GRANT a TO b"), (2, "GRANT b TO a")];
    let outcomes = join_all(rivals.map(|(node, text)| database.attempt(node, One, text))).await;
    assert_eq!(outcomes.iter().flatten().count(), 1, "{outcomes:?}");
    assert!((1..3).all(|node| database.roles(node) == database.roles(0)));

    // As from a node that has not yet heard of a revocation.
    let (hr, drop) =
        (database.roles(0).named("hr").unwrap().id, RoleChange::Drop { name: "c".into() });
    let refusal = database.cluster.nodes[2].change_roles(drop, hr).await;
    assert!(matches!(refusal, Err(ChangeError::Access(AccessError::Unauthorized(_)))));

    database.cluster.mark_down(&[2]);
    let outcome = database.attempt(0, One, "DROP ROLE c").await.unwrap();
    assert!(outcome.warnings().concat().contains("did not confirm"), "{outcome:?}");
}
