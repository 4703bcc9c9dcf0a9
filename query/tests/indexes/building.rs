//! Builds, with what can go wrong during one, and what calls for another.

use std::path::Path;
use std::time::Duration;

use quoit_model::key::KeyRange;
use quoit_storage::{ExcerptOptions, TableFile};
use tokio::time::sleep;

use crate::database::{Database, SECOND};

const MILLISECOND: Duration = Duration::from_millis(1);

async fn assert_whole(database: &Database, partitions: i64) {
    for p in 0..partitions {
        assert_eq!(database.count(&format!("v = {p}")).await, 100, "partition {p}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_power_cut_at_any_step_of_a_build_loses_no_row_old_or_new() {
    let mut database = Database::start(1, 0).await;
    database.fill(25).await;
    for changes in 0.. {
        database.run("CREATE INDEX i ON t (v)").await;
        database.run(&format!("UPDATE t SET v = 99 WHERE p = {} AND c = -1", changes % 25)).await;
        let disk = database.cluster.machines[0].disk.clone();
        disk.cut_power_after(changes);
        sleep(100 * MILLISECOND).await;
        let has_outlasted_build = disk.has_power();
        database.power_cycle().await;

        assert_eq!(database.count("v = 99").await, 25.min(changes as i64 + 1));
        assert_whole(&database, 25).await;
        if has_outlasted_build {
            return assert!(changes > 5);
        }
        database.run("DROP INDEX i").await;
    }
}

#[tokio::test(start_paused = true)]
async fn writes_during_a_build_are_found_on_either_side_of_its_scan() {
    let database = Database::start(1, 1).await;
    database.fill(50).await;
    database.cluster.machines[0].set_slow(true);
    let write = async {
        let mut count = 0;
        while database.table().indexes.is_empty() || !database.has_built() {
            database.run(&format!("UPDATE t SET v = 99 WHERE p = {count} AND c = -1")).await;
            sleep(MILLISECOND).await;
            count += 1;
        }
        count
    };
    let (count, ()) = tokio::join!(write, database.run("CREATE INDEX ON t (v)"));
    assert!(count > 3, "{count}");
    assert_eq!(database.count("v = 99").await, count);
}

/// Spoils a block in the middle of a tree. The same call mends it again.
async fn rot(database: &mut Database, file: &TableFile) {
    database.cluster.machines[0].disk.rot(file.path(), file.size() as usize / 2);
    database.power_cycle().await;
}

#[tokio::test(start_paused = true)]
async fn a_build_waits_at_damage_in_the_table_and_goes_on_from_there_after_a_restart() {
    let mut database = Database::start(1, 2).await;
    database.fill(100).await;
    let file = database.compact(database.table().generation).await.unwrap();
    rot(&mut database, &file).await;
    database.run("CREATE INDEX by_v ON t (v)").await;
    let error = database.try_read("SELECT p FROM t WHERE v = 1", None).await.unwrap_err();
    assert!(error.to_string().contains("not finished building the index by_v"), "{error}");

    rot(&mut database, &file).await;
    database.await_build().await;
    let resumed = database.blocks_read();
    assert_whole(&database, 100).await;
    database.run("DROP INDEX by_v").await;
    database.power_cycle().await;
    database.run("CREATE INDEX ON t (v)").await;
    database.await_build().await;
    let whole = database.blocks_read();
    assert!(resumed < whole * 3 / 4, "{resumed} blocks of {whole}");
}

#[tokio::test(start_paused = true)]
async fn d6_a_damaged_index_is_never_taken_for_no_match_and_is_built_again() {
    let mut database = Database::start(1, 3).await;
    database.fill(30).await;
    database.run("CREATE INDEX ON t (v)").await;
    database.await_build().await;
    let file = database.compact(database.index()).await.unwrap();
    rot(&mut database, &file).await;

    assert_whole(&database, 30).await;
    assert_eq!(database.cluster.replicas[0].activity().indexes_built.get(), 1);
    assert!(database.storage().verify(&[database.index()]).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_set_back_hides_no_row_even_if_the_record_is_lost() {
    for is_record_lost in [false, true] {
        let mut database = Database::start(1, 4).await;
        database.fill(1).await;
        database.run("CREATE INDEX ON t (v)").await;
        database.await_build().await;
        database.run("DELETE FROM t WHERE p = 0 AND c >= 50 AND c < 100").await;
        assert_eq!(database.count("v = 0").await, 50);
        sleep(3 * SECOND).await;
        database.storage().flush().await.unwrap();

        let machine = &database.cluster.machines[0];
        machine.shift_clock(-3_600_000_000);
        if is_record_lost {
            machine.disk.rot(Path::new("/tables/indexes"), 20);
        }
        database.power_cycle().await;
        database.run("UPDATE t USING TIMESTAMP 9 SET v = 0 WHERE p = 0 AND c = 200").await;
        assert_eq!(database.count("v = 0").await, 51);
    }
}

#[tokio::test(start_paused = true)]
async fn d6_a_value_that_returns_when_its_table_is_mended_is_indexed_again() {
    let mut database = Database::start(1, 5).await;
    database.fill(1).await;
    database.run("CREATE INDEX ON t (v)").await;
    let table = database.table().generation;
    database.compact(table).await;
    database.await_build().await;
    database.run("DELETE FROM t WHERE p = 0 AND c >= 90").await;
    database.storage().flush().await.unwrap();
    assert_eq!(database.count("v = 0").await, 90);
    sleep(3 * SECOND).await;
    database.storage().sync().await.unwrap();
    let newest = |database: &Database| {
        let files = database.storage().files().into_iter().filter(|it| it.generation == table);
        files.max_by_key(TableFile::number).unwrap()
    };
    database.cluster.machines[0].disk.rot(newest(&database).path(), 20);
    database.power_cycle().await;

    // What mending does, where no other replica has the delete.
    let (file, storage) = (newest(&database), database.storage());
    let options = ExcerptOptions { entries: 1000, expired_by: 0, may_use_cache: false };
    let sound = storage.excerpt(table, &KeyRange::all(), options).unwrap().run;
    database.cluster.replicas[0].reindex(table, &sound).await.unwrap();
    sleep(3 * SECOND).await;
    assert!(storage.replace_damaged(&file, &file.lost_ranges().unwrap()).unwrap());
    assert_eq!(database.count("v = 0").await, 100);
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_ahead_for_a_while_hides_no_row_from_a_sweep_or_a_build() {
    const TWO_DAYS: i64 = 2 * 86_400_000_000;
    for is_built_meanwhile in [false, true] {
        let database = Database::start(1, 6).await;
        database.fill(0).await;
        database.run("UPDATE t USING TTL 86400 SET v = 1 WHERE p = 0 AND c = 0").await;
        if !is_built_meanwhile {
            database.run("CREATE INDEX ON t (v)").await;
            database.await_build().await;
        }
        database.cluster.machines[0].shift_clock(TWO_DAYS);
        database.run("CREATE INDEX IF NOT EXISTS ON t (v)").await;
        assert_eq!(database.count("v = 1").await, 0);
        sleep(3 * SECOND).await;
        database.cluster.machines[0].shift_clock(-TWO_DAYS);
        assert_eq!([database.count("p = 0").await, database.count("v = 1").await], [1, 1]);
    }
}
