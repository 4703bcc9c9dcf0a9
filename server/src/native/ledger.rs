//! Keeps the requests and unsent replies of all connections together within the node's budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// However full the node is, a connection may hold this much: none can starve another.
const ASSURED_BYTES: usize = 32 << 10;

/// Less goes uncounted, so that light connections do not all write to the total.
const GRAIN_BYTES: usize = 16 << 10;

/// One connection's account. A clone is a new, empty account with the same budget.
pub(super) struct Ledger {
    budget: usize,
    total: Arc<AtomicUsize>,
    held: usize,
    held_by_others: usize,
}

impl Ledger {
    pub fn new(budget: usize) -> Self {
        Self { budget, total: Arc::default(), held: 0, held_by_others: 0 }
    }

    /// Sets what this connection holds, and learns what the others do. It is done for a batch of
    /// requests, not for each.
    pub fn settle(&mut self, held: usize) {
        self.held_by_others = self.report(held);
    }

    /// Sets what this connection holds, without changing what it is allowed.
    pub fn report(&mut self, held: usize) -> usize {
        let held = if held < GRAIN_BYTES { 0 } else { held };
        match std::mem::replace(&mut self.held, held) {
            before if before == held => self.total.load(Ordering::Relaxed) - held,
            before => self.total.fetch_add(held.wrapping_sub(before), Ordering::Relaxed) - before,
        }
    }

    pub fn allows(&self, held: usize) -> bool {
        held < ASSURED_BYTES || held + self.held_by_others < self.budget
    }
}

impl Clone for Ledger {
    fn clone(&self) -> Self {
        Self { budget: self.budget, total: self.total.clone(), held: 0, held_by_others: 0 }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.settle(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_share_the_budget_and_each_keeps_a_little() {
        let mut first = Ledger::new(1 << 20);
        let mut second = first.clone();
        first.settle(1 << 20);
        second.settle(0);
        assert!(second.allows(ASSURED_BYTES - 1) && !second.allows(ASSURED_BYTES));
        drop(first);
        second.settle(0);
        assert!(second.allows(1 << 19));
    }
}
