//! This node's secondary indexes. Each is a local tree of postings, which lead from values to rows.
//!
//! A complete index has a posting for every value that is live in this node's copy of the table.
//! It may have more: a write adds its postings without reading what it replaces.
//!
//! Postings are stamped with this node's *era*, not with their cells' timestamps, which can arrive
//! in any order. Once an era has ended, all its writes can be read, and all others will have later
//! stamps. So a scan that starts then misses no write that did not know of a new index. And a
//! posting of that era which the table does not call for can be deleted without racing a write.

mod clean;
mod indexer;
mod lookup;
mod posting;
mod record;
mod search;
mod signals;
mod staged;
mod tend;
mod upkeep;
mod weight;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use futures::channel::oneshot;
use quoit_model::Generation;
use quoit_model::data::{Mutation, Run};
use quoit_model::schema::{SyncMode, Table};
use quoit_platform::Platform;
use quoit_storage::StorageError;
use quoit_transport::Network;
use tokio::sync::Notify;

use crate::Replica;
use indexer::Indexer;
pub use lookup::{Candidates, Lookup, Wanted};
use posting::Posting;
use record::Record;
use signals::Signals;
use tend::Tender;
pub use weight::{POSTING_BYTES_PER_PIECE, fits_one_write, pieces};

pub(crate) struct Indexes {
    /// A write holds on to its era until it is queued.
    era: ArcSwap<i64>,
    /// Of each complete index.
    signals: ArcSwap<BTreeMap<Generation, Arc<Signals>>>,
    /// Wakes the [`Tender`].
    wanted: Notify,
    path: PathBuf,
    at_start: Record,
}

impl Indexes {
    pub(crate) fn open(platform: &Platform, directory: &Path) -> Result<Self, StorageError> {
        let path = directory.join("indexes");
        let record: Record = record::FORMAT.load_or_default(&*platform.files, &path)?;
        Ok(Self {
            era: ArcSwap::from_pointee(record.era.max(platform.clock.unix_micros())),
            signals: ArcSwap::from_pointee(
                record.complete().map(|it| (it, Arc::default())).collect(),
            ),
            wanted: Notify::new(),
            path,
            at_start: record,
        })
    }

    fn signals_of(&self, index: Generation) -> Option<Arc<Signals>> {
        self.signals.load().get(&index).cloned()
    }

    /// Has all of a table's indexes swept soon, since any of their postings may be stale.
    pub(crate) fn sweep(&self, table: &Table) {
        let signals = table.indexes.iter().filter_map(|index| self.signals_of(index.generation));
        signals.for_each(|it| it.note_upheaval());
        self.wanted.notify_one();
    }

    /// Adds to `out` the postings that a run of a table calls for.
    fn post(&self, table: &Table, run: &Run, era: i64, out: &mut Vec<Mutation>) {
        let signals = self.signals.load();
        for indexer in Indexer::all(table) {
            let (tree, postings) =
                (indexer.index.generation, Vec::from_iter(indexer.postings(run)));
            // A delete has none, but may make some stale.
            signals.get(&tree).inspect(|it| it.note_changes(postings.len().max(1)));
            Posting::write_all(postings, tree, era, out);
        }
    }
}

impl Replica {
    pub(crate) fn start_indexes(self: &Arc<Self>, network: &dyn Network) {
        self.serve::<Lookup>(network);
        self.run_until_shutdown(Tender::new(self.clone()).run());
    }

    /// Gives `write` the mutations, and after them the postings that they call for.
    #[inline]
    pub(crate) fn with_index_entries(
        &self,
        mutations: &[Mutation],
        write: impl FnOnce(&[Mutation]),
    ) {
        // The era first: one that began after an index was made then comes with that index.
        let (era, state) = (self.indexes.era.load(), self.metadata.state());
        let mut all = Vec::new();
        for Mutation { generation, run } in mutations {
            if let Some(policy) =
                state.policy(*generation).filter(|it| !it.table.indexes.is_empty())
            {
                if all.is_empty() {
                    all.reserve(mutations.len() + policy.table.indexes.len());
                    all.extend_from_slice(mutations);
                }
                self.indexes.post(&policy.table, run, **era, &mut all);
            }
        }
        write(if all.is_empty() { mutations } else { &all });
    }

    /// Whether an index answers lookups here.
    pub fn has_built(&self, index: Generation) -> bool {
        self.indexes.signals.load().contains_key(&index)
    }

    /// Writes the postings of a part of a table again. A value that a damaged block had replaced
    /// comes back when that block goes, and its posting may have been cleaned away.
    pub async fn reindex(&self, table: Generation, run: &Run) -> Result<(), StorageError> {
        self.post_run(table, run, SyncMode::Always).await
    }

    async fn post_run(
        &self,
        table: Generation,
        run: &Run,
        sync: SyncMode,
    ) -> Result<(), StorageError> {
        let cut = self.metadata.state().policy(table).map(|it| pieces(&it.table, run));
        for (run, _) in cut.unwrap_or_default() {
            let written = {
                let (era, state) = (self.indexes.era.load(), self.metadata.state());
                let mut all = Vec::new();
                if let Some(policy) = state.policy(table) {
                    self.indexes.post(&policy.table, &run, **era, &mut all);
                }
                self.write_postings(&all, sync)
            };
            written.await?;
        }
        Ok(())
    }

    /// They are queued before this returns.
    fn write_postings(
        &self,
        mutations: &[Mutation],
        sync: SyncMode,
    ) -> impl Future<Output = Result<(), StorageError>> + use<> {
        let (sender, outcome) = oneshot::channel();
        match mutations {
            [] => drop(sender.send(Ok(()))),
            _ => self.storage.write(mutations, sync, |outcome| drop(sender.send(outcome))),
        }
        async { outcome.await.unwrap_or(Err(StorageError::Stopping)) }
    }
}
