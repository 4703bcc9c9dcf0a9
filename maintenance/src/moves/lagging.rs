//! Lets a move go on past a node whose disk is full, since the move may be what gives it room.
//!
//! Such a node cannot fetch the writes that it has missed. So a gainer that takes its files compares
//! with the other replicas before the switch, and the node itself compares once it has room.

use std::sync::Arc;

use quoit_metadata::ClusterState;
use quoit_model::NodeId;
use quoit_storage::StorageError;
use tokio::time::sleep;

use super::plan::{Parts, essentials, stretches_of};
use crate::error::{Error, Result};
use crate::{Maintenance, ROUND};

/// With less room than this, one batch of missed writes may not fit.
const MARGIN_BYTES: u64 = 16 << 20;

impl Maintenance {
    /// Says whether the work was finished. It is given up if it takes a while, and the disk is full.
    pub(super) async fn unless_full(&self, work: impl Future<Output = ()>) -> bool {
        let full = async {
            sleep(ROUND).await;
            while !matches!(self.storage().check_room(MARGIN_BYTES), Err(StorageError::DiskFull(_)))
            {
                sleep(ROUND).await;
            }
        };
        tokio::select! {
            biased;
            () = work => true,
            () = full => false,
        }
    }

    /// For a gainer that takes such a node's files. It compares once the copy is over.
    pub(super) fn compare_after_copy(&self) {
        for &peer in &self.sharing().givers {
            self.progress.lock().of(peer).has_gap_in_gains = true;
        }
    }

    /// For the node itself, in place of catching up.
    pub(super) async fn take_essentials(self: &Arc<Self>, state: &ClusterState) {
        let sources = essentials(state, self.local);
        self.copy_paxos(sources.clone()).await;
        for (&source, parts) in &sources {
            self.persist(|| self.compare_all(source, parts)).await;
        }
        // The rest may be left only in files, which no list of arrivals names. So it counts as having
        // matched no peer, and holds the purge horizon until it has compared.
        for &peer in &self.sharing().givers {
            self.progress.lock().of(peer).note_gap();
            self.peers.lock().entry(peer).or_default().matched = None;
        }
        self.persist(|| self.save_progress()).await;
    }

    async fn compare_all(self: &Arc<Self>, peer: NodeId, parts: &Parts) -> Result<()> {
        let mut rest = stretches_of(parts);
        while self.compare_some(peer, &mut rest, usize::MAX).await? > 0 {}
        if self.progress.lock().of(peer).withheld.is_empty() {
            return Ok(());
        }
        Err(Error::other(format!("{} has a damaged file to mend", self.coordinator.name_of(peer))))
    }
}
