//! Refuses the imports that would spoil data and yet seem to succeed.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::catalog::entries;
use super::schema::{Pair, optional, text};
use super::side::{Side, refusal};
use super::table::{Shape, Table};

/// With a flag forgotten or the two swapped, the import would rewrite Cassandra's own rows.
pub async fn check_sides(source: &Side<'_>, quoit: &Side<'_>) -> Result<()> {
    ensure!(
        is_quoit(quoit).await?,
        "the server at --host is not Quoit, and --from is for Cassandra: nothing was done"
    );
    ensure!(
        nodes(source).await?.is_disjoint(&nodes(quoit).await?),
        "--from and --host are in the same cluster: nothing was done"
    );
    Ok(())
}

pub async fn is_quoit(side: &Side<'_>) -> Result<bool> {
    can_prepare(side, "SELECT * FROM system_views.cluster").await
}

/// Whether a table of a Quoit is causal or has a family. `system_schema` shows it as a plain one,
/// and a copy would have only its newest values.
pub async fn keeps_history(source: &Side<'_>, table: &Table) -> Result<bool> {
    let maps = table.values.iter().filter(|column| column.shape == Shape::Map);
    let versions = maps.map(|column| format!("versions({column})"));
    for selector in versions.chain(["context()".to_owned()]) {
        if can_prepare(source, &format!("SELECT {selector} FROM {table}")).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn can_prepare(side: &Side<'_>, cql: &str) -> Result<bool> {
    match side.prepare(cql).await {
        Ok(_) => Ok(true),
        Err(error) => refusal(error).map(|_| false),
    }
}

async fn nodes(side: &Side<'_>) -> Result<BTreeSet<String>> {
    let mut ids = BTreeSet::new();
    for table in ["local", "peers"] {
        let nodes: Vec<Value> = side.system(&format!("host_id FROM system.{table}")).await?;
        ids.extend(nodes.iter().filter_map(|it| Some(it["host_id"].as_str()?.into())));
    }
    Ok(ids)
}

/// Cassandra gives a role that lacks UNMASK the masks in place of the values, with no sign of it.
/// A copy would store them, and find them equal.
pub async fn check_no_masks(source: &Side<'_>, pairs: &[Pair]) -> Result<()> {
    for pairs in pairs.chunk_by(|a, b| a.table.keyspace == b.table.keyspace) {
        let masks = optional(source, &entries("column_masks", &pairs[0].table.keyspace)).await?;
        for Pair { table, .. } in pairs {
            ensure!(
                masks.iter().all(|it| text(it, "table_name") != table.name),
                "{table} has masked columns, whose masks would be taken for their values. Grant \
                 the role UNMASK on it, and then give --unmasked"
            );
        }
    }
    Ok(())
}
