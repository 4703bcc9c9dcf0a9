//! The tables from which drivers learn the cluster and its schema.
//!
//! Nothing is stored. Their rows are made for each query, in the form that stored rows have, so
//! that SELECT treats them like any others.

mod activity;
mod auth;
mod catalog;
mod contents;
mod definitions;
mod estimates;
mod naming;
mod nodes;
mod peers;
mod problems;
mod progress;
mod shares;
#[cfg(test)]
pub(crate) mod tests;
mod topology;
mod traces;

use std::sync::Arc;

use quoit_cql_lite::plan::Select;
use quoit_metadata::ClusterState;
use quoit_model::data::Run;
use quoit_model::schema::Table;

use crate::binding::Bindings;
use crate::keys::values_of;
use crate::{Client, Engine, Error};
pub(crate) use catalog::{replication_of, target_of};
use contents::Contents;
pub(crate) use definitions::{is_system, schema};
pub use progress::describe_progress;
pub use topology::{Node, Topology};

/// The version of CQL that drivers are told: Cassandra 5's.
pub const CQL_VERSION: &str = "3.4.7";

/// Whether any role may read a system table. One that is not named here needs a grant.
pub(crate) fn is_open(table: &Table) -> bool {
    match (table.keyspace.as_str(), table.name.as_str()) {
        ("system_schema" | "system_virtual_schema", _)
        | ("system", "local" | "peers" | "peers_v2" | "IndexInfo")
        | ("system_views", "nodes" | "cluster" | "ring" | "tables" | "load") => true,
        // These have other rows for each role.
        ("system", "size_estimates" | "table_estimates")
        | ("system_views", "hot_partitions" | "large_partitions" | "busy_clients")
        | ("system_traces", "sessions" | "events") => true,
        _ => false,
    }
}

/// The rows of the system table that `plan` reads. There may be more than it asks for.
pub(crate) async fn rows(
    plan: &Select,
    bindings: &Bindings<'_>,
    engine: &Engine,
    client: &Client<'_>,
) -> Result<Vec<Run>, Error> {
    let coordinator = &**engine.coordinator();
    let (table, state) = (&*plan.table, Arc::clone(&coordinator.metadata().state()));
    let topology = Topology::new(&state, coordinator);
    let mut contents = Contents::new(table);
    match (table.keyspace.as_str(), table.name.as_str()) {
        ("system_schema" | "system_virtual_schema", _) => {
            catalog::fill(&mut contents, &state.schema, wanted(plan, bindings)?)
        }
        ("system", "size_estimates" | "table_estimates") => {
            let is_wanted = wanted(plan, bindings)?;
            let tables = state.schema.tables().map(|table| &**table);
            let tables = tables.filter(|it| is_wanted(0, &it.keyspace) && is_wanted(1, &it.name));
            let tables = tables.filter(|it| client.asker.may_read(it, &state.roles));
            estimates::fill(&mut contents, tables.collect(), &state, coordinator).await
        }
        ("system", "IndexInfo") => {
            let keyspaces = state.schema.keyspaces.values();
            for (table, index) in keyspaces.flat_map(|keyspace| keyspace.indexes()) {
                if coordinator.has_built(index.generation) {
                    // In Cassandra too, the column `table_name` holds the keyspace's.
                    contents.add(&[(&table.keyspace).into(), (&index.name).into()], []);
                }
            }
        }
        ("system", "local") => peers::fill_local(&mut contents, &topology, client.local_address),
        ("system", "peers" | "peers_v2") => peers::fill_peers(&mut contents, &topology),
        ("system_views", "nodes") => {
            let voters = coordinator.metadata().voters();
            nodes::fill_nodes(&mut contents, &topology, &voters, &coordinator.reports().await)
        }
        ("system_views", "cluster") => progress::fill(&mut contents, &topology, coordinator).await,
        ("system_views", "ring") => {
            let is_wanted = wanted(plan, bindings)?;
            shares::fill(&mut contents, &topology, |keyspace| is_wanted(0, keyspace))
        }
        ("system_views", "tables") => {
            nodes::fill_tables(&mut contents, &topology, &coordinator.reports().await)
        }
        ("system_views", "load" | "hot_partitions" | "large_partitions" | "busy_clients")
            if let Some(monitor) = engine.monitor() =>
        {
            activity::fill(&mut contents, monitor, &state, client.asker).await
        }
        ("system_auth", _) if let Some(reader) = client.asker.role() => {
            auth::fill(&mut contents, &state.roles, reader)
        }
        ("system_traces", _) if let Some(monitor) = engine.monitor() => {
            let wanted = traces::wanted(plan, bindings)?;
            traces::fill(&mut contents, monitor, &topology, wanted, client.asker).await
        }
        _ => {}
    }
    Ok(vec![contents.finish()])
}

/// Tells whether a query may want a keyspace (key column 0) or a table (1) of some name. A driver
/// asks about each table as it is created, and there may be thousands.
fn wanted(
    plan: &Select,
    bindings: &Bindings,
) -> Result<impl Fn(usize, &str) -> bool + use<>, Error> {
    let single = plan.rows.prefix.iter().take_while(|choice| choice.width() == 1);
    let choices = plan.partitions.iter().chain(single).zip(&plan.table.columns);
    let mut named = Vec::new();
    for (choice, column) in choices.take(if plan.partitions.is_empty() { 0 } else { 2 }) {
        named.push(Vec::from_iter(
            values_of(choice, column, bindings)?.iter().map(|it| it.to_vec()),
        ));
    }
    Ok(move |key_column: usize, name: &str| {
        named.get(key_column).is_none_or(|names| names.iter().any(|it| it == name.as_bytes()))
    })
}

/// It holds part of the cluster's id, because drivers refuse a node whose cluster name differs.
pub(crate) fn cluster_name(state: &ClusterState) -> String {
    format!("quoit-{:08x}", state.cluster_id.0.as_fields().0)
}
