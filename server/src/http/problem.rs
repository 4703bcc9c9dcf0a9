//! Why a request failed, as RFC 9457 has it.

use hyper::StatusCode;
use hyper::header::{HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use quoit_coordinator::RequestError;
use quoit_model::value::InvalidValue;
use quoit_query::Error;
use serde_json::{Value, json};

use super::reply::{self, PROBLEM, Reply};

/// A cause may quote what a client sent.
const MAX_DETAIL_BYTES: usize = 2048;

macro_rules! codes {
    ($($variant:ident $name:literal $status:literal,)*) => {
        /// Clients rely on these names and statuses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[(&str, u16)] = &[$(($name, $status)),*];
        }
    };
}

codes! {
    Malformed "malformed" 400,
    Syntax "syntax" 400,
    Invalid "invalid" 400,
    AlreadyExists "already_exists" 400,
    TooManyFailures "too_many_failures" 400,
    NeedsTls "needs_tls" 400,
    Unauthenticated "unauthenticated" 401,
    ForeignHost "foreign_host" 403,
    ForeignOrigin "foreign_origin" 403,
    Forbidden "forbidden" 403,
    NoRoute "no_route" 404,
    NoKeyspace "no_keyspace" 404,
    NoTable "no_table" 404,
    NoRow "no_row" 404,
    WrongMethod "wrong_method" 405,
    TooSlow "too_slow" 408,
    RowExists "row_exists" 412,
    TooLarge "too_large" 413,
    Starting "starting" 503,
    Leaving "leaving" 503,
    Unavailable "unavailable" 503,
    Overloaded "overloaded" 503,
    SchemaChanged "schema_changed" 503,
    ReadFailed "read_failed" 503,
    Timeout "timeout" 504,
    Incomplete "incomplete" 504,
}

impl Code {
    #[cold]
    pub fn because(self, detail: impl ToString) -> Problem {
        let detail = detail.to_string();
        Problem {
            code: self,
            detail: detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)].into(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub(super) struct Problem {
    pub code: Code,
    pub detail: String,
}

impl Problem {
    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(Code::ALL[self.code as usize].1).expect("a valid status")
    }

    pub fn to_json(&self) -> Value {
        json!({
            "status": self.status().as_u16(),
            "title": self.status().canonical_reason(),
            "code": Code::ALL[self.code as usize].0,
            "detail": self.detail,
        })
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = reply::whole(self.status(), PROBLEM, self.to_json().to_string());
        if self.status() == StatusCode::SERVICE_UNAVAILABLE {
            reply.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        // Asked for Basic, a browser would put up its own dialog, and then send it unbidden.
        if self.status() == StatusCode::UNAUTHORIZED {
            let challenge = HeaderValue::from_static(r#"Bearer realm="quoit""#);
            reply.headers_mut().insert(WWW_AUTHENTICATE, challenge);
        }
        reply
    }
}

/// 503 promises that nothing was applied. Whatever cannot promise that is 504.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Syntax(_) => Code::Syntax,
            Error::Invalid(_) | Error::Config(_) | Error::Function { .. } | Error::Protocol(_) => {
                Code::Invalid
            }
            Error::Unauthorized(_) => Code::Forbidden,
            Error::LoggedOut => Code::Unauthenticated,
            Error::AlreadyExists { .. } => Code::AlreadyExists,
            Error::Unprepared(_) => {
                return Code::SchemaChanged.because("the table has just changed: try again");
            }
            Error::Server(_) => Code::Incomplete,
            Error::Write { cause: RequestError::WriteTimeout(_), .. } => Code::Timeout,
            Error::Write { cause: RequestError::WriteFailure { .. }, .. } => Code::Incomplete,
            Error::Write { cause, .. } => {
                return Code::Incomplete.because(format!("it may be applied in part; {cause}"));
            }
            Error::Request(cause) => match cause {
                RequestError::Invalid(_) | RequestError::Schema(_) => Code::Invalid,
                RequestError::Unavailable { .. } => Code::Unavailable,
                RequestError::Overloaded(_) => Code::Overloaded,
                RequestError::TableChanged => Code::SchemaChanged,
                RequestError::ReadFailure { .. } => Code::ReadFailed,
                RequestError::ReadTimeout(_) | RequestError::WriteTimeout(_) => Code::Timeout,
                RequestError::WriteFailure { .. } | RequestError::Cluster(_) => Code::Incomplete,
            },
        };
        code.because(error)
    }
}

impl From<InvalidValue> for Problem {
    fn from(error: InvalidValue) -> Self {
        Code::Invalid.because(error)
    }
}

/// From reading a request's body.
impl From<hyper::Error> for Problem {
    fn from(error: hyper::Error) -> Self {
        let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
        match cause.map(std::io::Error::kind) {
            Some(std::io::ErrorKind::TimedOut) => Code::TooSlow.because("the body came too slowly"),
            _ => Code::Malformed.because("the body is cut short, or its chunks are malformed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use quoit_query::WriteKind;

    use super::*;

    #[test]
    fn overload_is_503_only_if_no_replica_has_the_write() {
        let cause = || RequestError::Overloaded(String::new());
        assert_eq!(Problem::from(Error::Request(cause())).status(), 503);
        let begun = Error::Write { kind: WriteKind::Simple, cause: cause() };
        assert_eq!(Problem::from(begun).status(), 504);
    }
}
