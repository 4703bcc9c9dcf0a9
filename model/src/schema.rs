//! Definitions of keyspaces and tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Generation;
use crate::value::Type;

/// A shorter `gc_grace_seconds` acts as this.
pub const MIN_GRACE_SECONDS: u32 = 3600;

/// Both are in [`Table::definition_bytes`]. The whole schema must fit in a message between nodes.
pub const MAX_TABLE_BYTES: usize = 512 << 10;
const MAX_SCHEMA_BYTES: usize = 32 << 20;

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
    pub tables: BTreeMap<String, Arc<Table>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Replication {
    /// `SimpleStrategy`: this many replicas, wherever they are.
    Simple(u16),
    /// `NetworkTopologyStrategy`: this many in each datacentre.
    ByDatacenter(BTreeMap<String, u16>),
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
}

impl Table {
    /// About how much its definition takes when encoded.
    pub fn definition_bytes(&self) -> usize {
        let hints = self.options.hints.values().map(|hint| match hint {
            Hint::Text(text) => text.len(),
            Hint::Map(map) => map.iter().map(|(key, value)| key.len() + value.len() + 4).sum(),
        });
        let columns = self.columns.iter().map(|column| column.name.len() + 8);
        512 + self.options.comment.len() + hints.chain(columns).sum::<usize>()
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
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

/// What cells name their column by. A table never uses one twice.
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

/// A change that every node makes at the same epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SchemaChange {
    CreateKeyspace {
        name: String,
        replication: Replication,
        sloppy_quorum: bool,
    },
    DropKeyspace {
        name: String,
    },
    /// The table gets its generation when the change is applied.
    CreateTable(Table),
    DropTable {
        keyspace: String,
        name: String,
    },
    Truncate {
        keyspace: String,
        name: String,
    },
}

/// Why a change cannot be made to the schema as it is at that epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum SchemaError {
    #[error("keyspace {0} already exists")]
    KeyspaceExists(String),
    #[error("keyspace {0} does not exist")]
    NoKeyspace(String),
    #[error("table {keyspace}.{name} already exists")]
    TableExists { keyspace: String, name: String },
    #[error("table {keyspace}.{name} does not exist")]
    NoTable { keyspace: String, name: String },
    #[error("the definitions of all tables together may take {} MiB", MAX_SCHEMA_BYTES >> 20)]
    TooLarge,
}

impl Schema {
    /// Makes a change, or leaves the schema as it was. `fresh` is a generation not used before.
    pub fn apply(&mut self, change: SchemaChange, fresh: Generation) -> Result<(), SchemaError> {
        match change {
            SchemaChange::CreateKeyspace { name, replication, sloppy_quorum } => {
                if self.keyspaces.contains_key(&name) {
                    return Err(SchemaError::KeyspaceExists(name));
                }
                let keyspace = Keyspace {
                    name: name.clone(),
                    replication,
                    sloppy_quorum,
                    tables: BTreeMap::new(),
                };
                self.keyspaces.insert(name, keyspace);
            }
            SchemaChange::DropKeyspace { name } => {
                self.keyspaces.remove(&name).ok_or(SchemaError::NoKeyspace(name))?;
            }
            SchemaChange::CreateTable(table) => {
                let size: usize = self.tables().map(|table| table.definition_bytes()).sum();
                let tables = self.tables_mut(&table.keyspace)?;
                if tables.contains_key(&table.name) {
                    let Table { keyspace, name, .. } = table;
                    return Err(SchemaError::TableExists { keyspace, name });
                }
                if size + table.definition_bytes() > MAX_SCHEMA_BYTES {
                    return Err(SchemaError::TooLarge);
                }
                tables.insert(table.name.clone(), Arc::new(Table { generation: fresh, ..table }));
            }
            SchemaChange::DropTable { keyspace, name } => {
                let dropped = self.tables_mut(&keyspace)?.remove(&name);
                dropped.ok_or(SchemaError::NoTable { keyspace, name })?;
            }
            SchemaChange::Truncate { keyspace, name } => {
                let table = self.tables_mut(&keyspace)?.get_mut(&name);
                Arc::make_mut(table.ok_or(SchemaError::NoTable { keyspace, name })?).generation =
                    fresh;
            }
        }
        Ok(())
    }

    fn tables_mut(&mut self, name: &str) -> Result<&mut BTreeMap<String, Arc<Table>>, SchemaError> {
        let keyspace = self.keyspaces.get_mut(name);
        Ok(&mut keyspace.ok_or_else(|| SchemaError::NoKeyspace(name.to_owned()))?.tables)
    }
}
