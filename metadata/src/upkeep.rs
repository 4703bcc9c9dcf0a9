//! A member's standing duties. Each runs in its own task, and sleeps while there is nothing to do.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::errors::Fatal;
use tokio::time::{Instant, sleep};

use crate::ClusterState;
use crate::node::Node;
use crate::proposal::Command;

const REVIEW_EVERY: Duration = Duration::from_secs(1);

/// How long after its start a node calls elections sooner than Raft's timers would.
const EAGER_FOR: Duration = Duration::from_secs(3);

/// Gets a cluster that has just started a leader at once. A pre-vote cannot unseat a living one.
pub(crate) async fn hasten_election(node: Arc<Node>) {
    let seat = node.seat();
    let metrics = seat.raft.server_metrics();
    let started = Instant::now();
    // Members wait for different times, so that they seldom compete.
    let stagger = Duration::from_millis(20 + 10 * (metrics.borrow_watched().id % 8));
    let mut last_vote = metrics.borrow_watched().vote;
    while node.leader().is_none() && started.elapsed() < EAGER_FOR {
        // A new vote means that an election is under way, and should be given time.
        let vote = metrics.borrow_watched().vote;
        if vote == last_vote && seat.raft.trigger().elect(true).await.is_err() {
            return;
        }
        last_vote = vote;
        sleep(stagger + started.elapsed() / 10).await;
    }
}

/// Has the cluster agree on this node's addresses and versions, if they are new.
pub(crate) async fn announce(node: Arc<Node>) {
    let (id, config) = (node.local.id, &node.local.config);
    let (cluster, cql, versions) = (config.cluster_address, config.cql_address, config.versions);
    let mut states = node.published.subscribe();
    loop {
        let Some(agreed) = states.borrow_and_update().members.get(&id).cloned() else { return };
        if (agreed.cluster_address, agreed.cql_address, agreed.versions) == (cluster, cql, versions)
        {
            // A proposal from this node's last life may yet commit.
            let Ok(()) = states.changed().await else { return };
        } else if node.propose(Command::Announce { id, cluster, cql, versions }).await.is_ok() {
            sleep(REVIEW_EVERY).await;
        } else {
            // Perhaps no one knows where this node is. Objections matter only at the start.
            let _ = node.find_members().await;
        }
    }
}

/// Tells the network of new members, and of addresses that change.
///
/// Those known now are told before this returns, so that they overwrite nothing fresher.
pub(crate) fn follow_addresses(node: Arc<Node>) -> impl Future<Output = ()> {
    let mut states = node.published.subscribe();
    let mut told = BTreeMap::new();
    let mut tell = move |state: &ClusterState| {
        for (id, member) in &state.members {
            if told.insert(*id, member.cluster_address) != Some(member.cluster_address) {
                node.local.network.set_address(*id, member.cluster_address);
            }
        }
    };
    tell(&states.borrow_and_update());
    async move {
        while states.changed().await.is_ok() {
            tell(&states.borrow_and_update());
        }
    }
}

/// Says so if Raft stops for good, as it does at an error of the disk.
pub(crate) async fn report_failure(node: Arc<Node>) {
    loop {
        if let Err(error) = node.seat().metrics().running_state
            && !matches!(error, Fatal::Stopped)
        {
            return tracing::error!(
                "this node takes no part in changes until it restarts: {error}"
            );
        }
        sleep(REVIEW_EVERY).await;
    }
}
