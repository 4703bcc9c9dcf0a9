//! One entry of a run, and its encoding.

use std::cmp::Ordering;

use super::element::enclosing_row;
use super::{Deletion, Row};
use crate::encoding::{Malformed, Reader, put_bytes, put_varint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub item: Item<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// The deletion that covers the keys changes here. `above` covers this key itself. Knowing
    /// both sides lets a reader start anywhere, and go either way.
    Boundary {
        below: Option<Deletion>,
        above: Option<Deletion>,
    },
    Row(Row<'a>),
}

/// The low bits of the number that follows an entry's key. For a row, the others are its length.
const KIND_BITS: u32 = 2;
const BOUNDARY: u64 = 0;
const ROW: u64 = 1;
const HAS_BELOW: u64 = 1;
const HAS_ABOVE: u64 = 2;

impl<'a> Entry<'a> {
    /// Entries sort by key, and a boundary comes before a row of the same key.
    #[inline]
    pub fn order(&self, other: &Entry<'_>) -> Ordering {
        self.key.cmp(other.key).then_with(|| self.row().is_some().cmp(&other.row().is_some()))
    }

    #[inline]
    pub fn row(&self) -> Option<Row<'a>> {
        match self.item {
            Item::Row(row) => Some(row),
            Item::Boundary { .. } => None,
        }
    }

    /// The key of the table's row that this holds cells or an element of.
    #[inline]
    pub fn row_key(&self) -> Option<&'a [u8]> {
        if self.row()?.is_element() { enclosing_row(self.key) } else { Some(self.key) }
    }

    /// Whether this is a boundary that changes nothing, which only shows how far a merge has come.
    #[inline]
    pub fn is_mark(&self) -> bool {
        matches!(self.item, Item::Boundary { below, above } if below == above)
    }

    /// Whether this is a boundary past which nothing is deleted.
    pub fn ends_deletion(&self) -> bool {
        matches!(self.item, Item::Boundary { above: None, .. })
    }

    #[inline]
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.reserve(self.key.len() + self.row().map_or(24, Row::size) + 8);
        put_bytes(out, self.key);
        match self.item {
            Item::Row(row) => {
                put_varint(out, (row.0.len() as u64) << KIND_BITS | ROW);
                out.extend_from_slice(row.0);
            }
            Item::Boundary { below, above } => {
                let sides = below.map_or(0, |_| HAS_BELOW) | above.map_or(0, |_| HAS_ABOVE);
                put_varint(out, sides << KIND_BITS | BOUNDARY);
                for deletion in below.into_iter().chain(above) {
                    out.extend_from_slice(&deletion.timestamp.to_le_bytes());
                    out.extend_from_slice(&deletion.accepted_at.to_le_bytes());
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn decode(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let key = reader.bytes()?;
        let head = reader.varint()?;
        let rest = head >> KIND_BITS;
        let item = match head & ((1 << KIND_BITS) - 1) {
            ROW => Item::Row(Row(reader.take(rest as usize)?)),
            BOUNDARY => {
                let mut side = |flag| match rest & flag {
                    0 => Ok(None),
                    _ => Ok(Some(Deletion {
                        timestamp: reader.u64()? as i64,
                        accepted_at: reader.u32()?,
                    })),
                };
                Item::Boundary { below: side(HAS_BELOW)?, above: side(HAS_ABOVE)? }
            }
            _ => return Err(Malformed("an entry is of an unknown kind")),
        };
        Ok(Self { key, item })
    }
}
