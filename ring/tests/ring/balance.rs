//! Shares, and what it takes to keep them.

use quoit_model::NodeId;
use quoit_model::schema::Replication;
use quoit_ring::{Node, Ring};
use uuid::Uuid;

use crate::history::*;

fn assert_fair(nodes: &[(&str, f64)], replication: Replication, expected: &[f64]) {
    let node = |(&(rack, weight), id): (&(&str, f64), u128)| {
        (NodeId(Uuid::from_u128(id)), Node { datacenter: "dc0".into(), rack: rack.into(), weight })
    };
    let ring = Ring::found(nodes.iter().zip(0..).map(node).collect());
    let shares = ring.fair_shares(&replication).into_values();
    assert_eq!(Vec::from_iter(shares.map(|share| (share * 1e6).round() / 1e6)), expected);
}

#[test]
fn fair_shares_follow_weights_as_far_as_copies_and_racks_allow() {
    let one_heavy = [("a", 64.0), ("a", 2.0), ("a", 1.0), ("a", 1.0)];
    assert_fair(&one_heavy, across_racks(2), &[1.0, 0.5, 0.25, 0.25]);
    assert_fair(&one_heavy, across_racks(9), &[1.0; 4]);
    let one_large_rack = [("a", 3.0), ("a", 1.0), ("b", 0.5), ("c", 0.5)];
    assert_fair(&one_large_rack, across_racks(2), &[0.75, 0.25, 0.5, 0.5]);
    let one_small_rack = [("a", 1.0), ("a", 1.0), ("a", 1.0), ("a", 1.0), ("b", 1.0)];
    assert_fair(&one_small_rack, across_racks(3), &[0.5, 0.5, 0.5, 0.5, 1.0]);
    assert_fair(&one_small_rack, Replication::Simple(3), &[0.6; 5]);
}

#[test]
fn any_history_keeps_the_balance_and_moves_little() {
    let uses = [3, 3, 1, 3, 2, 3, 5].map(across_racks).into_iter().chain([Replication::Simple(3)]);
    for (seed, replication) in uses.enumerate() {
        let (racks, weights) = (1 + seed % 4, [EQUAL, MIXED, EXTREME][seed % 3]);
        let mut history =
            History::new(seed as u64, racks, weights, std::slice::from_ref(&replication));
        history.take(Step::Join(3));
        let (mut all_moved, mut all_least) = (0.0, 0.0);
        for _ in 0..15 {
            let step = history.any_step(3, 14);
            let (old, new) = (&history.take(step), &history.ring);
            assert!(imbalance(new, &replication) < 0.05, "seed {seed}, {step:?}");
            assert_eq!(&new.rearranged(new.nodes().clone(), [&replication]), new);

            let (moved, least) = (moved(old, new, &replication), least(old, new, &replication));
            if matches!(step, Step::Join(_) | Step::Replace) {
                assert!(moved <= 1.1 * least + 1e-9, "seed {seed}, {step:?}: {moved} for {least}");
            }
            (all_moved, all_least) = (all_moved + moved, all_least + least);
        }
        assert!(all_moved < 1.1 * all_least, "seed {seed}");
    }
}

#[test]
fn nodes_added_one_by_one_are_ready_for_any_usual_number_of_copies() {
    let mut history = History::new(0, 1, EQUAL, &[]);
    history.take(Step::Join(12));
    let mut ring = Ring::default();
    for (id, node) in history.ring.nodes() {
        ring = ring.rearranged(
            ring.nodes().clone().into_iter().chain([(*id, node.clone())]).collect(),
            [],
        );
        for copies in 1..=5 {
            assert!(imbalance(&ring, &Replication::Simple(copies)) < 0.05);
        }
        assert!((ring.share_of(*id) * ring.nodes().len() as f64 - 1.0).abs() < 0.05);
    }
}

#[test]
fn a_change_in_one_datacentre_moves_nothing_in_another() {
    let mut history = History::new(0, 2, MIXED, &[]);
    history.datacenters = 2;
    history.take(Step::Join(12));
    let mut nodes = history.ring.nodes().clone();
    nodes.values_mut().find(|node| &*node.datacenter == "dc1").unwrap().weight = 9.0;
    let ring = history.ring.rearranged(nodes, []);
    assert_ne!(Vec::from_iter(ring.tokens()), Vec::from_iter(history.ring.tokens()));
    assert_eq!(moved(&history.ring, &ring, &across_racks(3)), 0.0);
}

#[test]
fn a_cluster_that_shrinks_sheds_its_tokens() {
    let mut history = History::new(0, 1, EQUAL, &[]);
    history.take(Step::Join(80));
    assert!(history.ring.tokens().count() > 3_000);
    history.take(Step::Leave(77));
    assert!(history.ring.tokens().count() < 500);
    history.take(Step::Leave(3));
    assert_eq!(history.ring, Ring::default());
}

#[test]
#[ignore = "long unless optimized"]
fn a_thousand_nodes_are_balanced() {
    let replication = across_racks(3);
    let mut history = History::new(0, 3, MIXED, &[]);
    history.take(Step::Join(1000));
    for step in [Step::Leave(1), Step::Join(1)] {
        let (old, new) = (&history.take(step), &history.ring);
        assert!(imbalance(new, &replication) < 0.05);
        assert!(moved(old, new, &replication) <= 1.1 * least(old, new, &replication));
    }
}
