//! Why a request failed, and the body of the ERROR that says so.

use bytes::BufMut;
use quoit_coordinator::{RequestError, Shortfall};
use quoit_model::Consistency;
use quoit_model::encoding::Malformed;
use quoit_query::{Error as QueryError, WriteKind};

use super::frame::VERSION;
use super::inbox::MAX_BODY_BYTES;
use super::notation::Put;
use super::outbox::MAX_REPLY_BYTES;
use crate::login::Refusal;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    /// Drivers look for these words, and then try a lower version.
    #[error(
        "Invalid or unsupported protocol version ({0}); \
         the lowest supported version is {VERSION} and the greatest is {VERSION}"
    )]
    Version(u8),
    #[error("the frame is malformed: {0}")]
    Malformed(#[from] Malformed),
    #[error("{0}")]
    Protocol(String),
    #[error("the request has {0} bytes, and the limit is {limit} MiB", limit = MAX_BODY_BYTES >> 20)]
    RequestTooLarge(usize),
    #[error("the result is over {} MiB: ask for it in pages", MAX_REPLY_BYTES >> 20)]
    ReplyTooLarge,
    #[error("this node has too many large requests in progress: try again")]
    TooManyLargeRequests,
    #[error("too many results are waiting for this client to read them: try again")]
    TooManyUnreadReplies,
    #[error("this port speaks only TLS: turn it on in the client")]
    NeedsTls,
    #[error("this node has accounts: log in first")]
    NeedsLogin,
    #[error("that is more than a client may send before it has logged in")]
    TooMuchFromStranger,
    #[error("credentials must be a name and a password, as SASL's PLAIN has them")]
    Credentials,
    #[error("{0}")]
    Login(#[from] Refusal),
    #[error("this node cannot keep up, and did not run the request: slow down")]
    Overdue,
    #[error("{0}")]
    Query(#[from] QueryError),
}

mod code {
    pub const SERVER: i32 = 0x0000;
    pub const PROTOCOL: i32 = 0x000a;
    pub const BAD_CREDENTIALS: i32 = 0x0100;
    pub const UNAVAILABLE: i32 = 0x1000;
    pub const OVERLOADED: i32 = 0x1001;
    pub const WRITE_TIMEOUT: i32 = 0x1100;
    pub const READ_TIMEOUT: i32 = 0x1200;
    pub const READ_FAILURE: i32 = 0x1300;
    pub const FUNCTION_FAILURE: i32 = 0x1400;
    pub const WRITE_FAILURE: i32 = 0x1500;
    pub const SYNTAX: i32 = 0x2000;
    pub const UNAUTHORIZED: i32 = 0x2100;
    pub const INVALID: i32 = 0x2200;
    pub const CONFIG: i32 = 0x2300;
    pub const ALREADY_EXISTS: i32 = 0x2400;
    pub const UNPREPARED: i32 = 0x2500;
}

impl Error {
    /// Whether nothing more is read from the client.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Version(_) | Self::TooMuchFromStranger)
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        // What an error adds to its message follows it, but is decided along with its code.
        let mut details = Vec::new();
        out.put_i32(match self {
            Self::Version(_) | Self::Malformed(_) | Self::Protocol(_) => code::PROTOCOL,
            Self::Overdue => code::OVERLOADED,
            Self::RequestTooLarge(_) | Self::ReplyTooLarge => code::INVALID,
            Self::TooManyLargeRequests | Self::TooManyUnreadReplies => code::OVERLOADED,
            Self::NeedsTls | Self::NeedsLogin | Self::TooMuchFromStranger => code::PROTOCOL,
            Self::Login(Refusal::Busy) => code::OVERLOADED,
            Self::Credentials | Self::Login(_) => code::BAD_CREDENTIALS,
            Self::Query(error) => explain_query(error, &mut details),
        });
        out.put_string(&self.to_string());
        out.put_slice(&details);
    }
}

/// Writes an error's details, and gives its code.
fn explain_query(error: &QueryError, out: &mut Vec<u8>) -> i32 {
    match error {
        QueryError::Syntax(_) => code::SYNTAX,
        QueryError::Invalid(_) => code::INVALID,
        QueryError::Config(_) => code::CONFIG,
        QueryError::Unauthorized(_) | QueryError::LoggedOut => code::UNAUTHORIZED,
        QueryError::Protocol(_) => code::PROTOCOL,
        QueryError::Server(_) => code::SERVER,
        QueryError::Function { name, arguments, .. } => {
            out.put_string("system");
            out.put_string(name);
            out.put_strings(arguments);
            code::FUNCTION_FAILURE
        }
        QueryError::AlreadyExists { keyspace, table } => {
            out.put_string(keyspace);
            out.put_string(table);
            code::ALREADY_EXISTS
        }
        QueryError::Unprepared(id) => {
            out.put_short_bytes(id);
            code::UNPREPARED
        }
        QueryError::Request(error) => explain_request(error, WriteKind::Simple, out),
        QueryError::Write { kind, cause } => explain_request(cause, *kind, out),
    }
}

fn explain_request(error: &RequestError, write: WriteKind, out: &mut Vec<u8>) -> i32 {
    match error {
        RequestError::Unavailable { consistency, required, alive, .. } => {
            put_counts(out, *consistency, &[*required, *alive]);
            code::UNAVAILABLE
        }
        RequestError::ReadTimeout(Shortfall { consistency, received, required }) => {
            put_counts(out, *consistency, &[*received, *required]);
            out.put_u8(u8::from(*received > 0));
            code::READ_TIMEOUT
        }
        RequestError::WriteTimeout(Shortfall { consistency, received, required }) => {
            put_counts(out, *consistency, &[*received, *required]);
            out.put_string(name_of(write));
            code::WRITE_TIMEOUT
        }
        RequestError::ReadFailure { shortfall, failures, .. } => {
            put_counts(
                out,
                shortfall.consistency,
                &[shortfall.received, shortfall.required, *failures],
            );
            out.put_u8(u8::from(shortfall.received > 0));
            code::READ_FAILURE
        }
        RequestError::WriteFailure { shortfall, failures, .. } => {
            put_counts(
                out,
                shortfall.consistency,
                &[shortfall.received, shortfall.required, *failures],
            );
            out.put_string(name_of(write));
            code::WRITE_FAILURE
        }
        RequestError::Overloaded(_) => code::OVERLOADED,
        RequestError::Invalid(_) | RequestError::Schema(_) => code::INVALID,
        RequestError::TableChanged | RequestError::Cluster(_) => code::SERVER,
    }
}

fn name_of(write: WriteKind) -> &'static str {
    match write {
        WriteKind::Simple => "SIMPLE",
        WriteKind::UnloggedBatch => "UNLOGGED_BATCH",
        WriteKind::Batch => "BATCH",
        WriteKind::Counter => "COUNTER",
        WriteKind::Conditional => "CAS",
    }
}

fn put_counts(out: &mut Vec<u8>, consistency: Consistency, counts: &[u32]) {
    out.put_consistency(consistency);
    counts.iter().for_each(|&count| out.put_u32(count));
}
