//! Finds the undecided proposals after a restart, and gets rid of damaged files.
//!
//! No other node can say what this one promised, so a damaged file cannot be mended. It is waited
//! out: once the purge horizon has passed all its ballots, losing it is no more than a purge. Until
//! then the keys that it has lost get no vote here, and the other replicas decide for them.

use std::sync::Arc;
use std::time::Duration;

use quoit_model::Generation;
use quoit_model::key::{KeyRange, token_of};
use quoit_platform::Wait;
use quoit_storage::{ExcerptOptions, StorageError, TableFile};
use tokio::time::sleep;

use super::state::State;
use super::{BallotNumber, Subject};
use crate::{Hold, Refusal, Replica};

const INTERVAL: Duration = Duration::from_secs(1);
pub(super) const EXCERPT: ExcerptOptions =
    ExcerptOptions { entries: 4096, expired_by: 0, may_use_cache: false };

impl Replica {
    pub(super) async fn tend_paxos_state(self: Arc<Self>, until_restored: Hold) {
        while let Err(cause) = self.restore_undecided().await {
            tracing::error!("cannot look for unfinished conditional writes: {cause}");
            sleep(10 * INTERVAL).await;
        }
        drop(until_restored);
        loop {
            sleep(INTERVAL).await;
            if self.storage.has_met_damage() {
                let this = self.clone();
                if let Err(cause) = self.platform.blocking(move || this.outwait_damage()).await {
                    tracing::debug!("cannot replace a damaged file of Paxos state: {cause}");
                }
            }
        }
    }

    async fn restore_undecided(self: &Arc<Self>) -> Result<(), Refusal> {
        let tables = Vec::from_iter(self.metadata.state().policies().iter().map(|it| it.0));
        for table in tables {
            let mut rest = Some(KeyRange::all());
            while let Some(range) = rest {
                let this = self.clone();
                rest = self.platform.blocking(move || this.restore_part(table, range)).await?;
            }
        }
        Ok(())
    }

    /// Looks through a first part of `range`, and returns the rest. It passes over damaged blocks.
    fn restore_part(
        &self,
        table: Generation,
        range: KeyRange,
    ) -> Result<Option<KeyRange>, Refusal> {
        let excerpt = self.storage.excerpt(table.paxos(), &range, EXCERPT)?;
        for entry in excerpt.run.entries() {
            if let Some(state) = entry.row().map(State::in_row).filter(State::is_undecided)
                && let Some(latest) = state.latest()?
            {
                // It may have taken the place of an older one, whose time is not recorded.
                let (subject, hold) =
                    (Subject { table, token: token_of(entry.key) }, self.holds().restore(0));
                self.acceptor.undecided.restore(subject, &latest.proposal, hold);
            }
        }
        Ok(excerpt.cut.map(|start| KeyRange { start, ..range }))
    }

    fn outwait_damage(&self) -> Result<(), StorageError> {
        // A proposal that is lost here gets no vote from here. If a quorum had it, another replica
        // holds the horizon for it. Holding it here could be for ever.
        let undecided = &self.acceptor.undecided;
        let mut lost = undecided.subjects();
        lost.retain(|&it| self.read_state(it, Wait::Allowed).is_err_and(|it| it.is_damage()));
        undecided.retain(|subject| lost.binary_search(subject).is_err());

        for file in self.storage.files().iter().filter(|file| self.is_outwaited(file)) {
            if self.storage.replace_damaged(file, &file.lost_ranges()?)? {
                let path = file.path().display();
                tracing::info!("{path} was damaged, and held only Paxos state that is now spent");
            }
        }
        Ok(())
    }

    fn is_outwaited(&self, file: &TableFile) -> bool {
        let state = self.metadata.state();
        file.is_damaged()
            && state.policies().iter().any(|(table, _)| table.paxos() == file.generation)
            && BallotNumber(file.newest_timestamp()).seconds() < self.saved_marks().horizon
    }
}
