use serde::{Deserialize, Serialize};

/// Why a change cannot be made to the schema as it is at that epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum SchemaError {
    #[error("keyspace {0} already exists")]
    KeyspaceExists(String),
    #[error("keyspace {0} does not exist")]
    NoKeyspace(String),
    #[error("table {keyspace}.{name} already exists")]
    TableExists { keyspace: String, name: String },
    #[error("table {keyspace}.{name} does not exist")]
    NoTable { keyspace: String, name: String },
    #[error("type {keyspace}.{name} already exists")]
    TypeExists { keyspace: String, name: String },
    #[error("type {keyspace}.{name} does not exist")]
    NoType { keyspace: String, name: String },
    #[error("table {keyspace}.{table} has no column {name}")]
    NoColumn { keyspace: String, table: String, name: String },
    #[error("type {keyspace}.{kind} has no field {name}")]
    NoField { keyspace: String, kind: String, name: String },
    #[error("index {keyspace}.{name} already exists")]
    IndexExists { keyspace: String, name: String },
    #[error("index {0} already does the same")]
    SameIndex(String),
    #[error("index {keyspace}.{name} does not exist")]
    NoIndex { keyspace: String, name: String },
    #[error("{0}")]
    Invalid(String),
    /// As `Invalid`, where Cassandra answers with a configuration error.
    #[error("{0}")]
    Misconfigured(String),
}

pub(super) type Result<T = ()> = std::result::Result<T, SchemaError>;

/// Returns [`SchemaError::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::schema::SchemaError::Invalid(format!($($message)*)))
    };
}

pub(super) use refuse;
