//! Stored data, and the one way that copies of it combine.
//!
//! A [`Run`] is a sorted sequence of [`Entry`]s. A row entry holds a row's [`Cell`]s, or one
//! [`Element`] of a collection. A deletion of a collection, a row, a range or a partition is a span
//! between two boundary entries. A query puts a row's entries together as a [`WholeRow`].

mod block;
mod budget;
mod causal;
mod cell;
mod collector;
mod compare;
mod counter;
mod difference;
mod dropped;
mod element;
#[cfg(test)]
mod element_tests;
mod entry;
mod family;
mod merge;
mod mutation;
mod path;
mod read;
mod reclaim;
mod row;
mod run;
mod source;
#[cfg(test)]
mod tests;
mod update;
mod whole_row;

pub use block::Block;
pub use causal::{Actor, BadContext, Clock, Context, Dot, MAX_SIBLINGS, Register, Sibling};
pub use cell::{Cell, Deletion, Life, Stamp};
pub use compare::Fingerprint;
pub use counter::counter_total;
pub use difference::difference;
pub use dropped::DroppedCells;
pub use element::Element;
pub use entry::{Entry, Item};
pub use family::{Families, Focus, Trim, Version, Want, family_of, qualifier_start};
pub use merge::{Direction, Merge, merge_pair, merge_runs};
pub use mutation::{MAX_MUTATION_BYTES, Mutation, MutationBuilder, MutationTooLarge};
pub use path::{Path, assemble};
pub use read::{Answer, CLOCK_SKEW_SECONDS, ReadRequest};
pub use reclaim::Reclaim;
pub use row::{Cells, Row};
pub use run::{Entries, Run, RunBuilder};
pub use source::{Seek, Sources};
pub use update::{Author, Change, Operation, Update, UpdateRefused};
pub use whole_row::{MAX_ROW_BYTES, RowTooLarge, WholeRow, WholeRows};
