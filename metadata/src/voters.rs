//! Which members vote in Raft. The rest are learners.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use openraft::{ChangeMembers, RaftMetrics, ServerState};
use quoit_model::NodeId;
use tokio::time::timeout;

use crate::node::Node;
use crate::raft::{RaftId, Types, raft_id};
use crate::{ClusterState, propose};

const REVIEW_EVERY: Duration = Duration::from_secs(1);
const MAX_VOTERS: usize = 5;

/// While this node leads, keeps Raft's voters and learners in step with the members.
pub(crate) async fn manage(node: Arc<Node>) {
    let mut states = node.published.subscribe();
    loop {
        let (seat, state) = (node.seat(), states.borrow_and_update().clone());
        let metrics = seat.metrics();
        if metrics.state == ServerState::Leader && state.council == seat.council {
            if let Some(change) = next_change(&state, &metrics) {
                let changed = timeout(propose::PATIENCE, seat.raft.change_membership(change, true));
                if let Ok(Ok(_)) = changed.await {
                    continue;
                }
            } else if let Some(heir) = next_leader(&metrics) {
                _ = seat.raft.trigger().transfer_leader(heir).await;
            }
        }
        let _ = timeout(REVIEW_EVERY, states.changed()).await;
    }
}

fn next_change(
    state: &ClusterState,
    metrics: &RaftMetrics<Types>,
) -> Option<ChangeMembers<RaftId, NodeId>> {
    let current = &metrics.membership_config;
    let all = state.members.iter().map(|(id, member)| (raft_id(member.origin), *id));
    if all.clone().any(|(id, _)| current.get_node(&id).is_none()) {
        return Some(ChangeMembers::AddNodes(all.collect()));
    }
    // A voter that has never answered could cost the cluster its quorum.
    let voting = BTreeSet::from_iter(current.voter_ids());
    let is_ready = |id| voting.contains(&id) || progress(metrics, id).is_some();
    let wanted = BTreeSet::from_iter(choose(state, is_ready).into_keys());
    if !wanted.is_empty() && !current.get_joint_config().iter().eq([&wanted]) {
        return Some(ChangeMembers::ReplaceAllVoters(wanted));
    }
    // A new leader may not yet have applied the entries that admit the latest members.
    let has_left =
        |id: RaftId, node| id < raft_id(state.next_origin) && !state.members.contains_key(node);
    let gone = current.nodes().filter(|(id, node)| has_left(**id, *node) && !voting.contains(id));
    let gone = BTreeSet::from_iter(gone.map(|(id, _)| *id));
    (!gone.is_empty()).then_some(ChangeMembers::RemoveNodes(gone))
}

/// A leader that no longer votes hands over to the voter that has most of the log.
fn next_leader(metrics: &RaftMetrics<Types>) -> Option<RaftId> {
    let voters = || metrics.membership_config.voter_ids();
    let heir = voters().max_by_key(|id| progress(metrics, *id));
    heir.filter(|_| voters().all(|id| id != metrics.id))
}

/// The last entry that a member is known to have.
fn progress(metrics: &RaftMetrics<Types>, id: RaftId) -> Option<u64> {
    Some(metrics.replication.as_ref()?.get(&id)?.as_ref()?.index)
}

/// Spreads the voters over racks, then over datacentres, and otherwise prefers older members. Only
/// the living on the ring vote, so a node has given up its vote before it leaves.
pub(crate) fn choose(
    state: &ClusterState,
    is_ready: impl Fn(RaftId) -> bool,
) -> BTreeMap<RaftId, NodeId> {
    let mut candidates: Vec<_> = state.members.iter().collect();
    candidates
        .retain(|(id, it)| state.is_on_ring(**id) && !it.is_dead() && is_ready(raft_id(it.origin)));
    let mut voters = BTreeMap::new();
    while voters.len() < MAX_VOTERS {
        candidates.sort_by_key(|(_, member)| {
            let chosen = voters.values().map(|id| &state.members[id]);
            let near = chosen.filter(|voter| voter.datacenter == member.datacenter);
            let on_rack = near.clone().filter(|voter| voter.rack == member.rack).count();
            std::cmp::Reverse((on_rack, near.count(), member.origin))
        });
        let Some((id, member)) = candidates.pop() else { break };
        voters.insert(raft_id(member.origin), *id);
    }
    voters
}

#[cfg(test)]
mod tests {
    use quoit_model::ClusterId;
    use uuid::Uuid;

    use super::*;
    use crate::{NodeConfig, Versions};

    fn voters_among(racks: &str) -> Vec<RaftId> {
        let address = ([127, 0, 0, 1], 7042).into();
        let founder = |(index, rack): (usize, char)| {
            let config = NodeConfig {
                name: index.to_string(),
                datacenter: "dc".into(),
                rack: rack.into(),
                weight: 1.0,
                cluster_address: address,
                cql_address: address,
                versions: Versions::THIS_BUILD,
                seeds: Default::default(),
            };
            (NodeId(Uuid::from_u128(index as u128)), config)
        };
        let founders: Vec<_> = racks.chars().enumerate().map(founder).collect();
        choose(&ClusterState::founded(ClusterId::default(), &founders), |_| true)
            .into_keys()
            .collect()
    }

    #[test]
    fn up_to_five_vote_and_no_rack_has_a_needless_majority() {
        assert_eq!(voters_among("aaa"), [1, 2, 3]);
        assert_eq!(voters_among("aaaaaaa"), [1, 2, 3, 4, 5]);
        assert_eq!(voters_among("aaaaabbbc"), [1, 2, 6, 7, 9]);
    }
}
