//! Tokens, virtual nodes and placement: pure functions on an immutable ring.
//!
//! A token owns the range that ends at it, from just after the token before. What is balanced is
//! all that a node holds, not only the ranges that end at its tokens.

mod arrange;
mod change;
mod fair;
mod group;
mod placement;
mod stored;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};
use serde::{Deserialize, Serialize};

pub use change::Change;
pub use placement::{Placement, Replica};

use crate::group::{Group, Scope};
use crate::stored::Stored;

/// The weights that a ring can balance.
pub const WEIGHTS: RangeInclusive<f64> = 0.25..=64.0;

const RING_SIZE: f64 = (1u128 << 64) as f64;

/// What the ring needs to know of a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub datacenter: Arc<str>,
    pub rack: Arc<str>,
    /// Within [`WEIGHTS`].
    pub weight: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Ring {
    nodes: BTreeMap<NodeId, Node>,
    /// Ascending.
    owners: Arc<[(Token, NodeId)]>,
}

impl Ring {
    fn new(nodes: BTreeMap<NodeId, Node>, owners: BTreeMap<Token, NodeId>) -> Self {
        Self { nodes, owners: owners.into_iter().collect() }
    }

    /// The ring of a new cluster.
    pub fn found(nodes: BTreeMap<NodeId, Node>) -> Self {
        Self::default().rearranged(nodes, [])
    }

    /// The ring of the `wanted` nodes that is balanced for the replications `in_use`, and that
    /// moves as little from this one as it can. Any node's tokens may change, but a datacentre
    /// stays as it is if its nodes are the same and it is balanced.
    pub fn rearranged<'a>(
        &self,
        wanted: BTreeMap<NodeId, Node>,
        in_use: impl IntoIterator<Item = &'a Replication>,
    ) -> Self {
        let owners = arrange::tokens(self, &wanted, &Vec::from_iter(in_use));
        Self::new(wanted, owners)
    }

    /// This ring with `new` in the place of `old`: the same tokens, rack and weight.
    pub fn with_replacement(&self, old: NodeId, new: NodeId) -> Self {
        let rename = |id: NodeId| if id == old { new } else { id };
        Self {
            nodes: self.nodes.iter().map(|(id, node)| (rename(*id), node.clone())).collect(),
            owners: self.tokens().map(|(token, id)| (token, rename(id))).collect(),
        }
    }

    pub fn nodes(&self) -> &BTreeMap<NodeId, Node> {
        &self.nodes
    }

    pub fn has(&self, id: NodeId) -> bool {
        self.nodes.contains_key(&id)
    }

    /// Every token and its node, ascending.
    pub fn tokens(&self) -> impl Iterator<Item = (Token, NodeId)> {
        self.owners.iter().copied()
    }

    /// A node's tokens, in ascending order. This looks at every token of the ring.
    pub fn tokens_of(&self, id: NodeId) -> impl Iterator<Item = Token> {
        self.tokens().filter(move |(_, owner)| *owner == id).map(|(token, _)| token)
    }

    /// The part of the ring, from 0 to 1, for which a node comes first in its datacentre.
    pub fn share_of(&self, id: NodeId) -> f64 {
        let Some(node) = self.nodes.get(&id) else { return 0.0 };
        let group = Group::new(&self.nodes, Scope::Datacenter(&node.datacenter));
        let tokens = group.tokens(self);
        let ranges = tokens.last().into_iter().chain(&tokens).zip(&tokens);
        let own = ranges.filter(|(_, (_, member))| group.ids[*member] == id);
        own.map(|((start, _), (end, _))| width(*start, *end)).sum()
    }

    /// The best [`Placement::ownership`] that weights, racks and the replication permit.
    pub fn fair_shares(&self, replication: &Replication) -> BTreeMap<NodeId, f64> {
        let shares_in = |(scope, copies)| {
            let group = Group::new(&self.nodes, scope);
            let shares = fair::fair_shares(&group, copies);
            group.ids.into_iter().zip(shares)
        };
        let scopes = Scope::all_of(replication).into_iter();
        scopes.filter(|(_, copies)| *copies > 0).flat_map(shares_in).collect()
    }

    /// Every node once, in the order of a walk round the ring from `token`.
    pub fn walk_from(&self, token: Token) -> impl Iterator<Item = NodeId> {
        let mut met = BTreeSet::new();
        let (before, after) = self.owners.split_at(self.owners.partition_point(|it| it.0 < token));
        let owners = after.iter().chain(before).map(|(_, id)| *id);
        owners.filter(move |&id| met.insert(id)).take(self.nodes.len())
    }

    pub fn placement(&self, replication: &Replication) -> Placement {
        Placement::new(self, replication)
    }
}

/// The part of the ring that is after `start` and as far as `end`: all of it, if they are the same.
fn width(start: Token, end: Token) -> f64 {
    (end.0.wrapping_sub(start.0).wrapping_sub(1) as u64 as f64 + 1.0) / RING_SIZE
}
