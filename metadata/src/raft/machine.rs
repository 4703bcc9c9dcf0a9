//! Raft's state machine. It lives in memory, and is rebuilt from its snapshot and the log.

use std::io;
use std::sync::Arc;

use futures::{Stream, TryStreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::{LogIdOf, SnapshotMetaOf, SnapshotOf, StoredMembershipOf};
use openraft::{EntryPayload, RaftSnapshotBuilder, Snapshot, SnapshotMeta, StoredMembership};
use quoit_platform::StateFileError;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::Types;
use crate::ClusterState;
use crate::council::Council;
use crate::directory::{Directory, SNAPSHOT};
use crate::proposal::Ledger;
use crate::published::Published;

/// The result of a prefix of the log, and so the contents of a snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Applied {
    council: Council,
    last: Option<LogIdOf<Types>>,
    membership: StoredMembershipOf<Types>,
    ledger: Ledger,
}

impl Applied {
    pub fn into_snapshot(self) -> SnapshotOf<Types, Self> {
        let meta =
            SnapshotMeta { last_log_id: self.last, last_membership: self.membership.clone() };
        Snapshot { meta, snapshot: self }
    }
}

/// A copy of it builds a snapshot, while the original goes on applying.
#[derive(Clone)]
pub(crate) struct Machine {
    applied: Applied,
    saved: Arc<Mutex<Option<Applied>>>,
    directory: Directory,
    published: Arc<Published>,
}

impl Machine {
    pub async fn open(
        directory: Directory,
        council: Council,
        first: Arc<ClusterState>,
        published: Arc<Published>,
    ) -> Result<Self, StateFileError> {
        let saved: Option<Applied> = directory.load(SNAPSHOT).await?;
        let saved = saved.filter(|applied| applied.council == council);
        let applied = saved.clone().unwrap_or_else(|| Applied {
            council,
            last: None,
            membership: StoredMembership::default(),
            ledger: Ledger::new(first),
        });
        published.advance(applied.ledger.state.clone());
        Ok(Self { applied, saved: Arc::new(Mutex::new(saved)), directory, published })
    }

    async fn save(&self, applied: &Applied) -> io::Result<()> {
        let mut saved = self.saved.lock().await;
        // One from the leader may have overtaken one that was being built.
        if saved.as_ref().is_none_or(|saved| saved.last < applied.last) {
            self.directory.save_when_there_is_room(SNAPSHOT, applied.clone()).await?;
            *saved = Some(applied.clone());
        }
        Ok(())
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Applied;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Applied>> {
        self.save(&self.applied).await?;
        Ok(self.applied.clone().into_snapshot())
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Applied;
    type SnapshotBuilder = Self;

    async fn applied_state(
        &mut self,
    ) -> io::Result<(Option<LogIdOf<Types>>, StoredMembershipOf<Types>)> {
        Ok((self.applied.last, self.applied.membership.clone()))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let applied = &mut self.applied;
        while let Some((entry, responder)) = entries.try_next().await? {
            applied.last = Some(entry.log_id);
            let outcome = match entry.payload {
                EntryPayload::Normal(proposal) => Some(applied.ledger.apply(proposal)),
                EntryPayload::Membership(membership) => {
                    applied.membership = StoredMembership::new(applied.last, membership);
                    None
                }
                EntryPayload::Blank => None,
            };
            self.published.advance(applied.ledger.state.clone());
            if let Some(responder) = responder {
                responder.send(outcome);
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(
        &mut self,
        _: &SnapshotMetaOf<Types>,
        applied: Applied,
    ) -> io::Result<()> {
        self.save(&applied).await?;
        self.published.advance(applied.ledger.state.clone());
        self.applied = applied;
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Applied>>> {
        Ok(self.saved.lock().await.clone().map(Applied::into_snapshot))
    }
}
