//! Bounds the time that long numbers take, which grows with the square of their length.
//!
//! Work is counted in steps of about a nanosecond. Each value that a statement works out has an
//! allowance, and what goes beyond that comes from one reserve for the request.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;

const ALLOWANCE: u64 = 2_000_000;
const RESERVE: u64 = 2_000_000_000;

/// How much of it has been used.
#[derive(Default)]
pub(crate) struct Reserve(AtomicU64);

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
        if beyond > 0 && self.reserve.0.fetch_add(beyond, Ordering::Relaxed) + beyond > RESERVE {
            return Err(Error::invalid("the statement does too much arithmetic on long numbers"));
        }
        Ok(())
    }
}
