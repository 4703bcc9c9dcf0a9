//! Decides who is up, from what chitchat has seen. A plain value, which is told the time.
//!
//! chitchat's phi alone would not do. It counts a node as dead until its third heartbeat, and since
//! every message is a heartbeat, a burst of gossip shrinks its patience to milliseconds. So a node is
//! down only when phi condemns it and it has also been silent for [`MIN_SILENCE`].

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use quoit_model::{Epoch, NodeId};
use tokio::time::Instant;

use crate::config::ROUND;
use crate::{KnownMember, NodeInfo};

const MIN_SILENCE: Duration = Duration::from_secs(3);

/// What chitchat knows of a node's latest life.
pub(crate) struct Sighting {
    pub incarnation: u64,
    pub heartbeat: u64,
    /// `up` is phi's verdict.
    pub info: NodeInfo,
}

struct Entry {
    info: NodeInfo,
    /// The incarnation and heartbeat last seen. A member known only from metadata has none.
    progress: Option<(u64, u64)>,
    heard: Instant,
    /// An incarnation that has said goodbye.
    ended: Option<u64>,
}

pub(crate) struct Roster {
    nodes: BTreeMap<NodeId, Entry>,
    members: BTreeSet<NodeId>,
    /// Former members, of which others may still gossip. An id never comes back.
    departed: BTreeSet<NodeId>,
    updated: Instant,
}

impl Roster {
    pub fn new(members: &[KnownMember], now: Instant) -> Self {
        let (nodes, departed) = Default::default();
        let mut roster = Self { nodes, members: BTreeSet::new(), departed, updated: now };
        roster.set_members(members.iter(), now);
        roster
    }

    pub fn set_members<'a>(
        &mut self,
        members: impl Iterator<Item = &'a KnownMember>,
        now: Instant,
    ) {
        let mut former = std::mem::take(&mut self.members);
        for &KnownMember { id, cluster_address, cql_address } in members {
            let schema_epoch = Epoch::default();
            let info = NodeInfo { up: true, cluster_address, cql_address, schema_epoch };
            self.nodes.entry(id).or_insert_with(|| Entry::new(info, now));
            self.members.insert(id);
            former.remove(&id);
        }
        self.nodes.retain(|id, _| !former.contains(id));
        self.departed.append(&mut former);
    }

    /// Returns the nodes that are new, or in a new life, and their addresses.
    pub fn update(
        &mut self,
        sightings: &BTreeMap<NodeId, Sighting>,
        now: Instant,
    ) -> Vec<(NodeId, SocketAddr)> {
        // Updates come every round. A longer gap is this node's own stall, not others' silence.
        let stall = (now - self.updated).saturating_sub(2 * ROUND);
        self.updated = now;
        for entry in self.nodes.values_mut() {
            entry.heard += stall;
        }

        let mut newcomers = Vec::new();
        for (&id, sighting) in sightings.iter().filter(|(id, _)| !self.departed.contains(id)) {
            let unknown = || Entry::new(NodeInfo { up: false, ..sighting.info }, now);
            if self.nodes.entry(id).or_insert_with(unknown).record(sighting, now) {
                newcomers.push((id, sighting.info.cluster_address));
            }
        }
        for (id, entry) in &mut self.nodes {
            let phi_trusts = sightings.get(id).is_some_and(|sighting| sighting.info.up);
            let ended = entry.ended.is_some() && entry.ended == entry.incarnation();
            let up = !ended && (now - entry.heard < MIN_SILENCE || entry.info.up && phi_trusts);
            if std::mem::replace(&mut entry.info.up, up) != up {
                let state = if up { "up" } else { "down" };
                tracing::info!("node {id} at {} is {state}", entry.info.cluster_address);
            }
        }
        newcomers
    }

    /// Takes effect at the next update.
    pub fn end_life(&mut self, node: NodeId, incarnation: u64) {
        if let Some(entry) = self.nodes.get_mut(&node) {
            entry.ended = Some(incarnation);
            entry.progress.get_or_insert((incarnation, 0));
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, NodeInfo)> + Clone {
        self.nodes.iter().map(|(&id, entry)| (id, entry.info))
    }
}

impl Entry {
    fn new(info: NodeInfo, now: Instant) -> Self {
        Self { info, progress: None, heard: now, ended: None }
    }

    fn incarnation(&self) -> Option<u64> {
        self.progress.map(|(incarnation, _)| incarnation)
    }

    /// Whether this is the first sighting of a life.
    fn record(&mut self, sighting: &Sighting, now: Instant) -> bool {
        let progress = Some((sighting.incarnation, sighting.heartbeat));
        let new_life = self.incarnation() != Some(sighting.incarnation);
        // A lower incarnation is an old one, unless it is alive: then a clock went backwards, after
        // chitchat had forgotten the higher one.
        if progress > self.progress || new_life && sighting.info.up {
            (self.progress, self.heard) = (progress, now);
        }
        let current = self.incarnation() == Some(sighting.incarnation);
        if current {
            self.info = NodeInfo { up: self.info.up, ..sighting.info };
        }
        current && new_life
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_of_this_node_marks_no_other_down() {
        let address = ([10, 0, 0, 1], 1).into();
        let member =
            KnownMember { id: NodeId::default(), cluster_address: address, cql_address: address };
        let start = Instant::now();
        let mut roster = Roster::new(&[member], start);
        let ups = [0, 1, 2, 3, 4].map(|round| {
            roster.update(&BTreeMap::new(), start + Duration::from_secs(20) + round * ROUND);
            roster.nodes().all(|(_, info)| info.up)
        });
        assert_eq!(ups, [true, true, true, true, false]);
    }
}
