//! A table's columns, and how each is made of cells.

use std::fmt::{self, Display};

use anyhow::{Context, Result, ensure};
use quoit_model::value::quote_name;

use super::catalog::{Catalog, ColumnEntry, Role, TableEntry};
use super::kind::Kind;

/// It is shown as CQL names it.
pub struct Table {
    pub keyspace: String,
    pub name: String,
    /// The partition key, and then the clustering columns.
    pub key: Vec<Column>,
    pub values: Vec<Column>,
    pub default_ttl: u32,
}

/// It is shown as CQL names it.
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub role: Role,
    pub is_descending: bool,
    pub shape: Shape,
}

#[derive(PartialEq)]
pub enum Shape {
    Single,
    Counter,
    List,
    Set,
    Map,
    Fields(Vec<String>),
}

impl Table {
    /// An error says why Quoit can have no such table.
    pub fn new(entry: &TableEntry, catalog: &Catalog) -> Result<Self> {
        let has = |flag| entry.flags.iter().any(|it| it == flag);
        ensure!(has("compound") && !has("dense") && !has("super"), "it has COMPACT STORAGE");
        let columns = catalog.columns.iter().filter(|it| it.table_name == entry.table_name);
        let mut columns: Vec<_> = columns.collect();
        columns.sort_by_key(|it| (it.kind, it.position, &it.column_name));
        let columns = columns.into_iter().map(|it| Column::new(it, catalog));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let (key, values) = columns.into_iter().partition(|it| it.role <= Role::Clustering);
        let (keyspace, name) = (catalog.keyspace.clone(), entry.table_name.clone());
        Ok(Self { keyspace, name, key, values, default_ttl: entry.default_time_to_live })
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.key.iter().chain(&self.values)
    }

    pub fn partition_key(&self) -> &[Column] {
        &self.key[..self.key.partition_point(|it| it.role == Role::PartitionKey)]
    }

    pub fn has_counters(&self) -> bool {
        self.values.iter().any(|it| it.shape == Shape::Counter)
    }

    /// Restricts a statement to one row, or to the partition that has a static one.
    pub fn restriction(&self, is_static: bool) -> String {
        let key = if is_static { self.partition_key() } else { &self.key };
        Vec::from_iter(key.iter().map(|it| format!("{it} = ?"))).join(" AND ")
    }

    /// How Quoit's table of this name is unlike it.
    pub fn differences(&self, ours: &Self) -> Vec<String> {
        let mut found = Vec::new();
        if commas(&self.key) != commas(&ours.key) {
            let (theirs, ours) = (commas(&self.key), commas(&ours.key));
            found.push(format!("the key is ({theirs}) at the source and ({ours}) in Quoit"));
        }
        for column in self.columns() {
            match ours.columns().find(|it| it.name == column.name) {
                None => found.push(format!("Quoit lacks the column {column}")),
                Some(other) if column.is_like(other) => {}
                Some(other) => {
                    let (theirs, ours) = (column.description(), other.description());
                    found.push(format!("{column} is {theirs} at the source and {ours} in Quoit"));
                }
            }
        }
        let extra = ours.columns().filter(|ours| self.columns().all(|it| it.name != ours.name));
        found.extend(extra.map(|column| format!("the source lacks the column {column}")));
        if self.default_ttl != ours.default_ttl {
            let (theirs, ours) = (self.default_ttl, ours.default_ttl);
            found.push(format!("the default TTL is {theirs} at the source and {ours} in Quoit"));
        }
        found
    }
}

impl Column {
    fn new(entry: &ColumnEntry, catalog: &Catalog) -> Result<Self> {
        let (name, text) = (entry.column_name.clone(), &entry.r#type);
        let kind = Kind::parse(text).with_context(|| format!("{name} has the type {text}"))?;
        let shape = match &kind {
            Kind::BuiltIn(name, _) => match name.as_str() {
                "counter" => Shape::Counter,
                "list" => Shape::List,
                "set" => Shape::Set,
                "map" => Shape::Map,
                _ => Shape::Single,
            },
            Kind::User(user_type) => {
                let entry = catalog.user_type(user_type);
                let entry = entry.with_context(|| format!("{name} has the type {text}"))?;
                Shape::Fields(entry.field_names.clone())
            }
        };
        let is_descending = entry.clustering_order.eq_ignore_ascii_case("desc");
        Ok(Self { name, kind, role: entry.kind, is_descending, shape })
    }

    pub fn is_static(&self) -> bool {
        self.role == Role::Static
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.kind.thawed(), &self.shape, self.role, self.is_descending)
            == (other.kind.thawed(), &other.shape, other.role, other.is_descending)
    }

    fn description(&self) -> String {
        let role = match self.role {
            Role::PartitionKey => " (partition key)",
            Role::Clustering if self.is_descending => " (clustering, descending)",
            Role::Clustering => " (clustering)",
            Role::Static => " (static)",
            Role::Regular => "",
        };
        format!("{}{role}", self.kind)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.keyspace, &self.name))
    }
}

impl Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote_name(&self.name))
    }
}

pub fn qualified(keyspace: &str, name: &str) -> String {
    format!("{}.{}", quote_name(keyspace), quote_name(name))
}

pub fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(", ")
}
