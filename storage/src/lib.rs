//! One node's LSM engine. It knows nothing of the cluster.
//!
//! A write goes to the commit `log`, then to the `memtable`. A full memtable is flushed to one
//! `sstable` for each table, and `compaction` merges those. The `manifest` says which files
//! count. A `read` merges whatever the current `version` holds. A `transfer` carries token
//! ranges in or out as files.
//!
//! Three background jobs make every change: the committer, the flusher and the compactor.

mod arrivals;
mod cache;
mod commit;
mod compaction;
mod config;
mod damage;
mod directory;
mod engine;
mod error;
mod excerpt;
mod flush;
mod layout;
mod log;
mod manifest;
mod memtable;
mod output;
mod pacing;
mod queue;
mod ranges;
mod read;
mod recovery;
mod row_cache;
mod shadow;
mod sources;
mod sstable;
mod storage;
mod transfer;
mod tree;
mod usage;
mod version;

pub use arrivals::{Arrival, ArrivalPage, Sequence};
pub use cache::PageReads;
pub use config::{Config, Retention};
pub use damage::TableFile;
pub use error::StorageError;
pub use excerpt::{Excerpt, ExcerptOptions};
pub use layout::Layout;
pub use ranges::TokenRanges;
pub use sstable::{FileId, LargePartition};
pub use storage::{Storage, TableStats};
pub use transfer::{Cut, Description, Export, ExportedFile, Ingest, Scrutiny, Staged};
pub use usage::{DiskUsage, Usage};
