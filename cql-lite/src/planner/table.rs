//! CREATE TABLE and ALTER TABLE.

use std::collections::BTreeMap;

use quoit_model::Generation;
use quoit_model::schema::{
    Column, ColumnId, DropTime, Family, Hint, NewColumn, Order, Role, Table, TableChange,
    TableOptions,
};
use uuid::Uuid;

use super::Context;
use super::definition::{MAX_TABLE_NAME_LENGTH, check_names, declare, name_fault};
use super::family_options::family;
use super::table_options::settings;
use crate::ast::{Alteration, CreateTable, Properties};
use crate::did_you_mean;
use crate::error::{Result, invalid, misconfigured};

pub(super) fn create(
    keyspace: String,
    name: String,
    create: &CreateTable,
    context: &Context,
) -> Result<Table> {
    if let Some(fault) = name_fault(&name, MAX_TABLE_NAME_LENGTH) {
        misconfigured!("{fault}");
    }
    let mut options = create.properties.options.clone();
    let id = match options.remove("id") {
        Some(Hint::Text(text)) => text.parse().ok(),
        _ => Some(Uuid::nil()),
    };
    let Some(id) = id else { misconfigured!("a table's id must be a UUID") };
    let placed = columns(create, declare(&create.columns, &keyspace, context)?)?;
    let (mut columns, mut families) = (Vec::new(), BTreeMap::new());
    for ((NewColumn { name, kind, is_family, .. }, role), id) in
        placed.into_iter().zip(ColumnId::FIRST.0..)
    {
        columns.push(Column { id: ColumnId(id), name, kind, role });
        families.extend(is_family.then(|| (ColumnId(id), Family::default())));
    }
    let mut table = Table {
        columns,
        families,
        indexes: Vec::new(),
        options: settings(options)?.over(TableOptions::default()),
        keyspace,
        name,
        id,
        generation: Generation::default(),
        dropped: BTreeMap::new(),
    };
    for (name, options) in &create.properties.families {
        *table.family_mut(name)? = family(options)?;
    }
    table.check()?;
    Ok(table)
}

/// In the order of [`Table::columns`].
fn columns(create: &CreateTable, declared: Vec<NewColumn>) -> Result<Vec<(NewColumn, Role)>> {
    let mut unplaced = BTreeMap::new();
    for column in declared {
        if let Some(earlier) = unplaced.insert(column.name.clone(), column) {
            invalid!("column {} is declared twice", earlier.name);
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
            None => invalid!(
                "the PRIMARY KEY names {name} twice, or it is no column{}",
                did_you_mean(name, unplaced.keys())
            ),
            Some(column) if column.is_static => {
                invalid!("static column {name} cannot be in the PRIMARY KEY")
            }
            Some(column) => placed.push((column, role)),
        }
    }
    let (statics, regulars): (Vec<_>, Vec<_>) =
        unplaced.into_values().partition(|column| column.is_static);
    placed.extend(statics.into_iter().map(|column| (column, Role::Static)));
    placed.extend(regulars.into_iter().map(|column| (column, Role::Regular)));
    Ok(placed)
}

pub(super) fn alter(
    keyspace: &str,
    alteration: &Alteration,
    context: &Context,
) -> Result<TableChange> {
    Ok(match alteration.clone() {
        Alteration::Add { columns, if_not_exists } => {
            TableChange::Add { columns: declare(&columns, keyspace, context)?, if_not_exists }
        }
        Alteration::Drop { names, if_exists, timestamp } => {
            check_names(names.iter())?;
            let spares_later_cells = timestamp.is_some();
            let when = DropTime { timestamp: timestamp.unwrap_or_default(), spares_later_cells };
            TableChange::Drop { names, if_exists, when }
        }
        Alteration::Rename { names, if_exists } => {
            check_names(names.iter().flat_map(|(old, new)| [old, new]))?;
            TableChange::Rename { names, if_exists }
        }
        Alteration::With(Properties { options, families }) => {
            check_names(families.keys())?;
            let families = families.into_iter().map(|(name, given)| Ok((name, family(&given)?)));
            TableChange::Set {
                settings: settings(options)?,
                families: families.collect::<Result<_>>()?,
                now: 0,
            }
        }
    })
}
