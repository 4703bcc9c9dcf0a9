//! Version vectors.

use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::encoding::{Malformed, Reader, put_varint};

/// A replica, for as long as it has forgotten nothing that it wrote. It is drawn at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Actor(pub u64);

/// The name of one write. An actor's sequence only rises, whatever row it writes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dot {
    pub actor: Actor,
    pub sequence: u64,
}

/// The latest dot of each actor, which stands for all its earlier ones in the same column.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock(SmallVec<[Dot; 3]>);

impl Clock {
    /// Ascending by actor.
    pub fn dots(&self) -> &[Dot] {
        &self.0
    }

    /// It is 0 for an actor that has not been seen.
    pub fn sequence_of(&self, actor: Actor) -> u64 {
        self.position(actor).map_or(0, |index| self.0[index].sequence)
    }

    pub fn covers(&self, dot: Dot) -> bool {
        dot.sequence <= self.sequence_of(dot.actor)
    }

    pub fn add(&mut self, dot: Dot) {
        match self.position(dot.actor) {
            Ok(index) => self.0[index] = self.0[index].max(dot),
            Err(index) => self.0.insert(index, dot),
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.0.iter().for_each(|&dot| self.add(dot));
    }

    pub(super) fn position(&self, actor: Actor) -> Result<usize, usize> {
        self.0.binary_search_by_key(&actor, |dot| dot.actor)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        put_varint(out, self.0.len() as u64);
        for dot in &self.0 {
            out.extend_from_slice(&dot.actor.0.to_le_bytes());
            put_varint(out, dot.sequence);
        }
    }

    pub(super) fn decode(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut clock = Self::default();
        for _ in 0..reader.varint()? {
            let dot = Dot { actor: Actor(reader.u64()?), sequence: reader.varint()? };
            if clock.0.last().is_some_and(|last| last.actor >= dot.actor) {
                return Err(Malformed("a clock's actors are out of order"));
            }
            clock.0.push(dot);
        }
        Ok(clock)
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dots = self.0.iter().map(|dot| format!("{:016x}: {}", dot.actor.0, dot.sequence));
        write!(f, "{{{}}}", dots.collect::<Vec<_>>().join(", "))
    }
}
