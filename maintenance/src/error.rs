use quoit_storage::StorageError;
use quoit_transport::CallError;

/// Why a piece of work has to wait. It is always tried again.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("{0}")]
    Other(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The same, said of a node.
    pub fn of(self, name: impl std::fmt::Display) -> Self {
        match self {
            Self::Call(CallError::Unreachable(_) | CallError::TimedOut) => {
                Self::Other(format!("{name} does not answer"))
            }
            error => Self::Other(format!("{name}: {error}")),
        }
    }

    pub fn other(cause: impl ToString) -> Self {
        Self::Other(cause.to_string())
    }
}
