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

mod contents;
mod filter;
mod index;
mod page;
mod reader;
mod writer;

pub use contents::{Contents, OTHER_COLUMNS, column_bit};
pub use reader::{Access, Blocks, Section, SsTable};
pub use writer::SsTableWriter;

use quoit_model::Token;
use quoit_platform::FileFormat;
use serde::{Deserialize, Serialize};

const FORMAT: FileFormat = FileFormat { name: "SSTable", magic: *b"QUOITSST", version: 1 };

/// The offset of the summary.
const FOOTER_BYTES: u64 = 8;

/// What the manifest knows of an SSTable.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FileInfo {
    pub number: u64,
    pub size: u64,
    pub first_token: Token,
    pub last_token: Token,
    pub contents: Contents,
}

impl FileInfo {
    /// About how much of the file is at or past `token`.
    pub fn bytes_from(&self, token: Token) -> u64 {
        let width = |first: Token| (self.last_token.0 as f64 - first.0 as f64 + 1.0).max(0.0);
        (self.size as f64 * width(token.max(self.first_token)) / width(self.first_token)) as u64
    }
}
