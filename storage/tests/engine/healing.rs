//! What anti-entropy needs of storage: the list of arrivals, excerpts, and mending.

use quoit_model::data::{Fingerprint, Run, merge_runs};
use quoit_model::key::KeyRange;
use quoit_model::schema::SyncMode;
use quoit_model::testing::{Write, full_scan};
use quoit_platform::FileSystem;
use quoit_storage::{ExcerptOptions, Sequence};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::rows::*;
use super::*;

fn listing_from(from: Sequence) -> Retention {
    Retention { arrivals_from: Some(from), ..Retention::default() }
}

fn open_listing(machine: &Machine, config: Config) -> Storage {
    let retention = listing_from(Sequence::default());
    Storage::open(&machine.platform(), Path::new(DIRECTORY), config, retention).unwrap()
}

/// `None` if there is a gap.
fn arrivals(storage: &Storage, mut from: Sequence) -> Option<Vec<(Fingerprint, KeyRange)>> {
    let (end, mut listed) = (storage.arrivals_end(), Vec::new());
    while from < end {
        let page = storage.arrivals(from, end)?;
        listed.extend(page.iter().map(|arrival| (arrival.id, arrival.range())));
        from = page.next;
    }
    Some(listed)
}

fn excerpts(storage: &Storage, entries: usize, is_damaged: bool) -> Vec<Run> {
    let (mut rest, mut runs, mut has_met_damage) = (KeyRange::all(), Vec::new(), false);
    loop {
        let options = ExcerptOptions { entries, expired_by: 0, may_use_cache: false };
        let excerpt = storage.excerpt(TABLE, &rest, options).unwrap();
        has_met_damage |= excerpt.damage.is_some();
        runs.push(excerpt.run);
        let Some(cut) = excerpt.cut else { break };
        rest.start = cut;
    }
    assert_eq!(has_met_damage, is_damaged);
    runs
}

fn merged(runs: &[Run]) -> Run {
    merge_runs(runs, &KeyRange::all())
}

#[tokio::test(start_paused = true)]
async fn a_place_in_the_list_means_the_same_after_flushes_and_power_cuts() {
    let (mut machine, random) = (new_machine(0), &mut StdRng::seed_from_u64(0));
    let (mut storage, mut places, mut writes) = (open_listing(&machine, TINY), vec![], vec![]);
    for time in 0..60 {
        places.push(storage.arrivals_end());
        writes.push(Write::random(random, time).mutation(TABLE));
        write(&storage, writes.last().unwrap()).await.unwrap();
        if random.random_ratio(1, 15) {
            machine.power_cycle();
            storage = open_listing(&machine, TINY);
        }
    }
    assert!(files_named(&machine, ".arr").len() > 3);
    for (first, &place) in places.iter().enumerate() {
        let listed = arrivals(&storage, place).unwrap();
        let listed = Vec::from_iter(listed.chunk_by(|a, b| a.0 == b.0));
        let writes = Vec::from_iter(writes[first..].iter().filter(|it| !it.run.is_empty()));
        assert_eq!(listed.len(), writes.len());
        for (parts, write) in listed.iter().zip(writes) {
            let parts =
                Vec::from_iter(parts.iter().map(|(_, range)| merge_runs([&write.run], range)));
            assert_eq!(merged(&parts), write.run);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn arrivals_that_are_let_go_or_lost_are_a_gap_and_never_skipped() {
    let cut_short = |machine: &Machine, path: &Path| {
        let bytes = machine.disk.read(path).unwrap();
        let file = machine.disk.create(path).unwrap();
        file.write_at(&bytes[..bytes.len() - 20], 0).and_then(|()| file.sync()).unwrap();
    };
    for loss in ["unwanted", "too large", "rot", "cut short", "removed"] {
        let machine = new_machine(0);
        let mut storage = open_listing(&machine, TINY);
        write_rows(&storage, 0..30).await;
        storage.flush().await.unwrap();
        let later = storage.arrivals_end();
        write_rows(&storage, 30..32).await;
        assert_eq!(arrivals(&storage, Sequence::default()).unwrap().len(), 32);

        let first = &files_named(&machine, ".arr")[0];
        storage.close().await;
        match loss {
            "rot" => machine.disk.rot(first, 40),
            "cut short" => cut_short(&machine, first),
            "removed" => machine.disk.remove(first).unwrap(),
            _ => {}
        }
        let arrival_bytes = if loss == "too large" { 200 } else { TINY.arrival_bytes };
        storage = open_listing(&machine, Config { arrival_bytes, ..TINY });
        if loss == "unwanted" {
            storage.retain(listing_from(later));
        }
        settle().await;
        assert_eq!(arrivals(&storage, Sequence::default()), None, "{loss}");
        assert_eq!(arrivals(&storage, later).unwrap().len(), 2, "{loss}");
    }
}

#[tokio::test(start_paused = true)]
async fn excerpts_of_any_size_add_up_to_the_table() {
    let (machine, random) = (new_machine(0), &mut StdRng::seed_from_u64(1));
    let storage = open(&machine).unwrap();
    let writes: Vec<_> = (0..80).map(|time| Write::random(random, time).mutation(TABLE)).collect();
    write_all(&storage, writes.clone()).await;
    storage.flush().await.unwrap();
    // One partition is too large for an excerpt.
    let wide = (0..40u8).map(|number| {
        let mut key = key_of(0);
        key.push(&[0x40, number]);
        put_at(TABLE, &key, 1, quoit_model::data::Life::Forever, &[number; 20_000])
    });
    let writes = [writes, wide.collect()].concat();
    write_all(&storage, writes[80..].to_vec()).await;

    let whole = merged(&Vec::from_iter(writes.into_iter().map(|it| it.run)));
    for entries in [1, 5, usize::MAX] {
        let runs = excerpts(&storage, entries, false);
        assert!(runs.len() > 2 && runs.iter().all(|run| run.bytes().len() < 300_000));
        assert_eq!(merged(&runs), whole);
    }
}

#[tokio::test(start_paused = true)]
async fn d6_whichever_byte_rots_rewriting_the_lost_ranges_makes_the_table_whole() {
    for seed in 0..25 {
        let (mut machine, random) = (new_machine(seed), &mut StdRng::seed_from_u64(seed));
        let storage = open(&machine).unwrap();
        write_all(&storage, (0..40).map(|time| Write::random(random, time).mutation(TABLE))).await;
        storage.flush().await.unwrap();
        settle().await;
        let whole = merged(&excerpts(&storage, 10, false));
        let seen = read(&storage, &full_scan(TABLE));

        let file = storage.files().remove(0);
        machine.disk.rot(file.path(), random.random_range(12..file.size()) as usize);
        machine.power_cycle();
        let storage = open(&machine).unwrap();
        let file = storage.files().into_iter().find(|it| it.verify().is_err()).unwrap();
        assert!(storage.has_met_damage());
        assert!(!storage.replace_damaged(&file, &[]).unwrap(), "nothing has been mended yet");

        let lost = file.lost_ranges().unwrap();
        let copies = Vec::from_iter(lost.iter().map(|range| merge_runs([&whole], range)));
        write_all(&storage, copies.iter().flat_map(|run| Mutation::split(TABLE, run))).await;
        assert_eq!(merged(&excerpts(&storage, 10, true)), whole, "seed {seed}");
        assert!(storage.replace_damaged(&file, &lost).unwrap());
        machine.power_cycle();
        let storage = open(&machine).unwrap();
        assert!(storage.verify(&[TABLE]).is_empty());
        assert_eq!(read(&storage, &full_scan(TABLE)), seen, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn writes_that_do_not_wait_for_the_sync_are_durable_after_the_next() {
    let mut lost = 0;
    for seed in 0..20 {
        let mut machine = new_machine(seed);
        let storage = open(&machine).unwrap();
        for number in 0..6 {
            let (sender, outcome) = oneshot::channel();
            storage.write(&[row(TABLE, number)], SyncMode::Periodic, |it| drop(sender.send(it)));
            outcome.await.unwrap().unwrap();
            assert_eq!(count(&storage), number as usize + 1);
            if number == 2 {
                storage.sync().await.unwrap();
            }
        }
        machine.power_cycle();
        let survivors = count(&open(&machine).unwrap());
        assert!(survivors >= 3, "seed {seed}");
        lost += 6 - survivors;
    }
    assert!(lost > 0, "they were synced after all");
}
