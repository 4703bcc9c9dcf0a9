//! What compaction lets go of and what it keeps, and how much of the disk a read touches.

use quoit_model::data::{Direction, Life};
use quoit_model::key::{Key, KeyRange};

use super::rows::*;
use super::*;

const SMALL: Config = Config {
    memtable_bytes: 128 << 10,
    cache_bytes: 1 << 20,
    block_bytes: 1 << 10,
    file_bytes: 64 << 10,
    ..TINY
};

fn bytes(storage: &Storage) -> u64 {
    storage.table_stats().get(&TABLE).map_or(0, |stats| stats.bytes)
}

fn rows_at(timestamp: i64, life: Life) -> impl Iterator<Item = Mutation> {
    (0..4000).map(move |number| put(TABLE, number, timestamp, life, 200))
}

fn queue_row(number: u32) -> Key {
    let mut key = Key::partition(b"queue").rows();
    key.push(&(0x4000_0000 | number).to_be_bytes());
    key
}

async fn flush_and_settle(storage: &Storage) {
    storage.flush().await.unwrap();
    settle().await;
}

/// Lets the time pass after which an idle table is looked at again.
async fn wait_for_survey(storage: &Storage, horizon: u32) {
    tokio::time::sleep(Duration::from_secs(601)).await;
    storage.retain(purging_before(horizon));
    settle().await;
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

#[tokio::test(start_paused = true)]
async fn overwrites_never_double_the_disk_in_use() {
    let machine = new_machine(0);
    let storage = open_with(&machine, SMALL).unwrap();
    write_all(&storage, rows_at(0, Life::Forever)).await;
    flush_and_settle(&storage).await;
    let live = bytes(&storage);
    for timestamp in 1..6 {
        for part in Vec::from_iter(rows_at(timestamp, Life::Forever)).chunks(400) {
            write_all(&storage, part.to_vec()).await;
            assert!(bytes(&storage) < live * 19 / 10, "{} of {live}", bytes(&storage));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn deleted_and_expired_data_turns_into_space_by_itself() {
    for expires in [false, true] {
        let machine = new_machine(0);
        let storage = open_with(&machine, SMALL).unwrap();
        let soon = machine.platform().clock.unix_seconds() + 100;
        write_all(
            &storage,
            rows_at(1, if expires { Life::Expiring { ttl: 100, at: soon } } else { Life::Forever }),
        )
        .await;
        flush_and_settle(&storage).await;
        let full = bytes(&storage);
        if !expires {
            write_all(&storage, (0..4000).map(|number| delete(key_of(number), 2))).await;
            flush_and_settle(&storage).await;
        }
        wait_for_survey(&storage, 0).await;
        assert!((1..full / 3).contains(&bytes(&storage)), "{} of {full}", bytes(&storage));
        wait_for_survey(&storage, soon + 1).await;
        assert_eq!(files_named(&machine, ".sst").len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tombstone_stays_until_the_horizon_has_passed_it() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write(&storage, &delete(key_of(0), 2)).await.unwrap();
    storage.flush().await.unwrap();
    for (horizon, is_kept) in [(DELETED_AT, true), (DELETED_AT + 1, false)] {
        storage.retain(purging_before(horizon));
        storage.compact(TABLE).await.unwrap();
        assert_eq!(bytes(&storage) > 0, is_kept);
    }
}

#[tokio::test(start_paused = true)]
async fn t3_a_tombstone_stays_while_what_it_covers_is_in_a_memtable() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    write(&storage, &delete(key_of(0), 2)).await.unwrap();
    storage.flush().await.unwrap();
    write_rows(&storage, 0..1).await;
    storage.retain(purging_before(u32::MAX));
    storage.compact(TABLE).await.unwrap();
    assert_eq!(count(&storage), 0);
}

#[tokio::test(start_paused = true)]
async fn t3_a_tombstone_stays_while_what_it_covers_is_in_another_file() {
    let machine = new_machine(0);
    let storage = open_with(&machine, SMALL).unwrap();
    storage.retain(purging_before(u32::MAX));
    write_all(&storage, rows_at(1, Life::Forever)).await;
    flush_and_settle(&storage).await;
    storage.compact(TABLE).await.unwrap();
    let files = storage.table_stats()[&TABLE].files;
    for number in 0..4 {
        write(&storage, &delete(key_of(number), 2)).await.unwrap();
        flush_and_settle(&storage).await;
    }
    // The four small layers have been merged, without the large one.
    assert_eq!((storage.table_stats()[&TABLE].files, count(&storage)), (files + 1, 3996));
}

#[tokio::test(start_paused = true)]
async fn d4_a_quiet_table_keeps_no_log_that_would_replay_a_purged_row() {
    let mut machine = new_machine(0);
    let storage = open(&machine).unwrap();
    storage.retain(purging_before(u32::MAX));
    write_all(&storage, [row(Generation(2), 0), row(TABLE, 0)]).await;
    storage.flush().await.unwrap();
    write(&storage, &delete(key_of(0), 2)).await.unwrap();
    storage.flush().await.unwrap();
    storage.compact(TABLE).await.unwrap();
    assert_eq!(bytes(&storage), 0);

    machine.power_cycle();
    let storage = open(&machine).unwrap();
    let quiet = read(&storage, &quoit_model::testing::full_scan(Generation(2)));
    assert_eq!((count(&storage), quiet.len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn t4_a_read_pages_past_a_million_tombstones_in_small_answers() {
    let machine = new_machine(0);
    let storage = open_with(&machine, Config::for_node(256 << 20, 1 << 40)).unwrap();
    for thousand in 0..1000 {
        let mut run = quoit_model::data::RunBuilder::default();
        for key in (0..1000).map(|number| queue_row(thousand * 1000 + number)) {
            run.cover_from(
                &key,
                Some(quoit_model::data::Deletion { timestamp: 1, accepted_at: DELETED_AT }),
            );
            run.cover_from(&key.after(), None);
        }
        write(&storage, &Mutation { generation: TABLE, run: run.finish() }).await.unwrap();
    }
    write(&storage, &put_at(TABLE, &queue_row(1_000_000), 1, Life::Forever, b"head"))
        .await
        .unwrap();

    let request = read_of(KeyRange::under(Key::partition(b"queue")), Direction::Forward, 1);
    let seen = read_all(&request, |rest| {
        let answer = storage.read(rest, Wait::Allowed).unwrap();
        assert!(answer.runs[0].bytes().len() < 1_100_000);
        answer
    });
    assert_eq!(seen.iter().map(|(_, _, value)| &value[..]).collect::<Vec<_>>(), [b"head"]);
}

/// The disk reads that `requests` take, once the section pages that they need are in the cache.
fn disk_reads(
    machine: &Machine,
    storage: &Storage,
    warm_up: &ReadRequest,
    request: &ReadRequest,
) -> u64 {
    storage.read(warm_up, Wait::Allowed).unwrap();
    let before = machine.disk.reads();
    assert!(!storage.read(request, Wait::Allowed).unwrap().runs[0].is_empty());
    machine.disk.reads() - before
}

#[tokio::test(start_paused = true)]
async fn a_read_of_an_overwritten_row_stops_at_the_newest_file() {
    let machine = new_machine(0);
    let storage = open_with(&machine, Config { file_bytes: 1 << 20, ..SMALL }).unwrap();
    for timestamp in 1..=3 {
        let others = (1..200).map(|number| {
            put(TABLE, timestamp as u32 * 1000 + number, timestamp, Life::Forever, 200)
        });
        write_all(&storage, others.chain([put(TABLE, 0, timestamp, Life::Forever, 200)])).await;
        flush_and_settle(&storage).await;
    }
    let [absent, overwritten] =
        [9, 0].map(|number| read_of(KeyRange::under(key_of(number)), Direction::Forward, 1));
    assert_eq!(storage.table_stats()[&TABLE].files, 3);
    assert_eq!(disk_reads(&machine, &storage, &absent, &overwritten), 1);
    assert_eq!(storage.page_reads().blocks, 1);
}

#[tokio::test(start_paused = true)]
async fn a_slice_of_a_wide_partition_reads_only_its_own_blocks_either_way() {
    let machine = new_machine(0);
    let storage = open_with(&machine, SMALL).unwrap();
    write_all(
        &storage,
        (0..20_000).map(|number| put_at(TABLE, &queue_row(number), 1, Life::Forever, b"12345678")),
    )
    .await;
    flush_and_settle(&storage).await;
    let slice = |rows: std::ops::Range<u32>, direction| {
        read_of(
            KeyRange { start: queue_row(rows.start), end: queue_row(rows.end) },
            direction,
            1000,
        )
    };
    for (from, direction) in [(5000, Direction::Forward), (15_000, Direction::Backward)] {
        let reads = disk_reads(
            &machine,
            &storage,
            &slice(from - 50..from - 49, direction),
            &slice(from..from + 100, direction),
        );
        assert!(reads <= 8, "{reads}");
    }
}
