//! The cluster as drivers are shown it.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use quoit_coordinator::Coordinator;
use quoit_gossip::NodeInfo;
use quoit_metadata::{ClusterState, Member};
use quoit_model::{Epoch, NodeId};

/// A member, with what gossip has last heard of it.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    pub id: NodeId,
    pub member: &'a Member,
    pub up: bool,
    pub cluster_address: SocketAddr,
    pub cql_address: SocketAddr,
    pub schema_epoch: Epoch,
}

pub struct Topology<'a> {
    pub(super) state: &'a ClusterState,
    pub(super) nodes: Vec<Node<'a>>,
    local_id: NodeId,
}

impl<'a> Topology<'a> {
    pub fn new(state: &'a ClusterState, coordinator: &Coordinator) -> Self {
        Self::from_gossip(state, &coordinator.peers().snapshot(), coordinator.metadata().local_id())
    }

    pub(super) fn from_gossip(
        state: &'a ClusterState,
        heard: &BTreeMap<NodeId, NodeInfo>,
        local_id: NodeId,
    ) -> Self {
        let node = |(&id, member): (&NodeId, &'a Member)| {
            let agreed = NodeInfo {
                up: true,
                cluster_address: member.cluster_address,
                cql_address: member.cql_address,
                schema_epoch: state.schema_epoch,
            };
            let NodeInfo { up, cluster_address, mut cql_address, schema_epoch } =
                *heard.get(&id).unwrap_or(&agreed);
            if cql_address.ip().is_unspecified() {
                cql_address.set_ip(cluster_address.ip());
            }
            Node { id, member, up, cluster_address, cql_address, schema_epoch }
        };
        Self { state, nodes: state.members.iter().map(node).collect(), local_id }
    }

    /// The other nodes, or none if this one [stands alone](Self::stands_alone).
    pub fn peers(&self) -> impl Iterator<Item = &Node<'a>> {
        let is_shown = !self.stands_alone();
        self.others().filter(move |_| is_shown)
    }

    pub(super) fn local(&self) -> Option<&Node<'a>> {
        self.nodes.iter().find(|node| node.id == self.local_id)
    }

    /// Some drivers tell nodes apart by IP address alone. Where nodes share one, each poses as the
    /// whole cluster, which it can because any node takes any request.
    pub(super) fn stands_alone(&self) -> bool {
        let Some(local) = self.local().map(|local| local.cql_address) else { return false };
        self.others()
            .any(|other| other.cql_address.ip() == local.ip() && other.cql_address != local)
    }

    fn others(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.iter().filter(|node| node.id != self.local_id)
    }
}
