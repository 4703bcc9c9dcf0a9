//! A keyspace as either side's `system_schema` describes it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::side::Side;
use crate::client::quote_text;

#[derive(Deserialize)]
pub struct KeyspaceEntry {
    pub keyspace_name: String,
    pub replication: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct TypeEntry {
    pub type_name: String,
    pub field_names: Vec<String>,
    pub field_types: Vec<String>,
}

#[derive(Deserialize)]
pub struct TableEntry {
    pub table_name: String,
    pub id: Uuid,
    pub flags: Vec<String>,
    pub default_time_to_live: u32,
    #[serde(flatten)]
    pub options: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub struct ColumnEntry {
    pub table_name: String,
    pub column_name: String,
    pub kind: Role,
    pub position: i32,
    pub clustering_order: String,
    pub r#type: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    PartitionKey,
    Clustering,
    Static,
    Regular,
}

#[derive(Deserialize)]
pub struct IndexEntry {
    pub table_name: String,
    pub index_name: String,
    pub options: BTreeMap<String, String>,
}

pub struct Catalog {
    pub keyspace: String,
    pub types: Vec<TypeEntry>,
    pub tables: Vec<TableEntry>,
    pub columns: Vec<ColumnEntry>,
    pub indexes: Vec<IndexEntry>,
}

impl Catalog {
    /// It is empty if there is no such keyspace.
    pub async fn read(side: &Side<'_>, keyspace: &str) -> Result<Self> {
        Ok(Self {
            keyspace: keyspace.into(),
            types: side.system(&entries("types", keyspace)).await?,
            tables: side.system(&entries("tables", keyspace)).await?,
            columns: side.system(&entries("columns", keyspace)).await?,
            indexes: side.system(&entries("indexes", keyspace)).await?,
        })
    }

    pub fn table(&self, name: &str) -> Option<&TableEntry> {
        self.tables.iter().find(|it| it.table_name == name)
    }

    pub fn user_type(&self, name: &str) -> Option<&TypeEntry> {
        self.types.iter().find(|it| it.type_name == name)
    }
}

/// Selects what a table of `system_schema` has on a keyspace.
pub fn entries(table: &str, keyspace: &str) -> String {
    format!("* FROM system_schema.{table} WHERE keyspace_name = {}", quote_text(keyspace))
}
