//! Decides which ranges of a complete index are cleaned, and when.
//!
//! Lookups report the litter that they meet. The whole index is swept once half as many postings
//! may have become stale as it had, so a sweep's cost for each write is constant. Expiry and wide
//! deletes count as few changes or none, so it is also swept after a rest that follows its size.

use std::sync::Arc;
use std::time::Duration;

use quoit_model::key::{Key, KeyRange};
use tokio::time::Instant;

use super::Signals;

const MIN_CHANGES: u64 = 1024;
const REST_PER_POSTING: Duration = Duration::from_millis(10);
const MIN_REST: Duration = Duration::from_secs(600);
const MAX_REST: Duration = Duration::from_secs(24 * 3600);

pub struct Upkeep {
    signals: Arc<Signals>,
    littered: Vec<KeyRange>,
    /// What the present sweep has yet to reach, and how many postings it has kept.
    sweep: Option<(KeyRange, u64)>,
    /// When the last sweep began, and the count of changes then.
    swept: (Instant, u64),
    /// How many postings the last sweep kept.
    size: u64,
}

/// Ranges to clean a first part of.
pub enum Task {
    Litter(KeyRange),
    Sweep(KeyRange),
}

impl Upkeep {
    pub fn new(signals: Arc<Signals>) -> Self {
        Self { signals, littered: Vec::new(), sweep: None, swept: (Instant::now(), 0), size: 0 }
    }

    /// Whether writes call for another sweep already.
    pub fn is_behind(&self) -> bool {
        self.signals.changes() - self.swept.1 >= MIN_CHANGES.max(self.size / 2)
    }

    /// Takes on whatever is due, and says whether anything is to be done.
    pub fn review(&mut self) -> bool {
        if self.littered.is_empty() {
            self.littered = self.signals.take_litter();
        }
        let rest = REST_PER_POSTING.mul_f64(self.size as f64).clamp(MIN_REST, MAX_REST);
        if self.sweep.is_none() && (self.is_behind() || self.swept.0.elapsed() >= rest) {
            self.swept = (Instant::now(), self.signals.changes());
            self.sweep = Some((KeyRange::all(), 0));
        }
        self.sweep.is_some() || !self.littered.is_empty()
    }

    /// One of each kind, so that neither starves the other.
    pub fn tasks(&self) -> impl Iterator<Item = Task> + use<> {
        let sweep = self.sweep.as_ref().map(|(rest, _)| Task::Sweep(rest.clone()));
        self.littered.last().cloned().map(Task::Litter).into_iter().chain(sweep)
    }

    pub fn advance(&mut self, task: Task, cut: Option<Key>, kept: u64) {
        let rest = |range: KeyRange| cut.map(|start| KeyRange { start, ..range });
        match task {
            Task::Litter(range) => {
                self.littered.pop();
                self.littered.extend(rest(range));
            }
            Task::Sweep(range) => {
                let kept = kept + self.sweep.as_ref().map_or(0, |(_, before)| *before);
                self.sweep = rest(range).map(|rest| (rest, kept));
                self.size = if self.sweep.is_some() { self.size.max(kept) } else { kept };
            }
        }
    }
}

impl Task {
    pub fn range(&self) -> &KeyRange {
        let (Self::Litter(range) | Self::Sweep(range)) = self;
        range
    }
}
