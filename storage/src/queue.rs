//! What waits for the committer, and when that is woken for it.

use futures::channel::oneshot;
use quoit_model::data::Mutation;
use quoit_model::schema::SyncMode;

use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::log::Group;

/// Writing this much costs more than syncing it, so it waits for no other writes.
const AMPLE_BYTES: usize = 512 << 10;

pub type OnDurable = Box<dyn FnOnce(Result<()>) + Send>;

#[derive(Default)]
pub struct Queue {
    pub group: Group,
    pub writers: Vec<OnDurable>,
    /// Whether any of the writers, or one with nothing to write, waits for a sync.
    pub needs_sync: bool,
    /// Each is told the last segment that must be flushed.
    pub freezes: Vec<oneshot::Sender<Result<u64>>>,
    pub is_closed: bool,
    /// How many writers the committer is waiting for, if it is.
    awaited: Option<usize>,
}

impl Queue {
    fn is_worth_serving(&self, writers: usize) -> bool {
        self.writers.len() >= writers
            || self.group.records().len() >= AMPLE_BYTES
            || !self.freezes.is_empty()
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
        mutations.iter().for_each(|mutation| queue.group.push(mutation));
        queue.needs_sync |= sync == SyncMode::Always;
        queue.writers.push(on_durable);
        if queue.awaited.is_some_and(|writers| queue.is_worth_serving(writers)) {
            queue.awaited = None;
            drop(queue);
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

    /// Returns once this many writers are in the queue, or there is another reason to serve it.
    pub async fn queued(&self, writers: usize) {
        let must_wait = || {
            let mut queue = self.queue.lock();
            queue.awaited = Some(writers).filter(|&it| !queue.is_worth_serving(it));
            queue.awaited.is_some()
        };
        while self.check_running().is_ok() && must_wait() {
            self.commit_wanted.notified().await;
        }
    }
}
