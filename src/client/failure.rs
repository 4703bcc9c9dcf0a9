use std::fmt;

use scylla::errors::{DbError, ExecutionError, PrepareError, RequestAttemptError};

use super::printable_lines;

/// Why a statement has no result, without the driver's wrapping.
#[derive(Debug)]
pub enum Failure {
    /// The server answered with an error. `class` is the protocol's name for its code.
    Refused {
        class: &'static str,
        message: String,
    },
    /// No connection was open, so the statement was never sent.
    NotSent(String),
    /// The connection broke while the statement was under way.
    Lost,
    /// The client gave up waiting.
    TimedOut,
    Driver(String),
}

impl Failure {
    /// Whether the same request could succeed a little later.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused { class, .. } => {
                ["Unavailable", "Overloaded", "IsBootstrapping"].contains(class)
                    || class.starts_with("Read")
                    || class.starts_with("Write")
            }
            Self::NotSent(_) | Self::Lost | Self::TimedOut => true,
            Self::Driver(_) => false,
        }
    }

    /// Whether the request is known not to have been carried out, even in part.
    pub fn had_no_effect(&self) -> bool {
        matches!(self, Self::NotSent(_) | Self::Refused { class: "Unavailable", .. })
    }

    pub(crate) fn unreadable(error: impl fmt::Display) -> Self {
        Self::Driver(format!("unreadable result: {error}"))
    }
}

impl From<PrepareError> for Failure {
    fn from(error: PrepareError) -> Self {
        match error {
            PrepareError::AllAttemptsFailed { first_attempt } => first_attempt.into(),
            PrepareError::ConnectionPoolError(error) => ExecutionError::from(error).into(),
            other => Self::Driver(other.to_string()),
        }
    }
}

impl From<ExecutionError> for Failure {
    fn from(error: ExecutionError) -> Self {
        match error {
            ExecutionError::LastAttemptError(error) => error.into(),
            ExecutionError::ConnectionPoolError(_) | ExecutionError::EmptyPlan => {
                Self::NotSent("no node is connected".into())
            }
            other => Self::Driver(other.to_string()),
        }
    }
}

impl From<RequestAttemptError> for Failure {
    fn from(error: RequestAttemptError) -> Self {
        match error {
            RequestAttemptError::DbError(error, message) => {
                Self::Refused { class: class_of(&error), message }
            }
            RequestAttemptError::BrokenConnectionError(_) => Self::Lost,
            other => Self::Driver(other.to_string()),
        }
    }
}

fn class_of(error: &DbError) -> &'static str {
    match error {
        DbError::SyntaxError => "SyntaxError",
        DbError::Invalid => "Invalid",
        DbError::AlreadyExists { .. } => "AlreadyExists",
        DbError::FunctionFailure { .. } => "FunctionFailure",
        DbError::AuthenticationError => "AuthenticationError",
        DbError::Unauthorized => "Unauthorized",
        DbError::ConfigError => "ConfigError",
        DbError::Unavailable { .. } => "Unavailable",
        DbError::Overloaded => "Overloaded",
        DbError::IsBootstrapping => "IsBootstrapping",
        DbError::TruncateError => "TruncateError",
        DbError::ReadTimeout { .. } => "ReadTimeout",
        DbError::WriteTimeout { .. } => "WriteTimeout",
        DbError::ReadFailure { .. } => "ReadFailure",
        DbError::WriteFailure { .. } => "WriteFailure",
        DbError::Unprepared { .. } => "Unprepared",
        DbError::ProtocolError => "ProtocolError",
        _ => "ServerError",
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { class, message } => write!(f, "{class}: {}", printable_lines(message)),
            Self::NotSent(cause) | Self::Driver(cause) => f.write_str(&printable_lines(cause)),
            Self::TimedOut => {
                f.write_str("no answer came in time; the statement may have taken effect")
            }
            Self::Lost => f.write_str(
                "the connection broke before the answer came; the statement may have taken effect",
            ),
        }
    }
}

impl std::error::Error for Failure {}
