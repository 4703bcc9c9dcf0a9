//! A statement that has been checked against a schema, and needs only its markers' values.
//!
//! A column is named by its index in [`Table::columns`].

use std::sync::Arc;

use quoit_model::schema::{ColumnId, SchemaChange, Table};
use quoit_model::value::Type;
use quoit_model::{Chore, Generation};

use crate::Describe;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnSpec {
    pub name: String,
    pub kind: Type,
}

#[derive(Debug)]
pub struct Plan {
    pub action: Action,
    /// In the order of the text.
    pub markers: Vec<ColumnSpec>,
}

#[derive(Debug)]
pub enum Action {
    Select(Select),
    Write(Write),
    Use(String),
    Define(Definition),
    Describe(Describe),
    Maintain(Chore, Vec<Generation>),
}

/// Whether the object exists is not checked here, but where changes are put in order.
#[derive(Debug)]
pub struct Definition {
    /// A new table's id is nil, unless the statement chose one.
    pub change: SchemaChange,
    /// `IF EXISTS` or `IF NOT EXISTS`
    pub is_conditional: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Select {
    pub table: Arc<Table>,
    pub is_system: bool,
    pub selectors: Vec<Selector>,
    /// One for each selector.
    pub columns: Vec<ColumnSpec>,
    /// The values of each column of the partition key. With none, partitions are scanned.
    pub partitions: Vec<Choice>,
    pub tokens: Bounds,
    pub rows: Slices,
    /// What the keys above cannot express, to be judged on each merged row.
    pub filters: Vec<(usize, Restriction)>,
    pub is_reversed: bool,
    /// Rows of several partitions are put in the order of this many clustering columns.
    pub sort_columns: Option<usize>,
    pub limit: Option<Term>,
    /// One row for each partition.
    pub is_distinct: bool,
    pub reads_static_row: bool,
    /// A partition that has static values and no rows gives one row, as no row is asked for by name.
    pub shows_bare_partitions: bool,
}

impl Select {
    /// Whether all the rows make one.
    pub fn is_aggregate(&self) -> bool {
        self.selectors.iter().any(|selector| matches!(selector, Selector::Count(_)))
    }
}

#[derive(Debug)]
pub enum Selector {
    /// Beside an aggregate, it is taken from the first row.
    Scalar(Term),
    /// The number of rows in which this is not null.
    Count(Term),
}

#[derive(Debug)]
pub struct Write {
    pub table: Arc<Table>,
    pub partitions: Vec<Choice>,
    pub rows: Slices,
    pub effect: Effect,
    pub timestamp: Option<Term>,
    pub ttl: Option<Term>,
}

#[derive(Debug)]
pub enum Effect {
    /// Cells for each row and for the static row, in order of id. A null deletes its cell.
    Put {
        cells: Vec<(ColumnId, Term)>,
        static_cells: Vec<(ColumnId, Term)>,
    },
    DeleteRows,
    DeletePartitions,
}

/// Rows of a partition: values for the first clustering columns, and bounds on the next.
#[derive(Debug, Default)]
pub struct Slices {
    pub prefix: Vec<Choice>,
    pub bounds: Bounds,
}

#[derive(Debug)]
pub enum Restriction {
    Among(Choice),
    Within(Bounds),
}

#[derive(Debug)]
pub enum Choice {
    One(Term),
    Several(Vec<Term>),
    /// The elements of a list.
    List(Term),
}

#[derive(Debug, Default)]
pub struct Bounds {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
}

impl Bounds {
    pub fn is_open(&self) -> bool {
        self.lower.is_none() && self.upper.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Bound {
    pub value: Term,
    pub inclusive: bool,
}

/// What gives a value of a known type.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Constant(Vec<u8>),
    Null,
    Marker(usize),
    Call(Function, Vec<Term>),
    Column(usize),
    WriteTime(usize),
    Ttl(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    Token,
    Now,
    Uuid,
    MinTimeUuid,
    MaxTimeUuid,
    /// These three take a `timeuuid`, a `timestamp` or a `date`.
    ToDate,
    ToTime,
    ToTimestamp,
    /// The same bytes, checked to be of this type.
    Reinterpret(Type),
}

impl Action {
    /// The table whose rows are read or written.
    pub fn table(&self) -> Option<&Table> {
        match self {
            Self::Select(Select { table, .. }) | Self::Write(Write { table, .. }) => Some(table),
            _ => None,
        }
    }

    /// The marker of each column of the partition key, or none unless they all have one.
    pub fn partition_key_markers(&self) -> Vec<u16> {
        let (Self::Select(Select { partitions, .. }) | Self::Write(Write { partitions, .. })) =
            self
        else {
            return Vec::new();
        };
        let marker = |choice: &Choice| match choice {
            Choice::One(Term::Marker(index)) => Some(*index as u16),
            _ => None,
        };
        partitions.iter().map(marker).collect::<Option<_>>().unwrap_or_default()
    }
}
