//! Writes that are sent together, and which of them may be.

use std::sync::Arc;

use quoit_model::schema::Table;

use super::{Term, Write};
use crate::CqlError;
use crate::error::invalid;

#[derive(Debug)]
pub struct Batch {
    pub kind: BatchKind,
    pub timestamp: Option<Term>,
    pub writes: Vec<Write>,
    /// For each marker, the table of its statement. The timestamp's is the first statement's.
    pub marker_tables: Vec<Arc<Table>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchKind {
    /// All of it must be applied, or none.
    Logged,
    Unlogged,
    Counter,
}

impl BatchKind {
    /// Refuses writes that cannot share such a batch. The rules about partitions need the
    /// markers' values, and are left to the caller.
    pub fn check<'a>(
        self,
        writes: impl Iterator<Item = &'a Write> + Clone,
    ) -> Result<(), CqlError> {
        let Some(first) = writes.clone().next() else { return Ok(()) };
        let is_counting = first.table.has_counters();
        if writes.clone().any(|write| write.table.has_counters() != is_counting) {
            invalid!("a batch cannot hold writes to counters together with other writes");
        }
        match (self, is_counting) {
            (Self::Logged, true) => invalid!("counters need a COUNTER BATCH, and not a logged one"),
            (Self::Counter, false) => invalid!("a COUNTER BATCH can write only to counters"),
            _ => {}
        }
        let is_conditional = writes.clone().any(|write| write.condition.is_some());
        if is_conditional && writes.clone().any(|it| it.table.generation != first.table.generation)
        {
            invalid!("a batch with conditions must keep to one table");
        }
        if is_conditional && writes.clone().any(Write::lists_keys) {
            invalid!("a batch with conditions cannot restrict the PRIMARY KEY by IN");
        }
        Ok(())
    }
}
