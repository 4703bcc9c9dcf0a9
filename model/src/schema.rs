//! Definitions of keyspaces, tables and user types.

mod adopt;
mod alter_table;
mod change;
mod conflicts;
mod error;
mod family;
mod index;
mod rules;
mod user_types;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Generation;
use crate::value::{Type, UserType};
pub use alter_table::{DropTime, DroppedColumn, NewColumn, Settings, TableChange};
pub use change::SchemaChange;
pub use error::SchemaError;
pub use family::{Compression, Family, Rule};
pub use index::{Index, IndexTarget, NewIndex};
pub use rules::{MAX_COLUMNS, check_bytes, declaration_bytes};
pub use user_types::TypeChange;

/// A shorter `gc_grace_seconds` acts as this.
pub const MIN_GRACE_SECONDS: u32 = 3600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub keyspaces: BTreeMap<String, Keyspace>,
}

impl Schema {
    pub fn table(&self, keyspace: &str, name: &str) -> Option<&Arc<Table>> {
        self.keyspaces.get(keyspace)?.tables.get(name)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.keyspaces.values().flat_map(|keyspace| keyspace.tables.values())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keyspace {
    pub name: String,
    pub replication: Replication,
    /// Whether a hint on another node may count in place of a replica that does not answer.
    pub sloppy_quorum: bool,
    /// Kept to be shown again. Writes are durable whatever it says.
    pub durable_writes: bool,
    pub tables: BTreeMap<String, Arc<Table>>,
    pub types: BTreeMap<String, Arc<UserType>>,
    /// Tells each type from any other that had its name. ALTER TYPE leaves it as it is.
    pub type_generations: BTreeMap<String, Generation>,
}

impl Keyspace {
    pub fn new(name: String, replication: Replication) -> Self {
        Self {
            name,
            replication,
            sloppy_quorum: false,
            durable_writes: true,
            tables: BTreeMap::new(),
            types: BTreeMap::new(),
            type_generations: BTreeMap::new(),
        }
    }

    /// The table that shows where the keyspace's data is. One that was made during a move already
    /// has the new replication.
    pub fn oldest_generation(&self) -> Option<Generation> {
        self.tables.values().map(|table| table.generation).min()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Replication {
    /// `SimpleStrategy`: this many replicas, wherever they are.
    Simple(u16),
    /// `NetworkTopologyStrategy`: this many in each datacentre.
    ByDatacenter(BTreeMap<String, u16>),
}

impl Replication {
    /// Each place that has fewer nodes than replicas, with its replicas and its nodes.
    /// `datacenters` has that of each node.
    pub fn shortages(&self, datacenters: &[&str]) -> Vec<(&str, u16, usize)> {
        let nodes_in = |place: &str| datacenters.iter().filter(|it| **it == place).count();
        let mut places: Vec<(&str, u16, usize)> = match self {
            Self::Simple(factor) => vec![("the cluster", *factor, datacenters.len())],
            Self::ByDatacenter(factors) => factors
                .iter()
                .map(|(place, factor)| (place.as_str(), *factor, nodes_in(place)))
                .collect(),
        };
        places.retain(|&(_, factor, nodes)| nodes < usize::from(factor));
        places
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub keyspace: String,
    pub name: String,
    /// What drivers know the table by. It outlasts a truncation.
    pub id: Uuid,
    pub generation: Generation,
    /// In the order of `SELECT *`: the partition key, the clustering columns, then the static and
    /// then the regular columns, each of those by name.
    pub columns: Vec<Column>,
    pub options: TableOptions,
    /// The columns that are families. Each has the type of a map from text.
    pub families: BTreeMap<ColumnId, Family>,
    pub indexes: Vec<Index>,
    /// The last column of each name to have been dropped. A new column's id is above all of these.
    pub dropped: BTreeMap<String, DroppedColumn>,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    fn find_column(&self, name: &str) -> Result<&Column, SchemaError> {
        self.column(name).ok_or_else(|| SchemaError::NoColumn {
            keyspace: self.keyspace.clone(),
            table: self.name.clone(),
            name: name.into(),
        })
    }

    #[inline]
    pub fn partition_key(&self) -> &[Column] {
        &self.columns[..self.columns.iter().take_while(|it| it.role == Role::PartitionKey).count()]
    }

    #[inline]
    pub fn clustering(&self) -> &[Column] {
        let rest = &self.columns[self.partition_key().len()..];
        &rest[..rest.iter().take_while(|it| matches!(it.role, Role::Clustering(_))).count()]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub id: ColumnId,
    pub name: String,
    pub kind: Type,
    pub role: Role,
}

/// What cells name their column by. A table never gives one to another column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ColumnId(pub u32);

impl ColumnId {
    /// An empty cell that INSERT writes, so that the row exists even when all its columns are null.
    pub const ROW_MARKER: Self = Self(0);
    /// The clustering values as the client spelled them, where the key has lost that (the decimals
    /// 1.0 and 1.00 have one key). It does not make a row exist.
    pub const KEY_SPELLING: Self = Self(1);
    /// The lowest id of a table's own columns.
    pub const FIRST: Self = Self(2);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    PartitionKey,
    Clustering(Order),
    Static,
    Regular,
}

impl Role {
    pub fn is_key(self) -> bool {
        matches!(self, Self::PartitionKey | Self::Clustering(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Ascending,
    Descending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableOptions {
    pub comment: String,
    /// Seconds, or 0 for none.
    pub default_time_to_live: u32,
    pub gc_grace_seconds: u32,
    pub sync: SyncMode,
    /// Whether concurrent writes are all kept. Otherwise the last write wins.
    pub is_causal: bool,
    /// Cassandra's tuning options, which change no result. They are kept to be shown again.
    pub hints: BTreeMap<String, Hint>,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self {
            comment: String::new(),
            default_time_to_live: 0,
            gc_grace_seconds: 10 * 24 * 3600,
            sync: SyncMode::Always,
            is_causal: false,
            hints: BTreeMap::new(),
        }
    }
}

/// When a replica acknowledges a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SyncMode {
    /// Once it is on the disk.
    Always,
    /// Once the system has it. It reaches the disk within about a second.
    Periodic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    Text(String),
    Map(BTreeMap<String, String>),
}
