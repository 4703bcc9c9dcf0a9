//! Disks that fail, fill and rot.

use std::path::PathBuf;

use quoit_model::data::Life;
use quoit_model::testing::full_scan;
use quoit_platform::FileSystem;

use super::rows::*;
use super::*;

const PAGE: u64 = 4096;

fn flip_bit(machine: &Machine, path: &Path, offset: u64) {
    let byte = machine.disk.read(path).unwrap()[offset as usize];
    let file = machine.disk.open(path).unwrap();
    file.write_at(&[byte ^ 4], offset).and_then(|()| file.sync()).unwrap();
}

#[tokio::test(start_paused = true)]
async fn d2_a_failed_sync_is_never_retried_and_stops_all_acknowledgements() {
    let mut machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..3).await;
    machine.disk.fail_next_sync();
    for number in 3..6 {
        let error = write(&storage, &row(TABLE, number)).await.unwrap_err();
        assert!(matches!(error, StorageError::LogFailed(_)), "{error}");
    }
    assert_eq!(count(&storage), 3);

    machine.power_cycle();
    let storage = open(&machine).unwrap();
    write_rows(&storage, 6..7).await;
    assert_eq!(count(&storage), 4);
}

#[tokio::test(start_paused = true)]
async fn d2_a_failed_uncached_write_counts_as_a_failed_sync() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..3).await;
    machine.disk.fail_next_uncached_write();
    for number in 3..5 {
        let error = write(&storage, &row(TABLE, number)).await.unwrap_err();
        assert!(matches!(error, StorageError::LogFailed(_)), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn d3_damage_to_any_acknowledged_group_stops_the_start() {
    for (group, within) in [(1, 3), (2, 40), (3, 3), (3, 40)] {
        let machine = new_machine(0);
        let storage = open(&machine).unwrap();
        write_rows(&storage, 0..3).await;
        storage.close().await;
        let log = &files_named(&machine, ".log")[0];
        flip_bit(&machine, log, group * PAGE + within);
        let error = open(&machine).err().expect("damage").to_string();
        assert!(
            error.contains(&format!("{} is damaged at byte {}", log.display(), group * PAGE)),
            "{error}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn d3_an_idle_node_vouches_for_its_last_group() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..3).await;
    settle().await;
    flip_bit(&machine, &files_named(&machine, ".log")[0], 3 * PAGE + 40);
    assert!(matches!(open(&machine), Err(StorageError::Damaged { .. })));
}

#[tokio::test(start_paused = true)]
async fn a_missing_file_stops_the_start() {
    for (rows, ending) in [(3, ".log"), (12, ".log"), (12, ".sst"), (3, "manifest")] {
        let machine = new_machine(0);
        let storage = open(&machine).unwrap();
        write_rows(&storage, 0..rows).await;
        storage.close().await;
        let path = files_named(&machine, ending).pop().unwrap();
        machine.disk.remove(&path).unwrap();
        assert!(matches!(open(&machine), Err(StorageError::Missing(missing)) if missing == path));
    }
}

#[tokio::test(start_paused = true)]
async fn d7_a_node_restarts_and_serves_reads_with_not_a_byte_free() {
    let mut machine = new_machine(0);
    write_rows(&open(&machine).unwrap(), 0..15).await;
    machine.power_cycle();
    machine.disk.set_capacity(0);
    let storage = open(&machine).unwrap();
    assert_eq!(count(&storage), 15);
    assert!(matches!(storage.compact(TABLE).await, Err(StorageError::DiskFull(0))));
}

#[tokio::test(start_paused = true)]
async fn d5_a_dropped_table_gives_back_its_files_and_its_log_is_not_kept() {
    let mut machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..25).await;
    let dropped = Retention { next_generation: Generation(2), ..Retention::default() };
    storage.retain(dropped.clone());
    settle().await;
    assert_eq!(files_named(&machine, ".sst"), [] as [PathBuf; 0]);

    machine.power_cycle();
    let storage = Storage::open(&machine.platform(), Path::new(DIRECTORY), TINY, dropped).unwrap();
    write(&storage, &row(Generation(2), 0)).await.unwrap();
    storage.flush().await.unwrap();
    assert_eq!((count(&storage), read(&storage, &full_scan(Generation(2))).len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn d6_any_rotten_byte_of_an_sstable_is_an_error_and_never_a_missing_row() {
    let mut machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..5).await;
    storage.flush().await.unwrap();
    let path = &files_named(&machine, ".sst")[0];
    for offset in 0..machine.disk.read(path).unwrap().len() as u64 {
        machine.power_cycle();
        flip_bit(&machine, path, offset);
        let errors = match open(&machine) {
            Ok(storage) => [
                storage.read(&full_scan(TABLE), Wait::Allowed).unwrap_err(),
                storage.verify(&[TABLE]).remove(0),
            ],
            Err(error) => [error.clone(), error],
        };
        assert!(
            errors.iter().all(|error| error.to_string().contains(path.to_str().unwrap())),
            "{errors:?}"
        );
        flip_bit(&machine, path, offset);
    }
}

#[tokio::test(start_paused = true)]
async fn d7_a_full_disk_refuses_writes_serves_reads_and_resumes() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..40).await;
    settle().await;
    machine.disk.set_capacity(machine.disk.used_bytes() + (12 << 10));
    let mut written = 40;
    let error = loop {
        match write(&storage, &row(TABLE, written)).await {
            Ok(()) => written += 1,
            Err(error) => break error.to_string(),
        }
    };
    assert!(error.contains("the disk is full"), "{error}");
    assert_eq!(count(&storage), written as usize);

    machine.disk.set_capacity(usize::MAX);
    settle().await;
    write_rows(&storage, written..written + 40).await;
    assert_eq!(count(&storage), written as usize + 40);
}

#[tokio::test(start_paused = true)]
async fn d7_a_node_that_has_filled_its_disk_can_restart_compact_and_drop() {
    let mut machine = new_machine(0);
    machine.disk.set_capacity(400 << 10);
    let (storage, mut written) = (open(&machine).unwrap(), 0);
    while write(&storage, &put(TABLE, written, 1, Life::Forever, 500)).await.is_ok() {
        written += 1;
    }
    machine.power_cycle();
    let storage = open(&machine).unwrap();
    storage.flush().await.unwrap();
    storage.compact(TABLE).await.unwrap();
    assert!(written > 100 && count(&storage) == written as usize, "{written}");

    storage.retain(Retention {
        horizons: [].into(),
        next_generation: Generation(2),
        ..Retention::default()
    });
    settle().await;
    write(&storage, &row(Generation(2), 0)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn d6_a_damaged_file_is_kept_and_the_others_go_on_being_compacted() {
    let machine = new_machine(0);
    let storage = open_with(&machine, Config { file_bytes: 1 << 20, ..TINY }).unwrap();
    write_rows(&storage, 0..5).await;
    storage.flush().await.unwrap();
    let damaged = &files_named(&machine, ".sst")[0];
    flip_bit(&machine, damaged, 20);
    for batch in 1..40 {
        write_rows(&storage, batch * 5..batch * 5 + 5).await;
        storage.flush().await.unwrap();
        settle().await;
    }
    let files = files_named(&machine, ".sst");
    assert!(files.contains(damaged) && files.len() < 10, "{files:?}");
    assert_eq!(storage.table_stats()[&TABLE].damaged_files, 1);
    assert!(matches!(storage.compact(TABLE).await, Err(StorageError::Damaged { .. })));
}

#[tokio::test(start_paused = true)]
async fn a_file_of_an_unknown_version_is_refused_by_name_and_nothing_is_touched() {
    for (ending, version) in [(".log", 5), (".sst", 6), ("manifest", 6)] {
        let machine = new_machine(0);
        let storage = open(&machine).unwrap();
        write_rows(&storage, 0..3).await;
        storage.flush().await.unwrap();
        write_rows(&storage, 3..4).await;
        storage.close().await;
        let path = files_named(&machine, ending).pop().unwrap();
        flip_bit(&machine, &path, 8);
        let contents = || {
            files_named(&machine, "")
                .iter()
                .map(|path| machine.disk.read(path).unwrap())
                .collect::<Vec<_>>()
        };
        let before = contents();
        let error = open(&machine).err().expect("a refusal").to_string();
        assert!(
            error.contains(path.to_str().unwrap())
                && error.contains(&format!("format version {version}")),
            "{error}"
        );
        assert_eq!(contents(), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_compaction_that_is_asked_for_fails_while_the_disk_does() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..3).await;
    storage.flush().await.unwrap();
    machine.disk.cut_power_after(0);
    let outcome = tokio::time::timeout(Duration::from_secs(3600), storage.compact(TABLE)).await;
    assert!(matches!(outcome, Ok(Err(StorageError::Io { .. }))), "{outcome:?}");
}

#[tokio::test(start_paused = true)]
async fn a_full_quota_refuses_writes_as_a_full_disk_does() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    machine.disk.set_quota(machine.disk.used_bytes());
    let error = write(&storage, &row(TABLE, 0)).await.unwrap_err();
    assert!(matches!(error, StorageError::DiskFull(0)), "{error}");

    machine.disk.set_quota(usize::MAX);
    write_rows(&storage, 0..3).await;
    assert_eq!(count(&storage), 3);
}

#[tokio::test(start_paused = true)]
async fn a_log_that_is_cut_at_its_damage_gives_up_only_the_writes_from_there_on() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..3).await;
    storage.close().await;
    flip_bit(&machine, &files_named(&machine, ".log")[0], 2 * PAGE + 40);
    let Err(StorageError::Damaged { path, offset, .. }) = open(&machine) else {
        panic!("the damage went unnoticed");
    };

    let mut bytes = machine.disk.read(&path).unwrap();
    bytes.truncate(offset as usize);
    bytes.extend([0; 2 * PAGE as usize]);
    machine.disk.create(&path).unwrap().write_at(&bytes, 0).unwrap();
    assert_eq!(count(&open(&machine).unwrap()), 1);
}
