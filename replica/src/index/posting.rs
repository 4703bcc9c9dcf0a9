//! What an index's tree holds: a posting for each cell or element that has a value.
//!
//! ```text
//! key   = token  0x00 0x02  term  0x00  source
//! value = where the source starts in the key (1 byte)  length of its candidate (varint)
//! ```
//!
//! The *source* is the key, in the table, of what holds the value. The *candidate* is the start of
//! that: the row, or the partition, that a lookup yields. So one value's postings are in the
//! table's order. Values that share a token and a term only make each other's lookups longer.

use quoit_model::data::{Cell, Entry, Item, Life, Mutation, Row, RunBuilder, Stamp};
use quoit_model::encoding::{Reader, put_varint};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::ColumnId;
use quoit_model::{Generation, Origin};
use xxhash_rust::xxh3::xxh3_64;

const TOKEN_BYTES: usize = 8;
/// An empty partition key, and then its rows.
const ROWS: [u8; 2] = [0x00, 0x02];
/// Keeps what follows a term, which may start with 0xFF, under that term.
const SEPARATOR: [u8; 1] = [0x00];
/// A longer value keeps its place in the order only this far.
const MAX_TERM_BYTES: usize = 64;

/// Where in the tree a value's postings go. Values are given in their sortable forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The token is a hash of the value, and there is no term.
    Hashed,
    /// The term is the value, and the token is its first bytes.
    Ordered,
}

impl Layout {
    /// What the keys of a value's postings start with.
    pub fn prefix(self, value: &[u8]) -> Key {
        let hash = || xxh3_64(value).to_be_bytes();
        let mut key = match self {
            Self::Hashed => rows_of(&hash()),
            Self::Ordered => place_of(value),
        };
        if self == Self::Ordered && value.len() > MAX_TERM_BYTES {
            key.push(&SEPARATOR);
            key.push(&hash());
        }
        key.push(&SEPARATOR);
        key
    }

    /// The postings of one value whose sources lie in `sources`.
    pub fn equal_to(self, value: &[u8], sources: &KeyRange) -> KeyRange {
        let (mut start, mut end) = (self.prefix(value), self.prefix(value));
        start.push(&sources.start);
        end.push(&sources.end);
        KeyRange { start, end }
    }
}

/// The postings of a range of values, in an ordered index.
pub fn between(values: &KeyRange) -> KeyRange {
    let end = place_of(&values.end);
    let end = if values.end.len() > MAX_TERM_BYTES { end.after() } else { end };
    KeyRange { start: place_of(&values.start), end }
}

fn place_of(value: &[u8]) -> Key {
    let mut key = rows_of(value);
    key.push(&value[..value.len().min(MAX_TERM_BYTES)]);
    key
}

/// What every posting starts with whose token is the first of these bytes.
pub fn rows_of(bytes: &[u8]) -> Key {
    let mut key = Key::from(&bytes[..bytes.len().min(TOKEN_BYTES)]);
    key.push(&[0; TOKEN_BYTES][key.len()..]);
    key.push(&ROWS);
    key
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting {
    pub key: Key,
    source_start: u8,
    candidate_bytes: usize,
}

impl Posting {
    pub fn new(mut prefix: Key, source: &[u8], candidate_bytes: usize) -> Self {
        let source_start = prefix.len() as u8;
        prefix.push(source);
        Self { key: prefix, source_start, candidate_bytes }
    }

    /// The posting that an entry of an index's tree is, if it is no boundary, and its era.
    pub fn of(entry: Entry) -> Option<(Self, i64)> {
        let cell = entry.row()?.cells().next()?;
        let mut value = Reader(cell.value);
        let (source_start, candidate_bytes) = (value.u8().ok()?, value.varint().ok()? as usize);
        entry.key.get(source_start.into()..)?.get(..candidate_bytes)?;
        Some((Self { key: entry.key.into(), source_start, candidate_bytes }, cell.stamp.timestamp))
    }

    pub fn source(&self) -> &[u8] {
        &self.key[self.source_start.into()..]
    }

    pub fn candidate(&self) -> &[u8] {
        &self.source()[..self.candidate_bytes]
    }

    pub fn is_in(&self, range: &KeyRange) -> bool {
        range.start <= self.key && self.key < range.end
    }

    pub fn token(&self) -> &[u8] {
        &self.key[..TOKEN_BYTES]
    }

    /// Adds to `out` the mutations that write some postings in `era`.
    pub fn write_all(mut postings: Vec<Self>, tree: Generation, era: i64, out: &mut Vec<Mutation>) {
        postings.sort_unstable();
        postings.dedup_by(|a, b| a.key == b.key);
        let stamp = Stamp { timestamp: era, origin: Origin::CLIENT, life: Life::Forever };
        let (mut value, mut cells) = (Vec::new(), Vec::new());
        for postings in postings.chunk_by(|a, b| a.token() == b.token()) {
            let mut run = RunBuilder::default();
            for posting in postings {
                value.clear();
                value.push(posting.source_start);
                put_varint(&mut value, posting.candidate_bytes as u64);
                let cell = Cell { column: ColumnId::ROW_MARKER, stamp, value: &value };
                let row = Row::encode(&mut cells, [cell]);
                run.push(Entry { key: &posting.key, item: Item::Row(row) });
            }
            out.push(Mutation { generation: tree, run: run.finish() });
        }
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::value::{Type, sortable};
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Values that differ late or not at all, on both sides of the token's and the term's lengths.
    fn blob(random: &mut SmallRng) -> Key {
        let shared = [0, 5, 58, 80][random.random_range(0..4)];
        let rest = (0..random.random_range(0..6)).map(|_| [0, 1, 0xff][random.random_range(0..3)]);
        sortable(&Type::Blob, &Vec::from_iter(std::iter::repeat_n(7, shared).chain(rest)))
    }

    #[test]
    fn a_range_of_postings_holds_every_value_within_it_and_no_short_one_beyond() {
        let mut random = SmallRng::seed_from_u64(0);
        for _ in 0..20_000 {
            let [start, end] = [(); 2].map(|()| match blob(&mut random) {
                value if random.random() => value.after(),
                value => value,
            });
            let (values, value) = (KeyRange { start, end }, blob(&mut random));
            let posting = Posting::new(Layout::Ordered.prefix(&value), &[random.random(); 9], 9);
            let is_wanted = values.start <= value && value < values.end;
            let is_found = posting.is_in(&between(&values));
            let may_be_extra = is_found && value.len() >= MAX_TERM_BYTES;
            assert!(is_found == is_wanted || may_be_extra, "{value:?} in {values:?}");
        }
    }
}
