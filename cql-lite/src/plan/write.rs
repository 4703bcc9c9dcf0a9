//! What a write does, and to which rows.

use std::sync::Arc;

use quoit_model::schema::{ColumnId, Table};

use super::{Choice, Slices, Term};

#[derive(Debug)]
pub struct Write {
    pub table: Arc<Table>,
    /// These two are empty for INSERT JSON, whose text holds the key.
    pub partitions: Vec<Choice>,
    pub rows: Slices,
    pub effect: Effect,
    pub timestamp: Option<Term>,
    pub ttl: Option<Term>,
}

#[derive(Debug)]
pub enum Effect {
    Put { row: Assignments, static_row: Assignments },
    InsertJson { text: Term, omitted_are_unset: bool },
    DeleteRows,
    DeletePartitions,
}

#[derive(Debug, Default)]
pub struct Assignments {
    /// To the columns that have one cell, in order of id. A null deletes its cell.
    pub cells: Vec<(ColumnId, Term)>,
    /// To collections and user types that are not frozen, in the order of the text.
    pub edits: Vec<(usize, Edit)>,
}

impl Assignments {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.edits.is_empty()
    }
}

/// A change to a column's elements. Where it gives an element a value, null deletes the element.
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

#[derive(Debug)]
pub struct Batch {
    /// Whether all of it must be applied, or none.
    pub is_logged: bool,
    pub timestamp: Option<Term>,
    pub writes: Vec<Write>,
}
