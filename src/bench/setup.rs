//! The bench's own keyspace: the only one that it touches.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;

use super::Args;
use crate::client::{Failure, cannot_connect};

const TABLES: [&str; 2] = [
    "CREATE TABLE IF NOT EXISTS quoit_bench.pairs (key bigint PRIMARY KEY, value blob)",
    "CREATE TABLE IF NOT EXISTS quoit_bench.series \
     (key bigint, position bigint, reading double, label text, PRIMARY KEY (key, position))",
];

pub async fn connect(args: &Args) -> Result<Arc<Session>> {
    let contacts = args.target.resolve()?;
    let profile = ExecutionProfile::builder().consistency(args.consistency).build();
    let session = SessionBuilder::new()
        .known_nodes_addr(&contacts)
        .default_execution_profile_handle(profile.into_handle())
        .keyspaces_to_fetch(["quoit_bench"])
        .build()
        .await
        .map_err(|error| cannot_connect(&contacts, &error))?;
    create_schema(&session, args).await.context("cannot set up the keyspace quoit_bench")?;
    Ok(Arc::new(session))
}

async fn create_schema(session: &Session, args: &Args) -> Result<()> {
    let execute = async |cql: &str| session.query_unpaged(cql, ()).await.map_err(Failure::from);
    if args.fresh {
        execute("DROP KEYSPACE IF EXISTS quoit_bench").await?;
    }
    let nodes = session.get_cluster_state().get_nodes_info().len();
    let factor = args.replication.map_or(nodes.min(3), usize::from);
    execute(&format!(
        "CREATE KEYSPACE IF NOT EXISTS quoit_bench \
         WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {factor}}}"
    ))
    .await?;
    if args.replication.is_some() {
        let (existing,): (HashMap<String, String>,) = execute(
            "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'quoit_bench'",
        )
        .await?
        .into_rows_result()?
        .single_row()?;
        ensure!(
            existing.get("replication_factor") == Some(&factor.to_string()),
            "it exists, with a replication factor other than {factor}; --fresh drops it first"
        );
    }
    for table in TABLES {
        execute(table).await?;
    }
    Ok(())
}
