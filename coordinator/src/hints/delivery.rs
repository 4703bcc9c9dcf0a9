//! Hands hints to their replicas, as soon as gossip says that those are up.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use quoit_model::NodeId;
use quoit_replica::Refusal;
use quoit_replica::message::{Purpose, Reply};
use tokio::time::{Instant, sleep};

use super::State;
use super::files::{FIRST_FRAME, HintFile, Stage};
use crate::Coordinator;
use crate::exchange::WRITE_TIMEOUT;
use crate::write::Accepted;

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A write may be here because it was too large to cross a slow link in time.
const SLOWEST_BYTES_PER_SECOND: u32 = 64 << 10;

impl Coordinator {
    pub(crate) async fn deliver_hints(self: Arc<Self>) {
        let mut views = self.peers.subscribe();
        let (mut busy, mut deliveries) = (BTreeSet::new(), FuturesUnordered::new());
        loop {
            let replicas: Vec<_> = self.hints.state.lock().files.keys().copied().collect();
            for replica in replicas.into_iter().filter(|&it| self.is_up(it) && busy.insert(it)) {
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
                () = self.hints.to_deliver.notified() => {}
            }
        }
    }

    /// Goes on until there are no more hints for a replica, or it does not take them.
    async fn deliver_to(&self, replica: NodeId) -> Option<()> {
        while self.is_up(replica) {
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

    async fn send_hints(&self, replica: NodeId, writes: Vec<Accepted>) -> Option<()> {
        let hint = |it: Accepted| (replica, it.mutation, Purpose::Hint { accepted_at: it.at });
        let writes: Vec<_> = writes.into_iter().map(hint).collect();
        // Only a file that was put back, or never acknowledged, has stale hints. It may have others too.
        let is_stale =
            |outcome: &_| matches!(outcome, Err((_, Ok(Reply::Refused(Refusal::Stale)))));
        let size: usize = writes.iter().map(|it| it.1.run.bytes().len()).sum();
        let timeout = WRITE_TIMEOUT + Duration::from_secs(size as u64) / SLOWEST_BYTES_PER_SECOND;
        let outcome = self.write_all(&writes, timeout).await;
        if is_stale(&outcome) {
            for write in writes.chunks(1) {
                let outcome = self.write_all(write, timeout).await;
                (outcome.is_ok() || is_stale(&outcome)).then_some(())?;
            }
        } else {
            outcome.ok()?;
        }
        self.hints.activity.hints_delivered.add(writes.len());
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
