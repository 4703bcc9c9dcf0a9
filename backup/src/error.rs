use quoit_metadata::{CatchUpError, ChangeError};
use quoit_model::schema::SchemaError;
use quoit_storage::StorageError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// It cannot be done as it was asked.
    #[error("{0}")]
    Invalid(String),
    /// A node, a disk or the store has let it down.
    #[error("{0}")]
    Failed(String),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => { return Err($crate::Error::Invalid(format!($($message)*))) };
}

/// Returns [`Error::Failed`] with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::Error::Failed(format!($($message)*))) };
}

pub(crate) use {fail, invalid};

impl Error {
    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        Self::failed(error)
    }
}

impl From<CatchUpError> for Error {
    fn from(error: CatchUpError) -> Self {
        Self::failed(error)
    }
}

impl From<ChangeError> for Error {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Schema(error @ SchemaError::TableExists { .. }) => Self::Invalid(format!(
                "{error}: bring it back under another name, or say that it is to be overwritten"
            )),
            ChangeError::Schema(_) | ChangeError::Access(_) => Self::Invalid(error.to_string()),
            error => Self::failed(error),
        }
    }
}
