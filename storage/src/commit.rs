//! The committer: it logs the waiting writes with one sync, applies them, and only then answers.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use futures::channel::oneshot;
use quoit_model::data::Mutation;
use quoit_model::schema::SyncMode;

use crate::arrivals::Listing;
use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::log::{self, AppendError, Group, Segment};
use crate::memtable::Memtable;
use crate::pacing::Arrears;

/// A sync costs as much CPU as dozens of writes. So once writes are arriving together, the next
/// group waits for more: the longer, the larger the last group was.
const LINGER_FROM_WRITES: usize = 4;
const LINGER_PER_WRITE: Duration = Duration::from_micros(5);
const MAX_LINGER: Duration = Duration::from_micros(500);

/// A shorter pause would cost more than it is worth.
const MIN_DELAY: Duration = Duration::from_micros(20);

pub type OnDurable = Box<dyn FnOnce(Result<()>) + Send>;

/// What waits for the committer.
#[derive(Default)]
pub struct Queue {
    group: Group,
    writers: Vec<OnDurable>,
    /// Whether any of the writers, or one with nothing to write, waits for a sync.
    needs_sync: bool,
    /// Each is told the last segment that must be flushed.
    freezes: Vec<oneshot::Sender<Result<u64>>>,
    is_closed: bool,
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.writers.is_empty() && self.freezes.is_empty()
    }
}

impl Engine {
    pub fn enqueue_write(&self, mutations: &[Mutation], sync: SyncMode, on_durable: OnDurable) {
        let mut queue = self.queue.lock();
        if queue.is_closed || queue.group.records().len() >= self.config.queue_bytes {
            let error =
                if queue.is_closed { StorageError::Stopping } else { StorageError::Overloaded };
            drop(queue);
            return on_durable(Err(error));
        }
        let was_empty = queue.is_empty();
        mutations.iter().for_each(|mutation| queue.group.push(mutation));
        queue.needs_sync |= sync == SyncMode::Always;
        queue.writers.push(on_durable);
        drop(queue);
        if was_empty {
            self.commit_wanted.notify_one();
        }
    }

    /// Hands the active memtable to the flusher, and returns the last segment to be flushed.
    pub async fn freeze(&self) -> Result<u64> {
        let (sender, segment) = oneshot::channel();
        if let Some(mut queue) = Some(self.queue.lock()).filter(|queue| !queue.is_closed) {
            queue.freezes.push(sender);
        } else {
            drop(sender);
        }
        self.commit_wanted.notify_one();
        segment.await.unwrap_or(Err(StorageError::Stopping))
    }
}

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
            let writes = taken.writers.len();
            self.serve(&mut taken).await;

            if writes >= LINGER_FROM_WRITES {
                self.engine
                    .platform
                    .background
                    .pause(MAX_LINGER.min(LINGER_PER_WRITE * writes as u32))
                    .await;
            }
            if self.engine.queue.lock().is_empty() {
                if stopping {
                    _ = self.sync();
                }
                if let Some(segment) = self.segment.as_mut().filter(|_| writes > 0) {
                    segment.vouch_for_last_group();
                }
                if stopping {
                    return;
                }
                self.engine.commit_wanted.notified().await;
            }
        }
    }

    async fn serve(&mut self, taken: &mut Queue) {
        if !taken.writers.is_empty() {
            let needs_sync = std::mem::take(&mut taken.needs_sync);
            let outcome = match taken.group.records() {
                [] => self.sync(),
                _ => self
                    .commit(&mut taken.group, needs_sync)
                    .await
                    .map_err(|it| self.name_full_disk(it)),
            };
            taken.group.clear();
            taken.writers.drain(..).for_each(|on_durable| on_durable(outcome.clone()));
        }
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
        match segment.append(group) {
            Ok(()) => {}
            Err(AppendError::Write(error)) => return Err(error),
            Err(AppendError::Sync(error)) => return Err(self.fail(error)),
        }
        if needs_sync {
            self.sync()?;
        }
        let records = Bytes::copy_from_slice(group.records());
        let mutations = log::mutations(&records).expect("mutations that were each checked");
        let is_listed = self.engine.retention.load().arrivals_from.is_some();
        let listing = is_listed.then(|| Listing::of(&mutations));
        self.memtable.apply(mutations, records.len() + listing.as_ref().map_or(0, Listing::size));
        // Only now, so that whoever sees an arrival can read it.
        listing.inspect(|listing| self.engine.arrivals.add(self.memtable.segment, listing));
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.segment.as_mut().map_or(Ok(()), Segment::sync).map_err(|error| self.fail(error))
    }

    /// The log grows in steps, and others use the disk too, so a check for room can be overtaken.
    fn name_full_disk(&self, error: StorageError) -> StorageError {
        match &error {
            StorageError::Io { error: cause, .. } if cause.kind() == ErrorKind::StorageFull => {
                self.engine.directory.free_bytes().map_or(error, StorageError::DiskFull)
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
        if let Some(mut full) = self.segment.take() {
            full.vouch_for_last_group();
        }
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
