//! What storage is told to keep.

use quoit_metadata::ClusterState;
use quoit_model::Generation;
use quoit_storage::{Layout, Retention, Sequence};

use crate::Marks;

/// What decides that, with the schema.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub saved_marks: Marks,
    pub arrivals_from: Sequence,
}

impl Needs {
    pub fn retention(&self, state: &ClusterState) -> Retention {
        let marks = self.saved_marks;
        let tables = state.policies().iter().map(|(_, policy)| &policy.table);
        let shared = state.stored().map(|(table, policy)| match state.may_purge(*table) {
            true => (*table, marks.purge_horizon(policy.gc_grace_seconds)),
            false => (*table, 0),
        });
        // One that has dropped a column may have dropped its last family.
        let stored = state.stored().map(|(_, policy)| &policy.table);
        let with_families = stored.filter(|it| !it.families.is_empty() || !it.dropped.is_empty());
        // No client writes to a local tree, so none needs a grace period.
        let local = tables.clone().map(|it| it.generation.paxos()).chain([Generation::BATCH_LOG]);
        // Nothing that an index has deleted can come back from another node.
        let indexes = tables.flat_map(|it| &it.indexes).map(|it| (it.generation, u32::MAX));
        Retention {
            horizons: shared
                .chain(local.map(|tree| (tree, marks.horizon)))
                .chain(indexes)
                .collect(),
            layouts: with_families.map(|it| (it.generation, Layout::of(it))).collect(),
            next_generation: state.next_generation,
            arrivals_from: (state.members.len() > 1).then_some(self.arrivals_from),
        }
    }
}
