//! The few cells that every table has, so that requests often meet.

use std::ops::Range;

use quoit_model::key::{Key, KeyRange, RowKey};
use quoit_model::schema::ColumnId;

pub const PARTITIONS: u8 = 5;
/// In each partition. The first is its static row.
pub const ROWS: u8 = 7;
pub const COLUMNS: u8 = 3;

/// Where a cell is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub partition: u8,
    pub row: u8,
    pub column: u8,
}

impl Spot {
    pub(crate) fn block(
        partitions: Range<u8>,
        rows: Range<u8>,
        columns: Range<u8>,
    ) -> impl Iterator<Item = Self> {
        partitions.flat_map(move |partition| {
            let columns = columns.clone();
            let row = move |row| columns.clone().map(move |column| Self { partition, row, column });
            rows.clone().flat_map(row)
        })
    }

    pub(crate) fn parse(key: &[u8], column: ColumnId) -> Option<Self> {
        let key = RowKey::parse(key).ok()?;
        let row = key.clustering.map_or(Some(&0), <[u8]>::last)?;
        let column = column.0.checked_sub(ColumnId::FIRST.0)?.try_into().ok()?;
        Some(Self { partition: *key.partition_key.first()?, row: *row, column })
    }
}

pub fn column_id(column: u8) -> ColumnId {
    ColumnId(ColumnId::FIRST.0 + u32::from(column))
}

pub fn partition_key(partition: u8) -> Key {
    Key::partition(&[partition])
}

pub fn row_key(partition: u8, row: u8) -> Key {
    if row == 0 {
        return partition_key(partition).static_row();
    }
    let mut key = partition_key(partition).rows();
    key.push(&[0x40, row]);
    key
}

/// All the rows are the whole partition.
pub fn key_range(partition: u8, rows: &Range<u8>) -> KeyRange {
    if *rows == (0..ROWS) {
        return KeyRange::under(partition_key(partition));
    }
    KeyRange {
        start: row_key(partition, rows.start),
        end: row_key(partition, rows.end - 1).after(),
    }
}
