//! The Paxos proposer: conditional writes and serial reads, with no leader.
//!
//! A `round` takes a quorum's promises with their rows, proposes a write or nothing, and commits it.
//! On top of what [acceptors](quoit_replica::paxos) guarantee, it keeps these:
//!
//! 1. Nothing new is proposed until the latest write that the promises show is decided, and applied
//!    on a quorum. So a proposal vouches for all writes before it, and acceptors need keep only one.
//! 2. Rows count only if they were read after that was so. Then they hold every earlier write, and
//!    if they hold a later one, the round is outbid.
//! 3. No result is given until a proposal at the ballot of its rows is decided, even if nothing is
//!    written. So what a minority accepted earlier has by then been finished, or never will be. Only
//!    a read that finds a whole quorum quiet, and alike, does without.
//! 4. A write that was proposed is in doubt until a later round finds it in the lineage, or
//!    supersedes it. Meanwhile the only error is a timeout.
//! 5. A node runs one round at a time for a partition (`line`), so a lineage needs only its last
//!    write.
//! 6. A round has one set of voters, which is joint while replicas move. It then holds a quorum of
//!    those that are sure to have the rows, so a new replica's can only make them differ.

mod backoff;
mod canvass;
mod contest;
mod electorate;
mod finisher;
mod line;
mod retry;
mod round;
mod rows;
mod survey;
mod tally;

use std::sync::Arc;

use quoit_model::data::{Answer, Mutation, ReadRequest};
use quoit_model::{Consistency, Origin};
use quoit_replica::paxos::{BallotNumber, Scope, Subject};

use crate::exchange::Operation;
use crate::{Coordinator, RequestError};
use contest::Contest;
use line::Lines;

#[derive(Default)]
pub(crate) struct Proposer {
    lines: Lines,
}

/// What a conditional write stamps its cells and deletions with. Each write to a partition gets a
/// later timestamp than the one before, whatever the clocks say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ballot {
    pub timestamp: i64,
    pub origin: Origin,
    /// In Unix seconds.
    pub accepted_at: u32,
}

impl Coordinator {
    pub(crate) fn start_proposer(self: &Arc<Self>) {
        self.run_until_shutdown(self.clone().finish_overdue_proposals());
    }

    /// Shows `decide` the rows of `read`, which lie in one partition, and writes the mutation that
    /// it returns, if any, with no other conditional write in between. It returns once the write is
    /// on as many replicas as `commit` asks for.
    ///
    /// `decide` may be called several times, and the result is that of the call which took effect.
    /// Only after [`RequestError::WriteTimeout`] or [`RequestError::WriteFailure`] may the write be
    /// applied in spite of an error.
    pub async fn write_if<T>(
        &self,
        read: &ReadRequest,
        serial: Consistency,
        commit: Consistency,
        mut decide: impl FnMut(&Answer, Ballot) -> (Option<Mutation>, T),
    ) -> Result<T, RequestError> {
        if matches!(commit, Consistency::Any | Consistency::Serial | Consistency::LocalSerial) {
            return Err(RequestError::Invalid(format!(
                "a conditional write cannot be committed at consistency {commit}: use a level \
                 such as QUORUM, and set the serial consistency apart"
            )));
        }
        let levels = (scope_of(serial)?, Some(commit));
        Contest::new(self, Operation::Write, read, levels)?.run(&mut decide).await
    }

    /// Reads rows that hold every conditional write that has been decided, and settles any that is
    /// under way.
    pub(crate) async fn read_serially(
        &self,
        read: &ReadRequest,
        serial: Consistency,
    ) -> Result<Answer, RequestError> {
        let mut contest = Contest::new(self, Operation::Read, read, (scope_of(serial)?, None))?;
        match contest.peek().await? {
            Some(rows) => Ok(rows),
            None => contest.run(&mut |rows: &Answer, _| (None, rows.clone())).await,
        }
    }

    fn ballot(&self, number: BallotNumber) -> Ballot {
        Ballot { timestamp: number.0, origin: self.origin, accepted_at: number.seconds() }
    }
}

fn scope_of(serial: Consistency) -> Result<Scope, RequestError> {
    match serial {
        Consistency::Serial => Ok(Scope::Cluster),
        Consistency::LocalSerial => Ok(Scope::Datacenter),
        _ => Err(RequestError::Invalid(format!(
            "the serial consistency must be SERIAL or LOCAL_SERIAL, not {serial}"
        ))),
    }
}

fn subject_of(read: &ReadRequest) -> Result<Subject, RequestError> {
    Subject::of(read).ok_or_else(|| {
        RequestError::Invalid("SERIAL and LOCAL_SERIAL are for one partition at a time".into())
    })
}
