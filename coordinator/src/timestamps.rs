//! The timestamps of writes.

use std::sync::atomic::Ordering::Relaxed;

use quoit_model::Origin;

use crate::{Coordinator, RequestError};

/// A client's clock may be this far ahead. It covers one that is set to its local time by mistake.
const MAX_HOURS_AHEAD: i64 = 24;
pub const MAX_MICROS_AHEAD: i64 = MAX_HOURS_AHEAD * 3_600_000_000;

impl Coordinator {
    /// A timestamp later than any that this node has given. With its origin, it is unique in the
    /// cluster.
    pub fn next_timestamp(&self) -> (i64, Origin) {
        let now = self.platform.clock.unix_micros();
        let next = |last: i64| now.max(last + 1);
        (next(self.last_timestamp.update(Relaxed, Relaxed, next)), self.origin)
    }

    /// The time, in Unix seconds, to give a delete as that of its acceptance. It is never behind
    /// what this node has promised the others, even if its clock has been set back.
    pub fn acceptance_time(&self) -> u32 {
        self.platform.clock.unix_seconds().max(self.replica.marks().opened)
    }

    /// Refuses a client's timestamp that ordinary writes could not overwrite.
    pub fn check_timestamp(&self, timestamp: i64) -> Result<(), RequestError> {
        let now = self.platform.clock.unix_micros();
        if timestamp <= now + MAX_MICROS_AHEAD {
            return Ok(());
        }
        Err(RequestError::Invalid(format!(
            "timestamp {timestamp} is more than {MAX_HOURS_AHEAD} hours in the future, so later writes could not \
             replace this one: timestamps are microseconds since 1970, and it is now {now}"
        )))
    }
}
