use std::time::Duration;

use tokio::time::sleep;

use crate::database::{Database, PLAIN, field};

async fn kept(database: &Database) -> Vec<String> {
    let lines = database.run("LIST DROPPED TABLES").await;
    lines.iter().map(|it| format!("{} {}", field(it, 1), field(it, 3))).collect()
}

#[tokio::test(start_paused = true)]
async fn a_table_comes_back_from_a_truncation_a_drop_and_its_keyspaces_drop() {
    let database = Database::plain().await;
    database.run("CREATE INDEX ON t (v)").await;
    database.run("FLUSH k").await;
    database.only_on(1, "DELETE FROM t WHERE id = 2").await;
    database.run("TRUNCATE t").await;
    database.run("UPDATE t SET v = 'new' WHERE id = 3").await;
    database.refuses("UNDROP TABLE t", "already exists").await;
    database.run("DROP TABLE t").await;
    database.run(PLAIN).await;
    assert!(database.run("SELECT id FROM t").await.is_empty());
    database.run("DROP KEYSPACE k").await;
    assert_eq!(kept(&database).await, ["t truncated", "t dropped", "t dropped"]);

    let listed = database.run("LIST DROPPED TABLES").await;
    database.run(&format!("UNDROP TABLE t NUMBER {} AS first", field(&listed[0], 2))).await;
    database.run(&format!("PURGE TABLE t NUMBER {}", field(&listed[2], 2))).await;
    database.run("UNDROP TABLE t").await;
    assert_eq!(database.run("SELECT id FROM first WHERE v = 'old'").await, ["1"]);
    assert_eq!(database.run("SELECT id, v FROM t").await, ["3 | new"]);
    database.refuses("UNDROP TABLE t AS again", "no dropped or truncated table k.t").await;

    // Its replicas cannot compare their copies here, so it keeps its tombstones.
    let state = database.cluster.nodes[0].metadata().state();
    assert!(!state.may_purge(state.schema.table("k", "first").unwrap().generation));
}

#[tokio::test(start_paused = true)]
async fn its_space_comes_back_after_a_day_or_on_request_or_before_a_disk_is_full() {
    for way in ["day", "request", "disk"] {
        let database = Database::plain().await;
        database.run("FLUSH k").await;
        database.run("DROP TABLE t").await;
        let pass = |hours: i64| {
            database.cluster.machines.iter().for_each(|it| it.shift_clock(hours * 3_600_000_000))
        };
        pass(23);
        sleep(Duration::from_secs(5)).await;
        assert_eq!(database.trees(), [1; 3]);
        match way {
            "day" => pass(2),
            "request" => drop(database.run("PURGE TABLE t").await),
            _ => {
                // A little more than storage keeps free.
                let disk = &database.cluster.machines[2].disk;
                disk.set_capacity(disk.used_bytes() + (34 << 20));
                database.cluster.replicas[2].storage().check_room(0).unwrap();
            }
        }
        sleep(Duration::from_secs(5)).await;
        assert_eq!((database.trees(), kept(&database).await), (vec![0; 3], vec![]), "{way}");
    }
}
