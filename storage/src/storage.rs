use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{BoxFuture, Shared, join_all};
use quoit_model::Generation;
use quoit_model::data::{Answer, Mutation, ReadRequest};
use quoit_model::key::KeyRange;
use quoit_model::schema::SyncMode;
use quoit_platform::{Platform, Priority, Wait};
use serde::{Deserialize, Serialize};

use crate::cache::PageReads;
use crate::commit::Committer;
use crate::compaction::Compactor;
use crate::config::{Config, Retention};
use crate::engine::Engine;
use crate::error::{AtPath, Result, StorageError};
use crate::manifest::Manifest;
use crate::tree::Tree;
use crate::{ArrivalPage, Excerpt, ExcerptOptions, Sequence, TableFile, flush, recovery};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableStats {
    pub bytes: u64,
    pub files: u32,
    /// Those in which a read has met damage since the node started.
    pub damaged_files: u32,
    /// What its running compactions have yet to read.
    pub backlog_bytes: u64,
}

/// One node's data. A table's generation needs no declaring: it exists once it is written to.
pub struct Storage {
    pub(crate) engine: Arc<Engine>,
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
        retention: Retention,
    ) -> Result<Self> {
        let engine = Arc::new(recovery::recover(platform, path, config, retention)?);
        let jobs = [
            ("commit", Priority::Urgent, Committer::new(engine.clone()).run().boxed()),
            ("flush", Priority::Urgent, flush::run(engine.clone()).boxed()),
            ("compact", Priority::Low, Compactor::new(engine.clone()).run().boxed()),
        ];
        let mut storage = Self { engine, jobs: Vec::new() };
        for (name, priority, job) in jobs {
            storage.jobs.push(platform.background.spawn(name, priority, job).at(path)?.shared());
        }
        Ok(storage)
    }

    /// Calls `on_written` once the mutations are synced and readable, or have failed. That is on a
    /// thread that serves requests, so it must not block. A crash keeps all of them or none, and they
    /// become readable in the order given.
    ///
    /// With [`SyncMode::Periodic`], they are sure to be durable only after [`Self::sync`].
    pub fn write(
        &self,
        mutations: &[Mutation],
        sync: SyncMode,
        on_written: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        self.engine.enqueue_write(mutations, sync, Box::new(on_written));
    }

    /// Returns once every write that was given before the call is durable, or has failed.
    pub async fn sync(&self) -> Result<()> {
        let (sender, outcome) = oneshot::channel();
        let on_durable = Box::new(|outcome| drop(sender.send(outcome)));
        self.engine.enqueue_write(&[], SyncMode::Always, on_durable);
        outcome.await.unwrap_or(Err(StorageError::Stopping))
    }

    /// Fails if taking this much of the disk for something else would starve the tables.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        self.engine.check_room(bytes)
    }

    /// The place past the last write that can be read.
    pub fn arrivals_end(&self) -> Sequence {
        self.engine.arrivals.end()
    }

    /// The first of the writes that arrived from `from` up to `to`, or `None` if the list no longer
    /// has them. It waits for the disk.
    pub fn arrivals(&self, from: Sequence, to: Sequence) -> Option<ArrivalPage> {
        self.engine.arrivals.page(from, to)
    }

    /// It waits for the disk.
    pub fn excerpt(
        &self,
        generation: Generation,
        range: &KeyRange,
        options: ExcerptOptions,
    ) -> Result<Excerpt> {
        self.engine.excerpt(generation, range, options)
    }

    /// Every table's files.
    pub fn files(&self) -> Vec<TableFile> {
        let version = self.engine.version.load();
        let files = version.trees.iter().flat_map(|(&generation, tree)| {
            tree.layers.iter().flat_map(move |layer| {
                let compression = layer.group.compression;
                layer.files.iter().map(move |it| TableFile {
                    generation,
                    file: it.clone(),
                    compression,
                })
            })
        });
        files.collect()
    }

    /// Whether any of [`Self::files`] is known to be damaged.
    pub fn has_met_damage(&self) -> bool {
        self.engine.version.load().trees.values().any(|tree| tree.files().any(|it| it.is_damaged()))
    }

    /// Swaps a damaged file for what is sound in it, once its [lost ranges](TableFile::lost_ranges)
    /// have been written again. Returns false if it has lost more since. It waits for the disk.
    pub fn replace_damaged(&self, file: &TableFile, mended: &[KeyRange]) -> Result<bool> {
        self.engine.replace_damaged(file, mended)
    }

    /// How many tombstones compaction has purged since the start.
    pub fn purged_count(&self) -> u64 {
        self.engine.purged.load(Ordering::Relaxed)
    }

    /// With [`Wait::Never`], see [`StorageError::would_block`].
    pub fn read(&self, request: &ReadRequest, wait: Wait) -> Result<Answer> {
        self.engine.read(request, wait)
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
            demands.push((generation, done));
        }
        self.engine.compaction_wanted.notify_one();
        outcome.await.unwrap_or(Err(StorageError::Stopping))
    }

    /// Lets go of everything else, in the background. Call it now and then even if nothing has
    /// changed: it is also when an idle node looks for data that has expired.
    pub fn retain(&self, retention: Retention) {
        self.engine.retention.store(Arc::new(retention));
        self.engine.compaction_wanted.notify_one();
    }

    /// Reads the manifest and every page of some tables' files from the disk, and returns what is
    /// wrong with them. It waits for the disk.
    pub fn verify(&self, generations: &[Generation]) -> Vec<StorageError> {
        let (engine, version) = (&self.engine, self.engine.version.load_full());
        let layers = generations.iter().flat_map(|&generation| version.layers(generation));
        let files =
            layers.flat_map(|layer| &layer.files).take_while(|_| engine.check_running().is_ok());
        let outcomes = [Manifest::load(&engine.directory).map(drop)]
            .into_iter()
            .chain(files.map(|file| file.verify()));
        outcomes
            .chain(std::iter::once_with(|| engine.check_running()))
            .filter_map(Result::err)
            .collect()
    }

    /// Of each table that has files.
    pub fn table_stats(&self) -> BTreeMap<Generation, TableStats> {
        let (version, backlogs) = (self.engine.version.load(), self.engine.backlogs.lock());
        let stats = |(generation, tree): (&Generation, &Arc<Tree>)| {
            let stats = TableStats {
                bytes: tree.size(),
                files: tree.files().count() as u32,
                damaged_files: tree.files().filter(|file| file.is_damaged()).count() as u32,
                backlog_bytes: backlogs.get(generation).copied().unwrap_or(0),
            };
            (*generation, stats)
        };
        version.trees.iter().map(stats).collect()
    }

    pub fn page_reads(&self) -> PageReads {
        self.engine.cache.reads()
    }

    /// The size of all SSTables, and of the writes that so far are only in the log.
    pub fn data_bytes(&self) -> u64 {
        let version = self.engine.version.load();
        version.file_bytes + version.memtable_bytes()
    }

    /// Commits the writes that are waiting, and returns once no job touches the directory.
    pub async fn close(&self) {
        self.stop();
        join_all(self.jobs.clone()).await;
    }

    fn stop(&self) {
        self.engine.stopping.store(true, Ordering::Relaxed);
        drop(self.engine.take_errands());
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
