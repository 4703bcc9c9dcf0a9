//! CQL text to a checked plan.
//!
//! [`parse`] needs only the text, and gives a [`Statement`]. [`plan`] checks that against a
//! schema, and gives a [`Plan`](plan::Plan) in which no name is left to look up.

mod access;
mod ast;
mod backup;
mod describe;
mod error;
mod lexer;
mod name;
mod parser;
pub mod plan;
mod planner;
mod redact;
mod ring_order;
mod suggest;
#[cfg(test)]
mod tests;

pub use access::Access;
pub use ast::{Length, Statement};
pub use backup::{Backup, DroppedName, Restored};
pub use describe::{Describe, DescribeTarget};
pub use error::{CqlError, SyntaxError};
pub use lexer::{MAX_STATEMENT_BYTES, MAX_TOKENS};
pub use name::{QualifiedName, identifier};
pub use parser::parse;
pub use plan::ColumnSpec;
pub use planner::{Context, plan};
pub use redact::redact;
pub use ring_order::RingOrder;
pub use suggest::{did_you_mean, explain};

/// The longest time to live, in seconds: twenty years.
pub const MAX_TTL: u32 = 20 * 365 * 24 * 3600;
