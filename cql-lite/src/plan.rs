//! A statement that has been checked against a schema, and needs only its markers' values.
//!
//! A column is named by its index in [`Table::columns`].

mod batch;
mod condition;
mod family;
mod restriction;
mod select;
mod term;
mod write;

use quoit_model::schema::{SchemaChange, Table};
use quoit_model::value::Type;
use quoit_model::{Chore, Generation};

use crate::Describe;
pub use batch::{Batch, BatchKind};
pub use condition::{ColumnCondition, Comparator, Condition, Part, Test};
pub use family::{FamilyPart, Qualifiers, Versions};
pub use restriction::{Bound, Bounds, Choice, Member, Restriction, Slices};
pub use select::{Grouping, Lookup, Select};
pub use term::{Aggregate, Fold, Function, Math, Measure, Operator, Stamps, Term};
pub use write::{Assignments, Edit, Effect, Increment, Write};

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
    /// The SELECT, on each replica of one partition by itself.
    Inspect(Select),
    Write(Write),
    Batch(Batch),
    Use(String),
    Define(Definition),
    Describe(Describe),
    Access(crate::Access),
    Backup(crate::Backup),
    Ring(crate::RingOrder),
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

impl Action {
    /// The table whose rows are read or written. For a batch, it is the first.
    pub fn table(&self) -> Option<&Table> {
        match self {
            Self::Select(Select { table, .. })
            | Self::Inspect(Select { table, .. })
            | Self::Write(Write { table, .. }) => Some(table),
            Self::Batch(batch) => batch.writes.first().map(|write| &*write.table),
            _ => None,
        }
    }

    /// The marker of each column of the partition key, or none unless they all have one.
    pub fn partition_key_markers(&self) -> Vec<u16> {
        let partitions = match self {
            Self::Select(Select { partitions, .. }) | Self::Write(Write { partitions, .. }) => {
                partitions
            }
            Self::Batch(Batch { writes, .. }) if !writes.is_empty() => &writes[0].partitions,
            _ => return Vec::new(),
        };
        let marker = |choice: &Choice| match choice {
            Choice::One(Term::Marker(index)) => Some(*index as u16),
            _ => None,
        };
        partitions.iter().map(marker).collect::<Option<_>>().unwrap_or_default()
    }
}
