//! Ballots, and what is proposed at them.

use quoit_model::Origin;
use quoit_model::data::Mutation;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

const MICROS: i64 = 1_000_000;
/// A lineage names the writes that are no further behind its newest than this. It outlasts any
/// request.
const LINEAGE_MICROS: i64 = 10 * MICROS;

/// Unix microseconds. It is also the timestamp of the write that is first proposed at it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BallotNumber(pub i64);

impl BallotNumber {
    /// Below every round's.
    pub const NONE: Self = Self(0);

    /// The highest of those before a time in Unix seconds.
    pub fn last_before(seconds: u32) -> Self {
        Self((i64::from(seconds) * MICROS - 1).max(0))
    }

    pub fn seconds(self) -> u32 {
        (self.0 / MICROS).clamp(0, u32::MAX.into()) as u32
    }

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// Whose votes count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Cluster,
    Datacenter,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub ballot: BallotNumber,
    pub scope: Scope,
    /// It includes this proposal's own write.
    pub lineage: Lineage,
    /// An empty one writes nothing, but supersedes all lower ballots.
    pub mutation: Mutation,
}

impl Proposal {
    pub fn is_write(&self) -> bool {
        !self.mutation.run.is_empty()
    }

    /// When the cluster took its write, however often that has been proposed since.
    pub fn accepted_at(&self) -> u32 {
        self.lineage.newest().seconds()
    }
}

/// The proposal with the highest ballot that an acceptor has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latest {
    pub proposal: Proposal,
    pub is_committed: bool,
    /// It came with a range that moved, and was not accepted here.
    pub is_copy: bool,
}

impl Latest {
    /// Whether it is a write that may have been decided, and is not applied here.
    pub fn is_unfinished(&self) -> bool {
        !self.is_committed && self.proposal.is_write()
    }
}

/// The last write of each coordinator in the chain that leads to a proposal, by the ballot at which
/// it was first proposed. From it, one that was outbid learns whether others finished its write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage(SmallVec<[(Origin, BallotNumber); 2]>);

impl Lineage {
    pub fn push(&mut self, origin: Origin, ballot: BallotNumber) {
        self.0.retain(|(other, older)| *other != origin && Self::reaches(ballot, *older));
        self.0.push((origin, ballot));
    }

    pub fn last_of(&self, origin: Origin) -> Option<BallotNumber> {
        self.0.iter().find(|(other, _)| *other == origin).map(|&(_, ballot)| ballot)
    }

    /// Whether a write at `ballot` is too recent to have been left out for its age.
    pub fn would_name(&self, ballot: BallotNumber) -> bool {
        Self::reaches(self.newest(), ballot)
    }

    fn newest(&self) -> BallotNumber {
        self.0.last().map_or(BallotNumber::NONE, |&(_, ballot)| ballot)
    }

    fn reaches(newest: BallotNumber, older: BallotNumber) -> bool {
        newest.0.saturating_sub(older.0) <= LINEAGE_MICROS
    }
}
