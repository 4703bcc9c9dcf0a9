//! Keeps a node from starting with a copy of its data that would bring deleted rows back.
//!
//! The purge horizon waits for every member, however long it is away. So a peer's can have passed
//! this node's marks only if those have been put back to an earlier state.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::join_all;
use quoit_metadata::Metadata;
use quoit_model::NodeId;
use quoit_model::schema::MIN_GRACE_SECONDS;
use quoit_platform::Platform;
use quoit_transport::Network;

use crate::{AdminRequest, Marks, Replica, marks};

const TIMEOUT: Duration = Duration::from_secs(1);

/// It names the file of marks.
#[derive(Debug, thiserror::Error)]
#[error(
    "the data directory is an old copy: the cluster has since purged deletes that it lacks, so it \
     would bring their rows back. Empty it, and start the node with --seeds to have it refilled. To \
     accept those rows instead, remove {0}"
)]
pub struct OldCopy(PathBuf);

impl Replica {
    /// Call it before [`Self::start`]. It asks the peers only if the node has long been away.
    pub async fn refuse_old_copy(
        platform: &Platform,
        path: &Path,
        metadata: &Metadata,
        network: &(dyn Network + 'static),
    ) -> Result<(), OldCopy> {
        let (path, local) = (path.join(marks::FILE_NAME), metadata.local_id());
        // If it cannot be read, the start says so.
        let saved: Marks =
            marks::FORMAT.load_or_default(&*platform.files, &path).unwrap_or_default();
        let away = platform.clock.unix_seconds().saturating_sub(saved.complete);
        if saved.complete == 0 || away <= MIN_GRACE_SECONDS {
            return Ok(());
        }
        let (state, request) =
            (metadata.state().clone(), AdminRequest::Return(local, saved.complete));
        let mut calls = Vec::new();
        for &peer in state.members.keys() {
            if peer != local {
                calls.push(request.send(network, peer, TIMEOUT));
            }
        }
        let replies = join_all(calls).await;
        match replies.iter().any(|reply| matches!(reply, Ok(Err(_)))) {
            true => Err(OldCopy(path)),
            false => Ok(()),
        }
    }

    /// Whether a member that is complete only up to some time may lack a tombstone that has gone.
    pub(crate) fn has_purged_past(&self, node: NodeId, complete: u32) -> bool {
        let (marks, state) = (self.saved_marks(), self.metadata.state());
        state.members.contains_key(&node)
            && state.stored().any(|(_, it)| marks.purge_horizon(it.gc_grace_seconds) > complete)
    }
}
