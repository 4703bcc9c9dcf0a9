use crate::database::{Database, PLAIN, Place};

const ROLES: &str = "SELECT role, can_login, member_of, salted_hash FROM system_auth.roles";
const GRANTS: &str = "SELECT * FROM system_auth.role_permissions";

fn with_password(verb: &str, name: &str, digit: &str) -> String {
    format!("{verb} USER {name} WITH HASHED PASSWORD '$2a$10${}'", digit.repeat(53))
}

async fn saved(place: &Place) -> Database {
    let database = Database::plain().await;
    for statement in [
        &with_password("CREATE", "ann", "a")[..],
        &with_password("CREATE", "bob", "b"),
        "DROP KEYSPACE app",
        "CREATE ROLE readers",
        "GRANT readers TO ann",
        "GRANT readers TO bob",
        "GRANT SELECT ON t TO readers",
        "GRANT MODIFY ON t TO ann",
        "GRANT ALTER ON ROLE ann TO bob",
        "GRANT SELECT ON system_auth.roles TO bob",
        &format!("SNAPSHOT TO {place} NAMED 'whole'"),
    ] {
        database.run(statement).await;
    }
    database
}

async fn access(database: &Database) -> [Vec<String>; 2] {
    [database.run(ROLES).await, database.run(GRANTS).await]
}

#[tokio::test(start_paused = true)]
async fn a_fresh_cluster_gets_roles_from_a_whole_restore_or_on_request() {
    let place = Place::new();
    let old = saved(&place).await;
    old.run(&format!("SNAPSHOT k TO {place} NAMED 'part'")).await;
    for (first, is_enough) in [("", true), ("k", false)] {
        let new = Database::empty(3, 1).await;
        new.run("DROP KEYSPACE app").await;
        new.run(&format!("RESTORE {first} FROM {place} NAMED 'whole'")).await;
        if !is_enough {
            assert_eq!(new.run("SELECT role FROM system_auth.roles").await, ["admin"]);
            let restore = format!("RESTORE MISSING ROLES FROM {place} NAMED");
            new.refuses(&format!("{restore} 'part'"), "has no roles").await;
            let added = new.run(&format!("{restore} 'whole'")).await;
            assert_eq!(added, ["ann | whole", "bob | whole", "readers | whole"]);
        }
        assert_eq!(access(&new).await, access(&old).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_restore_undoes_no_revocation_and_no_change_of_password() {
    let place = Place::new();
    let database = saved(&place).await;
    database.run(&with_password("ALTER", "ann", "n")).await;
    database.run("REVOKE MODIFY ON t FROM ann").await;
    database.run("REVOKE readers FROM ann").await;
    database.run("DROP ROLE bob").await;
    let (before, restore) = (access(&database).await, format!("RESTORE FROM {place} OVERWRITE"));
    let outcome = database.attempt(0, quoit_model::Consistency::One, &restore).await.unwrap();
    assert!(outcome.warnings().concat().contains("has had roles of its own"), "{outcome:?}");
    assert_eq!(access(&database).await, before);

    let added = database.run(&format!("RESTORE MISSING ROLES FROM {place}")).await;
    assert_eq!(added, ["bob | whole"]);
    assert_eq!(database.run("LIST ROLES OF bob").await.len(), 2);
    database.run("DROP ROLE bob").await;
    assert_eq!(access(&database).await, before);

    // Nor is a cluster fresh again once its roles are all dropped.
    database.run("DROP ROLE ann").await;
    database.run("DROP ROLE readers").await;
    database.run(&restore).await;
    assert_eq!(database.run("SELECT role FROM system_auth.roles").await, ["admin"]);
}

#[tokio::test(start_paused = true)]
async fn grants_outlast_a_tables_rows_and_not_the_table() {
    let database = Database::plain().await;
    let grants = async || database.run(GRANTS).await;
    database.run("CREATE ROLE ann").await;
    database.run("ALTER TABLE t ADD f family<int>").await;
    database.run("GRANT MODIFY ON FAMILY t.f TO ann").await;
    database.run("TRUNCATE t").await;
    database.run("GRANT SELECT ON t TO ann").await;
    database.run("UNDROP TABLE t OVERWRITE").await;
    assert_eq!(grants().await, ["ann | data/k/t | [SELECT]", "ann | data/k/t/f | [MODIFY]"]);

    database.run("DROP TABLE t").await;
    database.run("UNDROP TABLE t").await;
    assert!(grants().await.is_empty());

    database.run(&PLAIN.replace(" t ", " plain ")).await;
    database.run("DROP TABLE plain").await;
    database.run("GRANT MODIFY ON FAMILY t.f TO ann").await;
    database.run("UNDROP TABLE plain AS t OVERWRITE").await;
    assert!(grants().await.is_empty());
}
