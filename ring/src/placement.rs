//! Which nodes hold each token. Drivers work this out too, and must get the same answer.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};

use crate::group::{Group, Scope};
use crate::walk::Walk;
use crate::{Ring, width};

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
        let mut ends: Vec<Token> = ring.tokens().map(|it| it.0).chain([Token::MAX]).collect();
        ends.dedup();
        let walk_in = |(scope, copies)| {
            let group = Group::new(&ring.nodes, scope);
            let replica = |&id| Replica { id, datacenter: ring.nodes[&id].datacenter.clone() };
            (Walk::new(ring, &group, copies), Vec::from_iter(group.ids.iter().map(replica)))
        };
        let walks = Vec::from_iter(Scope::all_of(replication).into_iter().map(walk_in));
        let replica_count = walks.iter().map(|(walk, _)| walk.copies).sum();

        let mut replicas = Vec::with_capacity(ends.len() * replica_count);
        for end in &ends {
            for (walk, members) in &walks {
                let range = walk.tokens.partition_point(|token| token < end);
                replicas.extend(walk.replicas_of(range).iter().map(|it| members[*it].clone()));
            }
        }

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
            let width = width(Token(tokens.start().0.wrapping_sub(1)), *tokens.end());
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
