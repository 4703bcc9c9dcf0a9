//! Random histories against a plain model.

use futures::future::join_all;
use quoit_model::data::{Run, merge_runs};
use quoit_model::key::KeyRange;
use quoit_model::testing::{Oracle, Write, full_scan, horizon_at, random_read};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

#[tokio::test(start_paused = true)]
async fn reads_agree_with_the_model_through_flushes_compactions_purges_and_reopenings() {
    for seed in 0..24 {
        let (random, mut machine) = (&mut StdRng::seed_from_u64(seed), new_machine(seed));
        // Large memtables, every other time, give wide partitions room to be cut into chunks.
        let config = if seed % 2 == 0 { TINY } else { Config { memtable_bytes: 1 << 20, ..TINY } };
        let mut storage = open_with(&machine, config).unwrap();
        let mut tables = [Oracle::default(), Oracle::default()];
        for time in (0..400).map(|step| step / 4) {
            let table = usize::from(random.random_ratio(1, 5));
            let generation = Generation(table as u64 + 1);
            match random.random_range(0..200) {
                0..3 => storage.flush().await.unwrap(),
                3 => storage.compact(generation).await.unwrap(),
                4 => {
                    machine.power_cycle();
                    storage = open_with(&machine, config).unwrap();
                }
                5..15 => storage.retain(purging_before(horizon_at(time))),
                15..90 => {
                    for request in (0..4).map(|_| random_read(random, generation)) {
                        assert_eq!(
                            read(&storage, &request),
                            tables[table].read(&request),
                            "seed {seed}: {request:?}"
                        );
                    }
                }
                _ => {
                    let writes: Vec<_> = (0..random.random_range(1..6))
                        .map(|_| random_write(random, time))
                        .collect();
                    let outcomes =
                        join_all(writes.iter().map(|it| write(&storage, &it.mutation(generation))));
                    outcomes.await.into_iter().for_each(Result::unwrap);
                    writes.iter().for_each(|it| tables[table].apply(it));
                }
            }
        }
    }
}

fn random_write(random: &mut StdRng, time: i64) -> Write {
    if random.random_ratio(1, 3) {
        Write::random_overwrite(random, time)
    } else {
        Write::random(random, time)
    }
}

/// Writes until the power fails. Returns what was acknowledged, and the write then under way.
async fn write_until_failure(machine: &Machine, seed: u64) -> (Oracle, Option<Write>) {
    let (random, mut acknowledged) = (&mut StdRng::seed_from_u64(seed), Oracle::default());
    let Ok(storage) = open(machine) else { return (acknowledged, None) };
    for time in 0..50 {
        storage.retain(purging_before(horizon_at(time)));
        let next = random_write(random, time);
        if write(&storage, &next.mutation(TABLE)).await.is_err() {
            return (acknowledged, Some(next));
        }
        acknowledged.apply(&next);
    }
    settle().await;
    (acknowledged, None)
}

#[tokio::test(start_paused = true)]
async fn d1_a_power_cut_at_any_file_operation_loses_no_acknowledged_write() {
    for seed in 0..3 {
        let uncut = new_machine(seed);
        write_until_failure(&uncut, seed).await;
        for cut in 0..uncut.disk.changes() {
            let mut machine = new_machine(seed * 10_000 + cut);
            machine.disk.cut_power_after(cut);
            let (mut expected, unanswered) = write_until_failure(&machine, seed).await;

            // A second cut strikes the recovery from the first.
            machine.power_cycle();
            machine.disk.cut_power_after(cut % 23);
            let recovering = open(&machine);
            settle().await;
            machine.power_cycle();
            drop(recovering);

            let storage =
                open(&machine).unwrap_or_else(|error| panic!("seed {seed}, cut {cut}: {error}"));
            let (scan, found) = (full_scan(TABLE), read(&storage, &full_scan(TABLE)));
            if found != expected.read(&scan) {
                unanswered.iter().for_each(|it| expected.apply(it));
                assert_eq!(found, expected.read(&scan), "seed {seed}, cut {cut}");
            }
        }
    }
}

/// Replicas compare digests of whole answers, so even what no client sees must not depend on how
/// the writes were spread over files.
#[tokio::test(start_paused = true)]
async fn an_answer_is_that_of_the_merge_of_all_writes_to_the_byte() {
    for seed in 0..8 {
        let (random, machine) = (&mut StdRng::seed_from_u64(seed), new_machine(seed));
        let (storage, mut merged) = (open(&machine).unwrap(), Run::default());
        for time in 0..150 {
            let mutation = random_write(random, time * 4).mutation(TABLE);
            write(&storage, &mutation).await.unwrap();
            merged = merge_runs([&merged, &mutation.run], &KeyRange::all());
            for request in (0..20).map(|_| random_read(random, TABLE)) {
                let expected = request.answer_from(std::slice::from_ref(&merged));
                assert_eq!(storage.read(&request, Wait::Allowed).unwrap(), expected, "seed {seed}");
            }
        }
    }
}
