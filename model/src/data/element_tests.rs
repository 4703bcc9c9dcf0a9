//! Rows that are made of several entries.

use std::convert::Infallible;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::*;
use crate::key::{Key, KeyRange, is_static_row};
use crate::schema::ColumnId;
use crate::testing::{NOW, Write, full_scan, random_read};
use crate::value::{Type, serialize_list};
use crate::{Generation, Origin};

const TABLE: Generation = Generation(1);
const COLUMN: ColumnId = ColumnId::FIRST;
const STAMP: Stamp = Stamp { timestamp: 5, origin: Origin::CLIENT, life: Life::Forever };
const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Backward];

fn row(number: u32) -> Key {
    let mut key = Key::partition(b"k").rows();
    key.push(&(0x4000_0000 | number).to_be_bytes());
    key
}

fn run_of(write: impl FnOnce(&mut MutationBuilder) -> Result<(), MutationTooLarge>) -> Run {
    let mut builder = MutationBuilder::default();
    write(&mut builder).unwrap();
    builder.finish(TABLE).run
}

fn element<'a>(path: &'a Path, value: &'a [u8]) -> Element<'a> {
    let (path, path_spelling) = (&path.bytes[..], &path.spelling[..]);
    Element { column: COLUMN, path, path_spelling, row_spelling: &[], stamp: STAMP, value }
}

fn list(row: &Key, numbers: std::ops::Range<usize>, value: &[u8]) -> Run {
    let mut paths = numbers.map(|number| Path::in_list((0, Origin::CLIENT), number));
    run_of(|builder| paths.try_for_each(|path| builder.put_element(row, element(&path, value))))
}

fn marker(row: &Key) -> Run {
    run_of(|builder| {
        builder.put(row, [Cell { column: ColumnId::ROW_MARKER, stamp: STAMP, value: &[] }])
    })
}

/// Every answer that reading the partition takes.
fn answers(runs: &[Run], direction: Direction) -> Vec<Answer> {
    let ranges = [KeyRange::under(Key::partition(b"k"))].into();
    let mut rest = Some(ReadRequest { ranges, direction, ..full_scan(TABLE) });
    let next = || {
        let answer = rest.as_ref()?.answer_from(runs);
        rest.take_if(|rest| !rest.advance(&answer));
        Some(answer)
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn an_answer_has_as_many_whole_rows_as_were_asked_for() {
    let is_live = |row: &WholeRow| {
        let is_live = row.cells().any(|cell| cell.is_live(NOW));
        (is_live || row.live_elements(NOW).next().is_some()) && !is_static_row(row.key)
    };
    for seed in 0..60 {
        let random = &mut StdRng::seed_from_u64(seed);
        let writes =
            Vec::from_iter((0..80).map(|time| Write::random(random, time).mutation(TABLE).run));
        let all = [merge_runs(&writes, &KeyRange::all())];
        for request in (0..20).map(|_| random_read(random, TABLE)) {
            let count = |answer: &Answer| {
                answer.runs.iter().flat_map(Run::whole_rows).filter(is_live).count()
            };
            let unlimited =
                ReadRequest { row_limit: u32::MAX, ..request.clone() }.answer_from(&all);
            let answer = request.answer_from(&all);
            assert_eq!(
                count(&answer),
                count(&unlimited).min(request.row_limit as usize),
                "seed {seed}"
            );
            for row in answer.runs.iter().flat_map(Run::whole_rows) {
                let mut rows = unlimited.runs.iter().flat_map(Run::whole_rows);
                let whole = rows.find(|whole| whole.key == row.key).unwrap();
                assert_eq!(row.to_run(), whole.to_run(), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_row_counts_once_when_its_elements_are_in_the_next_block() {
    let plain = merge_runs(&[0, 1, 2].map(|number| marker(&row(number))), &KeyRange::all());
    let rest = merge_runs(&[list(&row(2), 0..2, b"v"), marker(&row(3))], &KeyRange::all());
    let blocks = [plain, rest].map(|run| Ok::<_, Infallible>(Arc::new(Block::new(run))));
    let request = ReadRequest { row_limit: 4, ..full_scan(TABLE) };
    let (range, mut budget) = (&request.ranges[0], budget::Budget::new(request.row_limit));
    let mut collector = collector::Collector::new(&request, range, &mut budget, || NOW);
    let Ok(()) =
        collector.take_all(&mut Merge::new([blocks.into_iter()], range, request.direction));
    assert_eq!(collector.finish().0.whole_rows().count(), 4);
}

#[test]
fn an_answer_that_is_full_still_ends_its_row() {
    let runs = [0, 1, 2].map(|number| list(&row(number), 0..15, &[7; 100_000]));
    for direction in DIRECTIONS {
        let answers = answers(&runs, direction);
        let rows = answers.iter().flat_map(|answer| answer.runs[0].whole_rows());
        let lengths: Vec<_> = rows.map(|row| row.live_elements(NOW).count()).collect();
        assert!(answers.len() >= 3 && lengths == [15; 3], "{lengths:?}");
    }
}

/// Another replica may have cells on both sides of the place where this one stops.
#[test]
fn an_answer_of_nothing_but_deleted_collections_stops_between_rows() {
    let deletion = Deletion { timestamp: 1, accepted_at: 0 };
    let deletions = run_of(|builder| {
        let mut ranges = (0..3 * 6000).map(|it| KeyRange::elements(&row(it / 3), ColumnId(it % 3)));
        ranges.try_for_each(|range| builder.delete(&range, deletion))
    });
    for direction in DIRECTIONS {
        let answers = answers(std::slice::from_ref(&deletions), direction);
        let cut = answers[0].cut.as_ref().expect("more than fits");
        assert!((0..6000).map(row).any(|row| row == *cut || row.after() == *cut), "{cut:?}");
    }
}

#[test]
fn a_row_past_the_limit_can_be_copied_but_not_shown() {
    let value = vec![7; MAX_ROW_BYTES / 16];
    let runs = [list(&row(0), 0..10, &value), list(&row(0), 10..20, &value), marker(&row(0))];
    for direction in DIRECTIONS {
        let answers = answers(&runs, direction);
        assert_eq!(answers[0].check_rows_are_whole(), Err(RowTooLarge(row(0))));
        let pieces = answers.iter().map(|answer| &answer.runs[0]);
        assert_eq!(pieces.clone().flat_map(Run::entries).count(), 21);
        assert!(merge_runs(pieces, &KeyRange::all()) == merge_runs(&runs, &KeyRange::all()));
    }
}

#[test]
fn spellings_that_a_key_loses_outlast_a_purge() {
    let decimal = |scale: u8, unscaled: u8| [0, 0, 0, scale, unscaled];
    let members = [decimal(2, 100), decimal(1, 20)];
    let run = run_of(|builder| {
        let mut paths = members.iter().rev().map(|member| Path::of_key(&Type::Decimal, member));
        paths.try_for_each(|path| {
            builder
                .put_element(&row(0), Element { row_spelling: b"as given", ..element(&path, &[]) })
        })
    });
    let reclaim = Reclaim { expired_by: NOW, horizon: NOW, oldest_elsewhere: i64::MAX };
    let mut kept = RunBuilder::default();
    for entry in run.entries() {
        kept.push(reclaim.apply(entry, &mut Vec::new()).unwrap());
    }
    let kept = kept.finish();
    let row = kept.whole_rows().next().unwrap();
    assert_eq!(row.spelling(), Some(&b"as given"[..]));
    let set = assemble(&Type::set(Type::Decimal), row.live_elements_of(COLUMN, NOW));
    assert_eq!(set, Ok(Some(serialize_list(members))));
}
