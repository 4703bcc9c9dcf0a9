//! What transfers cost, and what they do about damage, a full disk and neglect.

use quoit_model::Token;
use quoit_model::data::{Direction, Life};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::testing::full_scan;
use quoit_storage::{Cut, Export, Ingest, Scrutiny, TokenRanges};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::rows::*;
use super::transfers::{copy, send};
use super::*;

const CONFIG: Config =
    Config { memtable_bytes: 8 << 20, block_bytes: 400, file_bytes: 64 << 10, ..TINY };

async fn node(seed: u64, rows: u32) -> (Machine, Storage) {
    let machine = new_machine(seed);
    let storage = open_with(&machine, CONFIG).unwrap();
    write_all(&storage, (0..rows).map(|it| put(TABLE, it, 1, Life::Forever, 100))).await;
    storage.flush().await.unwrap();
    (machine, storage)
}

/// The ring's `number`th part of 128.
fn part(number: u64) -> std::ops::RangeInclusive<Token> {
    Token::from_offset(number << 57)..=Token::from_offset((number << 57) + ((1 << 57) - 1))
}

fn half() -> TokenRanges {
    (0..128).filter(|it| it / 8 % 2 == 0).map(part).collect()
}

fn rows_in(ranges: &TokenRanges, rows: u32) -> usize {
    (0..rows).filter(|&it| ranges.contains(token_of(&key_of(it)))).count()
}

fn ingest(to: &Storage, export: &Export) -> Result<Ingest, StorageError> {
    to.ingest(TABLE, TokenRanges::all(), export.description().clone(), Scrutiny::Checksums)
}

#[tokio::test(start_paused = true)]
async fn a_cut_reads_only_where_ranges_end_and_a_drop_needs_room_for_one_file() {
    let (machine, storage) = node(0, 6000).await;
    settle().await;
    let (size, reads) = (storage.data_bytes() as f64, machine.disk.reads());
    let export = storage.export(TABLE, &half(), Cut::Exact).await.unwrap();
    assert!(machine.disk.reads() - reads <= 2 * 16, "{}", machine.disk.reads() - reads);
    for bytes in [export.description().bytes(), storage.bytes_in(TABLE, &half())] {
        assert!((0.46..0.54).contains(&(bytes as f64 / size)), "{bytes} of {size}");
    }
    drop(export);

    machine.disk.set_capacity(machine.disk.used_bytes() + CONFIG.file_bytes as usize * 5 / 4);
    storage.drop_ranges(&[TABLE], &half()).await.unwrap();
    assert!(storage.data_bytes() as f64 <= size * 0.54);
    assert_eq!(count(&storage), 6000 - rows_in(&half(), 6000));
    assert!(!storage.holds_any(TABLE, &half()).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn ranges_that_arrive_in_turn_share_layers_and_are_not_rewritten() {
    let ((_a, from), (_b, to)) = (node(0, 3000).await, node(1, 0).await);
    let random = &mut StdRng::seed_from_u64(0);
    for number in 0..64 {
        copy(&[&from], (&to, TABLE), &[part(number * 2)].into_iter().collect(), random)
            .await
            .unwrap();
    }
    settle().await;
    assert!(to.files().len() >= 64, "{}", to.files().len());
    assert_eq!(count(&to), rows_in(&(0..64).map(|it| part(it * 2)).collect(), 3000));
}

#[tokio::test(start_paused = true)]
async fn a_file_keeps_its_id_over_a_restart_and_no_other_has_it() {
    let ids = async |storage: &Storage| {
        let export = storage.export(TABLE, &TokenRanges::all(), Cut::WholeFiles).await.unwrap();
        Vec::from_iter(export.description().files.iter().map(|it| it.id()))
    };
    let (mut machine, storage) = node(0, 1000).await;
    let before = ids(&storage).await;
    machine.power_cycle();
    let storage = open_with(&machine, CONFIG).unwrap();
    assert_eq!(ids(&storage).await, before);
    storage.drop_ranges(&[TABLE], &(0..64).map(|it| part(it * 2)).collect()).await.unwrap();
    assert!(ids(&storage).await.iter().all(|id| !before.contains(id)));
}

#[tokio::test(start_paused = true)]
async fn t3_no_tombstone_is_purged_while_what_it_covers_is_on_its_way() {
    let ((_a, from), (_b, to)) = (node(0, 1).await, node(1, 0).await);
    let export = from.export(TABLE, &TokenRanges::all(), Cut::Exact).await.unwrap();
    let ingest = ingest(&to, &export).unwrap();
    write(&to, &delete(key_of(0), 2)).await.unwrap();
    to.flush().await.unwrap();
    to.retain(purging_before(DELETED_AT + 1));
    to.compact(TABLE).await.unwrap();
    send(&[export], &ingest, &mut StdRng::seed_from_u64(0)).await.unwrap();
    ingest.finish().await.unwrap().adopt().await.unwrap();
    assert_eq!(count(&to), 0);
    to.compact(TABLE).await.unwrap();
    assert!(to.files().is_empty());
}

#[tokio::test(start_paused = true)]
async fn damage_at_the_source_is_an_error_or_lies_outside_the_ranges() {
    let (random, mut errors) = (&mut StdRng::seed_from_u64(0), 0);
    for seed in 0..60 {
        let ((machine, from), (to_machine, to)) = (node(seed, 100).await, node(seed, 0).await);
        let file = from.files().remove(0);
        machine.disk.rot(file.path(), random.random_range(12..file.size() as usize));
        match copy(&[&from], (&to, TABLE), &half(), random).await {
            Ok(()) => assert_eq!(count(&to), rows_in(&half(), 100), "seed {seed}"),
            Err(error) => {
                assert!(error.is_damage(), "{error}");
                assert!(files_named(&to_machine, ".sst").is_empty());
                let export = from.export(TABLE, &half(), Cut::WholeFiles).await;
                assert!(async { export?.check(0).await }.await.unwrap_err().is_damage());
                assert!(from.has_met_damage());
                errors += 1;
            }
        }
    }
    assert!(errors > 30, "{errors}");
}

#[tokio::test(start_paused = true)]
async fn a_file_that_changes_on_its_way_is_refused_and_can_be_sent_again() {
    let ((_a, from), (_b, to)) = (node(0, 12).await, node(1, 0).await);
    let export = from.export(TABLE, &half(), Cut::Exact).await.unwrap();
    let (ingest, sound) =
        (ingest(&to, &export).unwrap(), export.read(0, 0, 1 << 20).await.unwrap());
    for place in 0..sound.len() {
        let mut flipped = sound.to_vec();
        flipped[place] ^= 1 << (place % 8);
        for bytes in [flipped.into(), sound.slice(..place)] {
            ingest.write(0, 0, bytes).await.unwrap();
            ingest.check(0).await.expect_err("a changed file");
        }
    }
    assert!(ingest.write(0, 1, sound.clone()).await.is_err() && ingest.check(1).await.is_err());
    assert!(ingest.clone().finish().await.is_err());
    ingest.write(0, 0, sound).await.unwrap();
    ingest.finish().await.unwrap().adopt().await.unwrap();
    assert_eq!(count(&to), rows_in(&half(), 12));
}

/// Where the checksum of each page of a file lies, with the page's start and seed.
fn pages_of(file: &[u8], rows: u32) -> Vec<(usize, usize, u64)> {
    let fences = (0..rows).flat_map(|row| [0, 1].map(|kind| hash(&key_of(row)[..8], kind)));
    let (seeds, mut pages, mut start) = (Vec::from_iter(fences), Vec::new(), 12);
    for end in 0..file.len() - 8 {
        let fits = |&seed: &u64| {
            start < end && file[end..end + 8] == hash(&file[start..end], seed).to_le_bytes()
        };
        if let Some(seed) = seeds.iter().copied().chain([start as u64]).find(fits) {
            pages.push((std::mem::replace(&mut start, end + 8), end, seed));
        }
    }
    pages
}

#[tokio::test(start_paused = true)]
async fn a_forged_file_is_refused_or_else_can_be_read_and_compacted() {
    let (_machine, from) = node(0, 0).await;
    write_all(&from, (0..16).map(|it| put(TABLE, it, 1, Life::Forever, 20))).await;
    write_all(&from, (0..4).map(|it| delete(key_of(it), 2))).await;
    let export = from.export(TABLE, &TokenRanges::all(), Cut::WholeFiles).await.unwrap();
    let sound = export.read(0, 0, 1 << 20).await.unwrap();
    let (pages, random, mut refused) = (pages_of(&sound, 16), &mut StdRng::seed_from_u64(0), 0);
    assert!(pages.len() >= 3, "{pages:?}");
    for round in 0..300 {
        let (start, end, seed) = pages[round % pages.len()];
        let mut forged = sound.to_vec();
        forged[random.random_range(start..end)] ^= 1 << random.random_range(0..8);
        let checksum = hash(&forged[start..end], seed).to_le_bytes();
        forged[end..end + 8].copy_from_slice(&checksum);

        let (_machine, to) = node(1, 0).await;
        let ranges = if random.random() { half() } else { TokenRanges::all() };
        let ingest = to.ingest(TABLE, ranges, export.description().clone(), Scrutiny::Everything);
        let ingest = ingest.unwrap();
        ingest.write(0, 0, forged.into()).await.unwrap();
        let Ok(staged) = ingest.finish().await.inspect_err(|_| refused += 1) else { continue };
        staged.adopt().await.unwrap();
        let seen = read(&to, &full_scan(TABLE));
        to.compact(TABLE).await.unwrap();
        assert_eq!(read(&to, &full_scan(TABLE)), seen, "round {round}");
    }
    assert!((50..290).contains(&refused), "{refused}");
}

#[tokio::test(start_paused = true)]
async fn dropped_rows_stay_out_of_a_damaged_file_and_of_what_replaces_it() {
    let (machine, storage) = node(0, 200).await;
    storage.compact(TABLE).await.unwrap();
    let file = storage.files().remove(0);
    machine.disk.rot(file.path(), file.size() as usize / 32 * 3);
    let lost = file.lost_ranges().unwrap();
    storage.drop_ranges(&[TABLE], &half()).await.unwrap();
    let rest =
        read_of(KeyRange { start: lost[0].end.clone(), ..KeyRange::all() }, Direction::Forward, 7);
    let seen = read(&storage, &rest);
    assert!(seen.len() > 50 && seen.iter().all(|it| !half().contains(token_of(&it.0))));

    assert!(storage.replace_damaged(&file, &lost).unwrap());
    assert_eq!(read(&storage, &rest), seen);
    settle().await;
    assert!(storage.data_bytes() < file.size() * 2 / 3);
    assert_eq!(read(&storage, &rest), seen);
}

#[tokio::test(start_paused = true)]
async fn an_ingest_is_refused_the_room_that_another_was_promised() {
    let ((_a, from), (machine, to)) = (node(0, 3000).await, node(1, 0).await);
    let export = from.export(TABLE, &TokenRanges::all(), Cut::Exact).await.unwrap();
    machine.disk.set_capacity(export.description().bytes() as usize * 3 / 2);
    let first = ingest(&to, &export).unwrap();
    assert!(matches!(ingest(&to, &export), Err(StorageError::NoRoom { .. })));
    send(std::slice::from_ref(&export), &first, &mut StdRng::seed_from_u64(0)).await.unwrap();
    drop(first.finish().await.unwrap());
    assert!(files_named(&machine, ".sst").is_empty() && ingest(&to, &export).is_ok());
}

#[tokio::test(start_paused = true)]
async fn an_export_outlives_compaction_but_not_neglect_or_a_full_disk() {
    for is_full in [false, true] {
        let (machine, storage) = node(0, 100).await;
        let export = storage.export(TABLE, &half(), Cut::Exact).await.unwrap();
        storage.compact(TABLE).await.unwrap();
        export.check(0).await.unwrap();
        match is_full {
            true => machine.disk.set_capacity(machine.disk.used_bytes()),
            false => tokio::time::sleep(Duration::from_secs(600)).await,
        }
        storage.retain(Retention::default());
        settle().await;
        assert!(matches!(export.read(0, 0, 1).await, Err(StorageError::Lapsed)));
    }
}
