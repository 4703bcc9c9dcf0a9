//! What a node remembers of a copy, so that it need not begin again after a crash.

use std::collections::BTreeSet;

use quoit_metadata::ClusterState;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_storage::TokenRanges;
use serde::{Deserialize, Serialize};

use super::plan::Parts;
use crate::Maintenance;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    /// The move that the rest speaks of.
    began: Epoch,
    pub(super) parts: Parts,
    bytes: u64,
    sources: BTreeSet<NodeId>,
}

impl Copied {
    /// Forgets an earlier move.
    pub(super) fn of(&mut self, began: Epoch) -> &mut Self {
        if self.began != began {
            *self = Self { began, ..Self::default() };
        }
        self
    }

    pub(super) fn is_of(&self, began: Epoch) -> bool {
        self.began == began
    }

    pub(super) fn bytes_in(&self, began: Epoch) -> u64 {
        if self.is_of(began) { self.bytes } else { 0 }
    }

    pub(super) fn add(
        &mut self,
        source: NodeId,
        table: Generation,
        ranges: &TokenRanges,
        bytes: u64,
    ) {
        let done = self.parts.entry(table).or_default();
        *done = done.union(ranges);
        self.bytes += bytes;
        self.sources.extend((bytes > 0).then_some(source));
    }
}

impl Maintenance {
    /// A source that has died may have given this node writes that no other replica took from it.
    /// Files are in no list of arrivals, so the peers must then compare.
    pub(super) fn note_lost_sources(&self, state: &ClusterState, began: Epoch) {
        let mut progress = self.progress.lock();
        let sources = std::mem::take(&mut progress.copied.of(began).sources);
        let is_kept = state.moving.as_ref().is_some_and(|it| !it.is_abandoned);
        progress.breaks += u64::from(is_kept && !sources.iter().all(|&it| state.is_living(it)));
    }
}
