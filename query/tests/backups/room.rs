//! Dropped tables give way when their room is needed, and no further.

use std::time::Duration;

use quoit_metadata::{AsideChange, Restore, RingChange};
use quoit_model::schema::Keyspace;
use quoit_storage::{Cut, Scrutiny, TokenRanges};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use uuid::Uuid;

use crate::database::{Database, PLAIN, Place};

const MIB: usize = 1 << 20;

/// One node, with 4 MiB in the table `big` and a row in `t`. The table `empty` has no file.
async fn one_node() -> Database {
    let (database, mut random) = (Database::empty(1, 0).await, StdRng::seed_from_u64(0));
    let replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}";
    database.run(&format!("CREATE KEYSPACE k WITH replication = {replication}")).await;
    for name in ["empty", "big", "t"] {
        database.run(&PLAIN.replace(" t ", &format!(" {name} "))).await;
    }
    for id in 0..32 {
        let text = String::from_iter((0..MIB / 8).map(|_| random.random_range('('..='~')));
        database.run(&format!("UPDATE big SET v = '{text}' WHERE id = {id}")).await;
    }
    database.run("UPDATE t SET v = 'old' WHERE id = 1").await;
    database.run("FLUSH k").await;
    database
}

/// Shrinks the first node's disk until just this much may be written, and lets the node notice.
async fn leave_spare(database: &Database, bytes: usize) {
    sleep(Duration::from_secs(5)).await;
    let (disk, storage) =
        (&database.cluster.machines[0].disk, database.cluster.replicas[0].storage());
    (disk.used_bytes()..).step_by(MIB / 16).find(|&capacity| {
        disk.set_capacity(capacity);
        storage.check_room(bytes as u64).is_ok()
    });
    sleep(Duration::from_secs(5)).await;
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_takes_only_the_dropped_tables_that_help() {
    let database = one_node().await;
    for name in ["empty", "big", "t"] {
        database.run(&format!("DROP TABLE {name}")).await;
    }
    leave_spare(&database, 3 * MIB).await;
    assert_eq!(database.kept().await, ["empty dropped", "t dropped"]);
}

#[tokio::test(start_paused = true)]
async fn a_restore_takes_the_room_of_a_dropped_table_but_an_undrop_never_does() {
    let (database, place) = (one_node().await, Place::new());
    database.run(&format!("SNAPSHOT k TO {place}")).await;
    let restore = format!("RESTORE TABLE big AS copy FROM {place}");
    database.run("DROP TABLE t").await;
    // It needs twice the table's size.
    leave_spare(&database, 6 * MIB).await;
    database.refuses(&restore, "spare").await;
    assert_eq!(database.kept().await, ["t dropped"], "it would not have been enough");

    database.run("UNDROP TABLE t").await;
    sleep(Duration::from_secs(10)).await;
    database.run("DROP TABLE big").await;
    database.run("DROP TABLE t").await;
    leave_spare(&database, 6 * MIB).await;
    database.refuses("UNDROP TABLE big", "spare").await;
    sleep(Duration::from_secs(10)).await;
    assert_eq!(database.kept().await, ["big dropped", "t dropped"]);

    database.run(&restore).await;
    assert_eq!(database.run("SELECT count(*) FROM copy").await, ["32"]);
    assert_eq!(database.kept().await, ["t dropped"]);
}

#[tokio::test(start_paused = true)]
async fn a_move_takes_the_room_of_a_dropped_table_and_does_not_wait_to_carry_one() {
    let database = one_node().await;
    let (metadata, storage) =
        (database.cluster.nodes[0].metadata(), database.cluster.replicas[0].storage());
    let [empty, big, live] =
        ["empty", "big", "t"].map(|it| metadata.state().schema.table("k", it).unwrap().generation);
    let all = TokenRanges::all();
    let files = storage.export(big, &all, Cut::Exact).await.unwrap().description().clone();
    let receive = async |table| {
        let fits = storage.ingest(table, all.clone(), files.clone(), Scrutiny::Checksums).is_ok();
        sleep(Duration::from_secs(5)).await;
        (fits, database.kept().await.len())
    };
    database.run("DROP TABLE big").await;
    database.run("DROP TABLE empty").await;
    leave_spare(&database, 6 * MIB).await;
    metadata.change_ring(RingChange::Weight(database.cluster.id(0), 2.0)).await.unwrap();
    metadata.begin_move().await.unwrap();
    assert_eq!(receive(empty).await, (false, 1));
    assert_eq!(database.kept().await, ["big dropped"]);
    assert_eq!(receive(live).await, (false, 0));
    assert_eq!(receive(live).await, (true, 0));
}

#[tokio::test(start_paused = true)]
async fn a_table_outlasts_its_day_and_a_full_disk_while_it_is_being_undropped() {
    let database = Database::plain().await;
    database.run("FLUSH k").await;
    database.run("DROP TABLE t").await;
    // Its node is frozen, so the undrop stays as it is for a minute.
    let (metadata, driver) = (database.cluster.nodes[0].metadata(), database.cluster.id(2));
    database.cluster.machines[2].set_frozen(true);
    sleep(Duration::from_secs(10)).await;
    let dropped = metadata.state().aside.dropped[0].clone();
    let tables = [("t".into(), dropped.table.clone())].into();
    let (id, keyspaces) = (Uuid::max(), vec![Keyspace { tables, ..dropped.keyspace.clone() }]);
    let undrop =
        Restore { id, driver, keyspaces, sources: [].into(), is_undrop: true, overwrite: false };
    metadata.change_aside(AsideChange::BeginRestore(undrop)).await.unwrap();

    database.cluster.machines.iter().for_each(|it| it.shift_clock(25 * 3_600_000_000));
    leave_spare(&database, MIB).await;
    assert_eq!(database.kept().await, ["t dropped"]);
    metadata.change_aside(AsideChange::AbandonRestore(id)).await.unwrap();
    sleep(Duration::from_secs(10)).await;
    assert!(database.kept().await.is_empty());
}
