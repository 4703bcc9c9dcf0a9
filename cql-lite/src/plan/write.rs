//! What a write does, and to which rows.

use std::sync::Arc;

use quoit_model::schema::{ColumnId, Table};

use super::{Choice, Condition, Slices, Term};
use crate::error::{Result, invalid};

#[derive(Debug)]
pub struct Write {
    pub table: Arc<Table>,
    /// These two are empty for INSERT JSON, whose text holds the key.
    pub partitions: Vec<Choice>,
    pub rows: Slices,
    pub effect: Effect,
    pub timestamp: Option<Term>,
    pub ttl: Option<Term>,
    /// `USING CONTEXT`, a blob. With it, the write names one row of a causal table.
    pub context: Option<Term>,
    pub condition: Option<Condition>,
}

impl Write {
    /// Whether there is an IN on the primary key.
    pub(crate) fn lists_keys(&self) -> bool {
        !self.partitions.iter().chain(&self.rows.prefix).all(Choice::is_one)
    }

    pub(crate) fn check_takes_timestamp(&self) -> Result<()> {
        if self.condition.is_some() {
            invalid!(
                "a conditional write is ordered by its ballot, so it cannot be USING TIMESTAMP"
            );
        }
        self.check_last_write_wins("TIMESTAMP")
    }

    pub(crate) fn check_last_write_wins(&self, option: &str) -> Result<()> {
        if self.table.has_counters() {
            invalid!("a write to counters cannot be USING {option}");
        }
        if self.table.options.is_causal {
            invalid!("a write to a causal table cannot be USING {option}");
        }
        Ok(())
    }
}

#[derive(Debug)]
pub enum Effect {
    Put {
        row: Assignments,
        static_row: Assignments,
    },
    InsertJson {
        text: Term,
        omitted_are_unset: bool,
    },
    /// In a causal table, always of one whole row, even if that is all of its partition.
    DeleteRows,
    DeletePartitions,
    /// An UPDATE of counters, in the order of the text. A column may have several.
    Increment {
        row: Vec<Increment>,
        static_row: Vec<Increment>,
    },
}

#[derive(Debug)]
pub struct Increment {
    pub column: usize,
    /// A `bigint`.
    pub amount: Term,
    pub is_subtracted: bool,
}

#[derive(Debug, Default)]
pub struct Assignments {
    /// To the columns that have one cell, in order of id. A null deletes its cell.
    pub cells: Vec<(ColumnId, Term)>,
    /// To the columns that are stored as elements, in the order of the text.
    pub edits: Vec<(usize, Edit)>,
}

impl Assignments {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.edits.is_empty()
    }
}

/// A change to a column's elements. Where it gives an element a value, null deletes the element.
///
/// A counter is only ever cleared. A family takes what a map does, but there `Replace` deletes
/// nothing unless its value is null.
#[derive(Debug)]
pub enum Edit {
    /// Deletes the elements that are older than the statement, and adds these.
    Replace(Term),
    /// Deletes those that are as old as the statement, too.
    Clear,
    /// To a set or a map, or to the end of a list.
    Add(Term),
    Prepend(Term),
    /// A set of members, or of a map's keys.
    RemoveKeys(Term),
    /// Wherever a list has any of this list's values.
    RemoveValues(Term),
    /// A set's member is only ever given null.
    AtKey {
        key: Term,
        value: Term,
    },
    AtIndex {
        index: Term,
        value: Term,
    },
    RemoveIndex(Term),
    Field {
        position: usize,
        value: Term,
    },
}
