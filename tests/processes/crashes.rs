//! Acknowledged writes survive `kill -9`.

use std::cell::Cell;
use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use scylla::client::session::Session;
use scylla::deserialize::row::DeserializeRow;
use scylla::statement::{Consistency, Statement};

use crate::cluster::Cluster;
use crate::support::wait_until;

const SENSORS: i32 = 20;
const READINGS_EACH: i32 = 200;
const TABLE: &str = "readings (sensor int, at int, note text, PRIMARY KEY (sensor, at))";

type Row = (i32, i32, Option<String>);

#[tokio::test]
async fn acknowledged_rows_survive_one_crash_and_then_three() {
    let source = generate();
    let mut cluster = Cluster::with_tables(3, 3, &[TABLE]).await;
    let (driver, mut admin) = (cluster.driver().await, cluster.client(0).await);

    // The last fifth is held back, so that some rows are only in the commit logs at the end.
    let (early, late) = source.split_at(source.len() / 5 * 4);
    let acknowledged = Cell::new(0);
    let past = async |fifths: usize| {
        let rows = source.len() / 5 * fifths;
        wait_until("the load moves on", async || acknowledged.get() >= rows).await;
    };
    tokio::join!(load(&driver, early, &acknowledged), async {
        past(1).await;
        admin.execute("FLUSH test").await.unwrap();
        past(2).await;
        cluster.kill(&[1]);
        past(3).await;
        cluster.start(&[1]).await;
        admin.execute("FLUSH test.readings").await.unwrap();
    });
    load(&driver, late, &acknowledged).await;

    cluster.kill(&[0, 1, 2]);
    drop((driver, admin));
    cluster.start_all().await;
    compare(&cluster.driver().await, &source).await;
}

fn generate() -> Vec<Row> {
    let mut random = StdRng::seed_from_u64(1);
    let mut rows = Vec::new();
    for sensor in 0..SENSORS {
        for at in 0..READINGS_EACH {
            let note = format!("{sensor}/{at};").repeat(random.random_range(0..40));
            rows.push((sensor, at * 3 - 100, random.random_bool(0.9).then_some(note)));
        }
    }
    rows.shuffle(&mut random);
    rows
}

/// Repeats each write until it is acknowledged.
async fn load(driver: &Session, rows: &[Row], acknowledged: &Cell<usize>) {
    let insert = at_quorum("INSERT INTO test.readings (sensor, at, note) VALUES (?, ?, ?)");
    let insert = &driver.prepare(insert).await.unwrap();
    let write = |row| async move {
        wait_until("a write is acknowledged", async || {
            let outcome = driver.execute_unpaged(insert, row).await;
            outcome.inspect_err(|error| eprintln!("repeating a write: {error}")).is_ok()
        })
        .await;
        acknowledged.update(|count| count + 1);
    };
    stream::iter(rows).for_each_concurrent(32, write).await;
}

async fn compare(driver: &Session, source: &[Row]) {
    let mut partitions = BTreeMap::<i32, Vec<Row>>::new();
    for row in source {
        partitions.entry(row.0).or_default().push(row.clone());
    }
    // First, while a replica still lacks the rows that it missed: reads repair.
    let count = select::<(i64,)>(driver, "count(*)", "").await;
    assert_eq!(count, [(source.len() as i64,)]);

    let rows = async |filter: String| select::<Row>(driver, "sensor, at, note", &filter).await;
    for (sensor, mut partition) in partitions {
        partition.sort();
        let of_sensor = format!("WHERE sensor = {sensor}");
        assert_eq!(rows(of_sensor.clone()).await, partition);

        let (low, high) = (sensor as usize, 100 + 3 * sensor as usize);
        let (low_at, high_at) = (partition[low].1, partition[high].1);
        assert_eq!(rows(format!("{of_sensor} AND at = {low_at}")).await, partition[low..=low]);
        assert_eq!(rows(format!("{of_sensor} AND at = {}", low_at + 1)).await, []);

        let slice = format!("{of_sensor} AND at >= {low_at} AND at < {high_at}");
        assert_eq!(rows(slice.clone()).await, partition[low..high]);
        let reversed: Vec<_> = partition[low..high].iter().rev().take(80).cloned().collect();
        assert_eq!(rows(format!("{slice} ORDER BY at DESC LIMIT 80")).await, reversed);
        assert_eq!(select::<(i64,)>(driver, "count(*)", &slice).await, [((high - low) as i64,)]);
    }
}

async fn select<R>(driver: &Session, columns: &str, filter: &str) -> Vec<R>
where
    R: for<'a, 'b> DeserializeRow<'a, 'b> + 'static,
{
    let query = at_quorum(&format!("SELECT {columns} FROM test.readings {filter}"));
    let pages = driver.query_iter(query.with_page_size(64), ()).await.unwrap();
    pages.rows_stream::<R>().unwrap().try_collect().await.unwrap()
}

fn at_quorum(cql: &str) -> Statement {
    let mut statement = Statement::new(cql);
    statement.set_consistency(Consistency::Quorum);
    statement
}
