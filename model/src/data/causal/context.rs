//! What a read has seen, as the blob that a client hands back with its write.
//!
//! ```text
//! context = version  table (8 bytes)  row (8)  (column id  clock)...  checksum (8)
//! ```
//!
//! The table and the row are hashes, so a context is small whatever its key.

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::{Clock, Register};
use crate::data::WholeRow;
use crate::encoding::{Malformed, Reader, put_varint};
use crate::schema::{ColumnId, Role, Table};

const VERSION: u8 = 1;
/// No actor counts this far, so the sequence after any that a client names still fits.
const MAX_SEQUENCE: u64 = 1 << 62;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    table: u64,
    row: u64,
    /// Ascending. A column that was read and held nothing has an empty clock.
    pub columns: Vec<(ColumnId, Clock)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadContext {
    #[error("the context is damaged, or is not one that context() gave")]
    Damaged,
    #[error("the context is from another table, or from before this one was truncated")]
    OtherTable,
    #[error("the context is from another row")]
    OtherRow,
}

impl Context {
    /// The blob for a read of `row` that took the columns that `was_read` picks.
    pub fn encode(table: &Table, row: &WholeRow, was_read: impl Fn(ColumnId) -> bool) -> Vec<u8> {
        let mut out = Vec::with_capacity(128);
        out.push(VERSION);
        out.extend_from_slice(&hash_of(table).to_le_bytes());
        out.extend_from_slice(&xxh3_64(row.key).to_le_bytes());
        let regular = table.columns.iter().filter(|it| it.role == Role::Regular).map(|it| it.id);
        let mut read: SmallVec<[ColumnId; 8]> = regular.filter(|&id| was_read(id)).collect();
        read.sort_unstable();
        let mut cells = row.cells().peekable();
        for column in [ColumnId::ROW_MARKER].into_iter().chain(read) {
            while cells.next_if(|cell| cell.column < column).is_some() {}
            let register = cells.next_if(|cell| cell.column == column).and_then(Register::of);
            put_varint(&mut out, column.0.into());
            register.map(|it| it.seen).unwrap_or_default().encode(&mut out);
        }
        let checksum = xxh3_64(&out);
        out.extend_from_slice(&checksum.to_le_bytes());
        out
    }

    pub fn decode(blob: &[u8]) -> Result<Self, BadContext> {
        match blob.split_last_chunk() {
            Some((whole @ [VERSION, body @ ..], sum)) if xxh3_64(whole).to_le_bytes() == *sum => {
                Self::decode_body(Reader(body)).map_err(|_| BadContext::Damaged)
            }
            _ => Err(BadContext::Damaged),
        }
    }

    fn decode_body(mut reader: Reader<'_>) -> Result<Self, Malformed> {
        let mut context = Self { table: reader.u64()?, row: reader.u64()?, columns: Vec::new() };
        while !reader.is_empty() {
            let (column, clock) = (ColumnId(reader.varint32()?), Clock::decode(&mut reader)?);
            if context.columns.last().is_some_and(|(last, _)| *last >= column)
                || clock.dots().iter().any(|dot| dot.sequence > MAX_SEQUENCE)
            {
                return Err(Malformed("no read gives such a context"));
            }
            context.columns.push((column, clock));
        }
        Ok(context)
    }

    /// Refuses it unless it came from the row of `table` that has the key `row`.
    pub fn check(&self, table: &Table, row: &[u8]) -> Result<(), BadContext> {
        if self.table != hash_of(table) {
            return Err(BadContext::OtherTable);
        }
        (self.row == xxh3_64(row)).then_some(()).ok_or(BadContext::OtherRow)
    }

    pub fn has_read(&self, column: ColumnId) -> bool {
        self.columns.binary_search_by_key(&column, |(column, _)| *column).is_ok()
    }

    /// What was seen of one column, which may be nothing.
    pub fn seen(&self, column: ColumnId) -> Clock {
        let index = self.columns.binary_search_by_key(&column, |(column, _)| *column);
        index.map(|index| self.columns[index].1.clone()).unwrap_or_default()
    }
}

fn hash_of(table: &Table) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(table.id.as_bytes(), table.generation.0)
}
