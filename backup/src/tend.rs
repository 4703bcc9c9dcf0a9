//! What each node does by itself, so that nothing is left behind for ever.

use std::sync::Arc;
use std::time::Duration;

use quoit_metadata::{AsideChange, ClusterState};
use quoit_model::Generation;
use tokio::time::{Instant, sleep, timeout};

use crate::Backups;
use crate::dropped::KEPT_FOR_SECONDS;

/// While there are dropped tables, it is how soon a filling disk is noticed.
const WATCHFUL: Duration = Duration::from_millis(250);
const RESTFUL: Duration = Duration::from_secs(10);
/// A restore is given up once its node has been down for this long.
const DRIVER_PATIENCE: Duration = Duration::from_secs(60);
/// Dropped tables go once writes come within a tenth of the disk of being refused, or within this.
const MAX_MARGIN_BYTES: u64 = 4 << 30;

impl Backups {
    pub(crate) async fn tend(self: Arc<Self>) {
        let (mut states, mut driver_seen) = (self.metadata().subscribe(), Instant::now());
        loop {
            let state = states.borrow_and_update().clone();
            self.parts.forget_unheard();
            let orphan = self.orphaned_restore(&state, &mut driver_seen);
            let release = self.due_for_release(&state).await;
            for change in orphan.into_iter().chain(release) {
                if let Err(error) = self.metadata().change_aside(change).await {
                    tracing::debug!("cannot give up a dropped table or a restore yet: {error}");
                }
            }
            let pause = if state.aside.dropped.is_empty() { RESTFUL } else { WATCHFUL };
            if let Ok(Err(_)) = timeout(pause, states.changed()).await {
                return;
            }
        }
    }

    pub(crate) async fn tend_undropped(self: Arc<Self>) {
        let mut states = self.metadata().subscribe();
        while states.wait_for(|state| !state.aside.unrepaired.is_empty()).await.is_ok() {
            let state = states.borrow().clone();
            if self.is_first_up(&state) {
                match self.repair_undropped(state.aside.unrepaired.iter().copied().collect()).await
                {
                    Ok(()) => continue,
                    Err(error) => tracing::debug!("cannot repair what was undropped yet: {error}"),
                }
            }
            sleep(RESTFUL).await;
        }
    }

    fn orphaned_restore(&self, state: &ClusterState, seen: &mut Instant) -> Option<AsideChange> {
        let restore = state.aside.restore.as_ref();
        if restore.is_none_or(|it| self.is_up(it.driver)) {
            *seen = Instant::now();
        }
        let is_orphan = match restore? {
            ours if ours.driver == self.network.local_id() => {
                !self.led.lock().contains_key(&ours.id)
            }
            _ => seen.elapsed() > DRIVER_PATIENCE,
        };
        is_orphan.then_some(AsideChange::AbandonRestore(restore?.id))
    }

    async fn due_for_release(&self, state: &ClusterState) -> Option<AsideChange> {
        let (dropped, now) = (&state.aside.dropped, self.platform().clock.unix_seconds());
        dropped.first()?;
        let expired = dropped.iter().filter(|it| now.saturating_sub(it.at) >= KEPT_FOR_SECONDS);
        let mut due = Vec::from_iter(expired.map(|it| it.table.generation));
        due.retain(|_| self.is_first_up(state));
        let kept = Vec::from_iter(dropped.iter().map(|it| it.table.generation));
        let (storage, files, path) =
            (self.replica.storage().clone(), self.platform().files.clone(), self.path.clone());
        let for_room = move || {
            let margin = (files.space(&path).ok()?.capacity / 10).min(MAX_MARGIN_BYTES);
            storage.check_room(margin).err()?;
            // The oldest go, until the room that they give will do.
            let (sizes, mut freed) = (storage.table_stats(), 0);
            let is_needed = |table: &Generation| {
                let is_short = storage.check_room(margin.saturating_sub(freed)).is_err();
                freed += sizes.get(table).map_or(0, |it| it.bytes);
                is_short
            };
            Some(Vec::from_iter(kept.into_iter().take_while(is_needed)))
        };
        if let Some(needed) = self.platform().blocking(for_room).await {
            tracing::warn!("the disk is nearly full: giving up {} dropped tables", needed.len());
            due.extend(needed);
        }
        (!due.is_empty()).then_some(AsideChange::Release(due))
    }

    /// Picks one node for what any could do. It does no harm if two think that it is they.
    fn is_first_up(&self, state: &ClusterState) -> bool {
        state.members.keys().find(|node| self.is_up(**node)) == Some(&self.network.local_id())
    }
}
