//! All that is known of one cell, and what a read of it may therefore return.

use quoit_model::data::Life;

use super::{Span, WriteId, reach::Reach};

#[derive(Clone, Debug, Default)]
pub struct CellHistory {
    /// Every write that may have been applied.
    pub versions: Vec<Version>,
    pub proofs: Vec<Proof>,
}

#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub write: WriteId,
    /// No two writes have the same.
    pub timestamp: i64,
    pub life: Life,
    pub accepted_at: u32,
}

/// An acknowledgement or an answer, which shows that some replicas hold nothing older than this.
#[derive(Clone, Copy, Debug)]
pub struct Proof {
    pub timestamp: i64,
    pub reach: Reach,
    pub span: Span,
}

impl Version {
    fn dead_since(&self) -> Option<u32> {
        match self.life {
            Life::Forever | Life::Causal { .. } => None,
            Life::Expiring { at, .. } | Life::Expired { at, .. } => Some(at),
            Life::Deleted { accepted_at } => Some(accepted_at),
        }
    }

    fn is_dead(&self, clock: u32) -> bool {
        matches!(self.life, Life::Deleted { .. }) || self.dead_since().is_some_and(|at| at <= clock)
    }

    pub fn may_be_purged(&self, horizon: u32, grace: u32) -> bool {
        self.dead_since().is_some_and(|since| since + grace < horizon)
    }

    /// Whether this covers `other`, but may have been purged before `other` was written.
    fn may_have_missed(&self, other: &Self, grace: u32) -> bool {
        self.timestamp > other.timestamp && self.may_be_purged(other.accepted_at, grace)
    }
}

/// What a read of a cell is held to.
#[derive(Clone, Copy)]
pub struct Terms {
    /// The latest timestamp that it is sure to meet.
    pub floor: Option<i64>,
    /// The latest that any node's clock has read.
    pub clock: u32,
    pub grace: u32,
}

impl CellHistory {
    pub fn version(&self, write: WriteId) -> Option<&Version> {
        self.versions.iter().find(|version| version.write == write)
    }

    /// Returns the timestamp that the read's replicas are now known to have reached, if any.
    pub fn judge(&self, seen: Option<WriteId>, terms: Terms) -> Result<Option<i64>, &'static str> {
        let Terms { floor, clock, grace } = terms;
        let recent = || self.versions.iter().filter(|version| Some(version.timestamp) >= floor);
        let Some(write) = seen else {
            let causes = recent().filter(|version| version.is_dead(clock));
            return match (floor, causes.map(|version| version.timestamp).min()) {
                (None, _) => Ok(None),
                (Some(_), None) => Err("a value was lost"),
                (Some(_), earliest_cause) => Ok(earliest_cause),
            };
        };
        let version =
            self.version(write).ok_or("it holds a write that was refused, or not its own")?;
        if Some(version.timestamp) >= floor || recent().any(|it| it.may_have_missed(version, grace))
        {
            Ok(Some(version.timestamp))
        } else if recent().any(|it| Some(it.timestamp) == floor && it.is_dead(clock)) {
            Err("a deleted value returned")
        } else {
            Err("it went back to an older value")
        }
    }

    /// Whether a write came after the tombstone that covers it may have been purged.
    pub fn has_late_write(&self, grace: u32) -> bool {
        let is_late = |write| self.versions.iter().any(|it| it.may_have_missed(write, grace));
        self.versions.iter().any(|it| !matches!(it.life, Life::Deleted { .. }) && is_late(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Write 1 puts, 2 deletes, 3 puts too late at an old timestamp, and 4 puts until second 900.
    fn judge(seen: Option<WriteId>, floor: Option<i64>) -> Result<Option<i64>, &'static str> {
        let versions = [
            (1, 10, Life::Forever, 100),
            (2, 20, Life::Deleted { accepted_at: 200 }, 200),
            (3, 15, Life::Forever, 400),
            (4, 30, Life::Expiring { ttl: 400, at: 900 }, 500),
        ];
        let versions = versions.map(|(write, timestamp, life, accepted_at)| Version {
            write,
            timestamp,
            life,
            accepted_at,
        });
        let cell = CellHistory { versions: versions.into(), proofs: Vec::new() };
        cell.judge(seen, Terms { floor, clock: 800, grace: 100 })
    }

    #[test]
    fn allows_what_is_no_older_than_the_floor_and_a_late_write() {
        assert_eq!(judge(None, None), Ok(None));
        assert_eq!(judge(None, Some(10)), Ok(Some(20)));
        assert_eq!(judge(Some(4), Some(10)), Ok(Some(30)));
        assert_eq!(judge(Some(3), Some(20)), Ok(Some(15)));
    }

    #[test]
    fn names_each_way_to_be_wrong() {
        assert_eq!(judge(Some(1), Some(20)), Err("a deleted value returned"));
        assert_eq!(judge(Some(3), Some(30)), Err("it went back to an older value"));
        assert_eq!(judge(None, Some(30)), Err("a value was lost"));
        assert!(judge(Some(9), None).is_err());
    }
}
