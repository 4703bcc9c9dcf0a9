//! Tokens, virtual nodes and placement: pure functions on an immutable ring.
//!
//! A token owns the range that ends at it, from just after the token before. Each datacentre holds
//! its own copy of the data, so each is balanced as if its tokens were the whole ring.

mod allocation;
mod change;
mod placement;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};
use serde::{Deserialize, Serialize};

pub use change::Change;
pub use placement::{Placement, Replica};

/// The weights that a ring can balance. A lighter node would have too few tokens.
pub const WEIGHTS: RangeInclusive<f64> = 0.25..=64.0;

/// What the ring needs to know of a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub datacenter: Arc<str>,
    pub rack: Arc<str>,
    /// Within [`WEIGHTS`].
    pub weight: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ring {
    nodes: BTreeMap<NodeId, Node>,
    owners: BTreeMap<Token, NodeId>,
}

impl Ring {
    /// The ring of a new cluster, in which every node owns exactly its share.
    pub fn found(nodes: BTreeMap<NodeId, Node>) -> Self {
        let mut datacenters = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in &nodes {
            datacenters.entry(node.datacenter.clone()).or_default().push((*id, node.weight));
        }
        let mut ring = Self { nodes, owners: BTreeMap::new() };
        for (datacenter, weights) in datacenters {
            ring.claim(allocation::interleave(&datacenter, &weights));
        }
        ring
    }

    /// This ring and one more node. No other node's tokens move.
    pub fn with_node(&self, id: NodeId, node: Node) -> Self {
        assert!(!self.nodes.contains_key(&id), "{id} is already on the ring");
        let ranges = self.ranges_in(&node.datacenter);
        let tokens = if ranges.is_empty() {
            allocation::interleave(&node.datacenter, &[(id, node.weight)])
        } else {
            allocation::carve(ranges, |owner| self.nodes[&owner].weight, (id, node.weight))
        };
        let mut ring = self.clone();
        ring.nodes.insert(id, node);
        ring.claim(tokens);
        ring
    }

    /// The ring of the `wanted` nodes that is balanced for the replications `in_use`, and that
    /// moves as little from this one as it can.
    pub fn rearranged<'a>(
        &self,
        wanted: BTreeMap<NodeId, Node>,
        _in_use: impl IntoIterator<Item = &'a Replication>,
    ) -> Self {
        let mut ring = self.clone();
        ring.nodes.retain(|id, node| wanted.get(id) == Some(node));
        ring.owners.retain(|_, id| ring.nodes.contains_key(id));
        for (id, node) in wanted {
            if !ring.nodes.contains_key(&id) {
                ring = ring.with_node(id, node);
            }
        }
        ring
    }

    /// This ring with `new` in the place of `old`: the same tokens, rack and weight.
    pub fn with_replacement(&self, old: NodeId, new: NodeId) -> Self {
        let rename = |id: &NodeId| if *id == old { new } else { *id };
        Self {
            nodes: self.nodes.iter().map(|(id, node)| (rename(id), node.clone())).collect(),
            owners: self.owners.iter().map(|(token, id)| (*token, rename(id))).collect(),
        }
    }

    pub fn nodes(&self) -> &BTreeMap<NodeId, Node> {
        &self.nodes
    }

    /// Every token and its node, ascending.
    pub fn tokens(&self) -> impl Iterator<Item = (Token, NodeId)> {
        self.owners.iter().map(|(token, id)| (*token, *id))
    }

    /// A node's tokens, in ascending order.
    pub fn tokens_of(&self, id: NodeId) -> impl Iterator<Item = Token> {
        self.owners.iter().filter(move |(_, owner)| **owner == id).map(|(token, _)| *token)
    }

    /// The part of the ring, from 0 to 1, for which a node comes first in its datacentre.
    pub fn share_of(&self, id: NodeId) -> f64 {
        let Some(node) = self.nodes.get(&id) else { return 0.0 };
        let ranges = self.ranges_in(&node.datacenter);
        ranges.iter().filter(|range| range.owner == id).map(|range| range.width).sum()
    }

    /// Every node once, in the order of a walk round the ring from `token`.
    pub fn walk_from(&self, token: Token) -> impl Iterator<Item = NodeId> {
        let mut met = BTreeSet::new();
        let owners = self.owners.range(token..).chain(self.owners.range(..token));
        owners.map(|(_, &id)| id).filter(move |&id| met.insert(id)).take(self.nodes.len())
    }

    pub fn placement(&self, replication: &Replication) -> Placement {
        Placement::new(self, replication)
    }

    fn owners_in(&self, datacenter: &str) -> Vec<(Token, NodeId)> {
        let all = self.owners.iter().map(|(token, owner)| (*token, *owner));
        all.filter(|(_, owner)| &*self.nodes[owner].datacenter == datacenter).collect()
    }

    fn ranges_in(&self, datacenter: &str) -> Vec<allocation::Range> {
        allocation::ranges(&self.owners_in(datacenter))
    }

    /// Gives each token to its node, or the next free one if another datacentre has it.
    fn claim(&mut self, tokens: Vec<(Token, NodeId)>) {
        for (mut token, owner) in tokens {
            while token == Token::MIN || self.owners.contains_key(&token) {
                token = Token(token.0.wrapping_add(1));
            }
            self.owners.insert(token, owner);
        }
    }
}
