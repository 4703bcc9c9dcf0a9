//! What requests and the background tell each other of an index, from when it is complete.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use quoit_model::key::KeyRange;

/// Further ones are left for a later lookup, or a sweep, to find.
const MAX_LITTERED_RANGES: usize = 256;

#[derive(Default)]
pub struct Signals {
    /// Set for good before a damaged file goes. The rebuilt index has other signals.
    is_withdrawn: AtomicBool,
    /// About how many postings may have become stale since the node started.
    changes: AtomicU64,
    littered: Mutex<Vec<KeyRange>>,
}

impl Signals {
    pub fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::SeqCst);
    }

    pub fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(Ordering::SeqCst)
    }

    pub fn note_changes(&self, count: usize) {
        self.changes.fetch_add(count as u64, Ordering::Relaxed);
    }

    /// More changes than any index has postings.
    pub fn note_upheaval(&self) {
        self.changes.fetch_add(1 << 40, Ordering::Relaxed);
    }

    pub fn changes(&self) -> u64 {
        self.changes.load(Ordering::Relaxed)
    }

    /// Asks for a range of the index to be cleaned.
    pub fn note_litter(&self, range: KeyRange) {
        if let Some(mut littered) = self.littered.try_lock()
            && littered.len() < MAX_LITTERED_RANGES
            && !littered.contains(&range)
        {
            littered.push(range);
        }
    }

    pub fn take_litter(&self) -> Vec<KeyRange> {
        std::mem::take(&mut self.littered.lock())
    }
}
