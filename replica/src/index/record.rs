//! What a node must remember of its indexes over a restart.

use std::collections::BTreeMap;

use quoit_model::Generation;
use quoit_model::key::Key;
use quoit_platform::FileFormat;
use serde::{Deserialize, Serialize};

pub const FORMAT: FileFormat =
    FileFormat { name: "file of indexes", magic: *b"QUOITIDX", version: 1 };

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// Later than every deletion in an index.
    pub era: i64,
    /// Of each index, the key of its table from which it is yet to be built, if there is one.
    pub unbuilt: BTreeMap<Generation, Option<Key>>,
}

impl Record {
    pub fn complete(&self) -> impl Iterator<Item = Generation> {
        self.unbuilt.iter().filter(|(_, rest)| rest.is_none()).map(|(index, _)| *index)
    }
}
