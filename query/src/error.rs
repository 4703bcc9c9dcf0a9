use quoit_coordinator::RequestError;
use quoit_cql_lite::{CqlError, SyntaxError};
use quoit_model::data::{MutationTooLarge, RowTooLarge};
use quoit_model::encoding::Malformed;
use quoit_model::schema::Table;
use quoit_model::value::{InvalidValue, Type};

use crate::keys::show_key;
use crate::{PreparedId, WriteKind};

/// Why a statement failed. Each variant is one of the native protocol's error codes.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Syntax(SyntaxError),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Config(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("you have not logged in, or your role has since been dropped or lost LOGIN")]
    LoggedOut,
    /// An operator or a function failed on its values. `arguments` are their types.
    #[error("{message}")]
    Function { name: String, arguments: Vec<String>, message: String },
    /// `table` is empty for a keyspace.
    #[error("{keyspace}{}{table} already exists", if table.is_empty() { "" } else { "." })]
    AlreadyExists { keyspace: String, table: String },
    #[error("this node does not know the prepared statement: prepare it again")]
    Unprepared(PreparedId),
    #[error("{0}")]
    Protocol(String),
    #[error("{0}")]
    Server(String),
    /// The replicas could not do it: Unavailable, a timeout, a failure or Overloaded.
    #[error(transparent)]
    Request(RequestError),
    /// A write that may have been applied, in whole or in part.
    #[error("{cause}")]
    Write { kind: WriteKind, cause: RequestError },
}

impl Error {
    pub(crate) fn function(name: &str, arguments: &[Type], cause: InvalidValue) -> Self {
        let arguments: Vec<_> = arguments.iter().map(Type::to_string).collect();
        let message = format!("{name} of ({}) failed: {cause}", arguments.join(", "));
        Self::Function { name: name.into(), arguments, message }
    }

    pub(crate) fn too_large(row: &RowTooLarge, table: &Table) -> Self {
        match show_key(table, &row.0) {
            Ok(key) => Self::Invalid(format!("{row}. Its primary key is {key}")),
            Err(error) => error,
        }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }
}

impl From<CqlError> for Error {
    fn from(error: CqlError) -> Self {
        match error {
            CqlError::Syntax(error) => Self::Syntax(error),
            CqlError::Invalid(message) => Self::Invalid(message),
            CqlError::Config(message) => Self::Config(message),
            CqlError::Unauthorized(message) => Self::Unauthorized(message),
        }
    }
}

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Invalid(message) => Self::Invalid(message),
            RequestError::Cluster(message) => Self::Server(message),
            RequestError::Schema(error) => Self::invalid(error),
            error => Self::Request(error),
        }
    }
}

impl From<InvalidValue> for Error {
    fn from(error: InvalidValue) -> Self {
        Self::Invalid(error.0)
    }
}

impl From<MutationTooLarge> for Error {
    fn from(error: MutationTooLarge) -> Self {
        Self::invalid(error)
    }
}

impl From<Malformed> for Error {
    fn from(error: Malformed) -> Self {
        Self::Server(format!("a stored row does not fit its table: {error}"))
    }
}
