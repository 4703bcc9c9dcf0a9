//! This node's secondary indexes.

use std::path::Path;
use std::sync::Arc;

use quoit_model::data::Mutation;
use quoit_platform::Platform;
use quoit_storage::StorageError;
use quoit_transport::Network;

use crate::Replica;

pub(crate) struct Indexes {}

impl Indexes {
    pub(crate) fn open(_: &Platform, _: &Path) -> Result<Self, StorageError> {
        Ok(Self {})
    }
}

impl Replica {
    pub(crate) fn start_indexes(self: &Arc<Self>, _: &dyn Network) {}

    /// Gives `write` the mutations, with the index entries that they call for.
    pub(crate) fn with_index_entries(&self, mutations: &[Mutation], write: impl FnOnce(&[Mutation])) {
        write(mutations)
    }
}
