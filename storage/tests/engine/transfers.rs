//! Ranges that are exported, ingested and dropped, against a plain model.

use quoit_model::Token;
use quoit_model::data::{Life, Run, merge_runs};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::testing::families::History;
use quoit_model::testing::{Write, full_scan, random_read};
use quoit_storage::{Cut, Description, Export, Ingest, Scrutiny, TokenRanges};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::families::{keeping, open_for};
use super::rows::*;
use super::*;

type Outcome<T = ()> = Result<T, StorageError>;

/// Sends the files of some exports, each in pieces and out of order.
pub async fn send(exports: &[Export], ingest: &Ingest, random: &mut StdRng) -> Outcome {
    let files = exports.iter().flat_map(|export| {
        export.description().files.iter().enumerate().map(move |(from, file)| (export, from, file))
    });
    for (to, (export, from, file)) in files.enumerate().filter(|(to, _)| ingest.wants(*to)) {
        let length = random.random_range(1..=file.size() as usize).max(200);
        let mut offsets = Vec::from_iter((0..file.size()).step_by(length));
        offsets.shuffle(random);
        for offset in offsets {
            ingest.write(to, offset, export.read(from, offset, length).await?).await?;
        }
    }
    Ok(())
}

/// As a move does it from one node, or else as a restore does from several.
pub async fn copy(
    sources: &[&Storage],
    (to, generation): (&Storage, Generation),
    ranges: &TokenRanges,
    random: &mut StdRng,
) -> Outcome {
    let (cut, scrutiny, exported) = match sources.len() == 1 && random.random() {
        true => (Cut::Exact, [Scrutiny::Checksums, Scrutiny::Everything], ranges.clone()),
        false => (Cut::WholeFiles, [Scrutiny::Everything; 2], TokenRanges::all()),
    };
    let mut exports = Vec::new();
    for source in sources {
        exports.push(source.export(TABLE, &exported, cut).await?);
    }
    let description = Description::join(exports.iter().map(|it| it.description().clone()));
    // What is cut for the journey must need no more cutting.
    let kept = if cut == Cut::Exact { TokenRanges::all() } else { ranges.clone() };
    let ingest = to.ingest(generation, kept, description, *scrutiny.choose(random).unwrap())?;
    send(&exports, &ingest, random).await?;
    ingest.finish().await?.adopt().await
}

pub fn only(run: &Run, ranges: &TokenRanges) -> Run {
    let part = |it: std::ops::RangeInclusive<Token>| {
        merge_runs([run], &KeyRange::tokens(*it.start(), *it.end()))
    };
    merged(&Vec::from_iter(ranges.iter().map(part)))
}

fn merged<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Run {
    merge_runs(runs, &KeyRange::all())
}

/// They start and end at tokens that are in use, or next to them. Many are one token wide.
fn random_ranges(random: &mut StdRng, run: &Run) -> TokenRanges {
    let tokens = Vec::from_iter(run.entries().map(|it| token_of(it.key).0).chain([0]));
    let range = |_| {
        let [a, b] =
            [(); 2].map(|()| Token(tokens.choose(random).unwrap() + random.random_range(-1..=1)));
        if random.random() { a..=a } else { a.min(b)..=a.max(b) }
    };
    (0..4).map(range).collect()
}

/// Some partitions are wide and have deleted ranges; the others are one row.
fn random_mutation(random: &mut StdRng, time: i64) -> Mutation {
    let number = random.random_range(0..150);
    match random.random_range(0..8) {
        0..3 => Write::random(random, time).mutation(TABLE),
        3 => delete(key_of(number), time),
        _ => put(TABLE, number, time, Life::Forever, 8),
    }
}

async fn fill(storage: &Storage, random: &mut StdRng, count: i64) -> Run {
    let mutations = Vec::from_iter((0..count).map(|time| random_mutation(random, time)));
    for part in mutations.chunks(mutations.len() / 3) {
        storage.flush().await.unwrap();
        write_all(storage, part.iter().cloned()).await;
    }
    merged(mutations.iter().map(|it| &it.run))
}

fn has(storage: &Storage, request: &ReadRequest, model: &Run) -> bool {
    storage.read(request, Wait::Allowed).unwrap()
        == request.answer_from(std::slice::from_ref(model))
}

fn has_just(storage: &Storage, generation: Generation, model: &Run) -> bool {
    has(storage, &ReadRequest { row_limit: u32::MAX, ..full_scan(generation) }, model)
}

#[tokio::test(start_paused = true)]
async fn reads_agree_with_the_model_while_ranges_come_and_go() {
    for seed in 0..8 {
        let random = &mut StdRng::seed_from_u64(seed);
        // Files of one section or of several, and blocks of one entry or of many.
        let (block_bytes, file_bytes) =
            [(24, 1 << 10), (1, 1 << 20), (200, 2 << 10)][seed as usize % 3];
        let config = Config { block_bytes, file_bytes, ..TINY };
        let mut machines = [new_machine(seed), new_machine(seed + 100)];
        let mut nodes = machines.each_ref().map(|it| open_with(it, config).unwrap());
        let mut models = [fill(&nodes[0], random, 400).await, Run::default()];
        for time in 0..150 {
            let node = random.random_range(0..2);
            let ranges = random_ranges(random, &merged(&models));
            match random.random_range(0..20) {
                0 => nodes[node].flush().await.unwrap(),
                1 => {
                    machines[node].power_cycle();
                    nodes[node] = open_with(&machines[node], config).unwrap();
                }
                2..4 => {
                    let is_held = !only(&models[node], &ranges).is_empty();
                    assert_eq!(nodes[node].holds_any(TABLE, &ranges).await.unwrap(), is_held);
                    let dropping = nodes[node].drop_ranges(&[TABLE], &ranges);
                    let merging = async {
                        if time % 2 == 0 { nodes[node].compact(TABLE).await } else { Ok(()) }
                    };
                    futures::try_join!(merging, dropping).unwrap();
                    models[node] = only(&models[node], &ranges.complement());
                }
                4..8 => {
                    copy(&[&nodes[1 - node]], (&nodes[node], TABLE), &ranges, random)
                        .await
                        .unwrap();
                    models[node] = merged([&models[node], &only(&models[1 - node], &ranges)]);
                }
                _ => {
                    let mutations = [(); 5].map(|()| random_mutation(random, 400 + time));
                    models[node] =
                        merged(mutations.iter().map(|it| &it.run).chain([&models[node]]));
                    write_all(&nodes[node], mutations).await;
                }
            }
            assert!(has_just(&nodes[node], TABLE, &models[node]), "seed {seed}, time {time}");
            for request in (0..4).map(|_| random_read(random, TABLE)) {
                assert!(has(&nodes[node], &request, &models[node]), "seed {seed}: {request:?}");
            }
        }
        settle().await;
        for (node, machine) in nodes.iter().zip(&machines) {
            assert_eq!(files_named(machine, ".sst").len(), node.files().len(), "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn replicas_that_disagree_are_restored_together_under_another_generation() {
    let (random, machines) = (&mut StdRng::seed_from_u64(0), [0, 1, 2, 3].map(new_machine));
    let [a, b, c, to] = &machines.each_ref().map(|it| open(it).unwrap());
    let all =
        merged(&[fill(a, random, 99).await, fill(b, random, 99).await, fill(c, random, 99).await]);
    for generation in [5, 7, 9].map(Generation) {
        let ranges = random_ranges(random, &all);
        copy(&[a, b, c], (to, generation), &ranges, random).await.unwrap();
        assert!(has_just(to, generation, &only(&all, &ranges)));
    }
}

#[tokio::test(start_paused = true)]
async fn d5_a_power_cut_at_any_file_operation_leaves_all_of_an_ingest_or_a_drop_or_none() {
    let (random, source_machine) = (&mut StdRng::seed_from_u64(1), new_machine(1));
    let source = open(&source_machine).unwrap();
    let theirs = fill(&source, random, 60).await;
    let gained = TokenRanges::from_iter([Token(i64::MIN / 2)..=Token(i64::MAX / 2)]);
    let lost = TokenRanges::from_iter([
        Token::MIN..=Token(i64::MIN / 4 * 3),
        Token(0)..=Token(i64::MAX / 4 * 3),
    ]);
    for cut in 0.. {
        let (random, mut machine) = (&mut StdRng::seed_from_u64(2), new_machine(cut));
        let storage = open(&machine).unwrap();
        let before = fill(&storage, random, 45).await;
        let between = merged([&before, &only(&theirs, &gained)]);
        let states = [before, between.clone(), only(&between, &lost.complement())];

        machine.disk.cut_power_after(cut);
        let mut done =
            usize::from(copy(&[&source], (&storage, TABLE), &gained, random).await.is_ok());
        done += usize::from(done == 1 && storage.drop_ranges(&[TABLE], &lost).await.is_ok());
        machine.power_cycle();
        let storage = open(&machine).unwrap();
        let reached = (done..3).take(2).find(|&it| has_just(&storage, TABLE, &states[it]));
        let reached = reached.unwrap_or_else(|| panic!("cut {cut}"));

        settle().await;
        assert!(has_just(&storage, TABLE, &states[reached]), "cut {cut}");
        assert_eq!(files_named(&machine, ".sst").len(), storage.files().len(), "cut {cut}");
        if done == 2 {
            return assert!(cut > 40, "{cut}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn families_travel_in_their_groups() {
    for seed in 0..4 {
        let (random, machines) = (&mut StdRng::seed_from_u64(seed), [seed, 9].map(new_machine));
        let mut history = History::new(TABLE, machines[0].platform().clock.unix_seconds());
        for (family, group) in history.table.families.values_mut().zip(["a", "b"]) {
            family.locality_group = Some(group.into());
        }
        let [from, to] = &machines.each_ref().map(|it| open_for(it, TINY, &history.table));
        let mut written = Run::default();
        for _ in 0..5 {
            let mutations = Vec::from_iter((0..20).map(|_| history.write(random)));
            written = merged(mutations.iter().map(|it| &it.run).chain([&written]));
            write_all(from, mutations).await;
            from.flush().await.unwrap();
        }
        for _ in 0..4 {
            let ranges = random_ranges(random, &written);
            copy(&[from], (to, TABLE), &ranges, random).await.unwrap();
            copy(&[from], (to, TABLE), &ranges.complement(), random).await.unwrap();
            to.retain(keeping(&history.table, history.horizon()));
            for query in (0..20).map(|_| history.random_query(random)).chain([history.full_query()])
            {
                let seen = history.run(&query, |request| to.read(request, Wait::Allowed).unwrap());
                assert_eq!(seen, history.expected(&query), "seed {seed}: {query:?}");
            }
            to.drop_ranges(&[TABLE], &TokenRanges::all()).await.unwrap();
            assert!(to.files().is_empty());
        }
    }
}
