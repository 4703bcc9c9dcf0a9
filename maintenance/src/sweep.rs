//! Compares all the data that this node shares with a peer: briskly if the peer's list of arrivals
//! had a gap, and otherwise slowly, once a week, for whatever no list can know of.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use quoit_metadata::ClusterState;
use quoit_model::key::{Key, KeyRange};
use quoit_model::{Generation, NodeId, Token};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::compare::BATCH_PIECES;
use crate::error::Result;
use crate::message::Stretch;
use crate::progress::PeerProgress;
use crate::scrub::is_due;
use crate::sharing::{Channel, likeness, shared};
use crate::{Maintenance, ROUND};

/// For all peers together.
const BYTES_PER_SECOND_AFTER_GAP: u64 = 64 << 20;
/// A sweep counts rows as they are read, and the scrub as they are stored.
const USUAL_COMPRESSION: u64 = 3;
/// How much of each table is asked for again in a round, for as long as a peer holds rows back.
const WITHHELD_BYTES: usize = 64 << 10;

/// Where a sweep goes on. It takes the tables in the order of their generations.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub generation: Generation,
    pub key: Key,
}

impl Place {
    pub fn start() -> Self {
        Self { generation: Generation(0), key: Key::token(Token::MIN) }
    }
}

impl Maintenance {
    pub(crate) async fn keep_sweeping(self: &Arc<Self>, peer: NodeId) {
        loop {
            let (PeerProgress { sweep: Some(place), has_gap, gaps, .. }, true) =
                (self.start_sweep_if_due(peer), self.is_living(peer))
            else {
                sleep(ROUND).await;
                continue;
            };
            let rate = match has_gap {
                true => {
                    BYTES_PER_SECOND_AFTER_GAP
                        / self.progress.lock().peers_with_gaps().max(1) as u64
                }
                false => USUAL_COMPRESSION * self.scrub_rate(),
            };
            match self.sweep_some(peer, &place, Channel::Sweep, |_| true, rate as usize).await {
                Ok((next, size)) => {
                    self.note_swept(peer, gaps, next, size);
                    sleep(ROUND.mul_f64(size as f64 / rate as f64)).await;
                }
                Err(error) => {
                    tracing::debug!(
                        "cannot compare with {}: {error}",
                        self.coordinator.name_of(peer)
                    );
                    sleep(ROUND).await;
                }
            }
        }
    }

    fn start_sweep_if_due(&self, peer: NodeId) -> PeerProgress {
        let mut progress = self.progress.lock();
        let progress = progress.of(peer);
        if progress.sweep.is_none() && is_due(progress.swept_at, self.now()) {
            progress.sweep = Some(Place::start());
        }
        progress.clone()
    }

    fn note_swept(&self, peer: NodeId, gaps: u64, next: Option<Place>, size: usize) {
        let mut progress = self.progress.lock();
        let progress = progress.of(peer);
        // Another gap has sent the sweep back to its start.
        if progress.gaps != gaps {
            return;
        }
        if next.is_none() {
            (progress.has_gap, progress.swept_at) = (false, self.now());
            self.replica.activity().sweeps.add(usize::from(size > 0));
        }
        progress.sweep = next;
    }

    /// Asks again for some of what a damaged peer held back. No arrival will name those rows again.
    pub(crate) async fn fetch_withheld(self: &Arc<Self>, peer: NodeId) -> Result<()> {
        let tables = Vec::from_iter(self.progress.lock().of(peer).withheld.keys().copied());
        for generation in tables {
            let PeerProgress { withheld, withholdings, .. } = self.progress.lock().of(peer).clone();
            let KeyRange { start, end } = withheld[&generation].clone();
            let from = Place { generation, key: start };
            let (next, _) = self
                .sweep_some(peer, &from, Channel::Arrivals, |it| it == generation, WITHHELD_BYTES)
                .await?;
            let mut progress = self.progress.lock();
            let progress = progress.of(peer);
            if progress.withholdings == withholdings {
                let rest = next.map(|place| KeyRange { start: place.key, end });
                progress.withheld.remove(&generation);
                progress
                    .withheld
                    .extend(rest.filter(|it| !it.is_empty()).map(|it| (generation, it)));
            }
        }
        Ok(())
    }

    /// Compares about `budget` bytes of the tables that are `wanted`. Returns where to go on, if
    /// anywhere, and how much it was.
    pub(crate) async fn sweep_some(
        self: &Arc<Self>,
        peer: NodeId,
        from: &Place,
        channel: Channel,
        wanted: impl Fn(Generation) -> bool,
        budget: usize,
    ) -> Result<(Option<Place>, usize)> {
        let state = self.state();
        let stretches = shared_stretches(&state, channel, [peer, self.local], from);
        // One more than a batch, so that some are left unless these are the last.
        let mut rest: VecDeque<_> =
            stretches.filter(|it| wanted(it.0)).take(BATCH_PIECES + 1).collect();
        if rest.is_empty() {
            return Ok((None, 0));
        }
        let size = self.compare_some(peer, &mut rest, budget).await?;
        Ok((
            rest.pop_front().map(|(generation, range)| Place { generation, key: range.start }),
            size,
        ))
    }
}

/// Where the second node is to have what the first has, from a place on.
fn shared_stretches(
    state: &ClusterState,
    channel: Channel,
    [giver, taker]: [NodeId; 2],
    from: &Place,
) -> impl Iterator<Item = Stretch> {
    let mut known = BTreeMap::new();
    let mut tables = Vec::from_iter(state.stored().filter(|it| it.0 >= from.generation));
    tables.sort_by_key(|(generation, _)| *generation);
    tables.into_iter().flat_map(move |(generation, policy)| {
        let shared =
            known.entry(likeness(policy)).or_insert_with(|| shared(policy, channel, giver, taker));
        let start =
            if *generation == from.generation { from.key.clone() } else { Place::start().key };
        let ranges = Vec::from_iter(shared.iter()).into_iter().map(move |tokens| {
            let range = KeyRange::tokens(*tokens.start(), *tokens.end());
            KeyRange { start: range.start.max(start.clone()), end: range.end }
        });
        ranges.filter(|range| !range.is_empty()).map(|range| (*generation, range))
    })
}
