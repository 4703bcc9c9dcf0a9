//! Definitions of secondary indexes.

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::{Column, ColumnId, Keyspace, Order, Role, SchemaError, Table};
use crate::Generation;
use crate::value::Type;

/// Every write to a table is looked at by each.
const MAX_INDEXES: usize = 128;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    pub column: ColumnId,
    pub target: IndexTarget,
    /// The name by which `USING` asked for a storage-attached index (SAI), if it did.
    pub sai_class: Option<String>,
    /// Whether it serves ranges too. This never changes.
    pub is_ordered: bool,
    /// Of the local tree that holds its entries. A truncation gives it a new one.
    pub generation: Generation,
}

/// What of its column an index finds rows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IndexTarget {
    /// A simple value, or a whole frozen one.
    Whole,
    Keys,
    /// Those of a map or a list, or the members of a set.
    Values,
    Entries,
}

/// An index as CREATE INDEX asks for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewIndex {
    pub name: Option<String>,
    pub column: String,
    /// The function that was written around the column, where `full` is [`IndexTarget::Whole`].
    pub target: Option<IndexTarget>,
    pub sai_class: Option<String>,
}

impl Keyspace {
    pub fn indexes(&self) -> impl Iterator<Item = (&Table, &Index)> {
        self.tables.values().flat_map(|table| table.indexes.iter().map(|index| (&**table, index)))
    }

    pub fn index(&self, name: &str) -> Option<(&Table, &Index)> {
        self.indexes().find(|(_, index)| index.name == name)
    }

    pub(super) fn create_index(
        &mut self,
        table: &str,
        new: NewIndex,
        generation: Generation,
    ) -> Result {
        let name = new.name.unwrap_or_else(|| self.default_index_name(table, &new.column));
        let is_taken = self.index(&name).is_some();
        let mut table = self.take_table(table)?;
        if is_taken {
            return Err(SchemaError::IndexExists { keyspace: table.keyspace, name });
        }
        let column = table.find_column(&new.column)?;
        table.check_indexable(column)?;
        let (target, is_sai) = (target_in(column, new.target)?, new.sai_class.is_some());
        if is_sai && matches!(column.kind, Type::Vector { .. }) {
            refuse!("Quoit does not support vector search");
        }
        let is_twin = |it: &&Index| {
            (it.column, it.target, it.sai_class.is_some()) == (column.id, target, is_sai)
        };
        if let Some(twin) = table.indexes.iter().find(is_twin) {
            return Err(SchemaError::SameIndex(twin.name.clone()));
        }
        if table.indexes.len() == MAX_INDEXES {
            refuse!("a table may have {MAX_INDEXES} indexes");
        }
        let is_ordered = is_sai && has_ranges(column);
        let (column, sai_class) = (column.id, new.sai_class);
        table.indexes.push(Index { name, column, target, sai_class, is_ordered, generation });
        self.put_table(table)
    }

    pub(super) fn drop_index(&mut self, name: &str) -> Result {
        let Some(table) = self.index(name).map(|(table, _)| table.name.clone()) else {
            return Err(SchemaError::NoIndex { keyspace: self.name.clone(), name: name.into() });
        };
        let mut table = self.take_table(&table)?;
        table.indexes.retain(|index| index.name != name);
        self.put_table(table)
    }

    /// Cassandra's, since scripts drop indexes by it.
    pub(super) fn default_index_name(&self, table: &str, column: &str) -> String {
        let mut base = format!("{table}_{column}_idx");
        base.retain(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let mut names = [base.clone()].into_iter().chain((1..).map(|it| format!("{base}_{it}")));
        names.find(|name| self.index(name).is_none()).expect("the names never end")
    }
}

impl Table {
    /// The position in [`Self::columns`] of the column that an index of this table is on.
    pub fn position_of(&self, index: &Index) -> usize {
        let position = self.columns.iter().position(|column| column.id == index.column);
        position.expect("an indexed column cannot be dropped")
    }

    fn check_indexable(&self, Column { id, name, kind, role }: &Column) -> Result {
        let cause = match kind {
            _ if self.has_counters() => "its table has counters",
            _ if self.options.is_causal => "its table is causal",
            _ if self.is_family(*id) => "it is a family",
            _ if kind.holds_duration() => "durations have no order",
            _ if *role == Role::PartitionKey && self.partition_key().len() == 1 => {
                "it is the whole partition key, which finds rows already"
            }
            Type::User { frozen: false, .. } => "it is of a user type that is not frozen",
            _ => return Ok(()),
        };
        refuse!("{name} cannot have an index, because {cause}")
    }

    /// `change` says what the column would be: dropped or renamed.
    pub(super) fn check_unindexed(&self, column: &Column, change: &str) -> Result {
        match self.indexes.iter().find(|index| index.column == column.id) {
            Some(index) => {
                refuse!(
                    "column {} cannot be {change} while it has the index {}",
                    column.name,
                    index.name
                )
            }
            None => Ok(()),
        }
    }
}

fn target_in(
    Column { name, kind, .. }: &Column,
    written: Option<IndexTarget>,
) -> Result<IndexTarget> {
    use IndexTarget::{Entries, Keys, Values, Whole};
    match (written, kind) {
        (None, _) if !kind.is_collection() => Ok(Whole),
        _ if !kind.is_collection() => {
            refuse!("{name} is no collection, so index it by its name alone")
        }
        (Some(Whole), _) if !kind.is_multi_cell() => Ok(Whole),
        _ if !kind.is_multi_cell() => refuse!("{name} is frozen, so index it whole: full({name})"),
        (None | Some(Values), _) => Ok(Values),
        (Some(Whole), _) => refuse!("full() needs a frozen collection, and {name} is not frozen"),
        (Some(target @ (Keys | Entries)), Type::Map { .. }) => Ok(target),
        (Some(Keys | Entries), _) => {
            refuse!("only a map has keys and entries, and {name} is a {kind}")
        }
    }
}

/// Whether Cassandra's SAI serves ranges of this column.
fn has_ranges(Column { kind, role, .. }: &Column) -> bool {
    use Type::{Date, Inet, Time, TimeUuid, Timestamp};
    kind.is_number()
        || matches!(kind, Date | Inet | Time | TimeUuid | Timestamp)
        || matches!((kind, role), (Type::Uuid, Role::Clustering(Order::Descending)))
}
