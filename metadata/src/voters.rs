//! Which members vote in Raft. The rest are learners.

use std::collections::BTreeMap;

use quoit_model::NodeId;

use crate::ClusterState;
use crate::raft::{RaftId, raft_id};

const MAX_VOTERS: usize = 5;

/// Spreads the voters over racks, then over datacentres, and otherwise prefers older members.
pub(crate) fn choose(state: &ClusterState) -> BTreeMap<RaftId, NodeId> {
    let mut candidates: Vec<_> = state.members.iter().collect();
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
    use crate::NodeConfig;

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
                seeds: Vec::new(),
            };
            (NodeId(Uuid::from_u128(index as u128)), config)
        };
        let founders: Vec<_> = racks.chars().enumerate().map(founder).collect();
        choose(&ClusterState::founded(ClusterId::default(), &founders)).into_keys().collect()
    }

    #[test]
    fn up_to_five_vote_and_no_rack_has_a_needless_majority() {
        assert_eq!(voters_among("aaa"), [1, 2, 3]);
        assert_eq!(voters_among("aaaaaaa"), [1, 2, 3, 4, 5]);
        assert_eq!(voters_among("aaaaabbbc"), [1, 2, 6, 7, 9]);
    }
}
