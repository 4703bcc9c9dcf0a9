//! What the Rust driver makes of a cluster, and clients that race.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit::client::Failure;
use scylla::client::session_builder::SessionBuilder;
use scylla::statement::Consistency;
use uuid::Uuid;

use crate::cluster::{Cluster, create_keyspace, numbers, rows};

const TABLE: &str = "pairs (a text, b int, c int, v blob, PRIMARY KEY ((a, b), c))";

/// Keys of many lengths, with bytes above 127, where Cassandra's Murmur3 is its own.
fn key(number: i32) -> (String, i32) {
    ("é".repeat(number as usize % 20) + &"x".repeat(number as usize % 2), number)
}

#[tokio::test]
async fn sees_the_nodes_and_the_schema_and_finds_the_replicas() {
    let mut cluster = Cluster::with_tables(3, 1, &[TABLE]).await;
    let driver = cluster.driver().await;
    let state = driver.get_cluster_state();

    let mut addresses: Vec<_> = state.get_nodes_info().iter().map(|it| it.address.ip()).collect();
    addresses.sort();
    assert_eq!(addresses, [0, 1, 2].map(|node| cluster.address(node).ip()));
    let table = &state.get_keyspace("test").unwrap().tables["pairs"];
    assert_eq!(table.partition_key, ["a", "b"]);
    assert_eq!(table.clustering_key, ["c"]);
    assert_eq!(table.columns.len(), 4);

    let insert = driver.prepare("INSERT INTO test.pairs (a, b, c) VALUES (?, ?, 0)").await.unwrap();
    let select = "SELECT token(a, b) FROM test.pairs WHERE a = ? AND b = ?";
    let select = driver.prepare(select).await.unwrap();
    let mut keys_by_replica = BTreeMap::<_, Vec<_>>::new();
    for key in (0..60).map(key) {
        driver.execute_unpaged(&insert, &key).await.unwrap();
        let token = insert.calculate_token(&key).unwrap().expect("the driver knows the key");
        let result = driver.execute_unpaged(&select, &key).await.unwrap();
        assert_eq!(rows::<(i64,)>(result), [(token.value(),)]);
        for (replica, _) in state.get_token_endpoints("test", "pairs", token) {
            keys_by_replica.entry(replica.address.ip()).or_default().push(key.1);
        }
    }
    assert_eq!(keys_by_replica.len(), 3);
    drop(driver);

    // Alone, a node answers for the keys that the driver gave it, and for no others.
    cluster.kill(&[0, 1, 2]);
    for node in 0..3 {
        cluster.start(&[node]).await;
        let mut client = cluster.client(node).await;
        client.consistency = Consistency::One;
        let mut held = Vec::new();
        for (a, b) in (0..60).map(key) {
            let select = format!("SELECT b FROM test.pairs WHERE a = '{a}' AND b = {b}");
            match client.execute(&select).await {
                Ok(result) => held.extend(rows::<(i32,)>(result).into_iter().map(|(b,)| b)),
                Err(Failure::Refused { class: "Unavailable", .. }) => {}
                Err(other) => panic!("{other}"),
            }
        }
        assert_eq!(held, keys_by_replica[&cluster.address(node).ip()]);
        cluster.kill(&[node]);
    }
}

#[tokio::test]
async fn has_nothing_to_warn_of() {
    let mut cluster = Cluster::new(3);
    cluster.start_all().await;
    // The test's runtime has one thread, so this hears all of the driver's tasks and no others.
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(Arc::new(log.reopen().unwrap()));
    // While there is only one dispatcher, tracing turns a line off for good if a thread that has
    // none is the first to reach it, as another test's may be.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _guard = tracing::subscriber::set_default(subscriber.with_env_filter("warn").finish());
    let warnings = || std::fs::read_to_string(&log).unwrap();

    let driver = cluster.driver().await;
    for statement in [
        &create_keyspace(3),
        "USE test",
        &format!("CREATE TABLE {TABLE}"),
        "CREATE TABLE spare (id int PRIMARY KEY)",
        "TRUNCATE spare",
        "DROP TABLE spare",
    ] {
        driver.query_unpaged(statement, ()).await.unwrap();
    }
    let insert = driver.prepare("INSERT INTO pairs (a, b, c) VALUES (?, ?, 0)").await.unwrap();
    for key in (0..20).map(key) {
        driver.execute_unpaged(&insert, key).await.unwrap();
    }
    let all = driver.query_unpaged("SELECT b FROM pairs", ()).await.unwrap();
    assert_eq!(rows::<(i32,)>(all).len(), 20);
    driver.query_unpaged("DROP KEYSPACE test", ()).await.unwrap();
    driver.refresh_metadata().await.unwrap();
    assert_eq!(warnings(), "");

    // A warning would have been heard: nothing listens at the fourth address of the cluster's own.
    let absent = SessionBuilder::new().known_node_addr(cluster.address(3));
    assert!(absent.build().await.is_err());
    assert!(warnings().contains("scylla"));
}

#[tokio::test]
async fn m5_two_clients_create_one_table_at_once() {
    let cluster = Cluster::with_tables(3, 3, &[]).await;
    let (mut left, mut right) = (cluster.client(1).await, cluster.client(2).await);
    for round in 0..6 {
        let if_new = if round % 2 == 0 { "" } else { "IF NOT EXISTS" };
        let create = format!("CREATE TABLE {if_new} test.t{round} (id int PRIMARY KEY)");
        let outcomes = <[_; 2]>::from(tokio::join!(left.execute(&create), right.execute(&create)));
        let refusals: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
        match refusals[..] {
            [Failure::Refused { class: "AlreadyExists", .. }] if if_new.is_empty() => {}
            [] if !if_new.is_empty() => {}
            _ => panic!("{create}: {refusals:?}"),
        }

        let find = format!(
            "SELECT id FROM system_schema.tables \
             WHERE keyspace_name = 'test' AND table_name = 't{round}'"
        );
        let mut ids = Vec::new();
        for (id, client) in [(1, &mut left), (2, &mut right)] {
            client.execute(&format!("INSERT INTO test.t{round} (id) VALUES ({id})")).await.unwrap();
            ids.extend(rows::<(Uuid,)>(client.execute(&find).await.unwrap()));
        }
        assert_eq!(ids, [ids[0]; 2]);
        assert_eq!(numbers(&mut left, &format!("SELECT id FROM test.t{round}")).await, [1, 2]);
    }
}

#[tokio::test]
async fn a_prepared_batch_names_the_table_of_each_marker() {
    let cluster =
        Cluster::with_tables(1, 1, &["a (k int PRIMARY KEY)", "b (k int PRIMARY KEY)"]).await;
    let driver = cluster.driver().await;
    let cql = "BEGIN BATCH INSERT INTO test.a (k) VALUES (?); DELETE FROM test.b WHERE k IN (?, ?);
        DELETE FROM test.a WHERE k = ?; APPLY BATCH";
    let batch = driver.prepare(cql).await.unwrap();
    let markers = batch.get_variable_col_specs();
    let tables = Vec::from_iter(markers.iter().map(|it| it.table_spec().table_name()));
    assert_eq!(tables, ["a", "b", "b", "a"]);
    driver.execute_unpaged(&batch, (1, 2, 3, 4)).await.unwrap();
    assert_eq!(numbers(&mut cluster.client(0).await, "SELECT k FROM test.a").await, [1]);
}
