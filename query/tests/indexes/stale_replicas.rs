//! Lookups at QUORUM, on two replicas that have each missed writes that the other took.

use quoit_model::Consistency::{All, One, Quorum};

use tokio::time::sleep;

use crate::database::{Database, SECOND, list};

/// Six partitions of eight rows with `v = 1` and `tags = {1}`. Then nodes 0 and 1 each take some
/// writes alone, and node 2 is down. By token, the partitions come in the order 5, 1, 0, 2, 4, 3.
async fn diverged(writes: &[(usize, &str)]) -> Database {
    let mut database = Database::start(3, 0).await;
    database.run("CREATE TABLE t (p int, c int, v int, tags set<int>, PRIMARY KEY (p, c))").await;
    database.run("CREATE INDEX ON t (v)").await;
    database.run("CREATE INDEX ON t (tags)").await;
    database.level = All;
    let rows = format!("p IN ({}) AND c IN ({})", list(0..6), list(0..8));
    database.run(&format!("UPDATE t USING TIMESTAMP 1 SET v = 1, tags = {{1}} WHERE {rows}")).await;
    for &(node, text) in writes {
        database.cluster.mark_down(&[1 - node, 2]);
        (database.level, database.through) = (One, node);
        database.run(text).await;
        sleep(SECOND).await;
    }
    database.cluster.mark_down(&[2]);
    (database.level, database.through) = (Quorum, 0);
    database
}

#[tokio::test(start_paused = true)]
async fn r1_a_lookup_fills_its_pages_in_order_though_each_replica_has_other_matches() {
    let writes = [
        (0, "UPDATE t SET v = 2 WHERE p IN (5, 1) AND c IN (0, 2, 4)"),
        (1, "UPDATE t SET v = 2 WHERE p IN (1, 3) AND c IN (1, 7)"),
        (1, "DELETE FROM t WHERE p = 5"),
    ];
    for size in [None, Some(1), Some(2)] {
        let database = diverged(&writes).await;
        let found = database.try_read("SELECT p, c FROM t WHERE v = 2 LIMIT 6", size).await;
        assert_eq!(found.unwrap(), [1, 0, 1, 1, 1, 2, 1, 4, 1, 7, 3, 1], "by {size:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn r2_an_indexed_value_is_judged_on_the_merged_row() {
    let writes = [
        (0, "UPDATE t SET v = 2 WHERE p = 0 AND c IN (0, 1)"),
        (1, "UPDATE t SET v = 3, tags = {3} WHERE p = 0 AND c = 1"),
        (1, "UPDATE t SET tags = tags + {3} WHERE p = 0 AND c IN (0, 5)"),
        (1, "DELETE FROM t WHERE p = 0 AND c > 5"),
    ];
    for (filter, expected) in [
        // Each replica has rows that match only because it missed a write.
        ("p = 0 AND v = 1", &[2, 3, 4, 5][..]),
        ("v = 2", &[0]),
        ("p = 0 AND tags CONTAINS 1", &[0, 2, 3, 4, 5]),
        // These match only on the replica that does not coordinate, or on neither alone.
        ("v = 3", &[1]),
        ("v = 2 AND tags CONTAINS 3 ALLOW FILTERING", &[0]),
    ] {
        let found = diverged(&writes).await.read(&format!("SELECT c FROM t WHERE {filter}")).await;
        assert_eq!(found, expected, "{filter}");
    }
}
