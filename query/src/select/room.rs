//! Keeps the rows that all running SELECTs hold within the node's budget.
//!
//! A result's size is known only once it is in memory, so a statement waits for as much room as it
//! has lately needed. One that is known to read little does not touch the budget at all.

use std::sync::atomic::{AtomicU32, Ordering};

use quoit_model::data::Answer;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Below this, the limit on requests in flight is bound enough.
const SMALL_KIB: u32 = 8;
/// One full answer: what a statement that has never run is taken to read.
const FIRST_GUESS_KIB: u32 = 1024;
const FULL_PAGE_KIB: u32 = 4096;
/// Rows are held as replicas' answers, and again as the result.
const COPIES: u32 = 3;

pub(crate) struct Budget {
    kib: Semaphore,
    total_kib: u32,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let total_kib = u32::try_from(bytes >> 10).unwrap_or(u32::MAX).max(1);
        Self { kib: Semaphore::new(total_kib as usize), total_kib }
    }
}

/// How many KiB a statement has lately read.
#[derive(Debug)]
pub(crate) struct Appetite(AtomicU32);

impl Default for Appetite {
    fn default() -> Self {
        Self(FIRST_GUESS_KIB.into())
    }
}

/// One execution's share of the budget.
pub(crate) struct Room<'a> {
    budget: &'a Budget,
    appetite: &'a Appetite,
    permit: Option<SemaphorePermit<'a>>,
    read_bytes: usize,
}

impl<'a> Room<'a> {
    pub fn new(budget: &'a Budget, appetite: &'a Appetite) -> Self {
        Self { budget, appetite, permit: None, read_bytes: 0 }
    }

    #[inline]
    pub async fn enter(&mut self) {
        let kib = self.appetite.0.load(Ordering::Relaxed);
        if kib > SMALL_KIB && self.permit.is_none() {
            let (budget, wanted) = (&self.budget.kib, (kib * COPIES).min(self.budget.total_kib));
            self.permit = match budget.try_acquire_many(wanted) {
                Ok(permit) => Some(permit),
                Err(_) => Box::pin(budget.acquire_many(wanted)).await.ok(),
            };
        }
    }

    /// Lets others have a turn, while nothing is held.
    pub fn leave(&mut self) {
        self.permit = None;
    }

    /// The appetite rises at once, and falls a little with each execution.
    #[inline]
    pub fn note(&mut self, answer: &Answer) {
        let is_first = self.read_bytes == 0;
        self.read_bytes += answer.runs.iter().map(|run| run.bytes().len()).sum::<usize>();
        let read = (self.read_bytes >> 10).min(FULL_PAGE_KIB as usize) as u32;
        let before = self.appetite.0.load(Ordering::Relaxed);
        if before.max(read) > SMALL_KIB {
            self.appetite
                .0
                .store(read.max(before - u32::from(is_first) * (before / 8)), Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// How many executions get in at once, up to a hundred.
    fn admitted(budget: &Budget, appetite: &Appetite) -> usize {
        let mut rooms: Vec<_> = (0..100).map(|_| Room::new(budget, appetite)).collect();
        rooms.iter_mut().map_while(|room| room.enter().now_or_never()).count()
    }

    #[test]
    fn large_reads_take_turns_and_small_ones_do_not() {
        let (budget, appetite) = (Budget::new(10 << 20), Appetite::default());
        assert_eq!(admitted(&budget, &appetite), 3);
        assert_eq!(admitted(&Budget::new(1 << 10), &appetite), 1);
        (0..50).for_each(|_| Room::new(&budget, &appetite).note(&Answer::default()));
        assert_eq!(admitted(&Budget::new(1 << 10), &appetite), 100);
    }
}
