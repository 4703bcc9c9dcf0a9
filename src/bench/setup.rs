//! The bench's own keyspace: the only one that it touches.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::policies::host_filter::AllowListHostFilter;
use scylla::policies::retry::FallthroughRetryPolicy;

use super::Args;
use crate::client::Failure;

pub async fn connect(args: &Args) -> Result<Arc<Session>> {
    let contacts = args.target.resolve()?;
    let access = args.target.access(&contacts)?;
    let mut profile = ExecutionProfile::builder().consistency(args.consistency);
    if args.no_retries {
        profile = profile.retry_policy(Arc::new(FallthroughRetryPolicy::new()));
    }
    let mut builder = access
        .apply(SessionBuilder::new())
        .known_nodes_addr(&contacts)
        .default_execution_profile_handle(profile.build().into_handle())
        .keyspaces_to_fetch(["quoit_bench"]);
    if args.only_hosts {
        builder = builder.host_filter(Arc::new(AllowListHostFilter::new(&contacts)?));
    }
    let session =
        builder.build().await.map_err(|error| access.cannot_connect(&contacts, &error))?;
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
    // Even a change that changes nothing needs a majority, and a lone replica is worth reading.
    let (table, definitions) = args.workload.table();
    let listing = format!(
        "SELECT table_name FROM system_schema.tables \
         WHERE keyspace_name = 'quoit_bench' AND table_name = '{table}'"
    );
    let is_set_up = execute(&listing).await?.into_rows_result()?.rows_num() == 1;
    if !is_set_up {
        execute(&format!(
            "CREATE KEYSPACE IF NOT EXISTS quoit_bench \
             WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {factor}}}"
        ))
        .await?;
    }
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
    if !is_set_up {
        for definition in definitions {
            execute(definition).await?;
        }
    }
    Ok(())
}
