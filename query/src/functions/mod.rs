//! Works out the terms that call functions, and aggregates.

mod accumulator;
mod effort;
mod evaluation;
mod numbers;
mod parts;
mod scalar;
#[cfg(test)]
mod tests;

use quoit_coordinator::Coordinator;
use quoit_cql_lite::plan::{Measure, Term};
use quoit_model::Origin;

pub(crate) use accumulator::Accumulator;
pub(crate) use effort::Reserve;
pub(crate) use evaluation::{Evaluation, null_key};

/// What a selector reads. A column is named by its index.
pub(crate) trait Source {
    fn value(&self, column: usize) -> Option<&[u8]>;

    /// One for each of the column's cells: a collection's live elements in their order, a user
    /// type's fields by position, or the single cell of any other column.
    fn stamps(&self, column: usize, measure: Measure) -> Vec<Option<i64>>;

    /// The value of a term that needs more of a row than its columns' values.
    fn history(&self, term: &Term) -> Option<Vec<u8>>;

    /// The result of the statement's aggregate with this index. Only a whole group has any.
    fn aggregate(&self, _index: usize) -> Option<&[u8]> {
        None
    }
}

/// What a statement takes from the node that runs it.
pub(crate) trait Surroundings: Sync {
    fn unix_seconds(&self) -> u32;
    /// What to date a delete with. It may be ahead of a clock that was set back.
    fn acceptance_time(&self) -> u32;
    /// Microseconds, later with each call.
    fn next_timestamp(&self) -> (i64, Origin);
    fn random(&self) -> [u8; 16];
}

impl Surroundings for Coordinator {
    fn unix_seconds(&self) -> u32 {
        self.platform().clock.unix_seconds()
    }

    fn acceptance_time(&self) -> u32 {
        Coordinator::acceptance_time(self)
    }

    fn next_timestamp(&self) -> (i64, Origin) {
        Coordinator::next_timestamp(self)
    }

    fn random(&self) -> [u8; 16] {
        self.platform().random.bytes16()
    }
}
