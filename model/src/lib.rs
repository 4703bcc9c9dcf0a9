//! Types, values, keys, table definitions, mutations and the merge. No I/O.
//!
//! All data has one shape, the [`Run`](data::Run): sorted entries, encoded. A mutation is a run,
//! and so are a piece of a memtable, a block of an SSTable and a replica's answer. One
//! [`Merge`](data::Merge) combines them all.

pub mod access;
pub mod data;
pub mod encoding;
pub mod key;
pub mod schema;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod value;

mod chore;
mod consistency;
mod ids;
mod token;

pub use chore::Chore;
pub use consistency::Consistency;
pub use ids::{ClusterId, Epoch, Generation, NodeId, Origin};
pub use token::Token;
