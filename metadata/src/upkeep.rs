//! A member's standing duties. Each runs in its own task, and sleeps while there is nothing to do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::{ChangeMembers, ServerState};
use quoit_model::NodeId;
use tokio::time::{Instant, sleep, timeout};

use crate::node::Node;
use crate::proposal::Command;
use crate::raft::{RaftId, raft_id};
use crate::{ClusterState, propose, voters};

const REVIEW_EVERY: Duration = Duration::from_secs(1);

/// How long after its start a node calls elections sooner than Raft's timers would.
const EAGER_FOR: Duration = Duration::from_secs(3);

/// Gets a cluster that has just started a leader at once. A pre-vote cannot unseat a living one.
pub(crate) async fn hasten_election(node: Arc<Node>) {
    let metrics = node.raft.server_metrics();
    let started = Instant::now();
    // Members wait for different times, so that they seldom compete.
    let stagger = Duration::from_millis(20 + 10 * (metrics.borrow_watched().id % 8));
    let mut last_vote = metrics.borrow_watched().vote;
    while node.leader().is_none() && started.elapsed() < EAGER_FOR {
        // A new vote means that an election is under way, and should be given time.
        let vote = metrics.borrow_watched().vote;
        if vote == last_vote && node.raft.trigger().elect(true).await.is_err() {
            return;
        }
        last_vote = vote;
        sleep(stagger + started.elapsed() / 10).await;
    }
}

/// Has the cluster agree on this node's addresses, if they are new.
pub(crate) async fn announce_addresses(node: Arc<Node>) {
    let (id, config) = (node.local.id, &node.local.config);
    let (cluster, cql) = (config.cluster_address, config.cql_address);
    let mut states = node.published.subscribe();
    loop {
        let agreed = states.borrow_and_update().members[&id].clone();
        if (agreed.cluster_address, agreed.cql_address) == (cluster, cql) {
            // A proposal from this node's last life may yet commit.
            let Ok(()) = states.changed().await else { return };
        } else if node.propose(Command::SetAddresses { id, cluster, cql }).await.is_ok() {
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

/// While this node leads, keeps Raft's voters and learners in step with the members.
pub(crate) async fn manage_voters(node: Arc<Node>) {
    let mut states = node.published.subscribe();
    loop {
        if let Err(error) = &node.raft.metrics().borrow_watched().running_state {
            return tracing::error!(
                "this node takes no part in changes until it restarts: {error}"
            );
        }
        if let Some(change) = next_membership_change(&node) {
            let changed = timeout(propose::PATIENCE, node.raft.change_membership(change, true));
            if let Ok(Ok(_)) = changed.await {
                continue;
            }
        }
        let _ = timeout(REVIEW_EVERY, states.changed()).await;
    }
}

fn next_membership_change(node: &Node) -> Option<ChangeMembers<RaftId, NodeId>> {
    let metrics = node.raft.metrics().borrow_watched().clone();
    if metrics.state != ServerState::Leader {
        return None;
    }
    let (state, current) = (node.published.get(), &metrics.membership_config);
    if current.nodes().count() < state.members.len() {
        let all = state.members.iter().map(|(id, member)| (raft_id(member.origin), *id));
        return Some(ChangeMembers::AddNodes(all.collect()));
    }
    let wanted: BTreeSet<_> = voters::choose(&state).into_keys().collect();
    // A voter that has never answered could cost the cluster its quorum.
    let (voting, progress): (BTreeSet<_>, _) =
        (current.voter_ids().collect(), metrics.replication?);
    let ready = wanted.difference(&voting).all(|id| matches!(progress.get(id), Some(Some(_))));
    let settled = current.get_joint_config().iter().eq([&wanted]);
    (ready && !settled).then_some(ChangeMembers::ReplaceAllVoters(wanted))
}
