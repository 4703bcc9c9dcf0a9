//! Reads of whole partitions, which the cache of rows answers, against a plain model.

use quoit_model::data::{Direction, Life, Run, merge_runs};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_model::testing::live_cells;
use quoit_storage::TokenRanges;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::rows::*;
use super::transfers::{copy, only};
use super::*;

const PARTITIONS: u32 = 12;
const ROOMY: Config = Config { cache_bytes: 256 << 10, ..TINY };

fn rows_of(partition: u32) -> ReadRequest {
    read_of(KeyRange::under(key_of(partition)), Direction::Forward, 1000)
}

fn rows_of_at(partition: u32, now: u32) -> ReadRequest {
    ReadRequest { now, ..rows_of(partition) }
}

/// Half of the partitions have only immortal rows.
fn random_mutation(random: &mut StdRng, time: i64, now: u32) -> Mutation {
    let number = random.random_range(0..PARTITIONS);
    let (partition, mut row) = (Key::partition(&number.to_be_bytes()), key_of(number));
    row.push(&[0x40, random.random_range(0..3)]);
    let value = vec![time as u8; *[1, 1, 1, 20, 20, 700].choose(random).unwrap()];
    let expiring = Life::Expiring { ttl: 1, at: now + random.random_range(0..100) };
    match random.random_range(0..if number % 2 == 0 { 10 } else { 6 }) {
        0 => put_at(TABLE, &partition.static_row(), time, Life::Forever, &value),
        1..6 => put_at(TABLE, &row, time, Life::Forever, &value),
        6 => put_at(TABLE, &row, time, expiring, &value),
        7 => put_at(TABLE, &row, time, Life::Deleted { accepted_at: DELETED_AT }, &[]),
        8 => delete(row, time),
        _ => delete(partition, time),
    }
}

fn check(storage: &Storage, request: &ReadRequest, model: &Run) {
    let read = |it: &ReadRequest| storage.read(it, Wait::Allowed);
    let answer = match read(request) {
        Err(StorageError::Damaged { .. }) if storage.has_met_damage() => return,
        answer => answer.unwrap(),
    };
    if answer.cut.is_none() {
        let seen = |answer| live_cells(answer, request.direction, request.now);
        assert_eq!(seen(&answer), seen(&request.answer_from(std::slice::from_ref(model))));
    }
    // With a second range, it goes to the files. Replicas compare digests, so all bytes must agree.
    let (mut uncached, end) = (request.clone(), request.ranges[0].end.clone());
    uncached.ranges.push(KeyRange { start: end.clone(), end });
    if let Ok(expected) = read(&uncached) {
        assert_eq!((&answer.runs[0], answer.cut), (&expected.runs[0], expected.cut));
    }
}

#[tokio::test(start_paused = true)]
async fn cached_rows_agree_through_flushes_purges_expiry_drops_ingests_and_damage() {
    for seed in 0..12 {
        let (random, machine) = (&mut StdRng::seed_from_u64(seed), new_machine(seed));
        let storage = open_with(&machine, if seed % 3 == 0 { TINY } else { ROOMY }).unwrap();
        let (clock, everything) = (machine.platform().clock, KeyRange::all());
        let mut model = Run::default();
        storage.retain(purging_before(DELETED_AT + 1));
        for time in 0..250 {
            let now = clock.unix_seconds();
            let mutation = random_mutation(random, time, now);
            match random.random_range(0..40) {
                0..6 => storage.flush().await.unwrap(),
                6..9 => storage.compact(TABLE).await.unwrap(),
                9..12 => tokio::time::sleep(Duration::from_secs(70)).await,
                12 => {
                    let token = token_of(&key_of(random.random_range(0..PARTITIONS)));
                    // Dropping all takes files away whole, and cuts none.
                    let ranges = [[token..=token].into_iter().collect(), TokenRanges::all()];
                    let ranges = ranges.choose(random).unwrap();
                    storage.drop_ranges(&[TABLE], ranges).await.unwrap();
                    model = only(&model, &ranges.complement());
                }
                13 => {
                    let other = new_machine(seed + 100);
                    let donor = open(&other).unwrap();
                    write(&donor, &mutation).await.unwrap();
                    copy(&[&donor], (&storage, TABLE), &TokenRanges::all(), random).await.unwrap();
                    model = merge_runs([&model, &mutation.run], &everything);
                }
                14 => {
                    settle().await;
                    let Some(file) = storage.files().choose(random).cloned() else { continue };
                    machine.disk.rot(file.path(), random.random_range(12..file.size()) as usize);
                    (0..PARTITIONS).for_each(|it| check(&storage, &rows_of_at(it, now), &model));
                    let lost = file.lost_ranges().unwrap();
                    let copies = lost.iter().map(|range| merge_runs([&model], range));
                    write_all(&storage, copies.flat_map(|it| Mutation::split(TABLE, &it))).await;
                    assert!(storage.replace_damaged(&file, &lost).unwrap());
                }
                _ => {
                    write(&storage, &mutation).await.unwrap();
                    model = merge_runs([&model, &mutation.run], &everything);
                }
            }
            for _ in 0..6 {
                let now = clock.unix_seconds() - *[0, 0, 100].choose(random).unwrap();
                let request = ReadRequest {
                    direction: *[Direction::Forward, Direction::Backward].choose(random).unwrap(),
                    row_limit: *[1, 2, 3, 1000].choose(random).unwrap(),
                    ..rows_of_at(random.random_range(0..PARTITIONS), now)
                };
                check(&storage, &request, &model);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_row_that_has_been_read_needs_no_file_after_a_write_a_flush_and_a_compaction() {
    let machine = new_machine(0);
    let storage = open_with(&machine, ROOMY).unwrap();
    write_rows(&storage, 0..5).await;
    storage.flush().await.unwrap();
    read(&storage, &rows_of(3));

    write(&storage, &put_at(TABLE, &key_of(3), 2, Life::Forever, b"newer")).await.unwrap();
    storage.flush().await.unwrap();
    storage.compact(TABLE).await.unwrap();
    let before = storage.page_reads();
    assert_eq!(read(&storage, &rows_of(3))[0].2, b"newer");
    assert_eq!(storage.page_reads(), before);
}

#[tokio::test(start_paused = true)]
async fn rows_and_pages_together_stay_within_the_cache() {
    let config = Config { memtable_bytes: 4 << 20, block_bytes: 512, file_bytes: 1 << 20, ..ROOMY };
    let machine = new_machine(0);
    let storage = open_with(&machine, config).unwrap();
    write_all(&storage, (0..3000).map(|it| put(TABLE, it, 1, Life::Forever, 200))).await;
    storage.flush().await.unwrap();
    (0..3000).for_each(|it| assert_eq!(read(&storage, &rows_of(it)).len(), 1));
    let usage = storage.usage();
    assert!((usage.cache_capacity / 2..=usage.cache_capacity).contains(&usage.cache_bytes));
}
