//! Who holds each token, and what differs between two rings.

use std::collections::BTreeSet;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};
use quoit_ring::{Replica, Ring};
use rand::RngExt;

use crate::history::*;

/// The drivers' way: put nodes on a used rack aside, and take them once every rack has a replica.
fn as_drivers_do(ring: &Ring, replication: &Replication, token: Token) -> BTreeSet<NodeId> {
    let mut clockwise = Vec::new();
    for (_, id) in ring.tokens().filter(|(it, _)| *it >= token).chain(ring.tokens()) {
        if !clockwise.contains(&id) {
            clockwise.push(id);
        }
    }
    let counts = match replication {
        Replication::Simple(count) => return clockwise.into_iter().take((*count).into()).collect(),
        Replication::ByDatacenter(counts) => counts,
    };
    let in_datacenter = |(name, count): (&String, &u16)| {
        let mut racks = BTreeSet::new();
        let (first_on_rack, put_aside): (Vec<NodeId>, Vec<NodeId>) = (clockwise.iter())
            .filter(|id| &*ring.nodes()[id].datacenter == name)
            .partition(|id| racks.insert(&ring.nodes()[id].rack));
        first_on_rack.into_iter().chain(put_aside).take((*count).into())
    };
    counts.iter().flat_map(in_datacenter).collect()
}

fn ids(replicas: &[Replica]) -> BTreeSet<NodeId> {
    replicas.iter().map(|replica| replica.id).collect()
}

fn edges(ring: &Ring) -> impl Iterator<Item = Token> {
    let edges = ring.tokens().flat_map(|(token, _)| [token, Token(token.0.wrapping_add(1))]);
    edges.chain([Token::MIN, Token::MAX])
}

#[test]
fn placement_is_what_drivers_compute() {
    for seed in 0..12 {
        let mut history = History::new(seed, 1 + seed as usize % 4, MIXED, &[]);
        history.datacenters = 2;
        history.take(Step::Join(1 + seed as usize));
        history.take(Step::Join(1));
        let counts = (0..3).map(|dc| (format!("dc{dc}"), history.random.random_range(0..8)));
        let by_datacenter = Replication::ByDatacenter(counts.collect());

        for replication in [Replication::Simple(seed as u16 % 7), by_datacenter] {
            let placement = history.ring.placement(&replication);
            let set_at = |token| ids(placement.replicas(token));
            for token in edges(&history.ring) {
                let expected = as_drivers_do(&history.ring, &replication, token);
                assert_eq!(set_at(token), expected, "seed {seed}");
                assert_eq!(placement.replicas(token).len(), expected.len());

                let last = placement.same_replicas_through(token);
                let passed = edges(&history.ring).filter(|it| (token..=last).contains(it));
                assert!(passed.take(8).chain([last]).all(|token| set_at(token) == expected));
                assert!(last == Token::MAX || set_at(Token(last.0 + 1)) != expected);
            }
        }
    }
}

#[test]
fn changes_cover_exactly_the_tokens_whose_replicas_differ() {
    let mut history = History::new(0, 2, MIXED, &[]);
    history.take(Step::Join(6));
    for copies in [3, 2, 3, 4, 3, 3] {
        let step = history.any_step(4, 9);
        let before = history.take(step);
        let old = before.placement(&across_racks(3));
        let new = history.ring.placement(&across_racks(copies));
        let changes = Vec::from_iter(old.changes_to(&new));
        assert!(changes.is_sorted_by(|a, b| a.tokens.end() < b.tokens.start()));
        for token in edges(&before).chain(edges(&history.ring)) {
            let sets = (ids(old.replicas(token)), ids(new.replicas(token)));
            let change = changes.iter().find(|change| change.tokens.contains(&token));
            let listed = change.map(|change| (ids(change.old), ids(change.new)));
            assert_eq!(listed, (sets.0 != sets.1).then_some(sets));
        }
    }
}

#[test]
fn a_ring_survives_encoding() {
    let mut history = History::new(0, 3, MIXED, &[]);
    history.take(Step::Join(7));
    let bytes = postcard::to_stdvec(&history.ring).unwrap();
    assert_eq!(postcard::from_bytes::<Ring>(&bytes).unwrap(), history.ring);
}
