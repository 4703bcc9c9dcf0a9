//! Takes the data from where it is to where it is wanted, in steps.
//!
//! - There is one move at a time. It grants all the wishes that there were when it began.
//! - A step ends only when every [involved](ClusterState::involved) node has done its part, which
//!   includes having the step's epoch. So coordinators that replicas still accept are at most one
//!   step apart, and the quorums of neighbouring steps always meet.
//! - Until [`Step::Switch`], every request meets its level among the old replicas. So until then a
//!   move can be given up at no risk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quoit_model::schema::Replication;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_ring::Ring;
use serde::{Deserialize, Serialize};

use crate::{ClusterState, RingRefusal, Standing};

/// It says where all data is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub ring: Ring,
    /// Of each stored table. It follows the keyspace's, by a move.
    pub replications: BTreeMap<Generation, Replication>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// It names the move.
    pub began: Epoch,
    pub step: Step,
    /// The layout that is not in force: the coming one before [`Step::Switch`], and from then on
    /// the one that is given up.
    pub other: Layout,
    pub is_abandoned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    /// Writes meet their level among the old replicas and among the new.
    WriteBoth,
    /// Each new replica fetches all that any living old one has.
    Copy,
    /// Reads too meet their level in both.
    ReadBoth,
    /// As `Copy`, for what has reached only old replicas since: a read may have shown it.
    CatchUp,
    /// Requests go to one set of replicas again.
    Switch,
    /// Nodes drop the data that is not theirs, and leavers hand over their hints.
    Drop,
}

impl Step {
    fn next(self) -> Option<Self> {
        match self {
            Self::WriteBoth => Some(Self::Copy),
            Self::Copy => Some(Self::ReadBoth),
            Self::ReadBoth => Some(Self::CatchUp),
            Self::CatchUp => Some(Self::Switch),
            Self::Switch => Some(Self::Drop),
            Self::Drop => None,
        }
    }
}

impl ClusterState {
    /// Whether anything is wished for that the layout in force does not give.
    pub fn wants_move(&self) -> bool {
        !self.members.values().all(|member| member.is_staying()) || !self.has_wanted_layout()
    }

    pub(crate) fn has_wanted_layout(&self) -> bool {
        *self.layout.ring.nodes() == self.wanted_nodes()
            && self.layout.replications == self.wanted_replications()
    }

    /// Whether all is as wished.
    pub fn is_at_rest(&self) -> bool {
        self.moving.is_none() && !self.wants_move()
    }

    /// The nodes for which each step of the move waits.
    pub fn involved(&self) -> BTreeSet<NodeId> {
        let (mut nodes, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for (_, policy) in self.stored() {
            if let Some((_, other)) = &policy.moving
                && seen.insert((Arc::as_ptr(&policy.placement), Arc::as_ptr(other)))
            {
                for change in policy.placement.changes_to(other) {
                    nodes.extend(change.old.iter().chain(change.new).map(|replica| replica.id));
                }
            }
        }
        if let Some(Move { other, .. }) = &self.moving {
            let in_one_only = |id: &&NodeId| self.is_on_ring(**id) != other.ring.has(**id);
            nodes.extend(self.members.keys().filter(in_one_only));
        }
        nodes.retain(|id| self.members.get(id).is_some_and(|member| !member.is_dead()));
        nodes
    }

    /// Why no move can go on to its switch until a person has acted.
    pub fn obstacle(&self) -> Option<RingRefusal> {
        let restore = self.aside.restore.as_ref().map(|_| RingRefusal::Restoring);
        self.check_survivors().and_then(|()| self.check_homes()).err().or(restore)
    }

    /// The ring that the next move should lead to. It may take seconds to work out.
    pub(crate) fn wanted_ring(&self) -> Ring {
        let (wanted, mut ring) = (self.wanted_nodes(), self.layout.ring.clone());
        for (id, member) in &self.members {
            if let Standing::Dead { replacement: Some(heir), .. } = member.standing
                && let Some((old, new)) = ring.nodes().get(id).zip(wanted.get(&heir))
                && (&old.datacenter, &old.rack) == (&new.datacenter, &new.rack)
                && !ring.has(heir)
            {
                ring = ring.with_replacement(*id, heir);
            }
        }
        let keyspaces = self.schema.keyspaces.values();
        ring.rearranged(wanted, BTreeSet::from_iter(keyspaces.map(|it| &it.replication)))
    }

    /// `ring` is worked out by the proposer, so that the log means the same to every version.
    pub(crate) fn with_move(&self, ring: Ring) -> Result<Self, RingRefusal> {
        if self.moving.is_some() || !self.wants_move() || *ring.nodes() != self.wanted_nodes() {
            return Err(RingRefusal::Overtaken);
        }
        self.obstacle().map_or(Ok(()), Err)?;
        let mut next = self.successor();
        let other = Layout { ring, replications: self.wanted_replications() };
        next.moving =
            Some(Move { began: next.epoch, step: Step::WriteBoth, other, is_abandoned: false });
        next.placed_at = next.epoch;
        Ok(next.indexed(Some(self)))
    }

    pub(crate) fn with_step_finished(&self, began: Epoch, step: Step) -> Result<Self, RingRefusal> {
        let mut next = self.successor();
        let moving = next.moving.as_mut().filter(|it| (it.began, it.step) == (began, step));
        let moving = moving.ok_or(RingRefusal::Overtaken)?;
        if step < Step::Switch {
            self.check_survivors()?;
        }
        match step.next() {
            Some(step) => {
                moving.step = step;
                if step == Step::Switch {
                    std::mem::swap(&mut next.layout, &mut moving.other);
                }
                if matches!(step, Step::ReadBoth | Step::Switch) {
                    next.placed_at = next.epoch;
                }
            }
            None => {
                next.moving = None;
                next.members.retain(|id, member| member.is_staying() || self.is_on_ring(*id));
            }
        }
        Ok(next.indexed(Some(self)))
    }

    /// The move, while it can still be given up.
    pub(crate) fn undecided_move(&self) -> Option<&Move> {
        self.moving.as_ref().filter(|moving| moving.step < Step::Switch)
    }

    /// Goes back to the old replicas, unless it is too late for that.
    pub(crate) fn abandon_move(&mut self) {
        if let Some(moving) = self.moving.as_mut().filter(|moving| moving.step < Step::Switch) {
            (moving.step, moving.is_abandoned) = (Step::Switch, true);
            self.placed_at = self.epoch;
        }
    }

    pub(crate) fn wanted_nodes(&self) -> BTreeMap<NodeId, quoit_ring::Node> {
        let staying = self.members.iter().filter(|(_, member)| member.is_staying());
        staying.map(|(id, member)| (*id, member.on_ring())).collect()
    }

    pub(crate) fn wanted_replications(&self) -> BTreeMap<Generation, Replication> {
        let tables = self.stored_tables();
        tables.map(|(keyspace, table)| (table.generation, keyspace.replication.clone())).collect()
    }
}
