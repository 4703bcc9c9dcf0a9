//! The one task that builds, cleans and mends this node's indexes, a piece of each in turn.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use quoit_metadata::ClusterState;
use quoit_model::Generation;
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{SyncMode, Table};
use quoit_platform::Wait;
use quoit_storage::{Storage, StorageError, TableFile};
use tokio::time::{Instant, sleep};

use super::clean::{clean, newest_deletion};
use super::indexer::Indexer;
use super::posting::Posting;
use super::record::{FORMAT, Record};
use super::upkeep::Upkeep;
use crate::Replica;

/// How often it looks for work, saves a build's progress, and at most ends an era for cleaning.
const TICK: Duration = Duration::from_secs(1);
const INSTANT: Duration = Duration::from_millis(1);
/// Postings with old stamps would keep compaction from purging other trees' tombstones.
const MAX_ERA: Duration = Duration::from_secs(600);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
pub const ROWS_PER_PIECE: u32 = 1024;

type Result<T = ()> = std::result::Result<T, StorageError>;
/// Every index of the schema, with its table.
type Defined = BTreeMap<Generation, Arc<Table>>;

pub struct Tender {
    replica: Arc<Replica>,
    record: Record,
    /// Since when it has had progress that is not saved.
    unsaved_since: Option<Instant>,
    /// The last era to have ended, and when. It is forgotten when an index is made.
    ended: Option<(i64, Instant)>,
    upkeep: BTreeMap<Generation, Upkeep>,
    /// When the last step of each of these indexes failed.
    failed: BTreeMap<Generation, Instant>,
}

impl Tender {
    pub fn new(replica: Arc<Replica>) -> Self {
        let record = replica.indexes.at_start.clone();
        let signals = replica.indexes.signals.load_full();
        let upkeep = signals.iter().map(|(index, it)| (*index, Upkeep::new(it.clone()))).collect();
        Self { replica, record, unsaved_since: None, ended: None, upkeep, failed: BTreeMap::new() }
    }

    pub async fn run(mut self) {
        let mut states = self.replica.metadata.subscribe();
        let mut defined = indexes_in(&states.borrow_and_update());
        loop {
            let started = Instant::now();
            let rest = match self.round(&defined).await {
                Ok(true) if self.upkeep.values().any(Upkeep::is_behind) => Duration::ZERO,
                // So it takes at most half of one core.
                Ok(true) => started.elapsed().clamp(INSTANT, TICK),
                Ok(false) if defined.is_empty() => MAX_ERA,
                Ok(false) => TICK,
                Err(error) => {
                    tracing::debug!("the work on indexes is held up: {error}");
                    TICK
                }
            };
            tokio::select! {
                biased;
                changed = states.changed() => match changed {
                    Ok(()) => defined = indexes_in(&states.borrow_and_update()),
                    Err(_) => return,
                },
                () = std::future::ready(()), if rest.is_zero() => {}
                () = self.replica.indexes.wanted.notified() => {}
                () = sleep(rest) => {}
            }
        }
    }

    /// Takes a step for each index that needs one, and says whether any did.
    async fn round(&mut self, defined: &Defined) -> Result<bool> {
        self.follow(defined).await?;
        if defined.is_empty() {
            return Ok(false);
        }
        let is_cleaning = self.upkeep.values_mut().map(Upkeep::review).max() == Some(true);
        let max_age = if is_cleaning { TICK } else { MAX_ERA };
        let ended = match self.ended {
            Some((era, at)) if at.elapsed() < max_age => era,
            _ => self.end_era().await?,
        };
        // Only now, so that what mends a table's damage unseen has postings of a later era.
        let (storage, mut did_work) = (&self.replica.storage, false);
        let mut damaged = if storage.has_met_damage() { storage.files() } else { Vec::new() };
        damaged.retain(TableFile::is_damaged);
        for (&index, table) in defined {
            if self.failed.get(&index).is_some_and(|at| at.elapsed() < PAUSE_AFTER_FAILURE) {
                continue;
            }
            let damaged_in = |tree| damaged.iter().find(|file| file.generation == tree);
            let outcome = match (damaged_in(index), self.record.unbuilt[&index].clone()) {
                (Some(file), _) => self.start_again(file.clone()).await,
                // Staged rows have postings, but cannot be read yet.
                (None, _) if self.replica.storage.has_staged(table.generation) => Ok(false),
                (None, Some(from)) => self.build(table, index, from).await,
                (None, None) if damaged_in(table.generation).is_some() => Ok(false),
                (None, None) => self.clean(table, index, ended).await,
            };
            did_work |= self.note(table, index, outcome);
        }
        if self.unsaved_since.is_some_and(|since| !did_work || since.elapsed() >= TICK) {
            self.save().await?;
        }
        Ok(did_work)
    }

    fn note(&mut self, table: &Table, index: Generation, outcome: Result<bool>) -> bool {
        match &outcome {
            Ok(_) => drop(self.failed.remove(&index)),
            Err(error) if self.failed.insert(index, Instant::now()).is_none() => {
                let Table { keyspace, name, .. } = table;
                tracing::warn!("the work on an index of {keyspace}.{name} is held up: {error}");
            }
            Err(_) => {}
        }
        outcome.unwrap_or(false)
    }

    /// Forgets the indexes that are gone, and takes on the new.
    async fn follow(&mut self, defined: &Defined) -> Result {
        self.record.unbuilt.retain(|index, _| defined.contains_key(index));
        self.failed.retain(|index, _| defined.contains_key(index));
        for (&index, table) in defined {
            if !self.record.unbuilt.contains_key(&index) {
                // It may be an old one whose record was lost, and the clock may be behind.
                let deleted = self.with(table, index, newest_deletion).await?;
                self.record.era = self.record.era.max(deleted);
                self.record.unbuilt.insert(index, Some(KeyRange::all().start));
                self.ended = None;
            }
        }
        self.publish();
        Ok(())
    }

    /// Lets lookups use the indexes that are complete, and no others.
    fn publish(&mut self) {
        if self.record.complete().eq(self.upkeep.keys().copied()) {
            return;
        }
        let indexes = &self.replica.indexes;
        let signals = |index| (index, indexes.signals_of(index).unwrap_or_default());
        let signals: BTreeMap<_, _> = self.record.complete().map(signals).collect();
        self.upkeep.retain(|index, _| signals.contains_key(index));
        for (index, signals) in &signals {
            self.upkeep.entry(*index).or_insert_with(|| Upkeep::new(signals.clone()));
        }
        indexes.signals.store(signals.into());
    }

    /// Returns the era, once all of its writes can be read.
    async fn end_era(&mut self) -> Result<i64> {
        let replica = self.replica.clone();
        let present = self.record.era.max(**replica.indexes.era.load());
        self.record.era = (present + 1).max(replica.platform.clock.unix_micros());
        self.save().await?;
        let mut old = replica.indexes.era.swap(self.record.era.into());
        while Arc::get_mut(&mut old).is_none() {
            sleep(INSTANT).await;
        }
        replica.storage.sync().await?;
        self.ended = Some((*old, Instant::now()));
        Ok(*old)
    }

    async fn save(&mut self) -> Result {
        let (replica, record) = (self.replica.clone(), self.record.clone());
        // The postings that the record speaks of go first.
        replica.storage.sync().await?;
        let save = move || FORMAT.save(&*replica.platform.files, &replica.indexes.path, &record);
        self.replica.platform.blocking(save).await?;
        self.unsaved_since = None;
        Ok(())
    }

    /// Writes the postings of the next piece of the table.
    async fn build(&mut self, table: &Table, index: Generation, from: Key) -> Result<bool> {
        let era = self.record.era;
        let piece = move |indexer: Indexer, storage: &Storage| {
            let mut scan = indexer.scan_table(KeyRange { start: from, ..KeyRange::all() });
            let (run, mut writes) =
                (scan.next(storage, ROWS_PER_PIECE, Wait::Allowed)?, Vec::new());
            Posting::write_all(indexer.postings(&run).collect(), index, era, &mut writes);
            Ok((writes, scan.cut()))
        };
        let (writes, rest) = self.with(table, index, piece).await?;
        self.replica.write_postings(&writes, SyncMode::Periodic).await?;
        let is_complete = rest.is_none();
        self.record.unbuilt.insert(index, rest);
        self.unsaved_since.get_or_insert_with(Instant::now);
        if is_complete {
            self.replica.activity.indexes_built.add(1);
            self.publish();
        }

        Ok(true)
    }

    async fn clean(&mut self, table: &Table, index: Generation, ended: i64) -> Result<bool> {
        let mut did_work = false;
        for task in self.upkeep.get(&index).map(Upkeep::tasks).into_iter().flatten() {
            let range = task.range().clone();
            let piece =
                move |indexer: Indexer, storage: &Storage| clean(indexer, storage, range, ended);
            let cleaned = self.with(table, index, piece).await?;
            self.replica.write_postings(&cleaned.deletions, SyncMode::Periodic).await?;
            self.upkeep.entry(index).and_modify(|it| it.advance(task, cleaned.cut, cleaned.kept));
            did_work = true;
        }
        Ok(did_work)
    }

    /// Swaps an index's damaged file for what is sound in it, and builds the index again over that.
    async fn start_again(&mut self, file: TableFile) -> Result<bool> {
        self.replica.indexes.signals_of(file.generation).inspect(|it| it.withdraw());
        self.record.unbuilt.insert(file.generation, Some(KeyRange::all().start));
        self.publish();
        self.save().await?;
        tracing::warn!("{} is damaged, so its index is being built again", file.path().display());
        let storage = self.replica.storage.clone();
        let replace = move || storage.replace_damaged(&file, &file.lost_ranges()?);
        self.replica.platform.blocking(replace).await.map(|_| true)
    }

    /// Does some work on an index, unless it is gone, where that may wait for the disk.
    async fn with<T: Default + Send + 'static>(
        &self,
        table: &Table,
        index: Generation,
        work: impl FnOnce(Indexer, &Storage) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (replica, table) = (self.replica.clone(), table.generation);
        let work = move || {
            // As it is now: its types must know every field that a posting was made from.
            let table = replica.metadata.state().policy(table).map(|it| it.table.clone());
            // This clock may be ahead for a while. The horizon follows the cluster's slowest.
            let now = replica.platform.clock.unix_seconds().min(replica.marks().horizon);
            let indexer = table.as_ref().and_then(|table| Indexer::of(table, index, now));
            indexer.map_or(Ok(T::default()), |indexer| work(indexer, &replica.storage))
        };
        self.replica.platform.blocking(work).await
    }
}

fn indexes_in(state: &ClusterState) -> Defined {
    let tables = state.schema.tables();
    tables.flat_map(|table| table.indexes.iter().map(|it| (it.generation, table.clone()))).collect()
}
