//! What an index takes of the disk, and how much of it a lookup reads.

use tokio::time::sleep;

use crate::database::{Database, SECOND, list};

/// How many blocks a query reads, with none in the cache.
async fn blocks_for(database: &mut Database, filter: &str) -> u64 {
    database.compact(database.table().generation).await;
    database.power_cycle().await;
    assert_eq!(database.read(&format!("SELECT p, c FROM t WHERE {filter}")).await, [7, 8]);
    database.blocks_read()
}

#[tokio::test(start_paused = true)]
async fn a_lookup_reads_in_proportion_to_its_matches() {
    let mut database = Database::start(1, 0).await;
    database.fill(100).await;
    database.run("UPDATE t SET v = 1000 WHERE p = 7 AND c = 8").await;
    assert!(blocks_for(&mut database, "v = 1000 ALLOW FILTERING").await > 20);
    for (using, filter) in [("", "v = 1000"), ("USING 'sai'", "v > 999")] {
        database.run(&format!("CREATE INDEX i ON t (v) {using}")).await;
        database.await_build().await;
        let blocks = blocks_for(&mut database, filter).await;
        assert!(blocks <= 4, "{filter}: {blocks} blocks");
        database.run("DROP INDEX i").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_column_that_is_updated_for_ever_does_not_grow_an_index_that_nobody_reads() {
    let database = Database::start(1, 0).await;
    database.fill(1).await;
    database.run("CREATE INDEX ON t (v)").await;
    let mut sizes = Vec::new();
    for value in 0..300 {
        database
            .run(&format!("UPDATE t SET v = {value} WHERE p = 0 AND c IN ({})", list(0..100)))
            .await;
        sleep(SECOND / 2).await;
        if value % 10 == 9 {
            database.storage().flush().await.unwrap();
            sizes.push(database.bytes_of(database.index()));
        }
    }
    let [early, late] = [&sizes[..8], &sizes[22..]].map(|it| it.iter().max().unwrap());
    assert!(*late < 2 * early, "{sizes:?}");
    assert_eq!(database.count("v = 299").await, 100);
}

#[tokio::test(start_paused = true)]
async fn a_lookup_has_the_stale_postings_that_it_meets_removed() {
    let database = Database::start(1, 0).await;
    database.fill(9).await;
    database.run("CREATE INDEX ON t (v)").await;
    database.await_build().await;
    database.run(&format!("DELETE FROM t WHERE p IN ({})", list(0..8))).await;
    let size = async || {
        sleep(3 * SECOND).await;
        database.compact(database.index()).await;
        database.bytes_of(database.index())
    };
    let littered = size().await;
    for value in 0..8 {
        assert_eq!(database.count(&format!("v = {value}")).await, 0);
    }
    let cleaned = size().await;
    assert!(cleaned < littered / 3, "{littered} bytes, and then {cleaned}");
    assert_eq!(database.count("v = 8").await, 100);
}

#[tokio::test(start_paused = true)]
async fn the_postings_of_expired_values_go_with_no_write_and_no_lookup() {
    let database = Database::start(1, 0).await;
    database.fill(0).await;
    database.run("CREATE INDEX ON t (v)").await;
    database
        .run(&format!("UPDATE t USING TTL 5 SET v = 1 WHERE p = 0 AND c IN ({})", list(0..99)))
        .await;
    database.storage().flush().await.unwrap();
    assert!(database.bytes_of(database.index()) > 0);
    sleep(200 * SECOND).await;
    database.raise_horizon().await;
    sleep(410 * SECOND).await;
    database.compact(database.index()).await;
    assert_eq!(database.bytes_of(database.index()), 0);
}

#[tokio::test(start_paused = true)]
async fn dropping_an_index_or_truncating_its_table_gives_the_space_back() {
    for statement in ["DROP INDEX i", "TRUNCATE t"] {
        let database = Database::start(1, 0).await;
        database.fill(5).await;
        database.run("CREATE INDEX i ON t (v)").await;
        database.await_build().await;
        database.storage().flush().await.unwrap();
        let tree = database.index();
        assert!(database.bytes_of(tree) > 0);
        database.run(statement).await;
        sleep(SECOND).await;
        assert_eq!(database.bytes_of(tree), 0, "{statement}");
    }
}
