use std::sync::Arc;

use arc_swap::{ArcSwap, Guard};
use quoit_model::Epoch;
use tokio::sync::watch;

use crate::ClusterState;

/// The state that the rest of the node sees. It only moves forward, whichever way it arrives.
pub(crate) struct Published {
    current: ArcSwap<ClusterState>,
    watchers: watch::Sender<Arc<ClusterState>>,
}

impl Published {
    pub fn new(state: Arc<ClusterState>) -> Self {
        Self { current: ArcSwap::new(state.clone()), watchers: watch::Sender::new(state) }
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
    }

    pub fn get(&self) -> Guard<Arc<ClusterState>> {
        self.current.load()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<ClusterState>> {
        self.watchers.subscribe()
    }

    pub async fn reach(&self, epoch: Epoch) {
        // The sender is `self`'s, so the channel stays open.
        let _ = self.subscribe().wait_for(|state| state.epoch >= epoch).await;
    }
}
