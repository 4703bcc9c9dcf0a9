//! Changes to the schema.
//!
//! A change says only what is to differ, and is checked against the schema that it meets in the
//! agreed order. So changes that race each take effect or are refused, and none undoes another.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::{
    Family, Keyspace, NewIndex, Replication, Schema, SchemaError, Table, TableChange, TypeChange,
};
use crate::Generation;
use crate::value::UserType;

/// The whole schema must fit in a message between nodes.
const MAX_SCHEMA_BYTES: usize = 32 << 20;

/// A change that every node makes at the same epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SchemaChange {
    CreateKeyspace {
        name: String,
        replication: Replication,
        sloppy_quorum: bool,
        durable_writes: bool,
    },
    /// What is `None` stays as it is.
    AlterKeyspace {
        name: String,
        replication: Option<Replication>,
        sloppy_quorum: Option<bool>,
        durable_writes: Option<bool>,
    },
    DropKeyspace {
        name: String,
    },
    /// The table gets its generation when the change is applied.
    CreateTable(Table),
    AlterTable {
        keyspace: String,
        name: String,
        change: TableChange,
    },
    DropTable {
        keyspace: String,
        name: String,
    },
    Truncate {
        keyspace: String,
        name: String,
    },
    CreateIndex {
        keyspace: String,
        table: String,
        index: NewIndex,
    },
    DropIndex {
        keyspace: String,
        name: String,
    },
    CreateType(UserType),
    AlterType {
        keyspace: String,
        name: String,
        change: TypeChange,
    },
    DropType {
        keyspace: String,
        name: String,
    },
}

impl SchemaChange {
    pub fn keyspace(&self) -> &str {
        match self {
            Self::CreateKeyspace { name, .. }
            | Self::AlterKeyspace { name, .. }
            | Self::DropKeyspace { name } => name,
            Self::CreateTable(Table { keyspace, .. })
            | Self::AlterTable { keyspace, .. }
            | Self::DropTable { keyspace, .. }
            | Self::Truncate { keyspace, .. }
            | Self::CreateIndex { keyspace, .. }
            | Self::DropIndex { keyspace, .. }
            | Self::CreateType(UserType { keyspace, .. })
            | Self::AlterType { keyspace, .. }
            | Self::DropType { keyspace, .. } => keyspace,
        }
    }
}

impl Schema {
    /// Makes a change, or leaves the schema as it was. New generations are taken from `fresh`.
    pub fn apply(&mut self, change: SchemaChange, fresh: &mut Generation) -> Result {
        let name = change.keyspace().to_owned();
        let Some(keyspace) = changed(self.keyspaces.get(&name), change, fresh)? else {
            self.keyspaces.remove(&name);
            return Ok(());
        };
        self.put_keyspace(keyspace)
    }

    pub(super) fn put_keyspace(&mut self, keyspace: Keyspace) -> Result {
        let name = keyspace.name.clone();
        let others = self.keyspaces.values().filter(|other| other.name != name);
        if others.chain([&keyspace]).map(Keyspace::definition_bytes).sum::<usize>()
            > MAX_SCHEMA_BYTES
        {
            refuse!("all definitions together may take {} MiB", MAX_SCHEMA_BYTES >> 20);
        }
        self.keyspaces.insert(name, keyspace);
        Ok(())
    }
}

/// What becomes of the keyspace that a change is in.
fn changed(
    old: Option<&Keyspace>,
    change: SchemaChange,
    fresh: &mut Generation,
) -> Result<Option<Keyspace>> {
    let Some(mut keyspace) = old.cloned() else {
        return match change {
            SchemaChange::CreateKeyspace { name, replication, sloppy_quorum, durable_writes } => {
                Ok(Some(Keyspace {
                    sloppy_quorum,
                    durable_writes,
                    ..Keyspace::new(name, replication)
                }))
            }
            other => Err(SchemaError::NoKeyspace(other.keyspace().into())),
        };
    };
    match change {
        SchemaChange::CreateKeyspace { name, .. } => return Err(SchemaError::KeyspaceExists(name)),
        SchemaChange::AlterKeyspace { replication, sloppy_quorum, durable_writes, .. } => {
            keyspace.replication = replication.unwrap_or(keyspace.replication);
            keyspace.sloppy_quorum = sloppy_quorum.unwrap_or(keyspace.sloppy_quorum);
            keyspace.durable_writes = durable_writes.unwrap_or(keyspace.durable_writes);
        }
        SchemaChange::DropKeyspace { .. } => return Ok(None),
        SchemaChange::CreateTable(table) => {
            if keyspace.tables.contains_key(&table.name) {
                let Table { keyspace, name, .. } = table;
                return Err(SchemaError::TableExists { keyspace, name });
            }
            keyspace.put_table(Table { generation: fresh.take(), ..table })?;
        }
        SchemaChange::AlterTable { name, change, .. } => {
            let mut table = keyspace.take_table(&name)?;
            table.alter(change)?;
            keyspace.put_table(table)?;
        }
        SchemaChange::DropTable { name, .. } => drop(keyspace.take_table(&name)?),
        SchemaChange::Truncate { name, .. } => {
            let mut table = Table { generation: fresh.take(), ..keyspace.take_table(&name)? };
            table.indexes.iter_mut().for_each(|index| index.generation = fresh.take().local());
            table.families.values_mut().for_each(Family::forget_ended_rules);
            keyspace.put_table(table)?;
        }
        SchemaChange::CreateIndex { table, index, .. } => {
            keyspace.create_index(&table, index, fresh.take().local())?
        }
        SchemaChange::DropIndex { name, .. } => keyspace.drop_index(&name)?,
        SchemaChange::CreateType(definition) => keyspace.create_type(definition, fresh.take())?,
        SchemaChange::AlterType { name, change, .. } => keyspace.alter_type(&name, change)?,
        SchemaChange::DropType { name, .. } => keyspace.drop_type(&name)?,
    }
    Ok(Some(keyspace))
}

impl Keyspace {
    pub(super) fn take_table(&mut self, name: &str) -> Result<Table> {
        let missing = || SchemaError::NoTable { keyspace: self.name.clone(), name: name.into() };
        self.tables.remove(name).map(Arc::unwrap_or_clone).ok_or_else(missing)
    }

    /// Stores a table, with the user types in it as they are now, if it is then a sound one.
    pub(super) fn put_table(&mut self, mut table: Table) -> Result {
        for column in &mut table.columns {
            column.kind = self.up_to_date(&column.kind)?;
        }
        table.check()?;
        self.tables.insert(table.name.clone(), Arc::new(table));
        Ok(())
    }
}
