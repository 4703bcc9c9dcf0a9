//! Stored data, and the one way that copies of it combine.
//!
//! A [`Run`] is a sorted sequence of [`Entry`]s. A row entry holds a row's [`Cell`]s. A deletion
//! of a row, a range or a partition is a span between two boundary entries.

mod block;
mod cell;
mod compare;
mod difference;
mod entry;
mod merge;
mod mutation;
mod read;
mod reclaim;
mod row;
mod run;
#[cfg(test)]
mod tests;

pub use block::Block;
pub use cell::{Cell, Deletion, Life, Stamp};
pub use compare::Fingerprint;
pub use difference::difference;
pub use entry::{Entry, Item};
pub use merge::{Direction, Merge, merge_runs};
pub use mutation::{MAX_MUTATION_BYTES, Mutation, MutationBuilder, MutationTooLarge};
pub use read::{Answer, CLOCK_SKEW_SECONDS, ReadRequest};
pub use reclaim::Reclaim;
pub use row::{Cells, Row};
pub use run::{Entries, Run, RunBuilder};
