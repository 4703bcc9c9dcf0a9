//! Runs a plan: binding, paging, selectors and system tables.
//!
//! A door hands the [`Engine`] a statement and its [`Parameters`], and gets an [`Outcome`] or an
//! [`Error`]. Values come in, and rows go out, as the native protocol encodes them.

mod backup;
mod binding;
mod describe;
mod engine;
mod error;
mod functions;
mod guard;
mod inspect;
mod keys;
mod outcome;
mod planning;
mod prepared;
mod request;
mod ring_order;
mod roles;
mod schema_change;
mod select;
mod system;
#[cfg(test)]
mod tests;
mod watched;
mod write;

pub use engine::Engine;
pub use error::Error;
pub use guard::Asker;
pub use outcome::{Change, Columns, Outcome, Rows, SchemaEvent, Target};
pub use prepared::{Prepared, PreparedId};
pub use quoit_cql_lite::plan::BatchKind;
pub use quoit_cql_lite::{ColumnSpec, SyntaxError};
pub use request::{Batched, Client, Parameters, Reference, Value};
pub use system::{CQL_VERSION, Node, Topology, describe_progress};
pub use write::WriteKind;
