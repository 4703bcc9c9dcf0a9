//! The commit log.
//!
//! An acknowledgement promises that the write's group, every group before it, and the name of its
//! segment have been synced. Nothing that was synced is ever written over while it is needed.
//!
//! Each memtable has one segment. Segments are zeroed ahead of use and then recycled, so that a
//! sync has no file size or block map to update. A segment's number is never reused, and seeds its
//! checksums: what an earlier use left behind reads as nothing.

mod group;
mod reader;
mod writer;

pub use group::{Group, mutations};
pub use reader::replay;
pub use writer::{AppendError, Segment};

use quoit_platform::FileFormat;

const FORMAT: FileFormat = FileFormat { name: "commit log", magic: *b"QUOITLOG", version: 1 };

/// Each group starts a fresh page, so that a torn write cannot damage an earlier one.
const PAGE_BYTES: usize = 4096;
