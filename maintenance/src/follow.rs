//! Follows each peer's list of arrivals, and fetches the writes in it that this node has missed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use quoit_metadata::Step;
use quoit_model::NodeId;
use quoit_model::data::Fingerprint;
use quoit_storage::Sequence;
use tokio::time::{Instant, timeout};

use crate::error::{Error, Result};
use crate::hurry::{SHORT_RETRY, SHORT_ROUND};
use crate::message::{Polled, Request, Standing, Stretch};
use crate::{Maintenance, ROUND};

/// Hints bring a write more cheaply, so fetching waits while they flow in, for up to this long.
const HINTS_FIRST: Duration = Duration::from_secs(20);
/// Of the members that share no data with this node, about this many are polled in a round.
const STRANGERS_PER_ROUND: usize = 8;

/// What has been learnt of a peer since this node started.
#[derive(Clone, Default)]
pub struct Peer {
    /// Its last answer.
    pub heard: Option<(Instant, Standing)>,
    /// The last moment from which this node is known to have all that the peer had.
    pub matched: Option<Moment>,
    /// It has no more use for this node's earlier arrivals.
    pub wants_from: Sequence,
    /// The last hurry that concerned it.
    pub hurry: u64,
    /// Why the last round failed, if it did.
    pub failure: Option<Error>,
}

/// A peer as it was at one time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: Instant,
    /// The last hurry before it.
    pub hurry: u64,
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
                let work = futures::future::join(follower.run(), self.keep_sweeping(peer));
                loops.push(self.while_member(peer, work));
            }
            tokio::select! {
                biased;
                Ok(()) = states.changed() => {}
                Some(_) = loops.next() => {}
                else => return,
            }
        }
    }

    async fn while_member(&self, peer: NodeId, work: impl Future) {
        let mut states = self.coordinator.metadata().subscribe();
        tokio::select! {
            biased;
            _ = states.wait_for(|state| !state.members.contains_key(&peer)) => {}
            _ = work => {}
        }
    }

    /// How long passes between two polls of a peer.
    pub(crate) fn poll_interval(&self, peer: NodeId) -> Duration {
        let rounds = match self.sharing().partners.contains(&peer) {
            true => 1,
            false => self.state().members.len().div_ceil(STRANGERS_PER_ROUND),
        };
        ROUND * rounds as u32
    }
}

impl Follower<'_> {
    async fn run(mut self) {
        let (node, peer) = (self.node, self.peer);
        let mut hurries = node.hurries.subscribe();
        loop {
            let (hints_received, hurry) = (self.hints_received(), node.peer(peer).hurry);
            let failure = self.round().await.err();
            if let Some(error) = &failure {
                tracing::debug!("cannot follow {}: {error}", node.coordinator.name_of(peer));
            }
            let Peer { matched, .. } = node.peer(peer);
            let is_hurried = hurry > matched.map_or(0, |it| it.hurry) && node.is_living(peer);
            let pause = match is_hurried {
                true if failure.is_none() && !node.progress.lock().of(peer).has_gap => SHORT_ROUND,
                true => SHORT_RETRY,
                false => node.poll_interval(peer),
            };
            node.peers.lock().entry(peer).or_default().failure = failure;
            self.hints_before = hints_received;
            _ = timeout(pause, hurries.wait_for(|_| node.peer(peer).hurry > hurry)).await;
        }
    }

    async fn round(&mut self) -> Result<()> {
        // What it alone has must not come in behind the back of a move that goes on without it.
        if !self.node.is_living(self.peer) {
            return Ok(());
        }
        self.catch_up().await?;
        self.node.fetch_withheld(self.peer).await
    }

    async fn catch_up(&mut self) -> Result<()> {
        let (node, peer) = (self.node, self.peer);
        loop {
            let from = node.progress.lock().of(peer).through;
            let (to, at) = (self.goal.map_or(from, |goal| goal.end), Instant::now());
            let (saved, hurry) =
                (node.saved_progress.lock().of(peer).through, *node.hurries.borrow());
            let Polled { standing, end, breaks, page } =
                node.call(peer, Request::Poll { from, to, saved }).await?;
            node.peers.lock().entry(peer).or_default().heard = Some((Instant::now(), standing));
            let now = Moment { at, hurry, end, sealed: standing.marks.sealed };

            self.note_gaps(breaks, page.is_none().then_some(end));
            let Some((ids, next)) = page else {
                self.goal = Some(now);
                return Ok(());
            };
            let stalled = self.stalled.get_or_insert(at).elapsed();
            self.fetch_missed(from, next, ids, stalled).await?;
            node.progress.lock().of(peer).through = next;
            if next >= to.min(end) {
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

    /// Leaves to a sweep what the peer's list cannot tell of: the arrivals before `lost_until`, and
    /// whatever made it count a break.
    fn note_gaps(&self, breaks: u64, lost_until: Option<Sequence>) {
        let step = self.node.state().moving.as_ref().map(|it| it.step);
        let is_copying = step.is_some_and(|step| step <= Step::Copy);
        let is_giver = self.node.sharing().givers.contains(&self.peer);
        let mut progress = self.node.progress.lock();
        let progress = progress.of(self.peer);
        let is_broken = std::mem::replace(&mut progress.breaks, breaks) != breaks && is_giver;
        if is_broken || lost_until.is_some() || (progress.has_gap_in_gains && !is_copying) {
            progress.through = lost_until.unwrap_or(progress.through);
            progress.has_gap_in_gains = is_copying;
            progress.note_gap();
        }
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
