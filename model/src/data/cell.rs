//! Cells, deletions, and which of two wins.

use std::cmp::Reverse;

use crate::Origin;
use crate::encoding::{Malformed, Reader, put_varint};
use crate::schema::ColumnId;

/// One column's value in one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub column: ColumnId,
    pub stamp: Stamp,
    /// Empty when the cell is expired or deleted, except that a Paxos commit's tombstone keeps one.
    pub value: &'a [u8],
}

/// When a cell was written, and how long it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// Microseconds, by convention.
    pub timestamp: i64,
    pub origin: Origin,
    pub life: Life,
}

/// Times are Unix seconds, by the clock of the node that accepted the write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Forever,
    Expiring {
        ttl: u32,
        at: u32,
    },
    /// An expiring cell whose value has been let go. It wins and loses just as it did before.
    Expired {
        ttl: u32,
        at: u32,
    },
    Deleted {
        accepted_at: u32,
    },
    /// The value is a [`Register`](super::Register). Two such cells are joined, and neither loses.
    Causal {
        accepted_at: u32,
        has_siblings: bool,
    },
}

impl Life {
    #[inline]
    pub fn is_causal(self) -> bool {
        matches!(self, Self::Causal { .. })
    }

    /// When the cluster took the delete, or the register's last change.
    pub(super) fn accepted_at(self) -> Option<u32> {
        match self {
            Self::Deleted { accepted_at } | Self::Causal { accepted_at, .. } => Some(accepted_at),
            _ => None,
        }
    }
}

/// Removes every cell in its span whose timestamp is no later than its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deletion {
    pub timestamp: i64,
    /// Unix seconds when the cluster took the delete, whatever its timestamp says.
    pub accepted_at: u32,
}

impl Cell<'_> {
    /// Whether the cell has a value at `now`, in Unix seconds.
    #[inline]
    pub fn is_live(&self, now: u32) -> bool {
        self.stamp.is_live(now)
    }

    /// Of two versions of a cell, the one with the greater rank wins.
    ///
    /// Where nodes chose the same timestamp, the origin settles every column the same way, so
    /// two writes never mix. Clients' timestamps share one origin, and tie as in Cassandra:
    /// a delete beats a value with a TTL, which beats one without, and then the greater value wins.
    pub(super) fn rank(&self) -> impl Ord {
        let life = match self.stamp.life {
            Life::Forever => (0, 0, Reverse(0), false),
            Life::Expiring { ttl, at } => (1, at, Reverse(ttl), false),
            Life::Expired { ttl, at } => (1, at, Reverse(ttl), true),
            Life::Deleted { accepted_at } => (2, accepted_at, Reverse(0), false),
            Life::Causal { accepted_at, .. } => (3, accepted_at, Reverse(0), false),
        };
        // No column has both sorts. Putting registers above the rest keeps the merge's laws anyway.
        let Stamp { timestamp, origin, .. } = self.stamp;
        (self.stamp.life.is_causal(), timestamp, Reverse(origin), life, self.value)
    }

    /// The cell without its value, if that has expired.
    pub(super) fn expire(self, now: u32) -> Self {
        match self.stamp.life {
            Life::Expiring { ttl, at } if at <= now => {
                let stamp = Stamp { life: Life::Expired { ttl, at }, ..self.stamp };
                Self { stamp, value: &[], ..self }
            }
            _ => self,
        }
    }
}

const FOREVER: u8 = 0;
const EXPIRING: u8 = 1;
const EXPIRED: u8 = 2;
const DELETED: u8 = 3;
const SIBLINGS: u8 = 4;
const NO_SIBLINGS: u8 = 5;

impl Stamp {
    #[inline]
    pub(super) fn is_live(&self, now: u32) -> bool {
        match self.life {
            Life::Forever => true,
            Life::Expiring { at, .. } => now < at,
            Life::Expired { .. } | Life::Deleted { .. } => false,
            Life::Causal { has_siblings, .. } => has_siblings,
        }
    }

    pub(super) fn has_value(&self) -> bool {
        matches!(self.life, Life::Forever | Life::Expiring { .. })
    }

    #[inline]
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        let (kind, time, ttl) = match self.life {
            Life::Forever => (FOREVER, None, None),
            Life::Expiring { ttl, at } => (EXPIRING, Some(at), Some(ttl)),
            Life::Expired { ttl, at } => (EXPIRED, Some(at), Some(ttl)),
            Life::Deleted { accepted_at } => (DELETED, Some(accepted_at), None),
            Life::Causal { accepted_at, has_siblings: true } => (SIBLINGS, Some(accepted_at), None),
            Life::Causal { accepted_at, .. } => (NO_SIBLINGS, Some(accepted_at), None),
        };
        put_varint(out, u64::from(self.origin.0) << 3 | u64::from(kind));
        out.extend_from_slice(&self.timestamp.to_le_bytes());
        if let Some(time) = time {
            out.extend_from_slice(&time.to_le_bytes());
        }
        if let Some(ttl) = ttl {
            put_varint(out, ttl.into());
        }
    }

    #[inline(always)]
    pub(super) fn decode(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let head = reader.varint()?;
        let timestamp = reader.u64()? as i64;
        let life = match head as u8 & 7 {
            FOREVER => Life::Forever,
            EXPIRING => Life::Expiring { at: reader.u32()?, ttl: reader.varint32()? },
            EXPIRED => Life::Expired { at: reader.u32()?, ttl: reader.varint32()? },
            DELETED => Life::Deleted { accepted_at: reader.u32()? },
            kind @ (SIBLINGS | NO_SIBLINGS) => {
                Life::Causal { accepted_at: reader.u32()?, has_siblings: kind == SIBLINGS }
            }
            _ => return Err(Malformed("a cell is of an unknown kind")),
        };
        Ok(Self { timestamp, origin: Origin((head >> 3) as u32), life })
    }
}
