//! Where one table's data is, and how it is kept.

use std::sync::Arc;

use quoit_model::Epoch;
use quoit_model::schema::{SyncMode, Table};
use quoit_ring::Placement;

use crate::Step;

#[derive(Clone, Debug)]
pub struct Policy {
    pub table: Arc<Table>,
    /// The replicas that are sure to have the data. Every request meets its level among them.
    pub placement: Arc<Placement>,
    /// During a move that concerns the table, its step and its [other](crate::Move::other) side.
    pub moving: Option<(Step, Arc<Placement>)>,
    /// A request that was planned before this epoch may have gone to the wrong replicas.
    pub placed_at: Epoch,
    pub sloppy_quorum: bool,
    pub sync: SyncMode,
    pub gc_grace_seconds: u32,
}

impl Policy {
    /// The replicas among which a write must meet its level as well.
    #[inline]
    pub fn also_written(&self) -> Option<&Arc<Placement>> {
        self.other_side(|step| step < Step::Switch)
    }

    /// Each set of replicas that a write goes to.
    #[inline]
    pub fn written_sides(&self) -> impl Iterator<Item = &Arc<Placement>> {
        std::iter::once(&self.placement).chain(self.also_written())
    }

    /// The replicas among which a read must meet its level as well.
    #[inline]
    pub fn also_read(&self) -> Option<&Arc<Placement>> {
        self.other_side(|step| (Step::ReadBoth..Step::Switch).contains(&step))
    }

    #[inline]
    fn other_side(&self, counts: impl Fn(Step) -> bool) -> Option<&Arc<Placement>> {
        self.moving.as_ref().filter(|(step, _)| counts(*step)).map(|(_, other)| other)
    }
}
