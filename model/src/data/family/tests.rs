use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::data::{
    Answer, Deletion, Direction, Life, MutationBuilder, ReadRequest, Reclaim, Run, RunBuilder,
    Stamp, difference, merge_runs,
};
use crate::key::{Key, KeyRange};
use crate::schema::Rule;
use crate::testing::families::{ANCHORS, CONTENTS, History, TICK, micros, web_table};
use crate::testing::{NOW, full_scan};
use crate::{Generation, Origin};

const TABLE: Generation = Generation(1);

fn merged<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Run {
    merge_runs(runs, &KeyRange::all())
}

/// What a compaction leaves that purges nothing.
fn compacted(run: &Run, history: &History) -> Run {
    let families = Families::of(&history.table);
    let reclaim = Reclaim { expired_by: history.now - 120, horizon: 0, oldest_elsewhere: i64::MIN };
    let (mut trim, mut kept) = (Trim::new(&families, reclaim.expired_by), RunBuilder::default());
    for entry in run.entries() {
        trim.reclaim(entry, &reclaim, &mut Vec::new()).into_iter().for_each(|it| kept.push(it));
    }
    kept.finish()
}

/// Lets time pass or retention change, now and then, and writes.
fn step(history: &mut History, random: &mut StdRng) -> Run {
    match random.random_range(0..20) {
        0 => history.alter(random),
        1..4 => history.now += TICK,
        _ => {}
    }
    history.write(random).run
}

fn start(seed: u64) -> (History, StdRng) {
    (History::new(TABLE, NOW), StdRng::seed_from_u64(seed))
}

#[test]
fn the_merge_keeps_its_three_laws() {
    for seed in 0..100 {
        let (history, random) = &mut start(seed);
        let [a, b, c] = &[(); 3].map(|()| merged(&[(); 12].map(|()| step(history, random))));
        assert_eq!(merged([a, b]), merged([b, a]), "seed {seed}");
        assert_eq!(merged([&merged([a, b]), c]), merged([a, &merged([b, c])]), "seed {seed}");
        assert_eq!(merged([a, a]), *a, "seed {seed}");
    }
}

#[test]
fn no_answer_depends_on_when_which_copies_were_trimmed() {
    let (mut written, mut left) = (0, 0);
    for seed in 0..30 {
        let (history, random) = &mut start(seed);
        let (mut whole, mut layers) = (Run::default(), [(); 3].map(|()| Run::default()));
        for _ in 0..120 {
            let (write, layer) = (step(history, random), &mut layers[random.random_range(0..3)]);
            (whole, *layer) = (merged([&whole, &write]), merged([&*layer, &write]));
            if random.random() {
                *layer = compacted(layer, history);
            }
            let query = history.random_query(random);
            let seen = history.run(&query, |request| {
                let answer = request.answer_from(&layers);
                assert_eq!(
                    answer,
                    request.answer_from(std::slice::from_ref(&whole)),
                    "seed {seed}"
                );
                answer
            });
            assert_eq!(seen, history.expected(&query), "seed {seed}: {query:?}");
        }
        (written, left) = (written + whole.bytes().len(), left + merged(&layers).bytes().len());
    }
    assert!(left < written * 9 / 10, "{left} of {written} bytes are left");
}

#[test]
fn every_query_sees_the_rows_that_exist_and_a_condition_sees_no_others() {
    for seed in 0..60 {
        let (history, random) = &mut start(seed);
        if seed % 2 == 0 {
            history.ttls = &[TICK, 5 * TICK, 6 * TICK, 8 * TICK];
        }
        let mut run = [Run::default()];
        for _ in 0..30 {
            run[0] = merged([&run[0], &step(history, random)]);
            history.now += TICK * random.random_range(0..2);
            let rows = |query| {
                let seen = history.run(query, |request| request.answer_from(&run));
                Vec::from_iter(seen.into_iter().map(|(row, _)| row))
            };
            let [full, condition, any] =
                &[history.full_query(), history.existence_query(), history.random_query(random)];
            let (existing, seen, range) = (rows(full), rows(any), &any.request.ranges[0]);
            assert_eq!(rows(condition), existing, "seed {seed}");
            let mut due = existing.iter().filter(|&row| range.start <= *row && *row < range.end);
            assert!(due.all(|row| seen.contains(row)), "seed {seed}: {any:?}");
        }
    }
}

#[test]
fn a_row_keeps_few_presences_however_many_ttls_it_is_written_with() {
    let (history, random) = &mut start(0);
    let mut builder = MutationBuilder::default();
    for now in NOW - 1000..NOW {
        let ttl = random.random_range(2000..100_000);
        let life = Life::Expiring { ttl, at: now + ttl };
        let stamp = Stamp { timestamp: micros(now), origin: Origin::CLIENT, life };
        let version = Version { qualifier: qualifier(now).into(), stamp, value: &[] };
        builder.put_version(&history.table, ANCHORS, (&row(), &[]), version).unwrap();
    }
    let run = compacted(&builder.finish(TABLE).run, history);
    let presences = run.entries().filter(|entry| family_of(entry).is_none()).count();
    assert!((1..20).contains(&presences), "{presences}");
}

#[test]
fn a_change_of_retention_brings_nothing_back() {
    for seed in 0..40 {
        let (history, random) = &mut start(seed);
        let run = [merged(&[(); 60].map(|()| step(history, random)))];
        let versions = |history: &History| {
            let rows = history.run(&history.full_query(), |request| request.answer_from(&run));
            let rows = rows.into_iter().flat_map(|(row, families)| {
                let families = families.into_iter().enumerate();
                let versions =
                    families.flat_map(|(family, all)| all.into_iter().map(move |it| (family, it)));
                versions.map(move |version| (row.clone(), version))
            });
            std::collections::BTreeSet::from_iter(rows)
        };
        for _ in 0..4 {
            let before = versions(history);
            history.alter(random);
            assert!(versions(history).is_subset(&before), "seed {seed}");
        }
    }
}

#[test]
fn r1_replicas_that_missed_different_writes_give_the_right_answer_and_true_repairs() {
    let mut stalls = 0;
    for seed in 0..30 {
        let (history, random) = &mut start(seed);
        let mut replicas = [(); 3].map(|()| Run::default());
        for round in 0..160 {
            let (write, sure) = (step(history, random), random.random_range(0..3));
            for (index, replica) in replicas.iter_mut().enumerate() {
                if index == sure || random.random_ratio(1, 4) {
                    *replica = merged([&*replica, &write]);
                }
            }
            if round % 40 < 39 {
                continue;
            }
            replicas[sure] = compacted(&replicas[sure], history);
            let truth = merged(&replicas);
            for query in (0..15).map(|_| history.random_query(random)) {
                let seen = history.run(&query, |request| {
                    let answers = replicas.clone().map(|it| request.answer_from(&[it]));
                    let answer = request.reconcile(&answers);
                    let repair = Run::parse(
                        difference(&answer.runs[0], &answers[0].runs[0]).bytes().clone(),
                    );
                    assert_eq!(
                        at_rest(&merged([&truth, &repair.unwrap()]), history),
                        at_rest(&truth, history)
                    );
                    stalls += usize::from(answer.cut.as_ref() == Some(&request.ranges[0].start));
                    answer
                });
                assert_eq!(seen, history.expected(&query), "seed {seed}: {query:?}");
            }
        }
    }
    assert!(stalls > 40, "{stalls}");
}

/// Less the values that an answer may have let go of as expired.
fn at_rest(run: &Run, history: &History) -> Run {
    let reclaim = Reclaim { expired_by: history.now, horizon: 0, oldest_elsewhere: i64::MIN };
    let mut kept = RunBuilder::default();
    for entry in run.entries() {
        reclaim.apply(entry, &mut Vec::new()).into_iter().for_each(|it| kept.push(it));
    }
    kept.finish()
}

fn row() -> Key {
    Key::partition(b"site").rows()
}

fn put_all(versions: impl Iterator<Item = (u32, i64)>, value: &[u8]) -> Run {
    let (table, mut builder) = (web_table(TABLE), MutationBuilder::default());
    for (number, timestamp) in versions {
        let stamp = Stamp { timestamp, origin: Origin::CLIENT, life: Life::Forever };
        let version = Version { qualifier: qualifier(number).into(), stamp, value };
        builder.put_version(&table, ANCHORS, (&row(), &[]), version).unwrap();
    }
    builder.finish(TABLE).run
}

fn qualifier(number: u32) -> Vec<u8> {
    format!("{number:06}").into()
}

fn read_of(want: &Want, direction: Direction) -> ReadRequest {
    let focus = Focus::new(&web_table(TABLE), [want.clone()]);
    ReadRequest { ranges: [KeyRange::under(row())].into(), direction, focus, ..full_scan(TABLE) }
}

fn shown(answer: &Answer, request: &ReadRequest, want: &Want) -> Vec<Vec<u8>> {
    let focus = request.focus.as_deref().unwrap();
    let versions = answer.runs[0].whole_rows().flat_map(|row| row.versions(focus, want, NOW));
    versions.map(|version| version.qualifier.into()).collect()
}

#[test]
fn r1_a_page_gets_past_alternate_missed_deletes_in_few_rounds() {
    let written = put_all((0..1010).map(|number| (number, 1)), b"v");
    let replicas = [0, 1].map(|parity| {
        let mut deletes = MutationBuilder::default();
        for number in (0..1000).filter(|number| number % 2 == parity) {
            let deletion = Deletion { timestamp: 2, accepted_at: NOW };
            deletes.delete_qualifier(&row(), ANCHORS, &qualifier(number), deletion).unwrap();
        }
        [written.clone(), deletes.finish(TABLE).run]
    });
    let want = Want::family(ANCHORS).page(None, 3);
    for direction in [Direction::Forward, Direction::Backward] {
        let (mut request, mut rounds, mut seen) = (read_of(&want, direction), 1, Vec::new());
        loop {
            let answer = request.reconcile(&replicas.each_ref().map(|it| request.answer_from(it)));
            seen.extend(shown(&answer, &request, &want));
            if !request.advance(&answer) {
                break;
            }
            rounds += 1;
        }
        assert_eq!(seen, [1000, 1001, 1002].map(qualifier));
        assert!(rounds < 12, "{rounds}");
    }
}

#[test]
fn an_answer_holds_little_more_than_what_is_wanted() {
    let runs = [put_all((0..300).flat_map(|it| (0..20).rev().map(move |time| (it, time))), b"v")];
    let entries = |want: Want| {
        read_of(&want, Direction::Forward).answer_from(&runs).runs[0].entries().count() - 1
    };
    let all = || Want::family(ANCHORS);
    assert_eq!(entries(all().only(&qualifier(7))), 1);
    assert_eq!(entries(all().page(Some(&qualifier(7)), 5).versions(None, None, Some(2))), 10);
    assert_eq!(entries(all().only(&qualifier(7)).versions(Some(3), Some(7), None)), 4);
    assert_eq!(entries(all()), 300);
    assert_eq!(entries(Want::family(CONTENTS)), 0);
}

#[test]
fn a_row_too_large_to_read_whole_is_refused_either_way_and_can_be_paged() {
    let value = vec![0; 1 << 20];
    let runs = Vec::from_iter((0..40).map(|number| put_all([(number, 1)].into_iter(), &value)));
    for direction in [Direction::Forward, Direction::Backward] {
        let whole = read_of(&Want::family(ANCHORS), direction).answer_from(&runs);
        assert!(whole.check_rows_are_whole().is_err());
        let want = Want::family(ANCHORS).page(Some(&qualifier(36)), 5);
        let request = read_of(&want, direction);
        let page = request.answer_from(&runs);
        assert_eq!(page.check_rows_are_whole(), Ok(()));
        assert_eq!(shown(&page, &request, &want), [37, 38, 39].map(qualifier));
    }
}

/// The timestamps that a quorum read shows of one qualifier, whose limit of one version has been
/// lifted. Each replica has versions given as a timestamp, a rule's number and an expiry.
fn quorum_read(want: Want, replicas: [&[(i64, usize, Option<u32>)]; 2]) -> Vec<i64> {
    let rules =
        [Rule { max_versions: Some(1), max_age_seconds: None, ended_at: Some(0) }, Rule::default()];
    let table_at = |rule: usize| {
        let mut table = web_table(TABLE);
        table.families.get_mut(&ANCHORS).unwrap().rules = rules[..=rule].into();
        table
    };
    let replicas = replicas.map(|versions| {
        let mut builder = MutationBuilder::default();
        for &(timestamp, rule, expiry) in versions {
            let life = expiry.map_or(Life::Forever, |at| Life::Expiring { ttl: 9, at });
            let stamp = Stamp { timestamp, origin: Origin::CLIENT, life };
            let version = Version { qualifier: b"q".into(), stamp, value: b"v" };
            builder.put_version(&table_at(rule), ANCHORS, (&row(), &[]), version).unwrap();
        }
        [builder.finish(TABLE).run]
    });
    let focus = Focus::new(&table_at(1), [want.clone()]).unwrap();
    let mut request =
        ReadRequest { focus: Some(focus.clone()), ..read_of(&want, Direction::Forward) };
    loop {
        let answer = request.reconcile(&replicas.each_ref().map(|it| request.answer_from(it)));
        if !request.advance(&answer) {
            let versions =
                answer.runs[0].whole_rows().flat_map(|it| it.versions(&focus, &want, NOW));
            return versions.map(|version| version.stamp.timestamp).collect();
        }
    }
}

#[test]
fn r1_a_version_that_lives_longer_on_another_replica_hides_nothing() {
    let replicas: [&[_]; 2] = [&[(5, 1, Some(NOW)), (3, 1, None)], &[(5, 1, Some(NOW + 1))]];
    assert_eq!(quorum_read(Want::family(ANCHORS).versions(None, None, None), replicas), [5, 3]);
    assert_eq!(quorum_read(Want::family(ANCHORS).versions(None, Some(4), None), replicas), [3]);
}

#[test]
fn r1_a_version_that_an_ended_rule_trims_elsewhere_leaves_its_place_to_an_older_one() {
    let want = Want::family(ANCHORS).versions(None, Some(6), Some(1));
    assert_eq!(quorum_read(want, [&[(4, 0, None), (3, 1, None)], &[(9, 0, None)]]), [3]);
}

#[test]
fn a_timestamp_written_under_two_rules_is_one_of_the_newest() {
    let want = Want::family(ANCHORS).versions(None, None, Some(2));
    assert_eq!(quorum_read(want, [&[(5, 1, None), (5, 0, None), (3, 1, None)], &[]]), [5, 3]);
}
