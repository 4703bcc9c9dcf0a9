//! What a proposer asks, and what an acceptor answers.

use quoit_model::data::{Answer, ReadRequest};
use quoit_model::{Generation, Token};
use serde::{Deserialize, Serialize};

use super::{BallotNumber, Latest, Proposal};

/// The largest write that may be proposed: Cassandra's default limit on any write.
pub const MAX_PROPOSAL_BYTES: usize = 16 << 20;
/// With a proposal, they are well within the 64 MiB of a message.
pub(super) const MAX_REPORTED_BYTES: usize = 32 << 20;

/// What rounds are about. Partitions that share a token share their rounds too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    pub table: Generation,
    pub token: Token,
}

impl Subject {
    /// There is none unless the read lies within one partition.
    pub fn of(read: &ReadRequest) -> Option<Self> {
        Some(Self { table: read.generation, token: read.single_token()? })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Read, if no write is under way. It changes nothing.
    Peek(Subject, ReadRequest),
    /// Promise to accept no lower ballot, and read.
    Prepare(Subject, BallotNumber, ReadRequest),
    Propose(Subject, Proposal),
    Commit(Subject, Proposal, Assent),
}

/// How many of the voters accepted a proposal that is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Assent {
    /// The others may need its write from whoever has the commit.
    Majority,
    /// One that misses the commit still has the write, so the state need not keep it.
    All,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vote {
    /// To a peek: nothing was promised after the proposal of this ballot, which the rows hold.
    Quiet(BallotNumber, Answer),
    Promised(Report),
    /// Accepted, or committed.
    Done,
    /// Another round is in the way. It takes a ballot above this one.
    Outbid(BallotNumber),
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub latest: Option<Latest>,
    /// There are none if they might not fit a message beside a proposal.
    pub rows: Option<Answer>,
}
