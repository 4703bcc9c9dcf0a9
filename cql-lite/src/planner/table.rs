//! CREATE TABLE.

use std::collections::BTreeMap;

use quoit_model::Generation;
use quoit_model::schema::{
    Column, ColumnId, Hint, MAX_TABLE_BYTES, Order, Role, Table, TableOptions,
};
use quoit_model::value::Type;
use uuid::Uuid;

use super::name_fault;
use crate::ast::{CreateTable, Options};
use crate::error::{Result, invalid};
use crate::{CqlError, MAX_TTL};

const MAX_NAME_LENGTH: usize = 222;
const MAX_COLUMNS: usize = 4096;

pub(super) fn plan(create: &CreateTable, keyspace: String) -> Result<Table> {
    let name = create.name.name.clone();
    if let Some(fault) = name_fault(&name, MAX_NAME_LENGTH) {
        return Err(CqlError::Config(fault));
    }
    let mut options = create.options.clone();
    let id = take_text(&mut options, "id").map_or(Ok(Uuid::nil()), |text| text.parse());
    let id = id.map_err(|_| CqlError::Config("a table's id must be a UUID".into()))?;
    let (columns, options) = (columns(create)?, table_options(options)?);
    let table = Table { keyspace, name, id, generation: Generation::default(), columns, options };
    if table.definition_bytes() > MAX_TABLE_BYTES {
        invalid!("a table's definition may take {} KiB", MAX_TABLE_BYTES >> 10);
    }
    Ok(table)
}

fn columns(create: &CreateTable) -> Result<Vec<Column>> {
    if create.columns.len() > MAX_COLUMNS {
        invalid!("a table may have {MAX_COLUMNS} columns");
    }
    let mut unplaced = BTreeMap::new();
    for column in &create.columns {
        if unplaced.insert(&column.name, column).is_some() {
            invalid!("column {} is declared twice", column.name);
        }
    }
    let [key] = &create.primary_keys[..] else {
        invalid!("a table needs exactly one PRIMARY KEY");
    };
    let ordered = create.clustering_order.iter().map(|(name, _)| name);
    if !ordered.eq(key.clustering.iter().take(create.clustering_order.len())) {
        invalid!(
            "CLUSTERING ORDER must name clustering columns in their order: ({})",
            key.clustering.join(", ")
        );
    }
    let order =
        |index| create.clustering_order.get(index).map_or(Order::Ascending, |(_, order)| *order);
    let clustering = key
        .clustering
        .iter()
        .enumerate()
        .map(|(index, name)| (name, Role::Clustering(order(index))));

    let mut placed = Vec::new();
    for (name, role) in
        key.partition.iter().map(|name| (name, Role::PartitionKey)).chain(clustering)
    {
        match unplaced.remove(name) {
            None => invalid!("the PRIMARY KEY names {name} twice, or it is no column"),
            Some(column) if column.is_static => {
                invalid!("static column {name} cannot be in the PRIMARY KEY")
            }
            Some(column) if column.kind == Type::Duration => {
                invalid!("{name} cannot be in the PRIMARY KEY, because durations have no order")
            }
            Some(column) => placed.push((column, role)),
        }
    }
    let (statics, regulars): (Vec<_>, Vec<_>) =
        unplaced.into_values().partition(|column| column.is_static);
    if !statics.is_empty() && key.clustering.is_empty() {
        invalid!("static columns need a table with a clustering column");
    }
    placed.extend(statics.into_iter().map(|column| (column, Role::Static)));
    placed.extend(regulars.into_iter().map(|column| (column, Role::Regular)));
    let columns = placed.into_iter().zip(ColumnId::FIRST.0..).map(|((column, role), id)| Column {
        id: ColumnId(id),
        name: column.name.clone(),
        kind: column.kind.clone(),
        role,
    });
    Ok(columns.collect())
}

fn table_options(mut given: Options) -> Result<TableOptions> {
    let mut seconds = |name, default, max: u32| {
        let Some(text) = take_text(&mut given, name) else { return Ok(default) };
        let seconds = text.parse().ok().filter(|seconds| *seconds <= max);
        seconds
            .ok_or_else(|| CqlError::Config(format!("{name} must be from 0 to {max}, not {text}")))
    };
    let defaults = TableOptions::default();
    Ok(TableOptions {
        sync: defaults.sync,
        default_time_to_live: seconds(
            "default_time_to_live",
            defaults.default_time_to_live,
            MAX_TTL,
        )?,
        gc_grace_seconds: seconds("gc_grace_seconds", defaults.gc_grace_seconds, i32::MAX as u32)?,
        comment: take_text(&mut given, "comment").unwrap_or_default(),
        hints: given,
    })
}

fn take_text(options: &mut Options, name: &str) -> Option<String> {
    match options.remove(name)? {
        Hint::Text(text) => Some(text),
        Hint::Map(_) => None,
    }
}
