//! What COPY needs to know of a table.

use anyhow::{Context, Result};
use quoit_cql_lite::{did_you_mean, identifier};
use scylla::frame::response::result::{CollectionType, ColumnType, NativeType};

use crate::client::{Client, Failure, quote_text};

pub struct Table {
    /// With its keyspace, as CQL spells it.
    pub name: String,
    /// In the order of `SELECT *`.
    pub columns: Vec<Column>,
    pub conflicts: Conflicts,
}

/// What comes of two writes to one cell.
#[derive(Clone, Copy, PartialEq)]
pub enum Conflicts {
    LastWriteWins,
    Causal,
    Counted,
}

/// What a column keeps beside its newest value.
#[derive(Clone, Copy, Debug)]
pub enum History {
    Siblings,
    Versions,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType<'static>,
    pub role: Role,
    pub history: Option<History>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Partition,
    Clustering,
    Static,
    Regular,
}

impl Column {
    pub fn is_key(&self) -> bool {
        matches!(self.role, Role::Partition | Role::Clustering)
    }
}

impl Table {
    pub async fn fetch(client: &mut Client, name: &str) -> Result<Self> {
        let select = client.prepare(&format!("SELECT * FROM {name}")).await?;
        let specs = select.get_current_result_set_col_specs();
        let specs = specs.get();
        let table = specs.iter().next().context("the table has no columns")?.table_spec();
        let [keyspace, table] = [table.ks_name(), table.table_name()];

        let [of_keyspace, of_table] = [keyspace, table].map(quote_text);
        let roles = format!(
            "SELECT column_name, kind FROM system_schema.columns \
             WHERE keyspace_name = {of_keyspace} AND table_name = {of_table}"
        );
        let roles: Vec<(String, String)> = client.rows(&roles).await?;
        let columns = specs.iter().map(|spec| {
            let role = roles.iter().find(|(name, _)| name == spec.name());
            let role = match role.map(|(_, role)| role.as_str()) {
                Some("partition_key") => Role::Partition,
                Some("clustering") => Role::Clustering,
                Some("static") => Role::Static,
                _ => Role::Regular,
            };
            Column {
                name: spec.name().into(),
                kind: spec.typ().clone().into_owned(),
                role,
                history: None,
            }
        });
        let name = format!("{}.{}", identifier(keyspace), identifier(table));
        let mut table =
            Self { name, columns: columns.collect(), conflicts: Conflicts::LastWriteWins };
        table.learn_kinds(client).await.map(|()| table)
    }

    /// `system_schema` shows a causal table as any other, and a family as a map. What can be
    /// selected tells them apart.
    async fn learn_kinds(&mut self, client: &mut Client) -> Result<()> {
        let mut can_select = async |selector: &str| match client
            .prepare(&format!("SELECT {selector} FROM {}", self.name))
            .await
        {
            Err(Failure::Refused { class: "Invalid", .. }) => Ok(false),
            outcome => outcome.map(|_| true),
        };
        if can_select("context()").await? {
            self.conflicts = Conflicts::Causal;
        }
        for column in self.columns.iter_mut().filter(|column| !column.is_key()) {
            match column.kind {
                _ if self.conflicts == Conflicts::Causal => {
                    column.history = Some(History::Siblings)
                }
                ColumnType::Native(NativeType::Counter) => self.conflicts = Conflicts::Counted,
                ColumnType::Collection { typ: CollectionType::Map(..), .. } => {
                    let versions = format!("versions({})", identifier(&column.name));
                    column.history = can_select(&versions).await?.then_some(History::Versions);
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        self.columns.iter().find(|column| column.name == name).with_context(|| {
            let guess = did_you_mean(name, self.columns.iter().map(|column| &column.name));
            format!("{} has no column {}{guess}", self.name, identifier(name))
        })
    }
}

/// Their names as a statement lists them.
pub fn list<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    Vec::from_iter(columns.into_iter().map(|column| identifier(&column.name))).join(", ")
}
