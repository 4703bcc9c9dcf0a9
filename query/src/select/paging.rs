//! The paging state: where the last page ended. It holds nothing of the node that made it.
//!
//! ```text
//! checksum (u32)  rows that LIMIT still allows (u32)  and PER PARTITION LIMIT (u32)  last row's key
//! ```
//!
//! The key of a static row means that its whole partition is done. A page never ends inside a
//! group. The checksum also covers the table and the direction, so it catches a state that was
//! damaged or sent with the wrong query. A client can still forge one, so a state is only ever
//! used to narrow what its query would give anyway.

use quoit_cql_lite::plan::Select;
use quoit_model::data::Direction;
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::{Key, KeyRange, RowKey};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Error;

const VERSION: u64 = 2;

pub(super) struct Bookmark<'a> {
    pub limit: u32,
    pub partition_limit: u32,
    pub key: &'a [u8],
    row: RowKey<'a>,
}

pub(super) fn encode(plan: &Select, [limit, partition_limit]: [u32; 2], key: &[u8]) -> Vec<u8> {
    let body = [&limit.to_le_bytes()[..], &partition_limit.to_le_bytes(), key].concat();
    [&checksum(plan, &body).to_le_bytes()[..], &body].concat()
}

fn checksum(plan: &Select, body: &[u8]) -> u32 {
    let seed = VERSION << 1 | u64::from(plan.is_reversed);
    xxh3_64_with_seed(body, xxh3_64_with_seed(plan.table.id.as_bytes(), seed)) as u32
}

pub(super) fn foreign() -> Error {
    Error::Protocol("the paging state does not come from this query".into())
}

impl<'a> Bookmark<'a> {
    pub fn decode(state: &'a [u8], plan: &Select) -> Result<Self, Error> {
        let read = |mut reader: Reader<'a>| {
            let is_whole = reader.u32()? == checksum(plan, reader.0);
            let (limit, partition_limit, key) = (reader.u32()?, reader.u32()?, reader.0);
            let bookmark = Self { limit, partition_limit, key, row: RowKey::parse(key)? };
            Ok::<_, Malformed>(is_whole.then_some(bookmark))
        };
        read(Reader(state)).ok().flatten().ok_or_else(foreign)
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
