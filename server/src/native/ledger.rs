//! Keeps what all connections hold together, in bytes or in requests, within a budget of the node's.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// One connection's account. A clone is a new, empty account with the same budget.
pub(super) struct Ledger {
    budget: usize,
    /// However full the node is, a connection may hold this much: none can starve another.
    assured: usize,
    total: Arc<AtomicUsize>,
    held: usize,
    held_by_others: usize,
}

impl Ledger {
    pub fn new(budget: usize, assured: usize) -> Self {
        Self { budget, assured, total: Arc::default(), held: 0, held_by_others: 0 }
    }

    /// Sets what this connection holds, and learns what the others do. It is done for a batch of
    /// requests, not for each.
    pub fn settle(&mut self, held: usize) {
        self.held_by_others = self.report(held);
    }

    /// Sets what this connection holds, without changing what it is allowed.
    pub fn report(&mut self, held: usize) -> usize {
        // A little goes uncounted, so that light connections do not all write to the total.
        let held = if held < self.assured / 2 { 0 } else { held };
        match std::mem::replace(&mut self.held, held) {
            before if before == held => self.total.load(Ordering::Relaxed) - held,
            before => self.total.fetch_add(held.wrapping_sub(before), Ordering::Relaxed) - before,
        }
    }

    /// How far the other connections alone are over the budget.
    pub fn overdraft(&self) -> usize {
        self.held_by_others.saturating_sub(self.budget)
    }

    pub fn is_half_spent(&self) -> bool {
        self.total.load(Ordering::Relaxed) > self.budget / 2
    }

    pub fn allows(&self, held: usize) -> bool {
        held < self.assured || held + self.held_by_others < self.budget
    }
}

impl Clone for Ledger {
    fn clone(&self) -> Self {
        Self { total: self.total.clone(), held: 0, held_by_others: 0, ..*self }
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
        let mut first = Ledger::new(1 << 20, 100);
        let mut second = first.clone();
        first.settle(1 << 20);
        second.settle(0);
        assert!(second.allows(99) && !second.allows(100));
        drop(first);
        second.settle(0);
        assert!(second.allows(1 << 19));
    }
}
