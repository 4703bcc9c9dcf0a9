//! Removes a node that has been down for a set time, if the cluster has opted for that.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::FutureExt;
use quoit_metadata::RingChange;
use quoit_model::NodeId;
use tokio::time::{Instant, sleep};

use crate::{Maintenance, ROUND};

/// How long a refusal is taken to stand.
const REFUSAL_TIME: Duration = Duration::from_secs(15);

/// More that are down at once are likely to be cut off, or to share a cause that will pass.
fn most_removable(members: usize) -> usize {
    (members / 10).max(1)
}

impl Maintenance {
    /// Every node keeps the times, so that a new leader need not begin to count anew.
    pub(super) async fn remove_the_dead(&self) {
        let (mut states, mut down) = (self.coordinator.metadata().subscribe(), BTreeMap::new());
        loop {
            let state = self.state();
            let Some(seconds) = state.remove_dead_after else {
                down.clear();
                self.note_not_removed(None);
                _ = states.wait_for(|state| state.remove_dead_after.is_some()).await;
                continue;
            };
            let silent = self.others().into_iter().filter(|&it| !self.coordinator.is_up(it));
            down = silent.map(|it| (it, *down.get(&it).unwrap_or(&Instant::now()))).collect();
            let is_due = |(node, since): &(&NodeId, &Instant)| {
                self.is_living(**node) && since.elapsed().as_secs() >= seconds.into()
            };
            let due = down.iter().find(is_due).filter(|_| self.is_leader());

            let Some((&node, _)) = due else {
                self.note_not_removed(None);
                sleep(ROUND).await;
                continue;
            };
            let name = self.coordinator.name_of(node);
            let (refusal, pause) = if down.len() > most_removable(state.members.len()) {
                (
                    Some(format!("{} nodes are down at once, and may only be cut off", down.len())),
                    ROUND,
                )
            } else {
                let change = RingChange::Remove { node, force: false };
                match self.coordinator.metadata().change_ring(change).boxed().await {
                    Ok(_) => (None, ROUND),
                    Err(error) => (Some(error.to_string()), REFUSAL_TIME),
                }
            };
            if refusal.is_none() {
                tracing::warn!("{name} has been down for {seconds} seconds, and is being removed");
            }
            self.note_not_removed(
                refusal.map(|cause| format!("{name} is down, but is not removed: {cause}")),
            );
            sleep(pause).await;
        }
    }

    fn note_not_removed(&self, why: Option<String>) {
        self.moves.tell(|report| {
            why.iter().filter(|_| report.not_removed != why).for_each(|it| tracing::warn!("{it}"));
            report.not_removed = why;
        });
    }
}
