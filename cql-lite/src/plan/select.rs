//! A SELECT, with its parts in the order that rows pass through them.

use std::sync::Arc;

use quoit_model::schema::{ColumnId, Table};

use super::{Aggregate, Bounds, Choice, ColumnSpec, FamilyPart, Restriction, Slices, Term};

#[derive(Debug)]
pub struct Select {
    pub table: Arc<Table>,
    pub is_system: bool,

    /// The values of each column of the partition key. With none, partitions are scanned.
    pub partitions: Vec<Choice>,
    pub tokens: Bounds,
    pub rows: Slices,
    pub is_reversed: bool,
    /// What finds the rows that may match, within the keys above. They are then read forward.
    pub index: Option<Lookup>,

    pub reads_static_row: bool,
    /// A partition that has static values and no rows gives one row, as no row is asked for by name.
    pub shows_bare_partitions: bool,
    /// The columns that are stored as elements, and that a selector or a filter names. By id.
    /// Counters are among them, and a family is if it is needed as a map of its newest values.
    pub multi_cell_columns: Vec<usize>,
    /// If it names one row, and needs only single elements of its maps and sets: their columns
    /// and keys. Otherwise empty.
    pub picked_elements: Vec<(usize, Term)>,
    /// All that selectors and filters need of families. A family may have several parts, or none.
    pub families: Vec<FamilyPart>,
    /// Only the first row of each partition is taken.
    pub is_distinct: bool,
    /// What the keys above cannot express, to be judged on each merged row.
    pub filters: Vec<(usize, Restriction)>,

    pub grouping: Option<Grouping>,
    pub aggregates: Vec<Aggregate>,
    /// Outside its aggregates, a selector takes its columns from the first row of a group.
    pub selectors: Vec<Term>,
    /// What [`Term::Context`] covers, in order of id and the row marker first. Empty without one.
    pub context_columns: Vec<ColumnId>,
    /// The columns of a causal table of which selectors see only the newest sibling.
    pub newest_only_columns: Vec<usize>,
    /// For SELECT JSON, the name and type of each selector.
    pub json_fields: Option<Vec<ColumnSpec>>,
    /// Of the result.
    pub columns: Vec<ColumnSpec>,
    /// Whether the text decides which those are, as `*` does not.
    pub names_its_columns: bool,

    /// Both limits count rows of the result, which may be groups.
    pub partition_limit: Option<Term>,
    pub limit: Option<Term>,
    /// Rows of several partitions are put in the order of this many clustering columns.
    pub sort_columns: Option<usize>,

    /// About how many terms and filters are worked out for each row. At least 1.
    pub steps_per_row: u32,
}

/// The index that a SELECT uses, and what it asks of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lookup {
    /// A position in [`Table::indexes`].
    pub index: usize,
    /// A position in [`Select::filters`]: one value, bounds on one column, or members.
    pub filter: usize,
    /// Which of the members, if it has them.
    pub member: usize,
}

/// Which rows make one row of the result.
#[derive(Debug)]
pub enum Grouping {
    /// All of them, even if there are none.
    All,
    /// Neighbours in a partition that agree on the first clustering columns, and on a function of
    /// the next.
    Prefix { columns: usize, function: Option<Term> },
}

impl Grouping {
    pub(crate) fn function(&self) -> Option<&Term> {
        if let Self::Prefix { function, .. } = self { function.as_ref() } else { None }
    }
}
