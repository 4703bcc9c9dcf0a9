//! The committer: it logs the waiting writes with one sync, applies them, and only then answers.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;

use crate::arrivals::Listing;
use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::log::{AppendError, Group, Segment};
use crate::memtable::Memtable;
use crate::pacing::Arrears;
use crate::queue::{OnDurable, Queue};

/// A sync costs as much CPU as dozens of writes, and clients that are answered mostly write again.
/// So a group waits until about as many are back as were last seen at once, but only for so long.
const LINGER_FROM_WRITERS: usize = 4;
const LINGER_PER_WRITER: Duration = Duration::from_micros(20);
const MAX_LINGER: Duration = Duration::from_millis(2);

/// After this long with no group to vouch for the last one, an empty one does.
const IDLE: Duration = Duration::from_millis(20);

/// A shorter pause would cost more than it is worth.
const MIN_DELAY: Duration = Duration::from_micros(20);

pub struct Committer {
    engine: Arc<Engine>,
    /// Started by the first write to the memtable.
    segment: Option<Segment>,
    memtable: Arc<Memtable>,
    /// Set for good once a sync has failed.
    failure: Option<StorageError>,
}

impl Committer {
    pub fn new(engine: Arc<Engine>) -> Self {
        let memtable = engine.version.load().active.clone();
        Self { engine, segment: None, memtable, failure: None }
    }

    pub async fn run(mut self) {
        let mut taken = Queue::default();
        loop {
            let stopping = self.engine.check_running().is_err();
            taken.is_closed = stopping;
            std::mem::swap(&mut *self.engine.queue.lock(), &mut taken);
            let seen = self.serve_writers(&mut taken).await;
            self.serve_freezes(&mut taken).await;
            if stopping {
                _ = self.sync();
                return self.vouch();
            }
            self.gather(seen).await;
        }
    }

    /// Waits for the next group, when `seen` writers were waiting at the end of the last.
    async fn gather(&mut self, seen: usize) {
        if seen >= LINGER_FROM_WRITERS {
            let most = seen - seen / 8;
            self.wait_for(most, MAX_LINGER.min(LINGER_PER_WRITER * seen as u32)).await;
        }
        if !self.wait_for(1, IDLE).await {
            self.vouch();
            self.engine.queued(1).await;
        }
    }

    /// Whether they came in time.
    async fn wait_for(&self, writers: usize, limit: Duration) -> bool {
        tokio::select! {
            biased;
            () = self.engine.queued(writers) => true,
            () = self.engine.platform.background.pause(limit) => false,
        }
    }

    /// Returns how many were waiting at the end: these, and those that came meanwhile.
    async fn serve_writers(&mut self, taken: &mut Queue) -> usize {
        if taken.writers.is_empty() {
            return 0;
        }
        let needs_sync = std::mem::take(&mut taken.needs_sync);
        let outcome = match taken.group.records() {
            [] => self.sync(),
            _ => self.commit(&mut taken.group, needs_sync).await,
        };
        taken.group.clear();
        let seen = taken.writers.len() + self.engine.queue.lock().writers.len();
        self.answer(taken.writers.split_off(0), outcome.map_err(|it| self.name_full_disk(it)));
        seen
    }

    /// The writers go on where their memory is, and where any number of groups can at once.
    fn answer(&self, writers: Vec<OnDurable>, outcome: Result<()>) {
        let answer = async move { writers.into_iter().for_each(|it| it(outcome.clone())) };
        self.engine.platform.background.run_task(answer.boxed());
    }

    async fn serve_freezes(&mut self, taken: &mut Queue) {
        if !taken.freezes.is_empty() {
            let outcome = self.freeze().await.map(|()| self.memtable.segment - 1);
            taken.freezes.drain(..).for_each(|waiter| drop(waiter.send(outcome.clone())));
        }
    }

    async fn commit(&mut self, group: &mut Group, needs_sync: bool) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.engine.check_room(2 * group.records().len() as u64)?;
        let delay = self.arrears().delay(group.records().len());
        if delay > MIN_DELAY {
            self.engine.platform.background.pause(delay).await;
        }
        if self.used_bytes() >= self.engine.config.memtable_bytes {
            self.freeze().await?;
        }
        self.engine.platform.background.step().await;
        let segment = match &mut self.segment {
            Some(segment) => segment,
            none => none.insert(self.engine.start_segment(self.memtable.segment)?),
        };
        match segment.append(group, needs_sync) {
            Ok(()) => {}
            Err(AppendError::Write(error)) => return Err(error),
            Err(AppendError::Sync(error)) => return Err(self.fail(error)),
        }
        if needs_sync {
            self.sync()?;
        }
        let (mutations, bytes) = (group.mutations(), group.records().len());
        let is_listed = self.engine.retention.load().arrivals_from.is_some();
        let listing = is_listed.then(|| Listing::of(&mutations));
        self.memtable.apply(mutations, bytes + listing.as_ref().map_or(0, Listing::size));
        // Only now, so that whoever sees an arrival can read it.
        listing.inspect(|listing| self.engine.arrivals.add(self.memtable.segment, listing));
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.segment.as_mut().map_or(Ok(()), Segment::sync).map_err(|error| self.fail(error))
    }

    fn vouch(&mut self) {
        self.segment.iter_mut().for_each(Segment::vouch_for_last_group);
    }

    /// The log grows in steps, and others use the disk too, so a check for room can be overtaken.
    fn name_full_disk(&self, error: StorageError) -> StorageError {
        match &error {
            StorageError::Io { error: cause, .. } if cause.kind() == ErrorKind::StorageFull => {
                self.engine.directory.free_bytes().map_or(error, StorageError::DiskFull)
            }
            // The free space need not show a quota.
            StorageError::Io { error: cause, .. } if cause.kind() == ErrorKind::QuotaExceeded => {
                StorageError::DiskFull(0)
            }
            _ => error,
        }
    }

    fn fail(&mut self, error: StorageError) -> StorageError {
        self.segment = None;
        let failure = StorageError::LogFailed(error.into());
        tracing::error!("{failure}");
        self.failure.insert(failure).clone()
    }

    fn arrears(&self) -> Arrears {
        let (config, lag) =
            (&self.engine.config, self.engine.compaction_lag.load(Ordering::Relaxed));
        let unflushed = self.engine.version.load().frozen.as_ref().map_or(0, |_| self.used_bytes());
        Arrears {
            memtable: unflushed as f64 / config.memtable_bytes as f64,
            // Lag comes in steps of a flush, and goes in steps of a file.
            compaction_files: lag as f64
                / config.file_bytes.max(2 * config.memtable_bytes as u64) as f64,
        }
    }

    fn used_bytes(&self) -> usize {
        self.memtable.memory_bytes().max(self.segment.as_ref().map_or(0, Segment::size) as usize)
    }

    /// Starts a new memtable, once the flusher is free to take this one.
    async fn freeze(&mut self) -> Result<()> {
        if self.memtable.is_empty() {
            return Ok(());
        }
        self.engine.flushed(self.memtable.segment).await?;
        // After a failed sync, the flush is what makes the memtable durable.
        _ = self.sync();
        self.vouch();
        self.segment = None;
        let number = self.memtable.segment + 1;
        let frozen = std::mem::replace(&mut self.memtable, Arc::new(Memtable::new(number)));
        self.engine.update_version(|version| {
            version.active = self.memtable.clone();
            version.frozen = Some(frozen.clone());
        });
        self.engine.arrivals.start_part(number);
        self.engine.flush_wanted.notify_one();
        Ok(())
    }
}
