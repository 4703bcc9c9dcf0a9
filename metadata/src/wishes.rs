//! What operators ask of the ring. A wish is only recorded here: a move grants it.

use std::collections::BTreeSet;
use std::sync::Arc;

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Origin};
use quoit_ring::WEIGHTS;
use serde::{Deserialize, Serialize};

use crate::{ClusterState, JoinRefusal, Member, NodeConfig, RingRefusal, Standing};

/// Gossip lists them all in one message.
const MAX_MEMBERS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RingChange {
    Decommission(NodeId),
    /// Gives up on a dead node. With `force`, even if that leaves too few replicas or loses data.
    Remove {
        node: NodeId,
        force: bool,
    },
    Weight(NodeId, f64),
    /// Takes back every wish that no move has yet switched to.
    Cancel,
    /// After how many seconds a dead node is removed without a person, if ever.
    RemoveDeadAfter(Option<u32>),
}

type Result<T = ()> = std::result::Result<T, RingRefusal>;

impl ClusterState {
    pub(crate) fn with_ring_change(&self, change: RingChange) -> Result<Self> {
        let mut next = self.successor();
        match change {
            RingChange::Decommission(id) => {
                let member = next.member_mut(id)?;
                if !member.is_dead() {
                    member.standing = Standing::Leaving;
                }
                next.check_enough_without(id)?;
            }
            RingChange::Remove { node, force } => {
                next.bury(node, None, force)?;
                if !force {
                    next.check_enough_without(node)?;
                    next.check_survivors()?;
                }
            }
            RingChange::Weight(_, weight) if !WEIGHTS.contains(&weight) => {
                return Err(RingRefusal::Weight(weight.to_string()));
            }
            RingChange::Weight(id, weight) => match next.member_mut(id)? {
                member if member.is_staying() => member.weight = weight,
                member => return Err(RingRefusal::NotStaying(member.name.clone())),
            },
            RingChange::Cancel => next.cancel_wishes()?,
            RingChange::RemoveDeadAfter(seconds) => next.remove_dead_after = seconds,
        }
        Ok(next.indexed(Some(self)))
    }

    /// The member that a newcomer of this name would replace.
    pub(crate) fn namesake(&self, name: &str) -> Option<NodeId> {
        let is_replaceable = |member: &Member| {
            !matches!(member.standing, Standing::Dead { replacement: Some(_), .. })
        };
        let namesakes = self.members.iter().filter(|(_, it)| it.name == name && is_replaceable(it));
        // A cancelled replacement keeps the name until its move is undone, but holds no place.
        namesakes.min_by_key(|(id, it)| (it.is_dead(), !self.is_on_ring(**id))).map(|(id, _)| *id)
    }

    /// `silent` is the newcomer's namesake, which the proposer has found not to answer.
    pub(crate) fn with_member(
        &self,
        id: NodeId,
        config: &NodeConfig,
        silent: Option<NodeId>,
    ) -> std::result::Result<Self, JoinRefusal> {
        config.check_version(self.version).map_err(JoinRefusal::Version)?;
        let (mut next, mut member) = (self.successor(), Member::new(self.next_origin, config));
        match self.namesake(&config.name) {
            Some(old) if silent == Some(old) => {
                self.check_heir(old, &member)?;
                // A command line that is as it was must not undo `admin weight`.
                if member.weight == self.members[&old].first_weight {
                    member.weight = self.members[&old].weight;
                }
                _ = next.bury(old, Some(id), false);
            }
            Some(_) => return Err(JoinRefusal::NameTaken(config.name.clone())),
            None if self.members.len() >= MAX_MEMBERS => {
                return Err(JoinRefusal::Full(MAX_MEMBERS));
            }
            None => {}
        }
        next.members.insert(id, member);
        next.next_origin = Origin(self.next_origin.0 + 1);
        Ok(next.indexed(Some(self)))
    }

    /// A forgotten flag would otherwise take a node from its datacentre or rack, unchecked.
    fn check_heir(&self, old: NodeId, heir: &Member) -> std::result::Result<(), JoinRefusal> {
        let Member { name, datacenter, rack, .. } = self.members[&old].clone();
        let holds_a_place = self.is_on_ring(old) && self.members[&old].is_staying();
        if holds_a_place && (datacenter != heir.datacenter || rack != heir.rack) {
            return Err(JoinRefusal::Misplaced { name, datacenter, rack });
        }
        Ok(())
    }

    pub(crate) fn bury(&mut self, id: NodeId, heir: Option<NodeId>, force: bool) -> Result {
        let member = self.member_mut(id)?;
        member.standing = match member.standing {
            Standing::Dead { replacement, accept_loss } => Standing::Dead {
                replacement: heir.or(replacement),
                accept_loss: accept_loss || force,
            },
            _ => Standing::Dead { replacement: heir, accept_loss: force },
        };
        // The heir of a node that died while it joined takes the place that it was meant for.
        for member in self.members.values_mut() {
            if let Standing::Dead { replacement, .. } = &mut member.standing
                && *replacement == Some(id)
            {
                *replacement = heir;
            }
        }
        if self.undecided_move().is_some_and(|moving| moving.other.ring.has(id)) {
            self.abandon_move();
        }
        Ok(())
    }

    fn cancel_wishes(&mut self) -> Result {
        let is_pending = |(id, it): (&NodeId, &Member)| it.is_staying() != self.is_on_ring(*id);
        if self.undecided_move().is_none()
            && !self.members.iter().any(is_pending)
            && self.has_wanted_layout()
        {
            return Err(RingRefusal::NothingToCancel);
        }
        self.abandon_move();
        for (id, member) in &mut self.members {
            match self.layout.ring.nodes().get(id) {
                Some(node) => (member.standing, member.weight) = (Standing::Staying, node.weight),
                // It holds nothing of its own, so nobody need wait for it.
                None if member.is_staying() => {
                    member.standing = Standing::Dead { replacement: None, accept_loss: false }
                }
                None => {}
            }
        }
        for keyspace in self.schema.keyspaces.values_mut() {
            // A newer table may have begun with what was only wished, or have been undropped.
            let oldest = keyspace.tables.values().map(|it| it.generation).min();
            let in_force = oldest.map(|it| &self.layout.replications[&it]);
            if let Some(former) = in_force.filter(|it| **it != keyspace.replication) {
                keyspace.replication = former.clone();
                self.schema_epoch = self.epoch;
            }
        }
        Ok(())
    }

    fn member_mut(&mut self, id: NodeId) -> Result<&mut Member> {
        self.members.get_mut(&id).ok_or(RingRefusal::NoSuchNode(id))
    }

    /// How many nodes are to stay in a datacentre, or in all.
    fn staying_in(&self, datacenter: Option<&str>) -> usize {
        let is_there = |member: &&Member| datacenter.is_none_or(|it| it == member.datacenter);
        self.members.values().filter(|member| member.is_staying()).filter(is_there).count()
    }

    /// Refuses the departure of a node that a keyspace cannot spare.
    fn check_enough_without(&self, id: NodeId) -> Result {
        let Member { name: node, datacenter, .. } = self.members[&id].clone();
        if self.staying_in(None) == 0 {
            return Err(RingRefusal::LastNode(node));
        }
        for keyspace in self.schema.keyspaces.values() {
            let (datacenter, wanted) = match &keyspace.replication {
                Replication::Simple(count) => (None, *count),
                Replication::ByDatacenter(counts) => {
                    (Some(datacenter.clone()), counts.get(&datacenter).copied().unwrap_or(0))
                }
            };
            let left = self.staying_in(datacenter.as_deref());
            if left < wanted.into() {
                let keyspace = keyspace.name.clone();
                return Err(RingRefusal::TooFewNodes { node, keyspace, datacenter, wanted, left });
            }
        }
        Ok(())
    }

    /// Refuses to go on without data that only dead nodes hold, unless a person has said so.
    pub(crate) fn check_survivors(&self) -> Result {
        let mut seen = BTreeSet::new();
        for (_, policy) in self.policies() {
            if !seen.insert(Arc::as_ptr(&policy.placement)) {
                continue;
            }
            for (_, replicas) in policy.placement.stretches_from(quoit_model::Token::MIN) {
                let holders = || replicas.iter().map(|replica| &self.members[&replica.id]);
                let is_missed = |member: &&Member| {
                    matches!(member.standing, Standing::Dead { accept_loss: false, .. })
                };
                if holders().all(Member::is_dead)
                    && let Some(member) = holders().find(is_missed)
                {
                    let (node, keyspace) = (member.name.clone(), policy.table.keyspace.clone());
                    return Err(RingRefusal::OnlyCopy { node, keyspace });
                }
            }
        }
        Ok(())
    }

    /// Refuses wishes that would leave a table's data with no node at all.
    pub(crate) fn check_homes(&self) -> Result {
        for (keyspace, table) in self.stored_tables() {
            let has_data = |policy: &crate::Policy| {
                !policy.placement.replicas(quoit_model::Token::MIN).is_empty()
            };
            if !self.has_home(&keyspace.replication)
                && self.policy(table.generation).is_some_and(has_data)
            {
                return Err(RingRefusal::NoHome(keyspace.name.clone()));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::ClusterId;
    use quoit_transport::Versions;
    use uuid::Uuid;

    use super::*;

    #[test]
    fn after_a_cancelled_replacement_the_next_one_replaces_the_original() {
        let id = |number: u128| NodeId(Uuid::from_u128(number));
        let address = std::net::SocketAddr::from(([127, 0, 0, 1], 7042));
        let config = |name: &str| NodeConfig {
            name: name.into(),
            datacenter: "dc".into(),
            rack: "rack".into(),
            weight: 1.0,
            cluster_address: address,
            cql_address: address,
            versions: Versions::THIS_BUILD,
            seeds: Default::default(),
        };
        let original = id(2);
        let founders = [(original, config("lost")), (id(4), config("other"))];
        let first = ClusterState::founded(ClusterId::default(), &founders);
        // Its id may sort on either side of the original's.
        for heir in [id(1), id(3)] {
            let replacing = first.with_member(heir, &config("lost"), Some(original)).unwrap();
            assert_eq!(replacing.namesake("lost"), Some(heir));
            let cancelled = replacing.with_ring_change(RingChange::Cancel).unwrap();
            assert_eq!(cancelled.namesake("lost"), Some(original));
        }
    }
}
