//! The newest version of each cell that the server has acknowledged.
//!
//! A reader takes a cell's floor *before* it sends its read, and a writer raises it only *after*
//! its answer. So a read below its floor has missed a write that ended before it began, whatever
//! else was in flight. A write that failed raises nothing, and may be seen or not.
//!
//! A ledger is bounded, and a cell may push another out. That can hide a fault, but not invent one.

use std::sync::{Mutex, MutexGuard};

/// Of 16 bytes each.
const MOST_SLOTS: u64 = 1 << 22;

pub struct Ledger {
    cells: u64,
    /// A cell and its version, or 0 for no version. Empty until the first write.
    slots: Mutex<Vec<(u64, u64)>>,
}

impl Ledger {
    /// For cells that are numbered from 0, mostly below `cells`.
    pub fn new(cells: u64) -> Self {
        Self { cells, slots: Mutex::default() }
    }

    /// 0 if no write is remembered.
    pub fn floor(&self, cell: u64) -> u64 {
        let slot = self.slots().get(self.index(cell)).copied();
        slot.filter(|&(held, _)| held == cell).map_or(0, |(_, version)| version)
    }

    pub fn raise(&self, cell: u64, version: u64) {
        self.change(cell, |floor| floor.max(version));
    }

    pub fn add_one(&self, cell: u64) {
        self.change(cell, |floor| floor + 1);
    }

    /// Whether two cells below `cells` may share a slot.
    pub fn may_forget(&self) -> bool {
        self.cells > MOST_SLOTS
    }

    /// Up to `most` of the written cells, evenly spread.
    pub fn sample(&self, most: usize) -> Vec<u64> {
        let slots = self.slots();
        let written = || slots.iter().filter(|(_, version)| *version > 0).map(|(cell, _)| *cell);
        let step = written().count().div_ceil(most.max(1));
        written().step_by(step.max(1)).take(most).collect()
    }

    fn change(&self, cell: u64, next: impl FnOnce(u64) -> u64) {
        let mut slots = self.slots();
        if slots.is_empty() {
            *slots = vec![(0, 0); self.cells.min(MOST_SLOTS) as usize];
        }
        let slot = &mut slots[self.index(cell)];
        *slot = (cell, next(if slot.0 == cell { slot.1 } else { 0 }));
    }

    fn index(&self, cell: u64) -> usize {
        (cell % self.cells.min(MOST_SLOTS)) as usize
    }

    fn slots(&self) -> MutexGuard<'_, Vec<(u64, u64)>> {
        self.slots.lock().expect("no holder panics")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_floor_is_never_above_what_its_own_cell_had_acknowledged() {
        let ledger = Ledger::new(10);
        ledger.raise(3, 50);
        ledger.raise(3, 40);
        assert_eq!([3, 4, 13].map(|cell| ledger.floor(cell)), [50, 0, 0]);
        ledger.raise(13, 20);
        assert_eq!([3, 13].map(|cell| ledger.floor(cell)), [0, 20]);
    }

    #[test]
    fn a_sample_is_spread_over_the_written_cells() {
        let ledger = Ledger::new(100);
        assert_eq!(ledger.sample(5), [0; 0]);
        (0..10).for_each(|cell| ledger.add_one(10 * cell));
        assert_eq!(ledger.sample(5), [0, 20, 40, 60, 80]);
        assert_eq!([0, 99].map(|most| ledger.sample(most).len()), [0, 10]);
    }
}
