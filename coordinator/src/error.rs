use std::fmt;

use quoit_model::Consistency;
use quoit_model::schema::SchemaError;

/// Only `Unavailable`, `Invalid` and `Schema` promise that a write was not applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// It names the datacentre, if the level counts in one.
    #[error(
        "cannot reach consistency {consistency}: of the replicas{}, it needs {required} to be up, and has {alive}",
        .datacenter.as_ref().map(|name| format!(" in datacentre {name}")).unwrap_or_default()
    )]
    Unavailable { consistency: Consistency, required: u32, alive: u32, datacenter: Option<String> },
    #[error("the read timed out, or a replica could not be reached: {0}")]
    ReadTimeout(Shortfall),
    #[error(
        "the write timed out, or a replica could not be reached, so it may or may not be applied: {0}"
    )]
    WriteTimeout(Shortfall),
    #[error("the read failed: {shortfall}; {cause}")]
    ReadFailure { shortfall: Shortfall, failures: u32, cause: String },
    #[error("the write failed, and may be applied on some replicas: {shortfall}; {cause}")]
    WriteFailure { shortfall: Shortfall, failures: u32, cause: String },
    #[error("{0}")]
    Overloaded(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Schema(#[from] SchemaError),
    /// This node now has the newer schema: plan again, and retry.
    #[error("the table was dropped or truncated during the request")]
    TableChanged,
    /// A schema change or a chore could not be done.
    #[error("{0}")]
    Cluster(String),
}

impl RequestError {
    /// For a write that may have been applied, and must not be twice. Drivers send a request again
    /// by themselves when they are told that a node is unavailable or overloaded.
    pub(crate) fn once_begun(self, shortfall: Shortfall) -> Self {
        match self {
            Self::Unavailable { consistency, required, alive, .. } => {
                Self::WriteTimeout(Shortfall { consistency, received: alive, required })
            }
            Self::Overloaded(_) => Self::WriteTimeout(shortfall),
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub consistency: Consistency,
    pub received: u32,
    pub required: u32,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { consistency, received, required } = self;
        write!(f, "{received} of the {required} replicas that {consistency} needs answered")
    }
}
