//! Why a replica does not do what it is asked.

use std::fmt::Display;

use quoit_model::Epoch;
use quoit_storage::StorageError;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("the table was dropped or truncated by epoch {0}")]
    TableChanged(Epoch),
    #[error("a table or a type was altered by epoch {0}, which the request did not know of")]
    Outdated(Epoch),
    #[error("it is overloaded")]
    Overloaded,
    #[error("the write was on its way for too long, and might bring back deleted data")]
    Stale,
    #[error("replicas had moved by epoch {0}, which the request did not know of")]
    Moved(Epoch),
    #[error("{0}")]
    Failed(String),
}

impl Refusal {
    pub fn departing() -> Self {
        Self::Failed("it is leaving the cluster".into())
    }

    pub fn unreadable(cause: impl Display) -> Self {
        Self::Failed(format!("a message cannot be read: {cause}"))
    }
}

impl From<StorageError> for Refusal {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::Overloaded => Self::Overloaded,
            error => Self::Failed(error.to_string()),
        }
    }
}
