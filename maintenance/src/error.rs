use quoit_storage::StorageError;
use quoit_transport::CallError;

/// Why a piece of work has to wait. It is always tried again.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Call(#[from] CallError),
    /// Here or on the peer.
    #[error("{0}")]
    Damage(String),
    #[error("{0}")]
    Other(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn other(cause: impl ToString) -> Self {
        Self::Other(cause.to_string())
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        if error.is_damage() { Self::Damage(error.to_string()) } else { Self::other(error) }
    }
}
