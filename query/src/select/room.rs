//! Keeps the rows that all running SELECTs hold within the node's budget.
//!
//! A result's size is known only once it is in memory, so a statement waits for as much room as it
//! has lately needed. One that is known to read little does not touch the budget at all.

use std::sync::atomic::{AtomicU32, Ordering};

use quoit_coordinator::RequestError;
use quoit_model::data::Answer;
use thread_local::ThreadLocal;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Error;

/// Below this, the limit on requests in flight is bound enough.
const SMALL_KIB: u32 = 8;
/// One full answer: what a statement that has never run is taken to read.
const FIRST_GUESS_KIB: u32 = 1024;
const LITTLE_FOUND_KIB: u32 = 64;
const FULL_PAGE_KIB: u32 = 4096;
/// Rows are held as replicas' answers, and again as the result.
const COPIES: u32 = 3;
/// So many threads get a thousandth of the budget each, and try that before what all share.
const LANES: u32 = 64;

pub(crate) struct Budget {
    kib: Semaphore,
    total_kib: u32,
    lanes: ThreadLocal<Lane>,
    lanes_taken: AtomicU32,
    lane_kib: u32,
}

#[repr(align(128))]
struct Lane(Semaphore);

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let all_kib = u32::try_from(bytes >> 10).unwrap_or(u32::MAX).max(1);
        let lane_kib = all_kib / 1024;
        let (total_kib, (lanes, lanes_taken)) = (all_kib - LANES * lane_kib, Default::default());
        Self { kib: Semaphore::new(total_kib as usize), total_kib, lanes, lanes_taken, lane_kib }
    }

    fn lane(&self) -> &Semaphore {
        let new = || {
            let has_one = self.lanes_taken.fetch_add(1, Ordering::Relaxed) < LANES;
            Lane(Semaphore::new(if has_one { self.lane_kib as usize } else { 0 }))
        };
        &self.lanes.get_or(new).0
    }
}

/// How many KiB a statement has lately read.
#[derive(Debug)]
pub(crate) struct Appetite(AtomicU32);

impl Appetite {
    /// System tables are small, and a driver that connects must not wait behind a scan.
    pub fn new(is_system: bool) -> Self {
        Self(if is_system { 0 } else { FIRST_GUESS_KIB }.into())
    }
}

/// One execution's share of the budget.
pub(crate) struct Room<'a> {
    budget: &'a Budget,
    appetite: &'a Appetite,
    permit: Option<SemaphorePermit<'a>>,
    in_lane: Option<SemaphorePermit<'a>>,
    read_bytes: usize,
}

impl<'a> Room<'a> {
    pub fn new(budget: &'a Budget, appetite: &'a Appetite) -> Self {
        Self { budget, appetite, permit: None, in_lane: None, read_bytes: 0 }
    }

    #[inline]
    pub async fn enter(&mut self) {
        let kib = self.appetite.0.load(Ordering::Relaxed);
        if kib > SMALL_KIB && self.permit.is_none() && self.in_lane.is_none() {
            self.in_lane = self.budget.lane().try_acquire_many(kib * COPIES).ok();
            if self.in_lane.is_some() {
                return;
            }
            let (budget, wanted) = (&self.budget.kib, (kib * COPIES).min(self.budget.total_kib));
            self.permit = match budget.try_acquire_many(wanted) {
                Ok(permit) => Some(permit),
                Err(_) => Box::pin(budget.acquire_many(wanted)).await.ok(),
            };
        }
    }

    /// Between two answers, keeps room for the result so far. A count, or a filter that has found
    /// little, lets others have a turn. A result that outgrows a page must find more room at once,
    /// since two that waited could wait for each other.
    pub fn keep(&mut self, result_bytes: usize) -> Result<(), Error> {
        let kib = (result_bytes >> 10) as u32;
        if kib <= LITTLE_FOUND_KIB {
            (self.permit, self.in_lane) = (None, None);
        } else if kib > FULL_PAGE_KIB {
            let held = self.permit.as_ref().map_or(0, |permit| permit.num_permits() as u32);
            let missing = (kib * 2).min(self.budget.total_kib).saturating_sub(held);
            let cause = "too many large results are being read at once: use paging, or try again";
            let mut more = self
                .budget
                .kib
                .try_acquire_many(missing)
                .map_err(|_| RequestError::Overloaded(cause.into()))?;
            self.permit.take().into_iter().for_each(|held| more.merge(held));
            self.permit = Some(more);
        }
        Ok(())
    }

    /// The appetite rises at once, and falls a little with each execution.
    #[inline]
    pub fn note(&mut self, answer: &Answer) {
        let is_first = self.read_bytes == 0;
        self.read_bytes += answer.runs.iter().map(|run| run.bytes().len()).sum::<usize>();
        let read = (self.read_bytes >> 10).min(FULL_PAGE_KIB as usize) as u32;
        let before = self.appetite.0.load(Ordering::Relaxed);
        let after = read.max(before - u32::from(is_first) * (before / 8));
        if after != before && before.max(read) > SMALL_KIB {
            self.appetite.0.store(after, Ordering::Relaxed);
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
        let (budget, appetite) = (Budget::new(10 << 20), Appetite::new(false));
        assert_eq!(admitted(&budget, &appetite), 3);
        assert_eq!(admitted(&Budget::new(1 << 10), &appetite), 1);
        (0..50).for_each(|_| Room::new(&budget, &appetite).note(&Answer::default()));
        assert_eq!(admitted(&Budget::new(1 << 10), &appetite), 100);
    }

    #[test]
    fn a_threads_lane_is_part_of_the_budget() {
        let (budget, appetite) = (Budget::new(30 << 20), Appetite(10.into()));
        let mut rooms: Vec<_> = (0..2000).map(|_| Room::new(&budget, &appetite)).collect();
        let enter = |room: &mut Room| room.enter().now_or_never();
        assert_eq!(rooms.iter_mut().map_while(enter).count(), 1024 - (LANES as usize - 1));
        assert!(rooms[0].permit.is_none() && rooms[1].permit.is_some());
    }

    #[test]
    fn one_result_may_outgrow_the_budget_but_not_two() {
        let (budget, appetite) = (Budget::new(30 << 20), Appetite::new(false));
        let [mut first, mut second] = [(); 2].map(|()| Room::new(&budget, &appetite));
        assert!(first.keep(5 << 20).is_ok() && first.keep(100 << 20).is_ok());
        assert!(second.keep(5 << 20).is_err());
        first.keep(0).unwrap();
        assert!(second.keep(5 << 20).is_ok());
    }
}
