//! The nodes among which one set of replicas is picked, and the rule that picks it.

use std::collections::BTreeMap;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};

use crate::{Node, Ring};

/// A node's place in its [`Group`].
pub(crate) type Member = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope<'a> {
    /// Every node, as if all were on one rack.
    Cluster,
    Datacenter(&'a str),
}

impl<'a> Scope<'a> {
    /// Where a replication puts its copies, and how many.
    pub fn all_of(replication: &'a Replication) -> Vec<(Self, usize)> {
        match replication {
            Replication::Simple(copies) => vec![(Self::Cluster, (*copies).into())],
            Replication::ByDatacenter(counts) => counts
                .iter()
                .map(|(name, count)| (Self::Datacenter(name), (*count).into()))
                .collect(),
        }
    }
}

#[derive(PartialEq)]
pub(crate) struct Group {
    /// Ascending.
    pub ids: Vec<NodeId>,
    pub weights: Vec<f64>,
    pub racks: Vec<usize>,
    pub rack_count: usize,
}

impl Group {
    pub fn new(nodes: &BTreeMap<NodeId, Node>, scope: Scope) -> Self {
        let mut group = Self { ids: vec![], weights: vec![], racks: vec![], rack_count: 0 };
        let mut numbers = BTreeMap::new();
        for (id, node) in nodes {
            let rack = match scope {
                Scope::Cluster => "",
                Scope::Datacenter(name) if name == &*node.datacenter => &node.rack,
                Scope::Datacenter(_) => continue,
            };
            group.ids.push(*id);
            group.weights.push(node.weight);
            group.racks.push(*numbers.entry(rack).or_insert(group.rack_count));
            group.rack_count = numbers.len();
        }
        group
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn member(&self, id: NodeId) -> Option<Member> {
        self.ids.binary_search(&id).ok()
    }

    /// The members' tokens, ascending.
    pub fn tokens(&self, ring: &Ring) -> Vec<(Token, Member)> {
        ring.tokens().filter_map(|(token, id)| Some((token, self.member(id)?))).collect()
    }

    pub fn shares_rack(&self, set: &[Member], member: Member) -> bool {
        set.iter().any(|other| self.racks[*other] == self.racks[member])
    }

    /// Whether `member` may join `set` on its way to being the replicas for so many `copies`. They
    /// are distinct, and repeat a rack only as often as there are too few racks.
    pub fn admits(&self, copies: usize, set: &[Member], member: Member) -> bool {
        let repeats = || (1..set.len()).filter(|&at| self.shares_rack(&set[..at], set[at])).count();
        let may_repeat = || match self.rack_count {
            1 => true,
            racks => racks < copies && racks + repeats() < copies,
        };
        set.len() < copies
            && !set.contains(&member)
            && (!self.shares_rack(set, member) || may_repeat())
    }
}
