//! The compactor: it runs every table's compactions, adopts incoming files, and gives back the
//! space of dropped tables and ranges.

mod errands;
mod garbage;
mod job;
mod lanes;
mod reclaimer;
mod schedule;
mod strategy;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use quoit_model::Generation;
use tokio::time::Instant;

use crate::engine::{Engine, RETRY_PAUSE};
use crate::error::{Result, StorageError};
pub use errands::Errand;
use errands::{Aftermath, Remainder};
use job::Step;
use lanes::Turn;
pub use schedule::Waiter;
use schedule::{Schedule, answer};

/// Small compactions share one change to the manifest, up to this many.
const MAX_BATCH: usize = 256;

pub struct Compactor {
    engine: Arc<Engine>,
    schedules: BTreeMap<Generation, Schedule>,
    /// Steps that are written, but not yet in the manifest.
    unsaved: Vec<(Generation, Step)>,
    /// Likewise, files that have been cut.
    remainders: Vec<Remainder>,
    cut_failed_at: Option<Instant>,
    /// The senders of errands that have been run.
    waiting: Vec<(Aftermath, Waiter)>,
}

impl Compactor {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self {
            engine,
            schedules: BTreeMap::new(),
            unsaved: Vec::new(),
            remainders: Vec::new(),
            cut_failed_at: None,
            waiting: Vec::new(),
        }
    }

    pub async fn run(mut self) {
        while self.engine.check_running().is_ok() {
            let outcome = self.work();
            self.publish_backlog();
            match outcome {
                Ok(true) => self.engine.platform.background.step().await,
                Ok(false) => self.engine.compaction_wanted.notified().await,
                Err(StorageError::Stopping) => {}
                Err(error) => {
                    tracing::error!("compaction is held up: {error}");
                    answer(self.take_waiters(), Err(error));
                    self.engine.platform.background.pause(RETRY_PAUSE).await;
                }
            }
        }
        self.engine.demands.lock().clear();
    }

    /// Everyone who waits for the compactor.
    fn take_waiters(&mut self) -> Vec<Waiter> {
        let mut waiters = Vec::from_iter(self.waiting.drain(..).map(|it| it.1));
        waiters.extend(self.engine.take_errands().into_iter().map(|it| it.1));
        waiters.extend(self.engine.demands.lock().drain(..).map(|it| it.1));
        waiters.extend(self.schedules.values_mut().flat_map(Schedule::take_waiters));
        waiters
    }

    /// Does about one file's worth of work in each lane, if there is any.
    fn work(&mut self) -> Result<bool> {
        self.engine.trim_arrivals();
        self.engine.lapse_pins();
        self.save()?;
        self.run_errands();
        let has_cut = self.cut_dropped()?;
        self.save()?;
        self.review(self.engine.directory.free_bytes()?);
        self.end_errands();
        self.publish_backlog();
        let did_work = self.take_steps()?;
        self.save().map(|()| did_work || has_cut)
    }

    fn review(&mut self, free_bytes: u64) {
        let (version, retention) =
            (self.engine.version.load_full(), self.engine.retention.load_full());
        for (generation, waiter) in self.engine.demands.lock().drain(..) {
            self.schedules.entry(generation).or_default().demands.push(waiter);
        }
        version
            .trees
            .keys()
            .for_each(|&generation| _ = self.schedules.entry(generation).or_default());
        self.schedules.retain(|&generation, schedule| {
            if retention.keeps(generation) {
                schedule.review(&self.engine, &version, generation, free_bytes);
                return true;
            }
            answer(schedule.take_waiters(), Ok(()));
            false
        });
    }

    fn take_steps(&mut self) -> Result<bool> {
        let (engine, version) = (&*self.engine, &*self.engine.version.load_full());
        let mut turns = Vec::new();
        for (&generation, schedule) in &mut self.schedules {
            let running = schedule.running.iter_mut().enumerate();
            turns.extend(
                running.map(|(index, it)| Turn::new(generation, index, &mut it.compaction)),
            );
        }
        let has_work = !turns.is_empty();
        let mut steps = lanes::take_turns(engine, version, turns)?;

        // A failure takes its compaction off the list, and moves up those after it.
        steps.sort_by_key(|&(_, index, _)| Reverse(index));
        for (generation, index, step) in steps {
            match step {
                Ok(step) => self.unsaved.push((generation, step)),
                Err(error) => {
                    engine.check_running()?;
                    self.schedules.entry(generation).or_default().fail(index, &error);
                }
            }
        }
        Ok(has_work)
    }

    fn save(&mut self) -> Result<()> {
        let retention = self.engine.retention.load_full();
        let has_dropped = !self.engine.version.load().trees.keys().all(|&it| retention.keeps(it));
        if has_dropped || !self.unsaved.is_empty() || !self.remainders.is_empty() {
            self.engine.change_files(None, |trees| {
                for Remainder { generation, of, file } in &self.remainders {
                    let tree = Arc::make_mut(trees.entry(*generation).or_default());
                    tree.replace(*of, |_| file.clone());
                }
                for (generation, step) in &self.unsaved {
                    step.apply(Arc::make_mut(trees.entry(*generation).or_default()));
                }
            })?;
        }
        self.unsaved.clear();
        self.discard_unused_remainders();
        for schedule in self.schedules.values_mut() {
            let done = schedule.running.extract_if(.., |it| it.compaction.is_done());
            answer(done.flat_map(|it| it.waiters), Ok(()));
        }
        Ok(())
    }

    fn publish_backlog(&self) {
        let version = self.engine.version.load();
        let (mut backlogs, mut lag) = (BTreeMap::new(), 0);
        for (&generation, schedule) in &self.schedules {
            for running in &schedule.running {
                *backlogs.entry(generation).or_default() += running.remaining_bytes();
                lag += running.lag(version.flushed_bytes(generation));
            }
        }
        *self.engine.backlogs.lock() = backlogs;
        self.engine.compaction_lag.store(lag, Ordering::Relaxed);
    }
}
