//! Random writes and reads over a few keys, and a plain model of what the reads should see.

pub mod families;

use std::collections::BTreeMap;

use rand::RngExt;
use rand::rngs::StdRng;

use crate::data::{
    Answer, Cell, Deletion, Direction, Element, Life, Mutation, MutationBuilder, ReadRequest, Stamp,
};
use crate::key::{Key, KeyRange};
use crate::schema::ColumnId;
use crate::{Generation, Origin};

/// When all reads take place. It is far ahead, so nothing expires by a real or simulated clock.
pub const NOW: u32 = 4_000_000_000;
const PARTITIONS: u8 = 6;
const ROWS: u8 = 40;
const BUSY_ROWS: u8 = 2;
const COLUMNS: u32 = 3;
const COLLECTIONS: u32 = 2;
const PATHS: u8 = 12;
const SPREAD: i64 = 8;

fn accepted_at(timestamp: i64) -> u32 {
    (timestamp + 100) as u32
}

/// The latest purge horizon that is safe when no write will again be made for an earlier time.
pub fn horizon_at(time: i64) -> u32 {
    accepted_at(time - SPREAD)
}

#[derive(Clone, Debug)]
enum Change {
    /// With a path, it is of an element of the row at `key`.
    Put {
        key: Key,
        column: ColumnId,
        path: Option<[u8; 2]>,
        stamp: Stamp,
        value: Vec<u8>,
    },
    Delete {
        range: KeyRange,
        timestamp: i64,
    },
}

/// Some changes to one partition.
#[derive(Clone, Debug)]
pub struct Write(Vec<Change>);

impl Write {
    /// Timestamps fall a little either side of `time`, so that they often tie.
    pub fn random(random: &mut StdRng, time: i64) -> Self {
        let partition = random_partition(random);
        let change = |random: &mut StdRng| {
            let timestamp = time + random.random_range(-SPREAD..SPREAD);
            let range = match random.random_range(0..40) {
                0 => KeyRange::under(partition.clone()),
                1..4 => random_slice(random, &partition),
                4..8 => KeyRange::under(random_row(random, &partition)),
                8..11 => {
                    KeyRange::elements(&random_owner(random, &partition), random_collection(random))
                }
                _ => return random_put(random, &partition, timestamp),
            };
            Change::Delete { range, timestamp }
        };
        Self((0..random.random_range(1..6)).map(|_| change(random)).collect())
    }

    /// Writes every column of one of a few rows, as an INSERT does.
    pub fn random_overwrite(random: &mut StdRng, time: i64) -> Self {
        let key = row_of(&random_partition(random), random.random_range(0..BUSY_ROWS));
        let stamp = Stamp {
            timestamp: time + random.random_range(-SPREAD..SPREAD),
            origin: Origin::CLIENT,
            life: Life::Forever,
        };
        let put = |column| Change::Put {
            key: key.clone(),
            column: column_of(column),
            path: None,
            stamp,
            value: vec![random.random()],
        };
        Self((0..COLUMNS).map(put).collect())
    }

    pub fn mutation(&self, generation: Generation) -> Mutation {
        let mut builder = MutationBuilder::default();
        for change in &self.0 {
            match change {
                &Change::Put { ref key, column, path: None, stamp, ref value } => {
                    builder.put(key, [Cell { column, stamp, value }])
                }
                &Change::Put { ref key, column, path: Some(ref path), stamp, ref value } => {
                    let (path_spelling, row_spelling) = Default::default();
                    let element =
                        Element { column, path, path_spelling, row_spelling, stamp, value };
                    builder.put_element(key, element)
                }
                Change::Delete { range, timestamp } => builder.delete(
                    range,
                    Deletion { timestamp: *timestamp, accepted_at: accepted_at(*timestamp) },
                ),
            }
            .expect("a small write");
        }
        builder.finish(generation)
    }
}

fn random_partition(random: &mut StdRng) -> Key {
    Key::partition(&[random.random_range(0..PARTITIONS)])
}

fn column_of(number: u32) -> ColumnId {
    ColumnId(ColumnId::FIRST.0 + number)
}

fn row_of(partition: &Key, number: u8) -> Key {
    let mut key = partition.rows();
    key.push(&[0x40, number]);
    key
}

fn random_row(random: &mut StdRng, partition: &Key) -> Key {
    let rows = if random.random_ratio(1, 3) { BUSY_ROWS } else { ROWS };
    row_of(partition, random.random_range(0..rows))
}

/// The row that a cell or an element goes to.
fn random_owner(random: &mut StdRng, partition: &Key) -> Key {
    if random.random_ratio(1, 10) { partition.static_row() } else { random_row(random, partition) }
}

fn random_collection(random: &mut StdRng) -> ColumnId {
    column_of(COLUMNS + random.random_range(0..COLLECTIONS))
}

fn random_slice(random: &mut StdRng, partition: &Key) -> KeyRange {
    let mut ends = [(); 2].map(|()| {
        let row = random_row(random, partition);
        if random.random() { row.after() } else { row }
    });
    ends.sort();
    let [start, end] = ends;
    KeyRange { start, end }
}

fn random_put(random: &mut StdRng, partition: &Key, timestamp: i64) -> Change {
    let (life, length) = match random.random_range(0..20) {
        0..3 => (Life::Deleted { accepted_at: accepted_at(timestamp) }, 0),
        3..7 => (
            Life::Expiring {
                ttl: 9,
                at: [accepted_at(timestamp), NOW, NOW + 1][random.random_range(0..3)],
            },
            9,
        ),
        7 => (Life::Forever, 700),
        _ => (Life::Forever, random.random_range(0..30)),
    };
    let (column, path) = match random.random_ratio(1, 3) {
        true => (random_collection(random), Some([0x40, random.random_range(0..PATHS)])),
        false => (column_of(random.random_range(0..COLUMNS)), None),
    };
    Change::Put {
        key: random_owner(random, partition),
        column,
        path,
        stamp: Stamp { timestamp, origin: Origin::CLIENT, life },
        value: vec![random.random(); length],
    }
}

/// A scan, a partition, a row, or a static row and a slice; either way; with some limit.
pub fn random_read(random: &mut StdRng, generation: Generation) -> ReadRequest {
    let partition = random_partition(random);
    let direction = if random.random() { Direction::Forward } else { Direction::Backward };
    let (ranges, direction) = match random.random_range(0..5) {
        0 => (vec![KeyRange::all()], Direction::Forward),
        1 => (vec![KeyRange::under(partition)], direction),
        2 => (vec![KeyRange::under(random_row(random, &partition))], direction),
        _ => (
            vec![KeyRange::under(partition.static_row()), random_slice(random, &partition)],
            direction,
        ),
    };
    let row_limit = [1, 2, 7, 1000][random.random_range(0..4)];
    ReadRequest { generation, ranges: ranges.into(), direction, row_limit, now: NOW, focus: None }
}

pub fn full_scan(generation: Generation) -> ReadRequest {
    let ranges = [KeyRange::all()].into();
    ReadRequest {
        generation,
        ranges,
        direction: Direction::Forward,
        row_limit: 1000,
        now: NOW,
        focus: None,
    }
}

/// A live cell or element, as a client would see it. An element has its own key.
pub type Seen = (Key, ColumnId, Vec<u8>);

/// The live cells of an answer, with its rows in `direction`.
pub fn seen_in(answer: &Answer, direction: Direction) -> Vec<Seen> {
    live_cells(answer, direction, NOW)
}

/// As [`seen_in`], at another time.
pub fn live_cells(answer: &Answer, direction: Direction, now: u32) -> Vec<Seen> {
    let mut seen = Vec::new();
    for run in &answer.runs {
        let mut rows = run.whole_rows().collect::<Vec<_>>().into_iter();
        while let Some(row) = direction.take(&mut rows) {
            let live = row.cells().filter(|cell| cell.is_live(now));
            seen.extend(live.map(|cell| (row.key.into(), cell.column, cell.value.to_vec())));
            seen.extend(row.live_elements(now).map(|Element { column, path, value, .. }| {
                (Key::element(row.key, column, path), column, value.to_vec())
            }));
        }
    }
    seen
}

/// Follows a request to its end, through as many answers as that takes. None may split a row.
pub fn read_all(request: &ReadRequest, mut read: impl FnMut(&ReadRequest) -> Answer) -> Vec<Seen> {
    let (mut rest, mut seen) = (request.clone(), Vec::new());
    loop {
        let answer = read(&rest);
        assert_eq!(answer.check_rows_are_whole(), Ok(()));
        seen.extend(seen_in(&answer, request.direction));
        if !rest.advance(&answer) {
            return seen;
        }
    }
}

/// Keeps every change, and works out each read from Cassandra's rules.
#[derive(Clone, Default)]
pub struct Oracle {
    /// By row, and then by the entry's key and the column.
    versions: BTreeMap<Key, BTreeMap<(Key, ColumnId), Vec<Version>>>,
    deletions: Vec<(KeyRange, i64)>,
}

/// Timestamp, is deleted, expiry, value: the greatest wins.
type Version = (i64, bool, Option<u32>, Vec<u8>);

impl Oracle {
    pub fn apply(&mut self, write: &Write) {
        for change in write.0.iter().cloned() {
            match change {
                Change::Put { key, column, path, stamp, value } => {
                    let expiry =
                        if let Life::Expiring { at, .. } = stamp.life { Some(at) } else { None };
                    let version = (
                        stamp.timestamp,
                        matches!(stamp.life, Life::Deleted { .. }),
                        expiry,
                        value,
                    );
                    let place = path.map_or(key.clone(), |path| Key::element(&key, column, &path));
                    let row = self.versions.entry(key).or_default();
                    row.entry((place, column)).or_default().push(version);
                }
                Change::Delete { range, timestamp } => self.deletions.push((range, timestamp)),
            }
        }
    }

    pub fn read(&self, request: &ReadRequest) -> Vec<Seen> {
        let mut seen = Vec::new();
        for range in &request.ranges {
            let mut rows = self.versions.range(range.start.clone()..range.end.clone());
            while let Some((_, cells)) = request.direction.take(&mut rows) {
                for ((key, column), versions) in cells {
                    let covering = self
                        .deletions
                        .iter()
                        .filter(|(range, _)| range.start <= *key && *key < range.end);
                    let deleted_at = covering.map(|(_, timestamp)| *timestamp).max();
                    let (timestamp, is_deleted, expiry, value) =
                        versions.iter().max().expect("a version");
                    if Some(*timestamp) > deleted_at
                        && !is_deleted
                        && expiry.is_none_or(|at| NOW < at)
                    {
                        seen.push((key.clone(), *column, value.clone()));
                    }
                }
            }
        }
        seen
    }
}
