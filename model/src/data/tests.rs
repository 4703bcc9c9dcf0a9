use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::key::{Key, KeyRange};
use crate::schema::ColumnId;
use crate::testing::{NOW, Oracle, Write, full_scan, random_read, read_all, seen_in};
use crate::{Generation, Origin};

const TABLE: Generation = Generation(1);

fn merged(runs: &[&Run]) -> Run {
    let run = merge_runs(runs.iter().copied(), &KeyRange::all());
    Run::parse(run.bytes().clone()).expect("a well-formed run")
}

/// Three replicas that each got some of the writes, and the model of them all.
fn random_replicas(random: &mut StdRng) -> ([Run; 3], Oracle) {
    let (mut replicas, mut oracle) = (<[Run; 3]>::default(), Oracle::default());
    for time in 0..random.random_range(0..80) {
        let write = Write::random(random, time / 4);
        oracle.apply(&write);
        let reached = random.random_range(1..8);
        for index in (0..3).filter(|index| reached & (1 << index) != 0) {
            replicas[index] = merged(&[&replicas[index], &write.mutation(TABLE).run]);
        }
    }
    (replicas, oracle)
}

fn for_seeds(test: impl Fn(&mut StdRng, u64)) {
    (0..150).for_each(|seed| test(&mut StdRng::seed_from_u64(seed), seed));
}

#[test]
fn the_merge_is_commutative_associative_and_idempotent() {
    for_seeds(|random, seed| {
        let ([a, b, c], _) = &random_replicas(random);
        assert_eq!(merged(&[a, b]), merged(&[b, a]), "seed {seed}");
        assert_eq!(merged(&[&merged(&[a, b]), c]), merged(&[a, &merged(&[b, c])]), "seed {seed}");
        assert_eq!(merged(&[&merged(&[a, b]), c]), merged(&[c, a, b]), "seed {seed}");
        assert_eq!(merged(&[a, a]), *a, "seed {seed}");
    });
}

#[test]
fn a_pair_of_writes_merges_as_any_runs_do() {
    let random = &mut StdRng::seed_from_u64(0);
    let kinds = [Write::random, Write::random_overwrite, Write::random_overwrite].repeat(40);
    let writes = Vec::from_iter(kinds.iter().map(|kind| kind(random, 0).mutation(TABLE).run));
    let mut single_rows = 0;
    for (a, b) in writes.iter().flat_map(|a| writes.iter().map(move |b| (a, b))) {
        let pair = merge_pair(a, b);
        assert_eq!(pair, merge_runs([a, b], &KeyRange::all()));
        single_rows += usize::from(pair.entries().count() == 1 && pair != *a && pair != *b);
    }
    assert!(single_rows > 0);
}

#[test]
fn reads_agree_with_the_model_either_way_and_at_any_limit() {
    for_seeds(|random, seed| {
        let (replicas, oracle) = random_replicas(random);
        for request in (0..20).map(|_| random_read(random, TABLE)) {
            let seen = read_all(&request, |rest| {
                let answer = rest.answer_from(&replicas);
                answer.runs.iter().for_each(|run| drop(Run::parse(run.bytes().clone()).unwrap()));
                answer
            });
            assert_eq!(seen, oracle.read(&request), "seed {seed}: {request:?}");
        }
    });
}

#[test]
fn plain_rows_from_one_source_answer_as_if_merged_one_by_one() {
    for_seeds(|random, seed| {
        let writes: Vec<_> =
            (0..30).map(|time| Write::random_overwrite(random, time).mutation(TABLE).run).collect();
        let run = merge_runs(&writes, &KeyRange::all());
        for request in (0..20).map(|_| random_read(random, TABLE)) {
            let twice = request.answer_from(&[run.clone(), run.clone()]);
            assert_eq!(request.answer_from(std::slice::from_ref(&run)), twice, "seed {seed}");
        }
    });
}

#[test]
fn reconciling_answers_that_stopped_at_different_places_misses_no_delete() {
    for_seeds(|random, seed| {
        let (replicas, oracle) = random_replicas(random);
        for request in (0..20).map(|_| random_read(random, TABLE)) {
            let seen = read_all(&request, |rest| {
                rest.reconcile(&replicas.clone().map(|replica| rest.answer_from(&[replica])))
            });
            assert_eq!(seen, oracle.read(&request), "seed {seed}: {request:?}");
        }
    });
}

#[test]
fn a_replica_with_its_difference_holds_the_whole() {
    for_seeds(|random, seed| {
        let ([a, b, _], _) = &random_replicas(random);
        let whole = merged(&[a, b]);
        let repairs = Mutation::split(TABLE, &difference(&whole, a));
        let runs: Vec<_> = repairs.iter().map(|repair| &repair.run).chain([a]).collect();
        assert_eq!(merged(&runs), whole, "seed {seed}");
        assert!(difference(&whole, &whole).is_empty(), "seed {seed}");
    });
}

#[test]
fn letting_go_of_expired_values_early_changes_no_answer() {
    for_seeds(|random, seed| {
        let ([a, b, _], _) = random_replicas(random);
        let scan = full_scan(TABLE);
        let expired = scan.answer_from(std::slice::from_ref(&a)).runs[0].clone();
        assert_eq!(
            scan.answer_from(&[expired, b.clone()]),
            scan.answer_from(&[a, b]),
            "seed {seed}"
        );
    });
}

#[test]
fn damaged_runs_are_refused_or_read_without_panic() {
    let refused = std::cell::Cell::new(0);
    for_seeds(|random, _| {
        let ([run, other, _], _) = random_replicas(random);
        for _ in (0..40).filter(|_| !run.is_empty()) {
            let mut bytes = run.bytes().to_vec();
            bytes[random.random_range(0..run.bytes().len())] = random.random();
            match Run::parse(bytes.into()) {
                Ok(damaged) => {
                    drop(random_read(random, TABLE).answer_from(&[damaged, other.clone()]))
                }
                Err(_) => refused.set(refused.get() + 1),
            }
        }
    });
    assert!(refused.get() > 100);
}

fn row(origin: Origin, values: &[(u32, &[u8])]) -> Run {
    let stamp = Stamp { timestamp: 5, origin, life: Life::Forever };
    let cells =
        values.iter().map(|&(column, value)| Cell { column: ColumnId(column), stamp, value });
    let mut builder = MutationBuilder::default();
    builder.put(&Key::partition(b"k").rows(), cells).unwrap();
    builder.finish(TABLE).run
}

#[test]
fn r6_digests_tell_apart_rows_whose_values_sit_in_other_columns() {
    let digest = |run| full_scan(TABLE).answer_from(&[run]).digest();
    let gap_in_the_middle = row(Origin::CLIENT, &[(2, b"1"), (4, b"2")]);
    let gap_at_the_end = row(Origin::CLIENT, &[(2, b"1"), (3, b"2")]);
    assert_ne!(digest(gap_in_the_middle.clone()), digest(gap_at_the_end));
    assert_eq!(digest(gap_in_the_middle.clone()), digest(gap_in_the_middle));
}

#[test]
fn clients_timestamps_tie_cell_by_cell_but_nodes_never_mix_two_writes() {
    let values = |origins: [Origin; 2]| {
        let writes =
            [row(origins[0], &[(2, b"1"), (3, b"9")]), row(origins[1], &[(2, b"2"), (3, b"8")])];
        let seen = seen_in(&full_scan(TABLE).answer_from(&writes), Direction::Forward);
        seen.into_iter().flat_map(|(_, _, value)| value).collect::<Vec<_>>()
    };
    assert_eq!(values([Origin::CLIENT; 2]), b"29");
    assert_eq!(values([Origin(1), Origin(2)]), b"19");
    assert_eq!(values([Origin(2), Origin(1)]), b"28");
}

#[test]
fn an_answer_stays_small_past_any_number_of_tombstones() {
    let (partition, mut run) = (Key::partition(b"queue"), RunBuilder::default());
    for number in 0..100_000u32 {
        let mut key = partition.rows();
        key.push(&(0x4000_0000 | number).to_be_bytes());
        run.cover_from(&key, Some(Deletion { timestamp: 1, accepted_at: NOW }));
        run.cover_from(&key.after(), None);
    }
    let answer = full_scan(TABLE).answer_from(&[run.finish()]);
    assert!(answer.cut.is_some() && answer.runs[0].bytes().len() < 1_100_000);
}

#[test]
fn an_answer_stops_within_any_number_of_deleted_rows() {
    let (partition, mut rows) = (Key::partition(b"wide"), RunBuilder::default());
    let template = row(Origin::CLIENT, &[(2, b"")]);
    for number in 0..50_000u32 {
        let mut key = partition.rows();
        key.push(&(0x4000_0000 | number).to_be_bytes());
        template.entries().for_each(|entry| rows.push(Entry { key: &key, ..entry }));
    }
    let (range, mut delete) = (KeyRange::under(partition), MutationBuilder::default());
    delete.delete(&range, Deletion { timestamp: 9, accepted_at: 0 }).unwrap();
    let runs = [rows.finish(), delete.finish(TABLE).run];
    for direction in [Direction::Forward, Direction::Backward] {
        let (request, mut pieces) = (
            ReadRequest { ranges: [range.clone()].into(), direction, ..full_scan(TABLE) },
            Vec::new(),
        );
        let seen = read_all(&request, |rest| {
            let answer = rest.answer_from(&runs);
            pieces.push(Run::parse(answer.runs[0].bytes().clone()).unwrap());
            answer
        });
        assert_eq!((seen.len(), pieces.len()), (0, 4));
        assert_eq!(merge_runs(&pieces, &range), runs[1]);
    }
}

#[test]
fn an_asker_whose_clock_is_ahead_cannot_have_a_live_value_dropped() {
    let stamp =
        Stamp { timestamp: 1, origin: Origin::CLIENT, life: Life::Expiring { ttl: 9, at: 1000 } };
    let mut builder = MutationBuilder::default();
    builder
        .put(&Key::partition(b"k").rows(), [Cell { column: ColumnId::FIRST, stamp, value: b"v" }])
        .unwrap();
    let run = builder.finish(TABLE).run;
    for (now, clock, is_kept) in [(NOW, 999, true), (1059, 1059, true), (1060, 1060, false)] {
        let request = ReadRequest { now, ..full_scan(TABLE) };
        let Ok(answer) = request.answer(|| clock, &std::slice::from_ref(&run));
        assert_eq!(answer.runs[0] == run, is_kept);
    }
}

#[test]
fn a_mutation_from_outside_must_lie_in_one_partition() {
    let (mut builder, deletion) =
        (MutationBuilder::default(), Deletion { timestamp: 1, accepted_at: 0 });
    builder.delete(&KeyRange::all(), deletion).unwrap();
    assert!(Mutation::parse(TABLE, builder.finish(TABLE).run.bytes().clone()).is_err());
}
