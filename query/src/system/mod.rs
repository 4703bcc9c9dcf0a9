//! The tables from which drivers learn the cluster and its schema.
//!
//! Nothing is stored. Their rows are made for each query, in the form that stored rows have, so
//! that SELECT treats them like any others.

mod catalog;
mod contents;
mod definitions;
mod nodes;
#[cfg(test)]
pub(crate) mod tests;
mod topology;

use std::net::SocketAddr;
use std::sync::Arc;

use quoit_coordinator::Coordinator;
use quoit_metadata::ClusterState;
use quoit_model::data::Run;
use quoit_model::schema::Table;

pub(crate) use catalog::{catalog_rows, is_catalog, replication_of};
use contents::Contents;
pub(crate) use definitions::{is_system, schema};
pub use topology::{Node, Topology};

/// The version of CQL that drivers are told: Cassandra 5's.
pub const CQL_VERSION: &str = "3.4.7";

/// The rows of a system table outside the catalog, for a client that reached `local_address`.
pub(crate) async fn rows(
    table: &Table,
    coordinator: &Coordinator,
    local_address: SocketAddr,
) -> Vec<Run> {
    let state = Arc::clone(&coordinator.metadata().state());
    let topology = Topology::new(&state, coordinator);
    let mut contents = Contents::new(table);
    match (table.keyspace.as_str(), table.name.as_str()) {
        ("system", "local") => nodes::fill_local(&mut contents, &topology, local_address),
        ("system", "peers" | "peers_v2") => nodes::fill_peers(&mut contents, &topology),
        ("system_views", "nodes") => {
            nodes::fill_nodes(&mut contents, &topology, &coordinator.reports().await)
        }
        ("system_views", "tables") => {
            nodes::fill_tables(&mut contents, &topology, &coordinator.reports().await)
        }
        // `size_estimates` has no rows, which clients take to mean that sizes are not yet known.
        _ => {}
    }
    vec![contents.finish()]
}

/// It holds part of the cluster's id, because drivers refuse a node whose cluster name differs.
pub(crate) fn cluster_name(state: &ClusterState) -> String {
    format!("quoit-{:08x}", state.cluster_id.0.as_fields().0)
}
