//! A cluster that changes at random, and what each change does to its ring.

use std::collections::BTreeMap;

use quoit_model::NodeId;
use quoit_model::schema::Replication;
use quoit_ring::{Node, Ring};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use uuid::Uuid;

pub type Nodes = BTreeMap<NodeId, Node>;

pub const EQUAL: &[f64] = &[1.0];
pub const MIXED: &[f64] = &[0.5, 1.0, 1.0, 1.5, 2.0, 4.0];
pub const EXTREME: &[f64] = &[0.25, 0.25, 1.0, 8.0, 64.0];

pub fn across_racks(copies: u16) -> Replication {
    Replication::ByDatacenter([("dc0".into(), copies)].into())
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Join(usize),
    Leave(usize),
    Reweigh,
    Replace,
}

pub struct History {
    pub random: StdRng,
    pub datacenters: usize,
    pub racks: usize,
    pub weights: &'static [f64],
    pub in_use: Vec<Replication>,
    pub ring: Ring,
}

impl History {
    pub fn new(seed: u64, racks: usize, weights: &'static [f64], in_use: &[Replication]) -> Self {
        let (random, in_use) = (StdRng::seed_from_u64(seed), in_use.to_vec());
        Self { random, datacenters: 1, racks, weights, in_use, ring: Ring::default() }
    }

    /// A step that leaves the cluster with `fewest` to `most` nodes.
    pub fn any_step(&mut self, fewest: usize, most: usize) -> Step {
        let size = self.ring.nodes().len();
        let count =
            if self.random.random_bool(0.7) { 1 } else { self.random.random_range(1..=size) };
        match self.random.random_range(0..8) {
            0..3 if size < most => Step::Join(count.min(most - size)),
            0..6 if size > fewest => Step::Leave(count.min(size - fewest)),
            6 => Step::Replace,
            _ => Step::Reweigh,
        }
    }

    /// Returns the ring as it was.
    pub fn take(&mut self, step: Step) -> Ring {
        let mut nodes = self.ring.nodes().clone();
        let mut base = self.ring.clone();
        match step {
            Step::Join(count) => nodes.extend((0..count).map(|_| self.new_node())),
            Step::Leave(count) => (0..count).for_each(|_| _ = nodes.remove(&self.one_of(&nodes))),
            Step::Reweigh => {
                let weights = if self.weights == EQUAL { &[0.5, 1.0, 2.0] } else { self.weights };
                let weight = *weights.choose(&mut self.random).unwrap();
                nodes.get_mut(&self.one_of(&nodes)).unwrap().weight = weight;
            }
            Step::Replace => {
                base = base.with_replacement(self.one_of(&nodes), self.new_node().0);
                nodes = base.nodes().clone();
            }
        }
        std::mem::replace(&mut self.ring, base.rearranged(nodes, &self.in_use))
    }

    fn one_of(&mut self, nodes: &Nodes) -> NodeId {
        *nodes.keys().choose(&mut self.random).unwrap()
    }

    fn new_node(&mut self) -> (NodeId, Node) {
        let node = Node {
            datacenter: format!("dc{}", self.random.random_range(0..self.datacenters)).into(),
            rack: format!("rack{}", self.random.random_range(0..self.racks)).into(),
            weight: *self.weights.choose(&mut self.random).unwrap(),
        };
        (NodeId(Uuid::from_u128(self.random.random())), node)
    }
}

/// How far the worst node is from its fair share, as a part of that share.
pub fn imbalance(ring: &Ring, replication: &Replication) -> f64 {
    let owned = ring.placement(replication).ownership();
    let error = |(id, fair): (NodeId, f64)| (owned.get(&id).unwrap_or(&0.0) / fair - 1.0).abs();
    ring.fair_shares(replication).into_iter().map(error).fold(0.0, f64::max)
}

/// What nodes must be sent to get from one ring to the other, in copies of the whole keyspace.
pub fn moved(old: &Ring, new: &Ring, replication: &Replication) -> f64 {
    let [old, new] = [old, new].map(|ring| ring.placement(replication));
    let sent = old.changes_to(&new).map(|change| {
        let tokens = change.tokens.end().0.abs_diff(change.tokens.start().0);
        change.gainers().count() as f64 * tokens as f64 / u64::MAX as f64
    });
    sent.sum()
}

/// The least that could be: the sum of the rises in nodes' fair shares.
pub fn least(old: &Ring, new: &Ring, replication: &Replication) -> f64 {
    let before = old.fair_shares(replication);
    let rise = |(id, fair): (NodeId, f64)| (fair - before.get(&id).unwrap_or(&0.0)).max(0.0);
    new.fair_shares(replication).into_iter().map(rise).sum()
}
