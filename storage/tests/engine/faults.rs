//! Disks that fail, fill and rot.

use std::path::PathBuf;

use quoit_model::Origin;
use quoit_model::data::{Cell, Life, MutationBuilder, Stamp};
use quoit_model::key::Key;
use quoit_model::schema::ColumnId;
use quoit_model::testing::full_scan;
use quoit_platform::FileSystem;

use super::*;

const PAGE: u64 = 4096;

fn row(generation: Generation, number: u32) -> Mutation {
    let stamp = Stamp { timestamp: 1, origin: Origin::CLIENT, life: Life::Forever };
    let cell = Cell { column: ColumnId::FIRST, stamp, value: &number.to_be_bytes() };
    let mut builder = MutationBuilder::default();
    builder.put(&Key::partition(&number.to_be_bytes()).rows(), [cell]).unwrap();
    builder.finish(generation)
}

async fn write_rows(storage: &Storage, numbers: std::ops::Range<u32>) {
    for number in numbers {
        write(storage, &row(TABLE, number)).await.unwrap();
    }
}

fn count(storage: &Storage) -> usize {
    read(storage, &full_scan(TABLE)).len()
}

fn files_named(machine: &Machine, ending: &str) -> Vec<PathBuf> {
    let names = machine.disk.list(Path::new(DIRECTORY)).unwrap();
    names
        .iter()
        .filter(|name| name.ends_with(ending))
        .map(|name| Path::new(DIRECTORY).join(name))
        .collect()
}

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
async fn a_missing_log_segment_or_manifest_stops_the_start() {
    for ending in [".log", "manifest"] {
        let machine = new_machine(0);
        let storage = open(&machine).unwrap();
        write_rows(&storage, 0..3).await;
        storage.flush().await.unwrap();
        storage.close().await;
        machine.disk.remove(files_named(&machine, ending).last().unwrap()).unwrap();
        assert!(matches!(open(&machine), Err(StorageError::Missing(_))), "{ending}");
    }
}

#[tokio::test(start_paused = true)]
async fn d5_a_dropped_table_gives_back_its_files_and_its_log_is_not_kept() {
    let mut machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..25).await;
    let dropped = LiveTables { generations: [].into(), next_generation: Generation(2) };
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
        let outcome =
            open(&machine).and_then(|storage| storage.read(&full_scan(TABLE), Wait::Allowed));
        let error = outcome.expect_err("damage").to_string();
        assert!(error.contains(path.to_str().unwrap()), "{error}");
        flip_bit(&machine, path, offset);
    }
}

#[tokio::test(start_paused = true)]
async fn d7_a_full_disk_refuses_writes_serves_reads_and_resumes() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write_rows(&storage, 0..40).await;
    settle().await;
    machine.disk.set_capacity(machine.disk.used_bytes());
    let mut written = 40;
    let error = loop {
        match write(&storage, &row(TABLE, written)).await {
            Ok(()) => written += 1,
            Err(error) => break error.to_string(),
        }
    };
    assert!(error.contains("no storage space"), "{error}");
    assert_eq!(count(&storage), written as usize);

    machine.disk.set_capacity(usize::MAX);
    settle().await;
    write_rows(&storage, written..written + 40).await;
    assert_eq!(count(&storage), written as usize + 40);
}

#[tokio::test(start_paused = true)]
async fn files_and_log_segments_do_not_pile_up() {
    let machine = new_machine(0);
    let storage = open_with(&machine, Config { file_bytes: 1 << 20, ..TINY }).unwrap();
    write_rows(&storage, 0..600).await;
    settle().await;
    assert!(files_named(&machine, ".sst").len() <= 9 && files_named(&machine, ".log").len() <= 2);
    storage.compact(TABLE).await.unwrap();
    assert_eq!((files_named(&machine, ".sst").len(), count(&storage)), (1, 600));
}
