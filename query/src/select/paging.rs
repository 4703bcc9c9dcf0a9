//! The paging state: where the last page ended. It holds nothing of the node that made it.
//!
//! ```text
//! version (1 byte)  rows that LIMIT still allows (u32)  key of the last row
//! ```
//!
//! The key of a static row means that its whole partition is done. A client can forge a state,
//! so one is only ever used to narrow the ranges that its query would read anyway.

use quoit_model::data::Direction;
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::{Key, KeyRange, RowKey};

use crate::Error;

const VERSION: u8 = 1;

pub(super) struct Bookmark<'a> {
    pub limit: u32,
    pub key: &'a [u8],
    row: RowKey<'a>,
}

pub(super) fn encode(limit: u32, key: &[u8]) -> Vec<u8> {
    [&[VERSION][..], &limit.to_le_bytes(), key].concat()
}

pub(super) fn foreign() -> Error {
    Error::Protocol("the paging state does not come from this query".into())
}

impl<'a> Bookmark<'a> {
    pub fn decode(state: &'a [u8]) -> Result<Self, Error> {
        let read = |mut reader: Reader<'a>| match (reader.u8()?, reader.u32()?) {
            (VERSION, limit @ 1..) => {
                Ok(Self { limit, key: reader.0, row: RowKey::parse(reader.0)? })
            }
            _ => Err(Malformed("it is of another version")),
        };
        read(Reader(state)).map_err(|_| foreign())
    }

    pub fn partition(&self) -> Key {
        self.row.partition.into()
    }

    pub fn ends_partition(&self) -> bool {
        self.row.clustering.is_none()
    }

    /// Leaves out what has been returned already, and says whether anything remains.
    pub fn clip(&self, range: &mut KeyRange, direction: Direction) -> bool {
        let done = if self.ends_partition() { self.partition() } else { self.key.into() };
        match direction {
            Direction::Forward => range.start = range.start.clone().max(done.after()),
            Direction::Backward => range.end = range.end.clone().min(done),
        }
        !range.is_empty()
    }
}
