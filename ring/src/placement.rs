//! Which nodes hold each token. Drivers work this out too, and must get the same answer.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};

use crate::Ring;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replica {
    pub id: NodeId,
    pub datacenter: Arc<str>,
}

/// The replicas of every token, for one ring and one replication.
#[derive(Debug)]
pub struct Placement {
    replication: Replication,
    /// The last token of each range, ascending. The last of all is [`Token::MAX`].
    ends: Vec<Token>,
    /// Those of each range in turn. All ranges have the same number.
    replicas: Vec<Replica>,
    replica_count: usize,
    /// For each range, where its run of ranges with one set of replicas ends.
    run_ends: Vec<Token>,
}

impl Placement {
    pub(crate) fn new(ring: &Ring, replication: &Replication) -> Self {
        let walks = match replication {
            Replication::Simple(count) => vec![Walk::anywhere(ring, *count)],
            Replication::ByDatacenter(counts) => {
                counts.iter().map(|(name, count)| Walk::across_racks(ring, name, *count)).collect()
            }
        };
        let mut ends: Vec<Token> = ring.owners.keys().copied().chain([Token::MAX]).collect();
        ends.dedup();
        let replicas = (ends.iter())
            .flat_map(|end| walks.iter().flat_map(|walk| walk.replicas(*end)))
            .map(|id| Replica { id, datacenter: ring.nodes[&id].datacenter.clone() })
            .collect();
        let replica_count = walks.iter().map(|walk| walk.count).sum();

        let (replication, run_ends) = (replication.clone(), ends.clone());
        let mut placement = Self { replication, ends, replicas, replica_count, run_ends };
        for range in (1..placement.ends.len()).rev() {
            let these = placement.replicas_of(range);
            if placement.replicas_of(range - 1).iter().all(|replica| these.contains(replica)) {
                placement.run_ends[range - 1] = placement.run_ends[range];
            }
        }
        placement
    }

    /// Distinct nodes, by datacentre and then in ring order. There are fewer than the replication
    /// asks for where there are too few nodes.
    pub fn replicas(&self, token: Token) -> &[Replica] {
        self.replicas_of(self.range_of(token))
    }

    /// The last token from `token` on, without wrapping, that has the same set of replicas.
    pub fn same_replicas_through(&self, token: Token) -> Token {
        self.run_ends[self.range_of(token)]
    }

    /// The stretches of tokens that have one set of replicas, from `token` to the last of all.
    pub fn stretches_from(
        &self,
        token: Token,
    ) -> impl Iterator<Item = (RangeInclusive<Token>, &[Replica])> {
        let stretch = |first| first..=self.same_replicas_through(first);
        let next =
            move |last: &RangeInclusive<Token>| last.end().0.checked_add(1).map(Token).map(stretch);
        std::iter::successors(Some(stretch(token)), next).map(|tokens| {
            let replicas = self.replicas(*tokens.start());
            (tokens, replicas)
        })
    }

    /// The part of the data, from 0 to 1, of which each node holds a copy. Nodes that hold none are
    /// left out.
    pub fn ownership(&self) -> BTreeMap<NodeId, f64> {
        let mut shares = BTreeMap::new();
        for (tokens, replicas) in self.stretches_from(Token::MIN) {
            let width = tokens.end().0.abs_diff(tokens.start().0) as f64 / u64::MAX as f64;
            for replica in replicas {
                *shares.entry(replica.id).or_default() += width;
            }
        }
        shares
    }

    pub fn replication(&self) -> &Replication {
        &self.replication
    }

    fn range_of(&self, token: Token) -> usize {
        self.ends.partition_point(|end| *end < token)
    }

    fn replicas_of(&self, range: usize) -> &[Replica] {
        &self.replicas[range * self.replica_count..][..self.replica_count]
    }
}

/// A way to pick replicas, going clockwise from a token.
struct Walk<'a> {
    ring: &'a Ring,
    owners: Vec<(Token, NodeId)>,
    count: usize,
    /// How many replicas may be on a rack that already has one.
    rack_repeats: usize,
}

impl<'a> Walk<'a> {
    fn anywhere(ring: &'a Ring, count: u16) -> Self {
        let owners = ring.owners.iter().map(|(token, owner)| (*token, *owner)).collect();
        let count = ring.nodes.len().min(count.into());
        Self { ring, owners, count, rack_repeats: count }
    }

    fn across_racks(ring: &'a Ring, datacenter: &str, count: u16) -> Self {
        let nodes = ring.nodes.values().filter(|node| &*node.datacenter == datacenter);
        let count = nodes.clone().count().min(count.into());
        let racks: BTreeSet<_> = nodes.map(|node| &node.rack).collect();
        let rack_repeats = count.saturating_sub(racks.len());
        Self { ring, owners: ring.owners_in(datacenter), count, rack_repeats }
    }

    fn replicas(&self, token: Token) -> Vec<NodeId> {
        let (before, after) = self.owners.split_at(self.owners.partition_point(|o| o.0 < token));
        let rack_of = |id: &NodeId| &self.ring.nodes[id].rack;
        let mut repeats_left = self.rack_repeats;
        let mut chosen = Vec::with_capacity(self.count);
        for (_, id) in after.iter().chain(before) {
            if chosen.len() == self.count {
                break;
            }
            let repeats = usize::from(chosen.iter().any(|other| rack_of(other) == rack_of(id)));
            if repeats <= repeats_left && !chosen.contains(id) {
                repeats_left -= repeats;
                chosen.push(*id);
            }
        }
        chosen
    }
}
