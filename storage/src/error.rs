use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quoit_platform::{FormatError, StateFileError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StorageError {
    #[error("cannot use {path}: {error}")]
    Io { path: PathBuf, error: Arc<io::Error> },
    #[error("cannot read {path}: {error}")]
    Format { path: PathBuf, error: Arc<FormatError> },
    #[error("{path} is damaged at byte {offset}: {cause}")]
    Damaged { path: PathBuf, offset: u64, cause: &'static str },
    #[error("{0} is missing, though the node's other files are there: put it back")]
    Missing(PathBuf),
    #[error("{0} holds data, but the files that say whose it is are missing: put them back")]
    NotEmpty(PathBuf),
    #[error(
        "the disk failed to store the commit log, so this node takes no writes until it is restarted: {0}"
    )]
    LogFailed(Box<StorageError>),
    #[error(
        "the disk is full: the {} MiB that are free are kept for flushing and compacting; \
         make room, or drop or truncate a table",
        .0 >> 20
    )]
    DiskFull(u64),
    #[error(
        "the incoming files need {} MiB of disk, and only {} MiB can be spared: make room",
        .needed.div_ceil(1 << 20), .spare >> 20
    )]
    NoRoom { needed: u64, spare: u64 },
    #[error("the transfer of files went wrong: {0}")]
    BadTransfer(&'static str),
    #[error("the exported files were let go, since nobody read them or the disk was full")]
    Lapsed,
    #[error("writes are arriving faster than the disk takes them")]
    Overloaded,
    #[error("the node is stopping")]
    Stopping,
}

impl StorageError {
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged { .. })
    }

    /// Whether a read that was told not to wait for the disk would have had to.
    pub fn would_block(&self) -> bool {
        matches!(self, Self::Io { error, .. } if error.kind() == io::ErrorKind::WouldBlock)
    }
}

impl From<StateFileError> for StorageError {
    fn from(error: StateFileError) -> Self {
        match error {
            StateFileError::Io { path, error } => Self::Io { path, error: error.into() },
            StateFileError::Format { path, error } => Self::Format { path, error: error.into() },
        }
    }
}

pub(crate) type Result<T, E = StorageError> = std::result::Result<T, E>;

/// Names the file that an error is about.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| StorageError::Io { path: path.to_owned(), error: error.into() })
    }
}

impl<T> AtPath<T> for Result<T, FormatError> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| StorageError::Format { path: path.to_owned(), error: error.into() })
    }
}
