//! Statements that were prepared before the schema changed, and what tools read about tables.

use futures::future::try_join_all;
use scylla::statement::batch::{Batch, BatchType};

use crate::cluster::{Cluster, numbers, rows};
use crate::wire::{ERROR, RESULT, Wire, frame};

const PREPARE: u8 = 0x09;
const EXECUTE: u8 = 0x0a;

async fn prepare(wire: &mut Wire, cql: &str) -> Vec<u8> {
    let body = [&(cql.len() as u32).to_be_bytes(), cql.as_bytes()].concat();
    wire.send(&frame(1, PREPARE, &body)).await;
    let reply = wire.receive().await.unwrap();
    assert_eq!(reply.opcode, RESULT, "{reply:?}");
    reply.body[4..22].to_vec()
}

/// Whether a client that remembers the columns gets rows. If not, it is told to prepare again.
async fn gets_rows(wire: &mut Wire, id: &[u8]) -> bool {
    wire.send(&frame(1, EXECUTE, &[id, &[0, 1, 0x02]].concat())).await;
    let reply = wire.receive().await.unwrap();
    assert!(reply.opcode != ERROR || reply.body.starts_with(&[0, 0, 0x25, 0]), "{reply:?}");
    reply.opcode == RESULT
}

#[tokio::test]
async fn a_client_that_remembers_columns_is_never_sent_others() {
    let mut cluster = Cluster::with_tables(1, 1, &["t (id int PRIMARY KEY, v text)"]).await;
    let (select, mut admin) = ("SELECT * FROM test.t", cluster.client(0).await);
    let (mut stale, mut other) =
        (Wire::open(cluster.address(0)).await, Wire::open(cluster.address(0)).await);
    let id = prepare(&mut stale, select).await;
    for (change, is_same) in [
        ("CREATE TYPE test.u (a int)", true),
        ("ALTER TABLE test.t ADD a frozen<u>", false),
        ("ALTER TABLE test.t WITH comment = 'x'", true),
        ("ALTER TYPE test.u ADD b int", false),
        ("ALTER TYPE test.u RENAME a TO c", false),
        ("ALTER TABLE test.t DROP v", false),
    ] {
        admin.execute(change).await.unwrap();
        assert_eq!(prepare(&mut other, select).await, id);
        assert_eq!(gets_rows(&mut stale, &id).await, is_same, "{change}");
        prepare(&mut stale, select).await;
        assert!(gets_rows(&mut stale, &id).await);
    }

    admin.execute("ALTER TABLE test.t ADD b int").await.unwrap();
    cluster.kill(&[0]);
    cluster.start_all().await;
    assert_eq!(prepare(&mut Wire::open(cluster.address(0)).await, select).await, id);
    assert!(!gets_rows(&mut Wire::open(cluster.address(0)).await, &id).await);
}

/// Drivers prepare once for each node, and some fail requests if they are asked to again.
#[tokio::test]
async fn named_columns_are_prepared_for_every_connection_until_their_types_change() {
    let cluster = Cluster::with_tables(1, 1, &["t (id int PRIMARY KEY, v text)"]).await;
    let (select, mut admin) = ("SELECT v FROM test.t", cluster.client(0).await);
    let (mut first, mut second) =
        (Wire::open(cluster.address(0)).await, Wire::open(cluster.address(0)).await);
    let id = prepare(&mut first, select).await;
    assert!(gets_rows(&mut second, &id).await);

    admin.execute("DROP TABLE test.t").await.unwrap();
    admin.execute("CREATE TABLE test.t (id int PRIMARY KEY, v int)").await.unwrap();
    assert!(!gets_rows(&mut second, &id).await);
    assert_ne!(prepare(&mut first, select).await, id);
    assert!(!gets_rows(&mut second, &id).await);
}

#[tokio::test]
async fn an_id_outlasts_a_type_that_grows_but_not_one_that_is_replaced() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let (mut admin, mut wire) = (cluster.client(0).await, Wire::open(cluster.address(0)).await);
    let table = "CREATE TABLE test.t (id int PRIMARY KEY, v list<frozen<u>>)";
    let mut ids = Vec::new();
    for changes in [
        &["CREATE TYPE test.u (a int)", table][..],
        &["ALTER TYPE test.u ADD b text", "ALTER TYPE test.u RENAME a TO c"],
        &["DROP TABLE test.t", "DROP TYPE test.u", "CREATE TYPE test.u (a int)", table],
        &["ALTER TYPE test.u ADD b double"],
        &["DROP TABLE test.t", "DROP TYPE test.u", "CREATE TYPE test.u (lat int, lon int)", table],
        &["DROP TABLE test.t", "DROP TYPE test.u", "CREATE TYPE test.u (lon int, lat int)", table],
    ] {
        for change in changes {
            admin.execute(change).await.unwrap();
        }
        ids.push(prepare(&mut wire, "UPDATE test.t SET v = ? WHERE id = 1").await);
    }
    let is_same = Vec::from_iter(ids.windows(2).map(|pair| pair[0] == pair[1]));
    assert_eq!(is_same, [true, false, true, false, false]);
}

#[tokio::test]
async fn a_batch_message_mixes_text_with_statements_prepared_before_a_change() {
    let cluster = Cluster::with_tables(1, 1, &["t (p int, c int, PRIMARY KEY (p, c))"]).await;
    let (driver, mut client) = (cluster.driver().await, cluster.client(0).await);
    let mut batch = Batch::new(BatchType::Logged);
    batch
        .append_statement(driver.prepare("INSERT INTO test.t (p, c) VALUES (?, ?)").await.unwrap());
    batch.append_statement("INSERT INTO test.t (p, c) VALUES (1, 2)");
    client.execute("TRUNCATE test.t").await.unwrap();
    driver.batch(&batch, ((1, 1), ())).await.unwrap();

    driver.batch(&batch, ((2, 3), ())).await.unwrap();
    batch.append_statement("SELECT * FROM test.t");
    let reading = driver.batch(&batch, ((1, 4), (), ())).await.unwrap_err();
    assert!(reading.to_string().contains("only INSERT"), "{reading}");
    assert_eq!(numbers(&mut client, "SELECT c FROM test.t").await, [1, 2, 3]);
}

#[tokio::test]
async fn estimates_add_up_to_the_table() {
    let cluster =
        Cluster::with_tables(1, 1, &["t (p int, c int, v blob, PRIMARY KEY (p, c))"]).await;
    let driver = cluster.driver().await;
    let insert = driver.prepare("INSERT INTO test.t (p, c, v) VALUES (?, ?, ?)").await.unwrap();
    // There is more here than one sample takes.
    for c in 0..2 {
        // A slow node would refuse a thousand at once as overload.
        for first in (0..1000).step_by(50) {
            let write = |p: i32| driver.execute_unpaged(&insert, (p, c, vec![7_u8; 1000]));
            try_join_all((first..first + 50).map(write)).await.unwrap();
        }
    }
    let query = "SELECT partitions_count, mean_partition_size FROM system.size_estimates \
                 WHERE keyspace_name = 'test' AND table_name = 't'";
    let ranges: Vec<(i64, i64)> = rows(driver.query_unpaged(query, ()).await.unwrap());
    let partitions: i64 = ranges.iter().map(|(count, _)| count).sum();
    let bytes: i64 = ranges.iter().map(|(count, mean)| count * mean).sum();
    assert!((850..1250).contains(&partitions), "{partitions}");
    assert!((1_700_000..2_500_000).contains(&bytes), "{bytes}");
}
