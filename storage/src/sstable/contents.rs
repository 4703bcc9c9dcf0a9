//! What is known of a file's entries without reading them.

use quoit_model::data::{Entry, Item, Life};
use quoit_model::key::{KeyRange, split_partition};
use quoit_model::schema::ColumnId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    /// The earliest and the latest timestamp, of cells and deletions.
    pub oldest: i64,
    pub newest: i64,
    /// The [`column_bit`] of each column that has a cell.
    pub columns: u64,
    /// Whether there are tombstones or expiring cells, which time alone can turn into garbage.
    pub is_mortal: bool,
    /// The least and the greatest [`place_in_partition`] of any entry.
    pub first_place: u128,
    pub last_place: u128,
}

/// The bit that all columns from the 64th on share.
pub const OTHER_COLUMNS: u64 = 1 << 63;

pub fn column_bit(column: ColumnId) -> u64 {
    1 << column.0.min(63)
}

/// The first 16 bytes that follow the partition in a key, as a number.
fn place_in_partition(rest_of_key: &[u8]) -> u128 {
    let (mut place, length) = ([0; 16], rest_of_key.len().min(16));
    place[..length].copy_from_slice(&rest_of_key[..length]);
    u128::from_be_bytes(place)
}

impl Contents {
    pub const NONE: Self = Self {
        oldest: i64::MAX,
        newest: i64::MIN,
        columns: 0,
        is_mortal: false,
        first_place: u128::MAX,
        last_place: 0,
    };

    #[inline]
    pub fn note(&mut self, entry: &Entry) {
        let place = split_partition(entry.key).map_or(0, |(_, rest)| place_in_partition(rest));
        (self.first_place, self.last_place) =
            (self.first_place.min(place), self.last_place.max(place));
        match entry.item {
            Item::Row(row) => row.cells().for_each(|cell| {
                self.columns |= column_bit(cell.column);
                self.note_time(cell.stamp.timestamp, cell.stamp.life != Life::Forever);
            }),
            Item::Boundary { above, .. } => {
                above.into_iter().for_each(|it| self.note_time(it.timestamp, true))
            }
        }
    }

    #[inline]
    fn note_time(&mut self, timestamp: i64, is_mortal: bool) {
        (self.oldest, self.newest) = (self.oldest.min(timestamp), self.newest.max(timestamp));
        self.is_mortal |= is_mortal;
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            oldest: self.oldest.min(other.oldest),
            newest: self.newest.max(other.newest),
            columns: self.columns | other.columns,
            is_mortal: self.is_mortal || other.is_mortal,
            first_place: self.first_place.min(other.first_place),
            last_place: self.last_place.max(other.last_place),
        }
    }

    /// Whether `range` is a slice of one partition that lies clear of every entry, as a time
    /// series' recent rows do of its old files.
    #[inline]
    pub fn is_clear_of(&self, range: &KeyRange) -> bool {
        let Some((partition, start)) = split_partition(&range.start) else { return false };
        let Some(end) = range.end.strip_prefix(partition) else { return false };
        place_in_partition(start) > self.last_place || place_in_partition(end) < self.first_place
    }
}
