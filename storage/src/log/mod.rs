//! The commit log.
//!
//! An acknowledgement promises that the write's group, every group before it, and the name of its
//! segment have been synced, unless the write asked for less.
//! Nothing that was synced is ever written over while it is needed: each group starts a fresh page,
//! so that a torn write cannot damage an earlier one.
//!
//! Each memtable has one segment. Segments are zeroed ahead of use and then recycled, so that a
//! sync has no file size or block map to update. Each use of a file draws a new salt for its
//! checksums, so what an earlier use left behind reads as nothing, whatever a client put in it.

mod group;
mod reader;
mod writer;

pub use group::{Group, mutations};
pub use reader::replay;
pub use writer::{AppendError, Segment};

use quoit_model::encoding::Reader;
use quoit_platform::{FileFormat, FormatError, PAGE_BYTES};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const FORMAT: FileFormat = FileFormat { name: "commit log", magic: *b"QUOITLOG", version: 1 };

pub const FIRST_SEGMENT: u64 = 1;

/// The seed of one segment's checksums.
#[derive(Clone, Copy)]
pub struct Salt(pub u64);

impl Salt {
    fn segment_header(self, segment: u64) -> Vec<u8> {
        let salt = self.0.to_le_bytes();
        [&FORMAT.header()[..], &salt, &xxh3_64_with_seed(&salt, segment).to_le_bytes()].concat()
    }

    fn from_segment_header(bytes: &[u8], segment: u64) -> Result<Self, FormatError> {
        let salt = Reader(FORMAT.strip_header(bytes)?).u64().ok().map(Self);
        salt.filter(|salt| bytes.starts_with(&salt.segment_header(segment)))
            .ok_or(FormatError::Checksum)
    }
}
