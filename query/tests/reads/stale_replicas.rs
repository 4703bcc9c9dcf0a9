//! SELECT at QUORUM, on two replicas that have each missed writes that the other took.

use quoit_model::Consistency::All;

use crate::database::Database;

async fn plain_table() -> Database {
    let table = "t (p int, c int, s int STATIC, v int, w int, tags set<int>, PRIMARY KEY (p, c))";
    Database::with_table(3, table).await
}

/// Replaces all that is in the table, on every replica. Reads repair, so each needs this.
async fn reset(database: &Database, assignments: &str) {
    database.cluster.mark_down(&[]);
    database.write(0, All, "TRUNCATE t").await;
    let rows = "p IN (0, 1, 2, 3, 4, 5) AND c IN (0, 1, 2, 3, 4, 5, 6, 7)";
    database.write(0, All, &format!("UPDATE t SET {assignments} WHERE {rows}")).await;
}

async fn numbers(database: &Database, text: &str, page_size: Option<u32>) -> Vec<i64> {
    let rows = database.read_from_pair(text, page_size).await;
    rows.iter().flatten().map(|number| number.parse().unwrap()).collect()
}

const PAGE_SIZES: [Option<u32>; 3] = [None, Some(1), Some(3)];

/// By token, the partitions come in the order 5, 1, 0, 2, 4, 3.
#[tokio::test(start_paused = true)]
async fn r1_limits_and_pages_are_filled_though_each_replica_missed_every_other_delete() {
    let database = plain_table().await;
    for (text, expected) in [
        ("SELECT c FROM t WHERE p = 4 LIMIT 2", &[4, 5][..]),
        ("SELECT c FROM t WHERE p = 4 ORDER BY c DESC LIMIT 2", &[6, 5]),
        ("SELECT p, c FROM t PER PARTITION LIMIT 2", &[4, 4, 4, 5, 3, 4, 3, 5]),
        ("SELECT p, c FROM t WHERE p IN (0, 3, 4) PER PARTITION LIMIT 1", &[3, 4, 4, 4]),
        ("SELECT p, c FROM t LIMIT 4", &[4, 4, 4, 5, 4, 6, 3, 4]),
        ("SELECT DISTINCT p FROM t LIMIT 2", &[4, 3]),
        ("SELECT DISTINCT p FROM t WHERE p IN (0, 1, 2, 3) LIMIT 1", &[3]),
        ("SELECT p, count(*) FROM t GROUP BY p LIMIT 2", &[4, 3, 3, 3]),
        ("SELECT count(*) FROM t", &[6]),
    ] {
        for page_size in PAGE_SIZES {
            reset(&database, "v = 1").await;
            for (node, partitions, rows) in [(0, "5, 0", "0, 2"), (1, "1, 2", "1, 3, 7")] {
                database
                    .write_only_on(node, &format!("DELETE FROM t WHERE p IN ({partitions})"))
                    .await;
                let delete = format!("DELETE FROM t WHERE p IN (3, 4) AND c IN ({rows})");
                database.write_only_on(node, &delete).await;
            }
            assert_eq!(
                numbers(&database, text, page_size).await,
                expected,
                "{text}, by {page_size:?}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn r2_a_filter_is_judged_on_the_merged_row() {
    let database = plain_table().await;
    for (filter, expected) in [
        // Each of these rows matches on the replica that missed a write, and only there.
        ("p = 0 AND c < 3 AND v = 1", &[0, 0][..]),
        ("p = 0 AND c < 3 AND w = 1", &[0, 0, 0, 2]),
        ("p = 0 AND c < 3 AND tags CONTAINS 1", &[0, 0, 0, 2]),
        ("p IN (0, 1) AND c = 0 AND s = 1", &[0, 0]),
        // These match on neither replica alone.
        ("v = 2 AND w = 2", &[0, 1]),
        ("tags CONTAINS 2 AND tags CONTAINS 3", &[0, 1]),
        ("s = 2 AND v = 3", &[1, 5]),
    ] {
        for page_size in PAGE_SIZES {
            reset(&database, "s = 1, v = 1, w = 1, tags = {1}").await;
            for (node, text) in [
                (0, "UPDATE t SET v = 2, tags = {2} WHERE p = 0 AND c = 1"),
                (1, "UPDATE t SET w = 2, tags = tags + {3} WHERE p = 0 AND c = 1"),
                (1, "DELETE v FROM t WHERE p = 0 AND c = 2"),
                (0, "UPDATE t SET s = 2 WHERE p = 1"),
                (1, "UPDATE t SET v = 3 WHERE p = 1 AND c = 5"),
            ] {
                database.write_only_on(node, text).await;
            }
            let text = format!("SELECT p, c FROM t WHERE {filter} ALLOW FILTERING");
            assert_eq!(
                numbers(&database, &text, page_size).await,
                expected,
                "{text}, by {page_size:?}"
            );
        }
    }
}
