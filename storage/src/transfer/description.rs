//! What the receiver of some files must know of them.

use std::collections::BTreeSet;

use quoit_model::schema::ColumnId;
use serde::{Deserialize, Serialize};

use crate::TokenRanges;
use crate::layout::Group;
use crate::sstable::{FileId, FileInfo};

/// Files whose merge is a table's data in some ranges. They may overlap in any way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Description {
    pub files: Vec<ExportedFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExportedFile {
    /// Neighbours that have the same one stay in one layer, if they can.
    pub(super) layer: u64,
    pub(super) group: Group,
    pub(super) families: BTreeSet<ColumnId>,
    pub(super) info: FileInfo,
    /// What it holds here does not count: it was compacted, dropped, or not asked for.
    pub(super) ignored: TokenRanges,
}

impl Description {
    /// The files of several, in order.
    pub fn join(descriptions: impl IntoIterator<Item = Self>) -> Self {
        Self { files: descriptions.into_iter().flat_map(|it| it.files).collect() }
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(ExportedFile::size).fold(0, u64::saturating_add)
    }
}

impl ExportedFile {
    pub fn id(&self) -> FileId {
        self.info.id
    }

    pub fn size(&self) -> u64 {
        self.info.size
    }

    /// The part of `ranges` in which it may have entries that count.
    pub fn counted_in(&self, ranges: &TokenRanges) -> TokenRanges {
        ranges.within(&self.info.tokens()).without(&self.ignored)
    }
}
