//! Families against a plain model: whenever compaction ran, and however they are grouped.

use quoit_model::data::{Run, merge_runs};
use quoit_model::key::KeyRange;
use quoit_model::schema::Table;
use quoit_model::testing::families::{History, TICK};
use quoit_storage::{ExcerptOptions, Layout};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::rows::write_all;
use super::*;

pub fn keeping(table: &Table, horizon: u32) -> Retention {
    Retention { layouts: [(TABLE, Layout::of(table))].into(), ..purging_before(horizon) }
}

pub fn open_for(machine: &Machine, config: Config, table: &Table) -> Storage {
    Storage::open(&machine.platform(), Path::new(DIRECTORY), config, keeping(table, 0)).unwrap()
}

fn start(seed: u64) -> (Machine, History, StdRng) {
    let machine = new_machine(seed);
    let history = History::new(TABLE, machine.platform().clock.unix_seconds());
    (machine, history, StdRng::seed_from_u64(seed))
}

/// What anti-entropy compares of a range.
fn shared(storage: &Storage, range: &KeyRange, now: u32) -> Run {
    let options =
        ExcerptOptions { entries: usize::MAX, expired_by: now - 60, may_use_cache: false };
    let excerpt = storage.excerpt(TABLE, range, options).unwrap();
    assert_eq!(excerpt.cut, None);
    excerpt.run
}

fn check_reads(storage: &Storage, history: &History, random: &mut StdRng, seed: u64) {
    for query in [history.full_query(), history.random_query(random)] {
        let seen = history.run(&query, |request| storage.read(request, Wait::Allowed).unwrap());
        assert_eq!(seen, history.expected(&query), "seed {seed}: {query:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn reads_digests_and_excerpts_do_not_depend_on_compaction_purging_or_regrouping() {
    let mut purged = 0;
    for seed in 0..6 {
        let (machine, history, random) = &mut start(seed);
        let mut storage = open_for(machine, TINY, &history.table);
        // This one keeps everything in its memtable.
        let roomy = Config { memtable_bytes: 8 << 20, ..TINY };
        let other_machine = new_machine(seed);
        let idle = open_for(&other_machine, roomy, &history.table);
        for _ in 0..250 {
            match random.random_range(0..100) {
                0..4 => history.alter(random),
                4..18 => {
                    tokio::time::sleep(Duration::from_secs(TICK.into())).await;
                    history.now += TICK;
                }
                18..26 => {
                    storage.flush().await.unwrap();
                    history.is_immortal = random.random();
                }
                26..28 => storage.compact(TABLE).await.unwrap(),
                28 => {
                    purged += storage.purged_count();
                    machine.power_cycle();
                    storage = open_for(machine, TINY, &history.table);
                }
                29..40 => {
                    check_reads(&storage, history, random, seed);
                    check_agreement([&storage, &idle], history, random, seed);
                }
                _ => {
                    let mutation = history.write(random);
                    write(&storage, &mutation).await.unwrap();
                    write(&idle, &mutation).await.unwrap();
                }
            }
            storage.retain(keeping(&history.table, history.horizon()));
            idle.retain(keeping(&history.table, 0));
        }
        purged += storage.purged_count();
    }
    assert!(purged > 50, "{purged}");
}

fn check_agreement(replicas: [&Storage; 2], history: &History, random: &mut StdRng, seed: u64) {
    let horizon = history.horizon();
    for _ in 0..4 {
        // A cut between rows may fall on either side of tombstones that only one has purged.
        let request = ReadRequest { row_limit: 1000, ..history.random_query(random).request };
        let [a, b] =
            replicas.map(|it| it.read(&request, Wait::Allowed).unwrap().digest_at(horizon));
        assert_eq!(a, b, "seed {seed}: {request:?}");
    }
    // An excerpt may start at any entry, even among a qualifier's versions.
    let everything = ReadRequest { focus: None, ..history.full_query().request };
    let raw = replicas[1].read(&everything, Wait::Allowed).unwrap().runs.remove(0);
    let starts = raw.entries().filter(|_| random.random_ratio(1, 40)).map(|it| it.key.into());
    let whole = shared(replicas[1], &KeyRange::all(), history.now).as_if_purged(horizon);
    for start in starts.chain([KeyRange::all().start]) {
        let range = KeyRange { start, ..KeyRange::all() };
        for replica in replicas {
            let run = shared(replica, &range, history.now).as_if_purged(horizon);
            assert_eq!(run, merge_runs([&whole], &range), "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn d1_a_power_cut_while_families_are_regrouped_loses_nothing() {
    for cut in (0..).step_by(3) {
        let (machine, history, random) = &mut start(7);
        let storage = open_for(machine, TINY, &history.table);
        write_all(&storage, (0..30).map(|_| history.write(random))).await;
        storage.flush().await.unwrap();
        for (family, group) in history.table.families.values_mut().zip(["a", "b"]) {
            family.locality_group = Some(group.into());
        }
        machine.disk.cut_power_after(cut);
        storage.retain(keeping(&history.table, 0));
        settle().await;
        let was_cut = !machine.disk.has_power();
        machine.power_cycle();
        let storage = open_for(machine, TINY, &history.table);
        check_reads(&storage, history, random, cut);
        settle().await;
        check_reads(&storage, history, random, cut);
        if !was_cut {
            return assert!(cut > 9, "nothing was regrouped");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn d6_a_damaged_file_of_any_group_is_mended() {
    for seed in 0..12 {
        let (machine, history, random) = &mut start(seed);
        (0..3).for_each(|_| history.alter(random));
        let storage = open_for(machine, TINY, &history.table);
        write_all(&storage, (0..40).map(|_| history.write(random))).await;
        storage.flush().await.unwrap();
        settle().await;
        let (whole, files) = (shared(&storage, &KeyRange::all(), history.now), storage.files());
        let file = &files[random.random_range(0..files.len())];
        machine.disk.rot(file.path(), random.random_range(12..file.size()) as usize);
        machine.power_cycle();

        let storage = open_for(machine, TINY, &history.table);
        let file = storage.files().into_iter().find(|it| it.verify().is_err()).unwrap();
        let lost = file.lost_ranges().unwrap();
        let copies = Vec::from_iter(lost.iter().map(|range| merge_runs([&whole], range)));
        write_all(&storage, copies.iter().flat_map(|run| Mutation::split(TABLE, run))).await;
        assert!(storage.replace_damaged(&file, &lost).unwrap());
        (0..10).for_each(|_| check_reads(&storage, history, random, seed));
        storage.compact(TABLE).await.unwrap();
        check_reads(&storage, history, random, seed);
    }
}
