//! Bounds the time that long numbers take, which grows with the square of their length.
//!
//! Work is counted in steps of about a nanosecond. Each value that a statement works out has an
//! allowance, and what goes beyond that comes from one reserve for the request. So does the memory
//! for the values that are worked out before any row is read or written.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use crate::Error;

const ALLOWANCE: u64 = 2_000_000;
const RESERVE: u64 = 2_000_000_000;
/// Twice the largest write.
const MAX_COMPUTED_BYTES: usize = 64 << 20;

/// How much of it has been used.
#[derive(Default)]
pub(crate) struct Reserve {
    steps: AtomicU64,
    bytes: AtomicUsize,
}

impl Reserve {
    /// Counts a value that depends on no row, and so may be held until the request ends.
    pub fn hold(&self, value: Option<&[u8]>) -> Result<(), Error> {
        let bytes = value.map_or(0, <[u8]>::len);
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_COMPUTED_BYTES {
            return Err(Error::Invalid(format!(
                "the values that a request computes may add up to {} MiB",
                MAX_COMPUTED_BYTES >> 20
            )));
        }
        Ok(())
    }
}

pub(super) struct Effort<'a> {
    allowance: u64,
    reserve: &'a Reserve,
}

impl<'a> Effort<'a> {
    pub fn new(reserve: &'a Reserve) -> Self {
        Self { allowance: ALLOWANCE, reserve }
    }

    pub fn spend(&mut self, steps: u64) -> Result<(), Error> {
        let beyond = steps.saturating_sub(self.allowance);
        self.allowance -= steps - beyond;
        if beyond > 0 && self.reserve.steps.fetch_add(beyond, Ordering::Relaxed) + beyond > RESERVE
        {
            return Err(Error::invalid("the statement does too much arithmetic on long numbers"));
        }
        Ok(())
    }
}
