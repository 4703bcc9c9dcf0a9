//! How far this node has come with each peer, and with its scrub. The file lies with the data that
//! it speaks of, and if it is lost, everything is compared again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use quoit_model::key::KeyRange;
use quoit_model::{Generation, NodeId};
use quoit_platform::FileFormat;
use quoit_storage::Sequence;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::Maintenance;
use crate::error::{Error, Result};
use crate::moves::Copied;
use crate::sweep::Place;

pub const FORMAT: FileFormat =
    FileFormat { name: "file of progress", magic: *b"QUOITPRG", version: 1 };

const SAVE_INTERVAL: Duration = Duration::from_secs(3);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    peers: BTreeMap<NodeId, PeerProgress>,
    /// The numbers of the files that the scrub has yet to check, first and last.
    pub scrub: Option<(u64, u64)>,
    pub scrubbed_at: u32,
    /// How often this node has come by rows that its list does not name, and that its peers may lack.
    pub breaks: u64,
    pub copied: Copied,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerProgress {
    /// Its arrivals before this have been dealt with.
    pub through: Sequence,
    /// Whether some had to be skipped, and no sweep has made up for that yet.
    pub has_gap: bool,
    /// How many gaps its list has had.
    pub gaps: u64,
    /// Whether one came during a copy, when sweeps leave out the ranges that either node gains.
    pub has_gap_in_gains: bool,
    /// Its [`Progress::breaks`].
    pub breaks: u64,
    pub sweep: Option<Place>,
    pub swept_at: u32,
    /// For each table, a range that includes all those where damage made it hold values back.
    pub withheld: BTreeMap<Generation, KeyRange>,
    /// How many times it has.
    pub withholdings: u64,
}

impl PeerProgress {
    pub fn note_gap(&mut self) {
        (self.has_gap, self.sweep, self.gaps) = (true, Some(Place::start()), self.gaps + 1);
    }

    pub fn note_withheld(&mut self, generation: Generation, range: &KeyRange) {
        let hull = self.withheld.entry(generation).or_insert_with(|| range.clone());
        hull.start = (&hull.start).min(&range.start).clone();
        hull.end = (&hull.end).max(&range.end).clone();
        self.withholdings += 1;
    }
}

impl Progress {
    pub fn peers_with_gaps(&self) -> usize {
        self.peers.values().filter(|peer| peer.has_gap).count()
    }

    pub fn of(&mut self, peer: NodeId) -> &mut PeerProgress {
        self.peers.entry(peer).or_default()
    }
}

impl Maintenance {
    pub(crate) async fn keep_progress(self: &Arc<Self>) {
        let mut kept_from = Default::default();
        loop {
            sleep(SAVE_INTERVAL).await;
            self.forget_departed();
            if let Err(error) = self.save_progress().await {
                tracing::debug!("cannot save the progress of anti-entropy: {error}");
            }
            let wants = self.others().into_iter().map(|peer| self.peer(peer).wants_from);
            let wanted = wants.min().unwrap_or_default();
            if std::mem::replace(&mut kept_from, wanted) != wanted {
                self.replica.keep_arrivals_from(wanted);
            }
            self.age_seen().await;
        }
    }

    fn forget_departed(&self) {
        let state = self.state();
        self.progress.lock().peers.retain(|peer, _| state.members.contains_key(peer));
        self.peers.lock().retain(|peer, _| state.members.contains_key(peer));
    }

    pub(crate) async fn save_progress(self: &Arc<Self>) -> Result<()> {
        let turn = self.saving.clone().lock_owned().await;
        let progress = self.progress.lock().clone();
        if progress == *self.saved_progress.lock() {
            return Ok(());
        }
        // A write that was seen here may be of a table that does not wait for the sync.
        self.storage().sync().await?;
        let save = |this: &Self| {
            FORMAT
                .save(&*this.platform.files, &this.progress_path, &progress)
                .map_err(Error::other)?;
            *this.saved_progress.lock() = progress;
            drop(turn);
            Ok(())
        };
        self.blocking(save).await
    }

    /// A node that catches up lists old writes, so their ids are kept until none has to.
    async fn age_seen(self: &Arc<Self>) {
        let is_all_current = self.is_all_current();
        let age = move |this: &Self| {
            let mut seen = this.seen.lock();
            seen.refresh(this.storage());
            if is_all_current {
                seen.age();
            }
        };
        if !self.sharing().partners.is_empty() {
            self.blocking(age).await;
        }
    }
}
