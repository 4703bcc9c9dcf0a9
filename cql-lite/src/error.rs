use std::fmt::Display;

use quoit_model::access::AccessError;
use quoit_model::schema::SchemaError;

use crate::access::may_hold_password;

/// Why a statement was refused. Each variant has its own code in the native protocol.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CqlError {
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Config(String),
    #[error("{0}")]
    Unauthorized(String),
}

impl From<SchemaError> for CqlError {
    fn from(error: SchemaError) -> Self {
        match error {
            SchemaError::Misconfigured(cause) => Self::Config(cause),
            error => Self::Invalid(error.to_string()),
        }
    }
}

impl From<AccessError> for CqlError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Unauthorized(cause) => Self::Unauthorized(cause),
            error => Self::Invalid(error.to_string()),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, CqlError>;

/// Lines count from 1 and columns, in characters, from 0, as Cassandra's do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}:{column} expected {expected}, found {found}")]
pub struct SyntaxError {
    pub line: usize,
    pub column: usize,
    pub expected: String,
    pub found: String,
}

impl SyntaxError {
    /// `span` is what was found in `text`.
    pub(crate) fn new(text: &str, span: std::ops::Range<usize>, expected: impl ToString) -> Self {
        let (before, is_secret) = (&text[..span.start], may_hold_password(&text[..span.end]));
        Self {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count(),
            expected: expected.to_string(),
            found: match &text[span] {
                "" => "the end of the statement".into(),
                _ if is_secret => "something else (not shown, as it may be a password)".into(),
                found if found.starts_with(['\'', '"']) => excerpt(found),
                found => format!("'{}'", excerpt(found)),
            },
        }
    }
}

/// Text from a statement, cut to fit a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// Refuses a part of CQL that Quoit lacks.
pub(crate) fn unsupported<T>(feature: impl Display) -> Result<T> {
    Err(CqlError::Invalid(format!("Quoit does not support {feature}")))
}

/// Returns [`CqlError::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        return Err($crate::CqlError::Invalid(format!($($message)*)))
    };
}

/// Returns [`CqlError::Config`] with a formatted message.
macro_rules! misconfigured {
    ($($message:tt)*) => {
        return Err($crate::CqlError::Config(format!($($message)*)))
    };
}

pub(crate) use {invalid, misconfigured};
