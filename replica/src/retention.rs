//! What storage is told to keep.

use std::sync::Arc;
use std::time::Duration;

use quoit_metadata::ClusterState;
use quoit_model::Generation;
use quoit_model::schema::SyncMode;
use quoit_storage::{Layout, Retention, Sequence};
use tokio::time::timeout;

use crate::{Marks, Replica};

/// How often storage is told what to keep, when that has not changed.
const REVIEW_INTERVAL: Duration = Duration::from_secs(60);
/// How often the log is synced for tables that do not wait for it.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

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
        // Storage trims their versions, and removes what they have dropped.
        let stored = state.stored().map(|(_, policy)| &policy.table);
        let with_layouts = stored.filter(|it| !it.families.is_empty() || !it.dropped.is_empty());
        // No client writes to a local tree, so none needs a grace period.
        let local = tables.clone().map(|it| it.generation.paxos()).chain([Generation::BATCH_LOG]);
        // Nothing that an index has deleted can come back from another node.
        let indexes = tables.flat_map(|it| &it.indexes).map(|it| (it.generation, u32::MAX));
        Retention {
            horizons: shared
                .chain(local.map(|tree| (tree, marks.horizon)))
                .chain(indexes)
                .collect(),
            layouts: with_layouts.map(|it| (it.generation, Layout::of(it))).collect(),
            next_generation: state.next_generation,
            arrivals_from: (state.members.len() > 1).then_some(self.arrivals_from),
        }
    }
}

impl Replica {
    pub(crate) async fn follow_schema(self: Arc<Self>) {
        let mut states = self.metadata.subscribe();
        loop {
            self.tell_storage(|_| {});
            let state = states.borrow_and_update().clone();
            let is_lazy = state.policies().iter().any(|(_, it)| it.sync == SyncMode::Periodic);
            let interval = if is_lazy { SYNC_INTERVAL } else { REVIEW_INTERVAL };
            if let Ok(Err(_)) = timeout(interval, states.changed()).await {
                return;
            }
            if is_lazy {
                _ = self.storage.sync().await;
            }
        }
    }

    pub(crate) fn tell_storage(&self, change: impl FnOnce(&mut Needs)) {
        let mut needs = self.needs.lock();
        change(&mut needs);
        self.storage.retain(needs.retention(&self.metadata.state()));
    }

    /// Lets go of the list of arrivals before `sequence`.
    pub fn keep_arrivals_from(&self, sequence: Sequence) {
        self.tell_storage(|needs| needs.arrivals_from = sequence);
    }
}
