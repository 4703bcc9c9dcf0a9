//! What each node does by itself, so that nothing is left behind for ever.

use std::sync::Arc;
use std::time::Duration;

use quoit_metadata::{AsideChange, ClusterState};
use tokio::time::{Instant, sleep, timeout};

use crate::Backups;
use crate::release::Freeing;

/// While there are dropped tables, it is how soon a filling disk is noticed.
const WATCHFUL: Duration = Duration::from_millis(250);
const RESTFUL: Duration = Duration::from_secs(10);
/// A restore is given up once its node has been down for this long.
const DRIVER_PATIENCE: Duration = Duration::from_secs(60);

impl Backups {
    pub(crate) async fn tend(self: Arc<Self>) {
        let (mut states, mut driver_seen) = (self.metadata().subscribe(), Instant::now());
        let mut freeing = Freeing::default();
        loop {
            let state = states.borrow_and_update().clone();
            self.parts.forget_unheard();
            let orphan = self.orphaned_restore(&state, &mut driver_seen);
            let release = self.due_for_release(&state, &mut freeing).await;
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
        if restore.is_none_or(|it| self.coordinator.is_up(it.driver)) {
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

    /// Picks one node for what any could do. It does no harm if two think that it is they.
    pub(crate) fn is_first_up(&self, state: &ClusterState) -> bool {
        state.members.keys().find(|node| self.coordinator.is_up(**node))
            == Some(&self.network.local_id())
    }
}
