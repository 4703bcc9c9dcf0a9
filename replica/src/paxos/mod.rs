//! The Paxos acceptor.

use std::path::Path;
use std::sync::Arc;

use quoit_platform::Platform;
use quoit_storage::StorageError;
use quoit_transport::Network;

use crate::Replica;

pub(crate) struct Acceptor {}

impl Acceptor {
    pub(crate) fn open(_: &Platform, _: &Path) -> Result<Self, StorageError> {
        Ok(Self {})
    }
}

impl Replica {
    pub(crate) fn start_acceptor(self: &Arc<Self>, _: &dyn Network) {}
}
