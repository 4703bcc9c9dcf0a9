//! Batches and collections through a stock driver: what scripts cannot bind, race or make so large.

use std::collections::BTreeMap;

use scylla::statement::batch::{Batch, BatchType};
use scylla::value::MaybeUnset::Unset;

use crate::cluster::{Cluster, rows};

const TABLE: &str =
    "t (p int, c int, l list<int>, m map<int, int>, b list<blob>, PRIMARY KEY (p, c))";

#[tokio::test]
async fn a_reader_sees_all_of_a_batch_or_none() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let driver = cluster.driver().await;
    let update = "UPDATE test.t SET l = l + [0] WHERE p = 0 AND c = ?";
    let update = driver.prepare(update).await.unwrap();
    let batch = Batch::new_with_statements(BatchType::Logged, vec![update.into(); 3]);
    let write = async {
        for _ in 0..60 {
            driver.batch(&batch, ((1,), (2,), (3,))).await.unwrap();
        }
    };
    let read = async {
        let mut lengths = Vec::new();
        while lengths != [60; 3] {
            let result = driver.query_unpaged("SELECT l FROM test.t WHERE p = 0", ()).await;
            lengths = rows::<(Vec<i32>,)>(result.unwrap()).iter().map(|row| row.0.len()).collect();
            assert!(lengths.is_empty() || lengths == [lengths[0]; 3], "{lengths:?}");
        }
    };
    tokio::time::timeout(crate::support::PATIENCE, futures::future::join(write, read))
        .await
        .unwrap();
}

#[tokio::test]
async fn unset_values_leave_elements_alone() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (driver, row) = (cluster.driver().await, "WHERE p = 0 AND c = 0");
    let unset = (Unset::<i32>,);
    driver
        .query_unpaged(format!("UPDATE test.t SET l = [1], m = {{2: 3}} {row}"), ())
        .await
        .unwrap();
    for change in ["l = ?", "l += ?", "l -= ?", "l[0] = ?", "m = ?", "m -= ?", "m[2] = ?"] {
        driver.query_unpaged(format!("UPDATE test.t SET {change} {row}"), unset).await.unwrap();
    }
    for change in ["l[?] = 0", "m[?] = 0"] {
        let refusal =
            driver.query_unpaged(format!("UPDATE test.t SET {change} {row}"), unset).await;
        assert!(refusal.unwrap_err().to_string().contains("unset"));
    }
    let result = driver.query_unpaged("SELECT l, m FROM test.t", ()).await.unwrap();
    assert_eq!(rows::<(Vec<i32>, BTreeMap<i32, i32>)>(result), [(vec![1], [(2, 3)].into())]);
}

#[tokio::test]
async fn writes_past_a_limit_are_refused_whole() {
    let cluster = Cluster::with_tables(1, 1, &[TABLE]).await;
    let (driver, mut client) = (cluster.driver().await, cluster.client(0).await);
    let unlogged = |statements: String| format!("BEGIN UNLOGGED BATCH {statements} APPLY BATCH");
    let keys = Vec::from_iter((0..250).map(|key| key.to_string())).join(",");
    let blob = "00".repeat(4 << 10);
    let spread = format!("UPDATE test.t SET b = [0x{blob}] WHERE p IN ({keys}) AND c = 0;");
    let multiplied = format!("UPDATE test.t SET l += [] WHERE p IN ({keys}) AND c IN ({keys});");
    let indexes = vec!["l[0] = 1"; 1025].join(",");
    for (statement, words) in [
        (unlogged(spread), "500 KiB"),
        (unlogged(multiplied.repeat(5)), "262144 keys"),
        (format!("UPDATE test.t SET {indexes} WHERE p = 0 AND c = 0"), "1024 changes"),
    ] {
        let refusal = driver.query_unpaged(statement, ()).await.unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(rows::<(i32,)>(client.execute("SELECT p FROM test.t").await.unwrap()), []);
}
