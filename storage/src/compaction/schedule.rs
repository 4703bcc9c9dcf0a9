//! One table's compactions: which to start, and how far behind they are.
//!
//! Layers of a size are merged to keep reads cheap. All layers are merged when that would free
//! enough of the disk, when a family has moved to another group, or when an operator asks.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::channel::oneshot;
use quoit_model::Generation;
use quoit_model::data::{DroppedCells, Families};
use tokio::time::Instant;

use super::garbage;
use super::job::Compaction;
use super::strategy::{self, Candidate};
use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::sstable::Contents;
use crate::tree::{Layer, room_to_merge};
use crate::version::Version;

/// A table then takes up to about 1.7 times what it would take compacted.
const MAX_GARBAGE: f64 = 1.0 / 3.0;
/// Garbage is estimated whenever a table has grown by this part, and otherwise this often.
const SURVEY_GROWTH: u64 = 20;
const SURVEY_INTERVAL: Duration = Duration::from_secs(600);
/// For each byte that is flushed meanwhile, a compaction should get through this many. A tier is
/// then done before the next is, and a full merge frees space faster than writes take it.
const TIER_PACE: f64 = 1.5;
const FULL_PACE: f64 = 4.0;
pub const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

pub type Waiter = oneshot::Sender<Result<()>>;

pub fn answer(waiters: impl IntoIterator<Item = Waiter>, outcome: Result<()>) {
    waiters.into_iter().for_each(|waiter| drop(waiter.send(outcome.clone())));
}

pub struct Running {
    pub compaction: Compaction,
    pub waiters: Vec<Waiter>,
    pace: f64,
    flushed_at_start: u64,
}

impl Running {
    pub fn remaining_bytes(&self) -> u64 {
        self.compaction.input_bytes - self.compaction.done_bytes
    }

    /// How many bytes it is behind, when the table has had `flushed` bytes in all.
    pub fn lag(&self, flushed: u64) -> u64 {
        let due = flushed.saturating_sub(self.flushed_at_start) as f64 * self.pace;
        (due as u64).saturating_sub(self.compaction.done_bytes)
    }
}

#[derive(Default)]
pub struct Schedule {
    pub running: Vec<Running>,
    /// Those who want a full merge that starts after they asked.
    pub demands: Vec<Waiter>,
    /// When garbage was last estimated, and how much had been flushed by then.
    surveyed: Option<(Instant, u64)>,
    /// The families' rules at that time, and what had been dropped.
    surveyed_rules: Families,
    surveyed_drops: DroppedCells,
    failed_at: Option<Instant>,
}

impl Schedule {
    pub fn take_waiters(&mut self) -> Vec<Waiter> {
        let mut waiters = std::mem::take(&mut self.demands);
        for running in &mut self.running {
            waiters.append(&mut running.waiters);
        }
        waiters
    }

    /// Gives up a compaction, and leaves the table alone for a while.
    pub fn fail(&mut self, index: usize, error: &StorageError) {
        tracing::error!("a compaction failed: {error}");
        answer(self.running.remove(index).waiters, Err(error.clone()));
        self.failed_at = Some(Instant::now());
    }

    /// Starts whatever is now called for, and has room on the disk.
    pub fn review(
        &mut self,
        engine: &Engine,
        version: &Version,
        generation: Generation,
        free_bytes: u64,
    ) {
        if self.demands.is_empty()
            && self.failed_at.is_some_and(|time| time.elapsed() < PAUSE_AFTER_FAILURE)
        {
            return;
        }
        let (layers, flushed) = (version.layers(generation), version.flushed_bytes(generation));
        let start = |compaction, pace, waiters| Running {
            compaction,
            waiters,
            pace,
            flushed_at_start: flushed,
        };
        let room = free_bytes.saturating_sub(version.memtable_bytes());

        let is_merging_all = self.running.iter().any(|it| it.pace == FULL_PACE);
        let is_waited_for = self.running.iter().any(|it| !it.waiters.is_empty());
        if (!self.demands.is_empty() && !is_waited_for)
            || (!is_merging_all && self.is_wasteful(engine, version, generation))
        {
            let waiters = std::mem::take(&mut self.demands);
            if room_to_merge(layers.iter()) <= room {
                // What the others have done so far stands, so they can simply be left off.
                self.running = vec![start(Compaction::new(layers.iter()), FULL_PACE, waiters)];
            } else {
                answer(waiters, Err(StorageError::DiskFull(free_bytes)));
            }
        }

        let mut written_together = BTreeMap::<u64, Vec<&Layer>>::new();
        layers.iter().for_each(|layer| written_together.entry(layer.id).or_default().push(layer));
        written_together.retain(|&id, groups| {
            !groups.iter().any(|layer| layer.is_damaged())
                && !self.running.iter().any(|it| it.compaction.uses(id))
        });
        let candidate = |(id, groups): (u64, Vec<&Layer>)| {
            let contents =
                groups.iter().map(|it| it.contents()).fold(Contents::NONE, Contents::with);
            let bytes = groups.iter().map(|layer| layer.size()).sum();
            Candidate { id, bytes, places: contents.first_place..=contents.last_place }
        };
        let idle = written_together.into_iter().map(candidate).collect();
        if let Some(tier) = strategy::choose(idle, engine.config.file_bytes / 256) {
            let inputs = layers.iter().filter(|layer| tier.contains(&layer.id));
            if room_to_merge(inputs.clone()) <= room {
                self.running.push(start(Compaction::new(inputs), TIER_PACE, Vec::new()));
            }
        }
    }

    fn is_wasteful(&mut self, engine: &Engine, version: &Version, generation: Generation) -> bool {
        let (layers, flushed) = (version.layers(generation), version.flushed_bytes(generation));
        let retention = engine.retention.load_full();
        let layout = retention.layout(generation);
        // A sample would take dropped ranges for garbage, and cutting them out is far cheaper.
        let is_uncut = |layer: &Layer| layer.files.iter().any(|file| !file.dropped.is_empty());
        if layers.iter().any(|layer| layer.is_damaged() || is_uncut(layer)) {
            return false;
        }
        if layers.iter().any(|layer| layout.has_moved_from(layer)) {
            return true;
        }
        let is_mortal = || layers.iter().any(|layer| layer.contents().is_mortal);
        let has_versions = layers.iter().any(|layer| !layer.families.is_empty());
        let is_due = self.surveyed.is_none_or(|(time, then)| {
            let has_grown =
                flushed - then > layers.iter().map(Layer::size).sum::<u64>() / SURVEY_GROWTH;
            let may_have_changed = || flushed > then || is_mortal() || layout.families.ages();
            has_grown
                || (has_versions && layout.families != self.surveyed_rules)
                || layout.dropped != self.surveyed_drops
                || (time.elapsed() >= SURVEY_INTERVAL && may_have_changed())
        });
        if !is_due {
            return false;
        }
        self.surveyed = Some((Instant::now(), flushed));
        self.surveyed_rules = layout.families.clone();
        self.surveyed_drops = layout.dropped.clone();
        (layers.len() > 1 || has_versions || !layout.dropped.is_empty() || is_mortal())
            && garbage::estimate(engine, version, generation)
                .inspect_err(|error| tracing::error!("{error}"))
                .is_ok_and(|garbage| garbage >= MAX_GARBAGE)
    }
}
