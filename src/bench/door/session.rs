//! The driver's session, with its connections open.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use scylla::client::PoolSize;
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::policies::host_filter::AllowListHostFilter;
use scylla::policies::retry::FallthroughRetryPolicy;
use scylla::statement::Consistency;

use crate::bench::Args;
use crate::bench::usage::open_files;
use crate::client::Access;

/// How long no new connection may open, before the rest are taken to be refused.
const PATIENCE: Duration = Duration::from_secs(15);

pub async fn connect(args: &Args, contacts: &[SocketAddr], access: &Access) -> Result<Session> {
    let mut profile = ExecutionProfile::builder().consistency(Consistency::One);
    if args.no_retries {
        profile = profile.retry_policy(Arc::new(FallthroughRetryPolicy::new()));
    }
    let mut builder = access
        .apply(SessionBuilder::new())
        .known_nodes_addr(contacts)
        .default_execution_profile_handle(profile.build().into_handle())
        .keyspaces_to_fetch([&args.keyspace]);
    if args.only_hosts {
        builder = builder.host_filter(Arc::new(AllowListHostFilter::new(contacts)?));
    }
    let each = args.connections.map(NonZeroUsize::from);
    if let Some(each) = each {
        builder = builder.pool_size(PoolSize::PerHost(each));
    }
    let files = open_files();
    let session = builder.build().await.map_err(|error| access.cannot_connect(contacts, &error))?;
    if let Some((each, files)) = each.zip(files) {
        let state = session.get_cluster_state();
        let nodes = state.get_nodes_info().iter().filter(|node| node.is_connected());
        wait_for_connections(each.get() * nodes.count(), files).await?;
    }
    Ok(session)
}

/// The driver fills its pools in the background, and does not say how full they are.
async fn wait_for_connections(wanted: usize, other_files: usize) -> Result<()> {
    let (mut most, mut grew) = (0, Instant::now());
    loop {
        // One more is the driver's own, for events.
        let open = open_files().unwrap_or(0).saturating_sub(other_files + 1);
        if open >= wanted {
            return Ok(());
        }
        if open > most {
            (most, grew) = (open, Instant::now());
        }
        ensure!(
            grew.elapsed() < PATIENCE,
            "only {open} of {wanted} connections opened; see the server's limit, and `ulimit -Hn`"
        );
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
