use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{BoxFuture, Shared, join_all};
use quoit_model::Generation;
use quoit_model::data::{Answer, Mutation, ReadRequest};
use quoit_platform::{Platform, Priority, Wait};

use crate::commit::Committer;
use crate::compaction::{Compactor, Demand};
use crate::config::{Config, LiveTables};
use crate::engine::Engine;
use crate::error::{AtPath, Result, StorageError};
use crate::sstable::Access;
use crate::{flush, recovery};

/// One node's data. A table's generation needs no declaring: it exists once it is written to.
pub struct Storage {
    engine: Arc<Engine>,
    jobs: Vec<Shared<BoxFuture<'static, ()>>>,
}

impl Storage {
    /// Prepares an empty directory. It is a step of its own so that `open` can refuse one that has
    /// lost its files, rather than answer that there are no rows.
    pub fn create(platform: &Platform, path: &Path) -> Result<()> {
        recovery::create(platform, path)
    }

    /// Opens the directory at `path`, and replays its log. It waits for the disk.
    pub fn open(
        platform: &Platform,
        path: &Path,
        config: Config,
        live: LiveTables,
    ) -> Result<Self> {
        let (engine, segment) = recovery::recover(platform, path, config, live)?;
        let engine = Arc::new(engine);
        let jobs = [
            ("commit", Priority::Urgent, Committer::new(engine.clone(), segment).run().boxed()),
            ("flush", Priority::Urgent, flush::run(engine.clone()).boxed()),
            ("compact", Priority::Low, Compactor::new(engine.clone()).run().boxed()),
        ];
        let mut storage = Self { engine, jobs: Vec::new() };
        for (name, priority, job) in jobs {
            storage.jobs.push(platform.background.spawn(name, priority, job).at(path)?.shared());
        }
        Ok(storage)
    }

    /// Calls `on_durable` once the mutation is synced and readable, or has failed. That is on the
    /// committer's thread, so it must not block.
    pub fn write(&self, mutation: &Mutation, on_durable: impl FnOnce(Result<()>) + Send + 'static) {
        self.engine.enqueue_write(mutation, Box::new(on_durable));
    }

    /// With [`Wait::Never`], see [`StorageError::would_block`].
    pub fn read(&self, request: &ReadRequest, wait: Wait) -> Result<Answer> {
        self.engine.version.load().read(request, Access::Cached(&self.engine.cache, wait))
    }

    /// Returns once all that was acknowledged before the call is in SSTables.
    pub async fn flush(&self) -> Result<()> {
        let segment = self.engine.freeze().await?;
        self.engine.flushed(segment).await
    }

    /// Merges all of a table's SSTables into one layer.
    pub async fn compact(&self, generation: Generation) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        {
            let mut demands = self.engine.demands.lock();
            self.engine.check_running()?;
            demands.push(Demand { generation, done });
        }
        self.engine.compaction_wanted.notify_one();
        outcome.await.unwrap_or(Err(StorageError::Stopping))
    }

    /// Lets go of every other table's data, in the background.
    pub fn retain(&self, live: LiveTables) {
        self.engine.live.store(Arc::new(live));
        self.engine.compaction_wanted.notify_one();
    }

    /// The size of all SSTables, and of the writes that so far are only in the log.
    pub fn data_bytes(&self) -> u64 {
        let version = self.engine.version.load();
        let files = version.trees.values().flat_map(|tree| tree.files()).map(|file| file.info.size);
        let memtables = version.frozen.iter().chain([&version.active]);
        files.chain(memtables.map(|memtable| memtable.memory_bytes() as u64)).sum()
    }

    /// Commits the writes that are waiting, and returns once no job touches the directory.
    pub async fn close(&self) {
        self.stop();
        join_all(self.jobs.clone()).await;
    }

    fn stop(&self) {
        self.engine.stopping.store(true, Ordering::Relaxed);
        self.engine.commit_wanted.notify_one();
        self.engine.flush_wanted.notify_one();
        self.engine.compaction_wanted.notify_one();
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.stop();
    }
}
