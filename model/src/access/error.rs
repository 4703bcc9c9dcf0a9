use serde::{Deserialize, Serialize};

/// Why a role may not do something, or why a change does not fit the roles as they are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum AccessError {
    #[error("role {0} already exists")]
    RoleExists(String),
    #[error("role {0} doesn't exist")]
    NoRole(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthorized(String),
}

pub(super) type Result<T = ()> = std::result::Result<T, AccessError>;

/// Returns [`AccessError::Invalid`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::access::AccessError::Invalid(format!($($message)*)))
    };
}

/// Returns [`AccessError::Unauthorized`] with a formatted message.
macro_rules! unauthorized {
    ($($message:tt)*) => {
        return Err($crate::access::AccessError::Unauthorized(format!($($message)*)))
    };
}

pub(super) use {refuse, unauthorized};
