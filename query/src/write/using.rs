//! When a write happens and how long it lasts: USING TIMESTAMP and TTL, or their defaults.

use quoit_coordinator::{Ballot, Coordinator};
use quoit_cql_lite::MAX_TTL;
use quoit_cql_lite::plan::{Term, Write};
use quoit_model::Origin;
use quoit_model::data::{Deletion, Life, Stamp};

use crate::Error;
use crate::binding::Bindings;

/// Microseconds, and who chose them.
pub(crate) type Timestamp = (i64, Origin);

#[inline]
pub(super) fn of_client(timestamp: i64) -> Timestamp {
    (timestamp, Origin::CLIENT)
}

/// Counters are stamped by nodes, so a delete of one must not go by a client's clock.
#[inline]
pub(super) fn default(plan: &Write, of_request: Option<Timestamp>) -> Option<Timestamp> {
    of_request.filter(|_| !plan.table.has_counters())
}

/// What a statement's cells and deletions are stamped with.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub stamp: Stamp,
    /// Unix seconds.
    pub now: u32,
    pub accepted_at: u32,
}

impl Moment {
    #[inline]
    pub fn new(
        plan: &Write,
        bindings: &Bindings,
        default: Option<Timestamp>,
    ) -> Result<Self, Error> {
        let now = bindings.surroundings.unix_seconds();
        let accepted_at = bindings.surroundings.acceptance_time();
        let (timestamp, origin) = timestamp(&plan.timestamp, bindings, default)?;
        Ok(Self {
            stamp: Stamp { timestamp, origin, life: life(plan, bindings, now)? },
            now,
            accepted_at,
        })
    }

    pub fn restamp(&mut self, timestamp: i64, ballot: Ballot) {
        self.stamp = Stamp { timestamp, origin: ballot.origin, ..self.stamp };
        self.accepted_at = ballot.accepted_at;
    }

    #[inline]
    pub fn check(&self, coordinator: &Coordinator) -> Result<(), Error> {
        // Hardly any is ahead of the time that was read already.
        let is_ahead = self.stamp.timestamp / 1_000_000 > i64::from(self.now);
        if is_ahead && self.stamp.origin == Origin::CLIENT {
            coordinator.check_timestamp(self.stamp.timestamp)?;
        }
        Ok(())
    }

    #[inline]
    pub fn deletion(&self) -> Deletion {
        Deletion { timestamp: self.stamp.timestamp, accepted_at: self.accepted_at }
    }

    /// The stamp and the bytes that store a value, or a null.
    #[inline]
    pub fn stamped<'v>(&self, value: Option<&'v [u8]>) -> (Stamp, &'v [u8]) {
        match value {
            Some(value) => (self.stamp, value),
            None => {
                let life = Life::Deleted { accepted_at: self.accepted_at };
                (Stamp { life, ..self.stamp }, &[])
            }
        }
    }
}

#[inline]
pub(super) fn timestamp(
    option: &Option<Term>,
    bindings: &Bindings,
    default: Option<Timestamp>,
) -> Result<Timestamp, Error> {
    let given = bindings.given(option).map(|term| bindings.number(term, "TIMESTAMP"));
    match given.transpose()?.map(i64::from_be_bytes).map(of_client).or(default) {
        Some((i64::MIN, _)) => {
            Err(Error::Invalid(format!("a timestamp must be greater than {}", i64::MIN)))
        }
        Some(timestamp) => Ok(timestamp),
        None => Ok(bindings.surroundings.next_timestamp()),
    }
}

#[inline]
fn life(plan: &Write, bindings: &Bindings, now: u32) -> Result<Life, Error> {
    let seconds = match bindings.given(&plan.ttl) {
        None => plan.table.options.default_time_to_live as i32,
        Some(term) => {
            let bytes = bindings.evaluate(term, None)?;
            bytes.and_then(|bytes| bytes[..].try_into().ok()).map_or(0, i32::from_be_bytes)
        }
    };
    match u32::try_from(seconds) {
        Ok(0) => Ok(Life::Forever),
        Ok(ttl @ ..=MAX_TTL) => match now.checked_add(ttl) {
            Some(at) => Ok(Life::Expiring { ttl, at }),
            None => Err(Error::invalid("the TTL would end after the year 2106")),
        },
        _ => {
            Err(Error::Invalid(format!("a TTL must be from 0 to {MAX_TTL} seconds, not {seconds}")))
        }
    }
}
