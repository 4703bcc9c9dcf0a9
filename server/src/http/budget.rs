//! Keeps the large bodies of all connections, coming and going, within the node's budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::problem::{Code, Problem};

/// Of a request, or of one row in a load.
pub(super) const MAX_BODY_BYTES: usize = 16 << 20;
/// However full the node is, a request may hold this much: none can starve another.
pub(super) const ASSURED_BYTES: usize = 32 << 10;
const MIN_BYTES: usize = 2 * MAX_BODY_BYTES;

pub(super) struct Budget {
    limit: usize,
    used: Arc<AtomicUsize>,
}

/// A part of the budget, until it is dropped.
#[derive(Default)]
pub(super) struct Share(Option<(Arc<AtomicUsize>, usize)>);

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { limit: bytes.max(MIN_BYTES), used: Arc::default() }
    }

    /// Makes a share at least this large. One that is alone may outgrow the budget.
    #[inline]
    pub fn grow(&self, share: &mut Share, bytes: usize) -> Result<(), Problem> {
        if bytes <= ASSURED_BYTES {
            return Ok(());
        }
        let (used, held) = share.0.get_or_insert_with(|| (self.used.clone(), 0));
        let more = bytes.saturating_sub(*held);
        let fits = |used| more == 0 || used + more <= self.limit || used == *held;
        let relaxed = Ordering::Relaxed;
        if used.try_update(relaxed, relaxed, |used| fits(used).then_some(used + more)).is_err() {
            let cause = "this node has too many large requests in progress: try again";
            return Err(Code::Overloaded.because(cause));
        }
        *held += more;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if let Some((used, held)) = &self.0 {
            used.fetch_sub(*held, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_share_the_budget_and_each_keeps_a_little() {
        let (budget, mut first, mut second) = (Budget::new(0), Share::default(), Share::default());
        assert!(budget.grow(&mut first, 2 * MIN_BYTES).is_ok());
        assert!(budget.grow(&mut second, ASSURED_BYTES).is_ok());
        assert!(budget.grow(&mut second, ASSURED_BYTES + 1).is_err());
        drop(first);
        assert!(budget.grow(&mut second, MIN_BYTES).is_ok());
    }
}
