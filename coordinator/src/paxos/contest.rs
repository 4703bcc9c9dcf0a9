//! One request: it waits for its turn, has a round decided (`retry`), and commits.

use std::time::Duration;

use quoit_model::Consistency;
use quoit_model::data::{Answer, Mutation, ReadRequest};
use quoit_replica::paxos::{BallotNumber, Proposal, Request, Scope, Subject, Vote};
use tokio::time::Instant;

use super::canvass::{Canvass, Setback};
use super::electorate::Electorate;
use super::line::{Place, Snapshot};
use super::round::Decision;
use super::survey::Survey;
use super::{Ballot, rows, subject_of};
use crate::exchange::{Operation, READ_TIMEOUT, WRITE_TIMEOUT};
use crate::plan::MAX_PLANS;
use crate::{Coordinator, RequestError};

/// From the rows, what to write if anything, and the request's result.
pub trait Decide<T>: FnMut(&Answer, Ballot) -> (Option<Mutation>, T) {}
impl<T, F: FnMut(&Answer, Ballot) -> (Option<Mutation>, T)> Decide<T> for F {}

pub struct Contest<'a> {
    pub coordinator: &'a Coordinator,
    pub operation: Operation,
    pub subject: Subject,
    pub read: &'a ReadRequest,
    pub scope: Scope,
    pub electorate: Electorate,
    /// For the decision. The commit has a time of its own.
    pub deadline: Instant,
    /// Its rounds have higher ballots.
    pub floor: BallotNumber,
    /// All the time that it has, if it finishes a proposal for no client.
    pub allowance: Option<Duration>,
}

impl<'a> Contest<'a> {
    /// Fails if too few replicas are up to decide.
    pub fn new(
        coordinator: &'a Coordinator,
        operation: Operation,
        read: &'a ReadRequest,
        (scope, commit): (Scope, Option<Consistency>),
    ) -> Result<Self, RequestError> {
        let subject = subject_of(read)?;
        let electorate = coordinator.electorate(subject, (scope, commit))?;
        let deadline = Instant::now() + timeout_of(operation);
        let (floor, allowance) = (BallotNumber::NONE, None);
        Ok(Self {
            coordinator,
            operation,
            subject,
            read,
            scope,
            electorate,
            deadline,
            floor,
            allowance,
        })
    }

    /// Makes sure that a round is decided above `ballot`, within `time`. It gives way to any rival.
    pub fn finishing(self, ballot: BallotNumber, time: Duration) -> Self {
        Self { floor: ballot, deadline: Instant::now() + time, allowance: Some(time), ..self }
    }

    pub fn has_moved(&self) -> bool {
        self.coordinator.has_moved_since(self.electorate.voters.planned)
    }

    pub fn plan_again(&mut self) -> Result<(), RequestError> {
        let commit = self.electorate.commit.as_ref().map(|it| it.consistency);
        self.electorate = self.coordinator.electorate(self.subject, (self.scope, commit))?;
        Ok(())
    }

    /// The rows, if a quorum agrees on them and knows of no write that is under way.
    pub async fn peek(&self) -> Result<Option<Answer>, RequestError> {
        let peek = || Request::Peek(self.subject, self.read.clone());
        let (spent, mut survey) = self.survey();
        let take = |vote| {
            if let Vote::Quiet(ballot, rows) = vote {
                survey.add_quiet(ballot, rows);
            }
        };
        match self.poll(peek, take).await {
            Ok(()) if spent == self.spent() => {
                Ok(survey.into_rows().filter(|rows| rows::is_complete(rows, self.read)))
            }
            Ok(()) | Err(Setback::Outbid(_)) => Ok(None),
            Err(Setback::Failed(_)) if self.has_moved() => Ok(None),
            Err(Setback::Failed(error)) => Err(error),
        }
    }

    /// Returns the result of the call of `decide` that took effect, once its write is committed.
    pub async fn run<T>(&mut self, decide: &mut impl Decide<T>) -> Result<T, RequestError> {
        let place = self.coordinator.proposer.lines.join(self.subject)?;
        let mut notes = place.turn(self.deadline).await.ok_or_else(|| self.timeout())?;
        if let Some(snapshot) = notes.snapshot.as_mut().filter(|it| it.is_of(self.read, self.scope))
            && let Some(result) = Box::pin(self.do_without_round(&place, snapshot, decide)).await?
        {
            return Ok(result);
        }

        let (Decision { proposal, result, rows }, arrivals) =
            self.run_rounds(&place, &mut notes, decide).await?;
        let mut commit = self.canvass().commit(&self.electorate.voters, self.subject, &proposal);
        let deadline = Instant::now() + WRITE_TIMEOUT;
        let rows = match rows.filter(|_| place.followers() > 0) {
            Some(rows) if proposal.is_write() => {
                // A plain quorum read must then find what the others are told.
                let is_on_quorum =
                    commit.carry(&self.electorate.voters, deadline, drop).await.is_ok();
                rows::after_write(rows, self.read, &proposal.mutation.run).filter(|_| is_on_quorum)
            }
            rows => rows,
        };
        let (ballot, scope) = (proposal.ballot, self.scope);
        notes.snapshot = rows.map(|rows| {
            Box::new(Snapshot { arrivals, ballot, scope, read: self.read.clone(), rows })
        });
        drop(notes);
        drop(place);

        if proposal.is_write() {
            self.await_commit(commit, &proposal, deadline).await?;
        }
        Ok(result)
    }

    /// The write is decided, so no error may say that it was not applied.
    async fn await_commit(
        &mut self,
        mut commit: Canvass<'a>,
        proposal: &Proposal,
        deadline: Instant,
    ) -> Result<(), RequestError> {
        for _ in 0..MAX_PLANS {
            let Some(level) = &self.electorate.commit else { return Ok(()) };
            let outcome = commit.carry(level, deadline, drop).await;
            let timeout = RequestError::WriteTimeout(commit.shortfall(level));
            match outcome {
                // It was applied, and then the table went.
                Ok(()) | Err(Setback::Failed(RequestError::TableChanged)) => return Ok(()),
                Err(_) if self.has_moved() => self.plan_again().map_err(|_| timeout)?,
                Err(Setback::Failed(error @ RequestError::WriteFailure { .. })) => {
                    return Err(error);
                }
                Err(_) => return Err(timeout),
            }
            commit = self.canvass().commit(&self.electorate.voters, self.subject, proposal);
        }
        Err(self.timeout())
    }

    /// The result, if the rows that the last turn left call for no write. If they are from before
    /// this request came, a peek must bear them out: it costs less than a round, and outbids nobody.
    async fn do_without_round<T>(
        &self,
        place: &Place<'_>,
        snapshot: &mut Snapshot,
        decide: &mut impl Decide<T>,
    ) -> Result<Option<T>, RequestError> {
        let ballot = self.coordinator.ballot(snapshot.ballot);
        while snapshot.ballot > self.floor
            && let (None, result) = decide(&snapshot.rows, ballot)
        {
            if place.is_among(snapshot.arrivals) {
                return Ok(Some(result));
            }
            let arrivals = place.arrivals();
            let Some(rows) = self.peek().await? else { break };
            (snapshot.arrivals, snapshot.rows) = (arrivals, rows);
        }
        Ok(None)
    }

    /// Every write up to this ballot is on every replica.
    pub fn spent(&self) -> BallotNumber {
        BallotNumber::last_before(self.coordinator.replica.marks().settled)
    }

    /// It holds only if [`Self::spent`] is still the same when all votes are in. Otherwise one vote
    /// might name a proposal, and a later one have purged what superseded it.
    pub fn survey(&self) -> (BallotNumber, Survey) {
        let (spent, marks) = (self.spent(), self.coordinator.replica.marks());
        (spent, Survey::new(spent, marks.purge_horizon(self.electorate.grace)))
    }

    /// Returns once a quorum of the voters is in favour, and shows `take` their votes.
    pub async fn poll(
        &self,
        request: impl Fn() -> Request,
        take: impl FnMut(Vote),
    ) -> Result<(), Setback> {
        self.canvass()
            .ask(&self.electorate.voters, request)
            .carry(&self.electorate.voters, self.deadline, take)
            .await
    }

    pub fn canvass(&self) -> Canvass<'a> {
        Canvass::new(self.coordinator, self.operation, self.allowance.unwrap_or_default())
    }

    pub fn timeout(&self) -> RequestError {
        self.operation.timeout(self.electorate.voters.shortfall(|_| false))
    }
}

fn timeout_of(operation: Operation) -> Duration {
    match operation {
        Operation::Read => READ_TIMEOUT,
        Operation::Write => WRITE_TIMEOUT,
    }
}
