//! Follows each peer's list of arrivals, and fetches the writes in it that this node has missed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use quoit_model::NodeId;
use quoit_model::data::Fingerprint;
use quoit_storage::Sequence;
use tokio::time::{Instant, sleep};

use crate::error::{Error, Result};
use crate::message::{Polled, Request, Standing, Stretch};
use crate::sweep::Place;
use crate::{Maintenance, ROUND};

/// Hints bring a write more cheaply, so fetching waits while they flow in, for up to this long.
const HINTS_FIRST: Duration = Duration::from_secs(20);
/// Of the members that share no data with this node, about this many are polled in a round.
const STRANGERS_PER_ROUND: usize = 8;

/// What has been learnt of a peer since this node started.
#[derive(Clone, Copy, Default)]
pub struct Peer {
    /// Its last answer.
    pub heard: Option<(Instant, Standing)>,
    /// The last moment from which this node is known to have all that the peer had.
    pub matched: Option<Moment>,
    /// It has no more use for this node's earlier arrivals.
    pub wants_from: Sequence,
}

/// A peer as it was at one time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: Instant,
    end: Sequence,
    /// Its mark of that name.
    pub sealed: u32,
}

struct Follower<'a> {
    node: &'a Arc<Maintenance>,
    peer: NodeId,
    /// What this round is to catch up with. It is a round old, so that writes which were still on
    /// their way here have arrived.
    goal: Option<Moment>,
    /// Since when the next page has been put off.
    stalled: Option<Instant>,
    /// How many hints had been received by the start of the last round.
    hints_before: u64,
}

impl Maintenance {
    pub(crate) async fn follow_all(self: &Arc<Self>) {
        let mut states = self.coordinator.metadata().subscribe();
        let (mut followed, mut loops) = (BTreeSet::new(), FuturesUnordered::new());
        loop {
            for peer in self.others().into_iter().filter(|&peer| followed.insert(peer)) {
                let follower =
                    Follower { node: self, peer, goal: None, stalled: None, hints_before: 0 };
                loops.push(futures::future::join(follower.run(), self.keep_sweeping(peer)));
            }
            tokio::select! {
                biased;
                Ok(()) = states.changed() => {}
                Some(_) = loops.next() => {}
                else => return,
            }
        }
    }

    /// How long passes between two polls of a peer.
    pub(crate) fn poll_interval(&self, peer: NodeId) -> Duration {
        let rounds = match self.partners().contains(&peer) {
            true => 1,
            false => self.state().members.len().div_ceil(STRANGERS_PER_ROUND),
        };
        ROUND * rounds as u32
    }
}

impl Follower<'_> {
    async fn run(mut self) {
        loop {
            let hints_received = self.hints_received();
            let outcome = match self.catch_up().await {
                Ok(()) => self.node.fetch_withheld(self.peer).await,
                failure => failure,
            };
            if let Err(error) = outcome {
                tracing::debug!(
                    "cannot follow {}: {error}",
                    self.node.coordinator.name_of(self.peer)
                );
            }
            self.hints_before = hints_received;
            sleep(self.node.poll_interval(self.peer)).await;
        }
    }

    async fn catch_up(&mut self) -> Result<()> {
        let (node, peer) = (self.node, self.peer);
        loop {
            let from = node.progress.lock().of(peer).through;
            let (to, at) = (self.goal.map_or(from, |goal| goal.end), Instant::now());
            let saved = node.saved_progress.lock().of(peer).through;
            let Polled { standing, end, page } =
                node.call(peer, Request::Poll { from, to, saved }).await?;
            node.peers.lock().entry(peer).or_default().heard = Some((Instant::now(), standing));
            let now = Moment { at, end, sealed: standing.marks.sealed };

            let Some((ids, next)) = page else {
                self.skip_to(end);
                self.goal = Some(now);
                return Ok(());
            };
            let stalled = self.stalled.get_or_insert(at).elapsed();
            self.fetch_missed(from, next, ids, stalled).await?;
            node.progress.lock().of(peer).through = next;
            if next >= to {
                let (reached, has_gap) =
                    (self.goal.replace(now), node.progress.lock().of(peer).has_gap);
                if reached.is_some() && !has_gap {
                    node.peers.lock().entry(peer).or_default().matched = reached;
                }
                self.stalled = None;
                return Ok(());
            }
        }
    }

    /// Leaves the arrivals before `sequence` to a sweep.
    fn skip_to(&self, sequence: Sequence) {
        let mut progress = self.node.progress.lock();
        let progress = progress.of(self.peer);
        (progress.through, progress.has_gap) = (sequence, true);
        (progress.sweep, progress.gaps) = (Some(Place::start()), progress.gaps + 1);
    }

    async fn fetch_missed(
        &self,
        from: Sequence,
        to: Sequence,
        ids: Vec<Fingerprint>,
        stalled: Duration,
    ) -> Result<()> {
        let ids = self.unseen(ids).await;
        if ids.is_empty() {
            return Ok(());
        }
        if self.hints_received() > self.hints_before && stalled < HINTS_FIRST {
            return Err(Error::other("hints are coming in"));
        }
        let _turn = self.node.fetching.lock().await;
        let ids = self.unseen(ids).await;
        let located: Option<Vec<Stretch>> =
            self.node.call(self.peer, Request::Locate { from, to, ids }).await?;
        let mut stretches = located.ok_or_else(|| Error::other("its list has changed"))?;
        stretches.sort_unstable_by(|a, b| (a.0, &a.1.start).cmp(&(b.0, &b.1.start)));
        stretches.dedup_by(|next, kept| {
            let overlaps = next.0 == kept.0 && next.1.start <= kept.1.end;
            if overlaps && next.1.end > kept.1.end {
                std::mem::swap(&mut next.1.end, &mut kept.1.end);
            }
            overlaps
        });
        let mut rest = stretches.into();
        while self.node.compare_some(self.peer, &mut rest, usize::MAX).await? > 0 {}
        Ok(())
    }

    async fn unseen(&self, mut ids: Vec<Fingerprint>) -> Vec<Fingerprint> {
        if ids.is_empty() {
            return ids;
        }
        let sift = move |node: &Maintenance| {
            let mut seen = node.seen.lock();
            seen.refresh(node.storage());
            ids.retain(|&id| !seen.contains(id));
            ids
        };
        self.node.blocking(sift).await
    }

    fn hints_received(&self) -> u64 {
        self.node.replica.activity().hints_received.get()
    }
}
