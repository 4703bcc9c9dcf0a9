//! The cluster as drivers are shown it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use quoit_coordinator::Coordinator;
use quoit_gossip::NodeInfo;
use quoit_metadata::{ClusterState, Layout, Member, Step};
use quoit_model::{Epoch, NodeId, Token};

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
            // Drivers wait for peers to agree on the schema. One that is down will, before it serves.
            let schema_epoch = if up { schema_epoch } else { state.schema_epoch };
            Node { id, member, up, cluster_address, cql_address, schema_epoch }
        };
        Self { state, nodes: state.members.iter().map(node).collect(), local_id }
    }

    /// The nodes that drivers should know: those on the ring, or only this one if it
    /// [stands alone](Self::stands_alone).
    ///
    /// A node that is down may last have been where another now is. It is then left out.
    pub fn shown(&self) -> Vec<&Node<'a>> {
        let stands_alone = self.stands_alone();
        let mut nodes = Vec::from_iter(self.on_ring());
        nodes.retain(|node| !stands_alone || node.id == self.local_id);
        nodes.sort_by_key(|node| (node.id != self.local_id, !node.up, node.member.is_dead()));
        let (mut for_clients, mut for_nodes) = (BTreeSet::new(), BTreeSet::new());
        // Drivers take this node's address from their connection, even if it has left the ring.
        let departed = self.local().filter(|local| !self.state.is_on_ring(local.id));
        for_clients.extend(departed.map(|local| local.cql_address));
        nodes.retain(|it| {
            for_clients.insert(it.cql_address) && for_nodes.insert(it.cluster_address)
        });
        nodes
    }

    pub(super) fn peers(&self) -> impl Iterator<Item = &Node<'a>> {
        self.shown().into_iter().filter(|node| node.id != self.local_id)
    }

    pub(super) fn local(&self) -> Option<&Node<'a>> {
        self.nodes.iter().find(|node| node.id == self.local_id)
    }

    /// Some drivers tell nodes apart by IP address alone. Where nodes share one, each poses as the
    /// whole cluster, which it can because any node takes any request.
    pub(super) fn stands_alone(&self) -> bool {
        let Some(local) = self.local().map(|local| local.cql_address) else { return false };
        self.on_ring().any(|it| it.cql_address.ip() == local.ip() && it.cql_address != local)
    }

    /// The tokens of each node on the ring, ascending.
    pub fn tokens(&self) -> BTreeMap<NodeId, Vec<Token>> {
        let mut tokens = BTreeMap::<_, Vec<_>>::new();
        for (token, node) in self.state.ring().tokens() {
            tokens.entry(node).or_default().push(token);
        }
        tokens
    }

    /// The layout to which a move has yet to switch.
    pub(super) fn coming_layout(&self) -> Option<&'a Layout> {
        self.state.moving.as_ref().filter(|it| it.step < Step::Switch).map(|it| &it.other)
    }

    fn on_ring(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.iter().filter(|node| self.state.is_on_ring(node.id))
    }
}
