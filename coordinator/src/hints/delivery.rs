//! Hands hints to their replicas, as soon as gossip says that those are up.
//!
//! A hint follows its range. If its node may not keep the token, or will never take it from here, it
//! goes to all of the token's replicas that are up. Anti-entropy takes it on to the rest.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use quoit_metadata::ClusterState;
use quoit_model::{Consistency, NodeId};
use quoit_replica::Refusal;
use quoit_replica::message::{Purpose, Reply};
use tokio::time::{Instant, sleep};

use super::State;
use super::files::{FIRST_FRAME, HintFile, Stage};
use crate::Coordinator;
use crate::exchange::{Operation, WRITE_TIMEOUT, moved_by};
use crate::write::Accepted;

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A write may be here because it was too large to cross a slow link in time.
const SLOWEST_BYTES_PER_SECOND: u32 = 64 << 10;

impl Coordinator {
    pub(crate) async fn deliver_hints(self: Arc<Self>) {
        let (mut views, mut states) = (self.peers.subscribe(), self.metadata.subscribe());
        let (mut busy, mut deliveries) = (BTreeSet::new(), FuturesUnordered::new());
        loop {
            let replicas: Vec<_> = self.hints.state.lock().files.keys().copied().collect();
            for replica in replicas.into_iter().filter(|&it| self.is_due(it) && busy.insert(it)) {
                let this = &self;
                deliveries.push(async move {
                    this.deliver_to(replica).await;
                    sleep(RETRY_PAUSE).await;
                    replica
                });
            }
            tokio::select! {
                biased;
                Some(replica) = deliveries.next() => busy.retain(|&other| other != replica),
                _ = views.changed() => {}
                Ok(()) = states.changed() => {}
                () = self.hints.to_deliver.notified() => {}
            }
        }
    }

    /// Whether the hints for a node are to be delivered now, to it or to others.
    fn is_due(&self, node: NodeId) -> bool {
        self.is_up(node) || !self.metadata.state().is_living(node) || self.replica.is_departing()
    }

    /// Goes on until there are no more hints for a replica, or it does not take them.
    async fn deliver_to(&self, replica: NodeId) -> Option<()> {
        while self.is_due(replica) {
            let (file, offset) = self.hints.state.lock().close_oldest(replica)?;
            let directory = self.hints.directory.clone();
            let read = move || {
                let next = directory.read(&file, offset)?;
                if next.is_none() {
                    directory.remove(&file)?;
                }
                Ok::<_, std::io::Error>(next)
            };
            let path = self.hints.directory.path_of(&file);
            let next = self.platform.blocking(read).await;
            let next = next
                .inspect_err(|error| tracing::error!("cannot use {}: {error}", path.display()))
                .ok()?;
            let Some((writes, next)) = next else {
                self.hints.state.lock().forget_oldest(replica);
                continue;
            };

            let started = Instant::now();
            self.send_hints(replica, writes).await?;
            self.hints.state.lock().files.get_mut(&replica)?.front_mut()?.stage =
                Stage::Closed(next);
            // The replica has a third of its time for other work, however fast or busy it is.
            sleep(started.elapsed() / 2).await;
        }
        None
    }

    /// Who must take a hint for `node`. It must wait if none of them is up.
    fn heirs(&self, state: &ClusterState, node: NodeId, hint: &Accepted) -> Option<Vec<NodeId>> {
        let found = state.policy(hint.mutation.generation).zip(hint.mutation.token());
        let Some((policy, token)) = found else { return Some(Vec::new()) };
        let mut sides = policy.written_sides();
        let keeps_token = sides.all(|side| side.replicas(token).iter().any(|it| it.id == node));
        if keeps_token && state.is_living(node) && self.is_up(node) {
            return Some(vec![node]);
        } else if keeps_token && !self.is_due(node) {
            return None;
        }
        let quorum = self.plan(Operation::Write, (state, policy), token, Consistency::One).ok()?;
        let is_up = |seat| quorum.is_up(seat);
        let heirs = (0..quorum.seats.len()).filter(|&it| is_up(it)).map(|it| quorum.seats[it].node);
        quorum.is_met(is_up).then(|| heirs.collect())
    }

    async fn send_hints(&self, replica: NodeId, hints: Vec<Accepted>) -> Option<()> {
        let (state, mut writes, mut redirected) = (self.metadata.state().clone(), Vec::new(), 0);
        for hint in &hints {
            let purpose = Purpose::Hint { accepted_at: hint.at };
            let heirs = self.heirs(&state, replica, hint)?;
            redirected += usize::from(heirs.iter().any(|&heir| heir != replica));
            writes.extend(heirs.into_iter().map(|heir| (heir, hint.mutation.clone(), purpose)));
        }
        // Only a file that was put back, or never acknowledged, has stale hints. It may have others too.
        let is_stale =
            |outcome: &_| matches!(outcome, Err((_, Ok(Reply::Refused(Refusal::Stale)))));
        let size: usize = writes.iter().map(|it| it.1.run.bytes().len()).sum();
        let timeout = WRITE_TIMEOUT + Duration::from_secs(size as u64) / SLOWEST_BYTES_PER_SECOND;
        let outcome = self.write_all_as_planned(state.epoch, &writes, timeout).await;
        if is_stale(&outcome) {
            for write in writes.chunks(1) {
                let outcome = self.write_all_as_planned(state.epoch, write, timeout).await;
                (outcome.is_ok() || is_stale(&outcome)).then_some(())?;
            }
        } else if let Err((_, response)) = outcome {
            _ = self.metadata.catch_up(moved_by(&response)?).await;
            return None;
        }
        self.hints.activity.hints_delivered.add(hints.len());
        self.hints.activity.hints_redirected.add(redirected);
        Some(())
    }
}

impl State {
    /// A replica's oldest file, and how much of it has been delivered.
    fn close_oldest(&mut self, replica: NodeId) -> Option<(HintFile, u64)> {
        let Some(file) = self.files.get_mut(&replica)?.front_mut() else {
            self.files.remove(&replica);
            return None;
        };
        let offset = match file.stage {
            Stage::BeingWritten => return None,
            Stage::Open => FIRST_FRAME,
            Stage::Closed(offset) => offset,
        };
        file.stage = Stage::Closed(offset);
        Some((*file, offset))
    }

    fn forget_oldest(&mut self, replica: NodeId) {
        let file = self.files.get_mut(&replica).and_then(|files| files.pop_front());
        self.file_bytes -= file.map_or(0, |file| file.size);
    }
}
