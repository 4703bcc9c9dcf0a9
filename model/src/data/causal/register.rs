//! One column of one row of a causal table.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{Clock, Dot};
use crate::Origin;
use crate::data::{Cell, Life, Stamp};
use crate::encoding::{Malformed, Reader, put_bytes, put_varint};

/// A client's write may not leave more. A join keeps any number.
pub const MAX_SIBLINGS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sibling<'a> {
    pub dot: Dot,
    /// It only puts siblings in order, and replaces none.
    pub timestamp: i64,
    pub value: &'a [u8],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Register<'a> {
    /// It covers every sibling, and all that they replaced.
    pub seen: Clock,
    /// Newest first. With none, the register is a tombstone.
    pub siblings: SmallVec<[Sibling<'a>; 2]>,
}

impl<'a> Register<'a> {
    /// The register that a cell holds, if it is of that kind.
    #[inline]
    pub fn of(cell: Cell<'a>) -> Option<Self> {
        cell.stamp.life.is_causal().then(|| Self::decode(cell.value).ok())?
    }

    /// A sibling stays unless the other side has seen it, and no longer has it.
    pub fn join(mut self, other: &Self) -> Self {
        let is_kept = |it: &Sibling| other.siblings.iter().any(|theirs| theirs.dot == it.dot);
        self.siblings.retain(|it| !other.seen.covers(it.dot) || is_kept(it));
        self.siblings.extend(other.siblings.iter().filter(|it| !self.seen.covers(it.dot)).copied());
        self.siblings.sort_unstable_by_key(|it| Reverse((it.timestamp, it.dot)));
        self.seen.add_all(&other.seen);
        self
    }

    /// Takes out what a client had seen.
    pub fn supersede(&mut self, seen: &Clock) {
        self.siblings.retain(|it| !seen.covers(it.dot));
        self.seen.add_all(seen);
    }

    /// Adds the newest sibling, under a dot that the register has not seen.
    pub fn add(&mut self, dot: Dot, now: i64, value: &'a [u8]) {
        let after = self.siblings.first().map_or(now, |it| it.timestamp.saturating_add(1));
        self.siblings.insert(0, Sibling { dot, timestamp: now.max(after), value });
        self.seen.add(dot);
    }

    /// For the cell that holds it, given the time of its last change.
    pub fn stamp(&self, timestamp: i64, accepted_at: u32) -> Stamp {
        let life = Life::Causal { accepted_at, has_siblings: !self.siblings.is_empty() };
        Stamp { timestamp, origin: Origin::CLIENT, life }
    }

    /// Adds its cell's value to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        self.seen.encode(out);
        for Sibling { dot, timestamp, value } in &self.siblings {
            let index = self.seen.position(dot.actor).expect("a clock that covers its siblings");
            put_varint(out, index as u64);
            put_varint(out, self.seen.dots()[index].sequence - dot.sequence);
            out.extend_from_slice(&timestamp.to_le_bytes());
            put_bytes(out, value);
        }
    }

    pub(in crate::data) fn decode(bytes: &'a [u8]) -> Result<Self, Malformed> {
        const UNSEEN: Malformed = Malformed("a sibling is not in its register's clock");
        let mut reader = Reader(bytes);
        let mut register = Self { seen: Clock::decode(&mut reader)?, siblings: SmallVec::new() };
        while !reader.is_empty() {
            let latest = register.seen.dots().get(reader.varint()? as usize).ok_or(UNSEEN)?;
            let sequence = latest.sequence.checked_sub(reader.varint()?).ok_or(UNSEEN)?;
            let (dot, timestamp) = (Dot { sequence, ..*latest }, reader.u64()? as i64);
            register.siblings.push(Sibling { dot, timestamp, value: reader.bytes()? });
        }
        Ok(register)
    }
}

impl<'a> Cell<'a> {
    /// The join of two causal cells of one column. Its value is kept in `buffer`.
    pub(in crate::data) fn join(self, other: Cell<'_>, buffer: &'a mut Vec<u8>) -> Self {
        let [mine, theirs] = [self, other].map(|cell| Register::of(cell).unwrap_or_default());
        let joined = mine.join(&theirs);
        buffer.clear();
        joined.encode(buffer);
        let accepted_at = self.stamp.life.accepted_at().max(other.stamp.life.accepted_at());
        let timestamp = self.stamp.timestamp.max(other.stamp.timestamp);
        let stamp = joined.stamp(timestamp, accepted_at.unwrap_or(0));
        Self { column: self.column, stamp, value: buffer }
    }
}
