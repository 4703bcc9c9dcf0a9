use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use quoit_storage::StorageError;
use quoit_transport::BindError;

/// Why a node did not start, and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "cannot write to the data directory {0}: {1}; fix its permissions, or choose another --data-dir"
    )]
    DataDir(PathBuf, io::Error),
    #[error("another node is using the data directory {0}: stop it, or choose another --data-dir")]
    DataDirLocked(PathBuf),
    #[error(
        "the CQL address {0} is already in use: stop what is using it, or choose another --port or --listen"
    )]
    PortInUse(SocketAddr),
    #[error(
        "cannot listen for clients at {0}: {1}; choose another --port, or a --listen address that this machine has"
    )]
    Listen(SocketAddr, io::Error),
    #[error("cannot listen for HTTP at {0}: {1}; choose another --http-port, or 0 for none")]
    Http(SocketAddr, io::Error),
    #[error("{0}; choose another --cluster-port or --listen")]
    Cluster(BindError),
    #[error("cannot use {what} in {paths}: {flaw}")]
    Credential { what: &'static str, paths: String, flaw: String },
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("--init failed at {0}: {1}. The next start goes on from that statement")]
    Init(String, String),
    #[error(
        "the first {0} statements of --init have run, and have changed since: put them back, \
         or start without --init"
    )]
    InitChanged(usize),
    #[error(transparent)]
    Metadata(#[from] quoit_metadata::StartError),
    #[error(transparent)]
    OldCopy(#[from] quoit_replica::OldCopy),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    File(#[from] quoit_platform::StateFileError),
}

impl StartError {
    /// Whether the node has left its cluster.
    pub fn is_departure(&self) -> bool {
        matches!(self, Self::Metadata(quoit_metadata::StartError::Departed))
    }
}
