//! Which dropped tables a node gives up: those whose day is over, and those whose room it needs.

use std::collections::BTreeSet;
use std::time::Duration;

use quoit_metadata::{Aside, AsideChange, ClusterState};
use quoit_model::Generation;
use quoit_storage::{Storage, StorageError};
use tokio::time::Instant;

use crate::Backups;
use crate::dropped::KEPT_FOR_SECONDS;

/// Dropped tables go once writes come within a tenth of the disk of being refused, or within this.
const MAX_MARGIN_BYTES: u64 = 4 << 30;
/// How long storage is given to delete a table's files.
const FREEING_TAKES: Duration = Duration::from_secs(2);

/// Room comes back a little after its table has gone. Meanwhile the disk looks as full as ever.
#[derive(Default)]
pub struct Freeing {
    tables: BTreeSet<Generation>,
    began: Option<Instant>,
}

impl Freeing {
    fn is_under_way(&mut self, Aside { dropped, restore, .. }: &Aside) -> bool {
        let filling = restore.iter().flat_map(|it| it.sources.keys().copied());
        let tables = dropped.iter().map(|it| it.table.generation).chain(filling).collect();
        if !self.tables.is_subset(&tables) {
            self.began = Some(Instant::now());
        }
        self.tables = tables;
        self.began.is_some_and(|it| it.elapsed() < FREEING_TAKES)
    }
}

impl Backups {
    pub(crate) async fn due_for_release(
        &self,
        state: &ClusterState,
        freeing: &mut Freeing,
    ) -> Option<AsideChange> {
        let Aside { dropped, restore, .. } = &state.aside;
        let is_freeing = freeing.is_under_way(&state.aside);
        let refused = self.replica.storage().take_refused_ingest();
        // An undrop's copy must cost neither its source nor a table that is to be undropped next.
        // If the disk fills, it fails, and so gives its room back.
        if dropped.is_empty() || restore.as_ref().is_some_and(|it| it.is_undrop) {
            return None;
        }
        let now = self.platform().clock.unix_seconds();
        let expired = dropped.iter().filter(|it| now.saturating_sub(it.at) >= KEPT_FOR_SECONDS);
        let mut due = Vec::from_iter(expired.map(|it| it.table.generation));
        due.retain(|_| self.is_first_up(state));
        if !is_freeing {
            let refused = refused.filter(|_| state.moving.is_some() || restore.is_some());
            let in_the_way = self.in_the_way(state, refused).await;
            for it in dropped.iter().filter(|it| in_the_way.contains(&it.table.generation)) {
                let (keyspace, name) = (&it.table.keyspace, &it.table.name);
                tracing::warn!(
                    "the disk lacks room: giving up the dropped table {keyspace}.{name}"
                );
            }
            due.extend(in_the_way);
        }
        (!due.is_empty()).then_some(AsideChange::Release(due))
    }

    /// `refused` is a table whose files a move or a restore is waiting to store, with their size.
    async fn in_the_way(
        &self,
        state: &ClusterState,
        refused: Option<(Generation, u64)>,
    ) -> Vec<Generation> {
        let kept = Vec::from_iter(state.aside.dropped.iter().map(|it| it.table.generation));
        if let Some((table, _)) = refused.filter(|(table, _)| kept.contains(table)) {
            return vec![table];
        }
        let (storage, files, path) =
            (self.replica.storage().clone(), self.platform().files.clone(), self.path.clone());
        let choose = move || {
            let margin = files.space(&path).map_or(0, |it| it.capacity / 10).min(MAX_MARGIN_BYTES);
            oldest_that_give(&storage, kept, margin, refused.map_or(0, |(_, bytes)| bytes))
        };
        self.platform().blocking(choose).await
    }
}

/// As much of `margin` as can be had, and `wanted` only if all of it can.
fn oldest_that_give(
    storage: &Storage,
    mut tables: Vec<Generation>,
    margin: u64,
    wanted: u64,
) -> Vec<Generation> {
    let lacks = |bytes| matches!(storage.check_room(bytes), Err(StorageError::DiskFull(_)));
    if !lacks(margin.max(wanted)) {
        return Vec::new();
    }
    let sizes = storage.table_stats();
    let size = |table: &Generation| sizes.get(table).map_or(0, |it| it.bytes);
    let is_in_reach = !lacks(wanted.saturating_sub(tables.iter().map(size).sum()));
    let mut needed = if is_in_reach { margin.max(wanted) } else { margin };
    tables.retain(|table| {
        let helps = size(table) > 0 && lacks(needed);
        needed = needed.saturating_sub(size(table));
        helps
    });
    tables
}
