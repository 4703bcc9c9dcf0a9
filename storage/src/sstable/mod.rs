//! Immutable, sorted files.
//!
//! ```text
//! file    = header  section...  summary  footer
//! section = block...  section page (a bloom filter of their tokens, and their index)
//! summary = an index of the section pages
//! ```
//!
//! Only the summary stays in memory; the rest comes and goes through the cache. Indexes hold whole
//! keys, so they reach rows inside a partition.

mod blocks;
mod check;
mod contents;
mod cut;
mod filter;
mod index;
mod large;
mod page;
mod reader;
mod writer;

pub use blocks::Blocks;
pub use contents::{Contents, OTHER_COLUMNS, column_bit};
pub use cut::Cutting;
pub use large::LargePartition;
pub use reader::{Access, Section, SsTable};
pub use writer::{SYNC_BYTES, SsTableWriter};

use std::fmt;
use std::ops::RangeInclusive;

use quoit_model::Token;
use quoit_platform::FileFormat;
use serde::{Deserialize, Serialize};

const FORMAT: FileFormat = FileFormat { name: "SSTable", magic: *b"QUOITSST", version: 2 };

const HEADER_BYTES: u64 = FileFormat::HEADER_BYTES as u64;
/// The offset of the summary.
const FOOTER_BYTES: u64 = 8;

/// A random name for one file's bytes, which no other file on any node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId(pub(crate) u128);

impl fmt::Display for FileId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

/// What the manifest knows of an SSTable. In one that was cut, tokens and contents are only bounds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileInfo {
    pub number: u64,
    pub id: FileId,
    pub size: u64,
    pub first_token: Token,
    pub last_token: Token,
    pub contents: Contents,
}

impl FileInfo {
    pub fn tokens(&self) -> RangeInclusive<Token> {
        self.first_token..=self.last_token
    }

    /// About how much of the file is at or past `token`.
    pub fn bytes_from(&self, token: Token) -> u64 {
        let width = |first: Token| (self.last_token.0 as f64 - first.0 as f64 + 1.0).max(0.0);
        (self.size as f64 * width(token.max(self.first_token)) / width(self.first_token)) as u64
    }
}
