use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use uuid::Uuid;

use super::*;

fn random_node(rng: &mut StdRng, datacenters: u8, weights: &[f64]) -> (NodeId, Node) {
    let node = Node {
        datacenter: format!("dc{}", rng.random_range(0..datacenters)).into(),
        rack: format!("rack{}", rng.random_range(0..3)).into(),
        weight: weights[rng.random_range(0..weights.len())],
    };
    (NodeId(Uuid::from_u128(rng.random())), node)
}

fn assert_balanced(ring: &Ring) {
    for (id, node) in &ring.nodes {
        let neighbours = ring.nodes.values().filter(|other| other.datacenter == node.datacenter);
        let fair = node.weight / neighbours.map(|other| other.weight).sum::<f64>();
        let ratio = ring.share_of(*id) / fair;
        assert!((0.95..1.05).contains(&ratio), "{node:?} of {}: {ratio}", ring.nodes.len());
        assert_eq!(ring.tokens_of(*id).count(), (node.weight * 64.0).round() as usize);
    }
}

#[test]
fn shares_follow_weights_and_no_token_moves_as_nodes_are_added() {
    for seed in 0..12 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let weights = [&[1.0][..], &[0.25, 0.3, 1.0, 1.7, 4.0]][seed as usize % 2];
        let datacenters = rng.random_range(1..3);
        let founders = (0..=seed / 2).map(|_| random_node(rng, datacenters, weights));
        let mut ring = Ring::found(founders.collect());
        assert_balanced(&ring);
        for _ in 0..10 {
            let (id, node) = random_node(rng, datacenters, weights);
            let grown = ring.with_node(id, node);
            assert!(ring.owners.iter().all(|(token, owner)| grown.owners[token] == *owner));
            assert_balanced(&grown);
            ring = grown;
        }
    }
}

#[test]
fn a_ring_grown_from_one_node_to_a_hundred_is_balanced() {
    let rng = &mut StdRng::seed_from_u64(0);
    let nodes = (0..100).map(|_| random_node(rng, 1, &[1.0]));
    assert_balanced(&nodes.fold(Ring::default(), |ring, (id, node)| ring.with_node(id, node)));
}

#[test]
fn the_heaviest_node_and_the_lightest_can_join_each_other() {
    let rng = &mut StdRng::seed_from_u64(0);
    let (light, heavy) = (*WEIGHTS.start(), *WEIGHTS.end());
    for weights in [[light, heavy], [heavy, light]] {
        let nodes = weights.map(|weight| random_node(rng, 1, &[weight])).into_iter();
        assert_balanced(&nodes.fold(Ring::default(), |ring, (id, node)| ring.with_node(id, node)));
    }
}

/// The drivers' way: put nodes on a used rack aside, and take them once every rack has a replica.
fn as_drivers_do(ring: &Ring, replication: &Replication, token: Token) -> BTreeSet<NodeId> {
    let mut clockwise = Vec::new();
    for (_, id) in ring.owners.range(token..).chain(&ring.owners) {
        if !clockwise.contains(id) {
            clockwise.push(*id);
        }
    }
    let counts = match replication {
        Replication::Simple(count) => return clockwise.into_iter().take((*count).into()).collect(),
        Replication::ByDatacenter(counts) => counts,
    };
    let in_datacenter = |(name, count): (&String, &u16)| {
        let mut racks = BTreeSet::new();
        let (first_on_rack, put_aside): (Vec<NodeId>, Vec<NodeId>) = (clockwise.iter())
            .filter(|id| &*ring.nodes[id].datacenter == name)
            .partition(|id| racks.insert(&ring.nodes[id].rack));
        first_on_rack.into_iter().chain(put_aside).take((*count).into())
    };
    counts.iter().flat_map(in_datacenter).collect()
}

#[test]
fn placement_is_what_drivers_compute() {
    for seed in 0..30 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let founders = (0..=seed % 9).map(|_| random_node(rng, 2, &[0.25, 0.5])).collect();
        let (id, node) = random_node(rng, 2, &[0.25]);
        let ring = Ring::found(founders).with_node(id, node);
        let counts = (0..3).map(|dc| (format!("dc{dc}"), rng.random_range(0..5))).collect();

        for replication in [Replication::Simple(seed as u16 % 5), Replication::ByDatacenter(counts)]
        {
            let placement = ring.placement(&replication);
            let set_at = |token| -> BTreeSet<_> {
                placement.replicas(token).iter().map(|replica| replica.id).collect()
            };
            let edges = ring.owners.keys().flat_map(|token| [*token, Token(token.0 + 1)]);
            for token in edges.chain([Token::MIN, Token::MAX]) {
                let expected = as_drivers_do(&ring, &replication, token);
                assert_eq!(set_at(token), expected, "seed {seed}");
                assert_eq!(placement.replicas(token).len(), expected.len());

                let last = placement.same_replicas_through(token);
                let passed = ring.owners.range(token..=last).map(|(token, _)| *token);
                assert!(passed.chain([last]).all(|token| set_at(token) == expected));
                assert!(last == Token::MAX || set_at(Token(last.0 + 1)) != expected);
            }
        }
    }
}
