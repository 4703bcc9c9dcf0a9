use std::sync::Arc;

use arc_swap::{ArcSwap, Guard};
use quoit_model::Epoch;
use tokio::sync::{Notify, watch};

use crate::ClusterState;

/// The state that the rest of the node sees. It only moves forward, whichever way it arrives.
pub(crate) struct Published {
    current: ArcSwap<ClusterState>,
    watchers: watch::Sender<Arc<ClusterState>>,
    /// It wakes waiters in order, as `watch` does not, so that a simulation can be repeated.
    advanced: Notify,
}

impl Published {
    pub fn new(state: Arc<ClusterState>) -> Self {
        let (current, watchers) = (ArcSwap::new(state.clone()), watch::Sender::new(state));
        Self { current, watchers, advanced: Notify::new() }
    }

    /// A restart must be able to recover `state`, or a later one, from this node's disk.
    pub fn advance(&self, state: Arc<ClusterState>) {
        self.watchers.send_if_modified(|current| {
            let newer = state.epoch > current.epoch;
            if newer {
                self.current.store(state.clone());
                *current = state;
            }
            newer
        });
        self.advanced.notify_waiters();
    }

    pub fn get(&self) -> Guard<Arc<ClusterState>> {
        self.current.load()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<ClusterState>> {
        self.watchers.subscribe()
    }

    pub async fn reach(&self, epoch: Epoch) {
        loop {
            let advanced = self.advanced.notified();
            if self.get().epoch >= epoch {
                return;
            }
            advanced.await;
        }
    }
}
