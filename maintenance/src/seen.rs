//! The ids of the writes that have lately arrived here. Nearly all that peers list are among them,
//! and then nothing need be read. Forgetting one only costs a comparison.

use std::time::Duration;

use quoit_model::data::Fingerprint;
use quoit_storage::{Arrival, Sequence, Storage};
use rustc_hash::FxHashSet;
use tokio::time::Instant;

/// Longer than a healthy peer takes to list a write, and short enough that the sets stay in the
/// processor's cache.
const USUAL_LIFE: Duration = Duration::from_secs(4);
/// In two sets that may each be half empty.
const BYTES_PER_ID: usize = 2 * 2 * 9;

pub struct Seen {
    newer: FxHashSet<u64>,
    older: FxHashSet<u64>,
    capacity: usize,
    turned: Instant,
    /// No id in `older` and in `newer` arrived before these.
    starts: [Sequence; 2],
    through: Sequence,
}

impl Seen {
    pub fn new(from: Sequence, memory_bytes: usize) -> Self {
        let (newer, older) = Default::default();
        let capacity = (memory_bytes / BYTES_PER_ID).clamp(1 << 10, 4 << 20);
        Self { newer, older, capacity, turned: Instant::now(), starts: [from; 2], through: from }
    }

    /// Takes in what has arrived since the last call. It may wait for the disk.
    pub fn refresh(&mut self, storage: &Storage) {
        let end = storage.arrivals_end();
        while self.through < end {
            let page = storage.arrivals(self.through, end);
            for arrival in page.iter().flat_map(|page| page.iter()) {
                if self.newer.len() >= self.capacity {
                    self.turn();
                }
                self.newer.insert(u64::from_le_bytes(arrival.id));
            }
            self.through = page.map_or(end, |page| page.next);
        }
    }

    /// Forgets the writes that have been dropped, so that they are fetched if their range returns.
    pub fn forget(&mut self, storage: &Storage, is_dropped: impl Fn(&Arrival) -> bool) {
        self.refresh(storage);
        let mut from = self.starts[0];
        while from < self.through {
            let Some(page) = storage.arrivals(from, self.through) else {
                self.newer.clear();
                return self.older.clear();
            };
            for id in page.iter().filter(&is_dropped).map(|it| u64::from_le_bytes(it.id)) {
                self.newer.remove(&id);
                self.older.remove(&id);
            }
            from = page.next;
        }
    }

    pub fn contains(&self, id: Fingerprint) -> bool {
        let id = u64::from_le_bytes(id);
        self.newer.contains(&id) || self.older.contains(&id)
    }

    /// Forgets the older ids, if they have had their time. Call it only while no peer is behind.
    pub fn age(&mut self) {
        if self.turned.elapsed() >= USUAL_LIFE {
            self.turn();
        }
    }

    fn turn(&mut self) {
        std::mem::swap(&mut self.newer, &mut self.older);
        self.newer.clear();
        self.newer.shrink_to(self.older.len());
        self.newer.reserve(self.older.len());
        (self.turned, self.starts) = (Instant::now(), [self.starts[1], self.through]);
    }
}
