//! One round, at one ballot.

use quoit_model::data::{Answer, Mutation, Run};
use quoit_replica::paxos::{BallotNumber, Lineage, MAX_PROPOSAL_BYTES, Proposal, Request, Vote};
use tokio::time::timeout_at;

use super::canvass::Setback;
use super::contest::{Contest, Decide};
use super::rows::{self, MAX_BYTES};
use super::survey::Arrears;
use crate::RequestError;
use crate::exchange::Operation;

pub enum Ending<T> {
    Decided(Decision<T>),
    /// The ballot went on other work. Nothing stands in the way of the next.
    Spent,
    /// It got no promises, as this ballot is higher.
    Refused(BallotNumber),
}

/// It has yet to be committed.
pub struct Decision<T> {
    pub proposal: Proposal,
    pub result: T,
    /// The rows just before it, unless an earlier round proposed it.
    pub rows: Option<Answer>,
}

/// The writes that a request has proposed in rounds that it lost. Others may finish one of them.
pub type Doubts<T> = Vec<(Proposal, T)>;

impl Contest<'_> {
    pub async fn round<T>(
        &self,
        ballot: BallotNumber,
        doubts: &mut Doubts<T>,
        decide: &mut impl Decide<T>,
    ) -> Result<Ending<T>, Setback> {
        // Take a quorum's promises, with their latest proposals and their rows.
        let (spent, mut survey) = self.survey();
        let prepare = || Request::Prepare(self.subject, ballot, self.read.clone());
        let take = |vote| {
            if let Vote::Promised(report) = vote {
                survey.add_promise(report);
            }
        };
        match self.poll(prepare, take).await {
            Err(Setback::Outbid(higher)) => return Ok(Ending::Refused(higher)),
            Ok(()) if spent != self.spent() => return Ok(Ending::Spent),
            outcome => outcome?,
        }

        // Finish the latest write.
        let is_ballot_spent = match survey.arrears() {
            Arrears::None => false,
            Arrears::Uncommitted(latest) => Box::pin(self.commit(latest)).await.map(|()| false)?,
            Arrears::Undecided(latest) => {
                Box::pin(self.finish(latest, ballot)).await.map(|()| true)?
            }
        };

        // That settles whether one of this request's own writes was applied.
        let mut lineage = survey.lineage();
        if let Some((proposal, result)) = self.resolve(doubts, &lineage, spent)? {
            return Ok(Ending::Decided(Decision { proposal, result, rows: None }));
        } else if is_ballot_spent {
            return Ok(Ending::Spent);
        }

        // Judge the rows, and propose the outcome even if it is to write nothing.
        let rows = match survey.into_rows().filter(|rows| rows::is_complete(rows, self.read)) {
            Some(rows) => rows,
            None => Box::pin(self.read_again()).await?,
        };
        let (mutation, result) = decide(&rows, self.coordinator.ballot(ballot));
        let mutation = self.checked(mutation)?;
        if !mutation.run.is_empty() {
            lineage.push(self.coordinator.origin, ballot);
        }
        let proposal = Proposal { ballot, scope: self.scope, lineage, mutation };
        match self.propose(&proposal).await {
            Ok(()) => Ok(Ending::Decided(Decision { proposal, result, rows: Some(rows) })),
            Err(setback) => {
                doubts.extend(proposal.is_write().then_some((proposal, result)));
                Err(setback)
            }
        }
    }

    async fn propose(&self, proposal: &Proposal) -> Result<(), Setback> {
        let propose = || Request::Propose(self.subject, proposal.clone());
        self.poll(propose, drop).await
    }

    async fn commit(&self, proposal: &Proposal) -> Result<(), Setback> {
        let mut commit = self.canvass().commit(&self.electorate.voters, self.subject, proposal);
        commit.carry(&self.electorate.voters, self.deadline, drop).await
    }

    async fn finish(&self, undecided: &Proposal, ballot: BallotNumber) -> Result<(), Setback> {
        let proposal = Proposal { ballot, scope: self.scope, ..undecided.clone() };
        self.propose(&proposal).await?;
        self.coordinator.replica.activity().proposals_finished.add(1);
        self.commit(&proposal).await
    }

    /// Takes the doubt that was decided, if one was. Fails if the lineage cannot tell.
    fn resolve<T>(
        &self,
        doubts: &mut Doubts<T>,
        lineage: &Lineage,
        spent: BallotNumber,
    ) -> Result<Option<(Proposal, T)>, RequestError> {
        let own = lineage.last_of(self.coordinator.origin);
        if let Some(index) = doubts.iter().position(|(it, _)| Some(it.ballot) == own) {
            return Ok(Some(doubts.swap_remove(index)));
        }
        let is_forgotten = |ballot| ballot <= spent || !lineage.would_name(ballot);
        if doubts.iter().any(|(it, _)| is_forgotten(it.ballot)) {
            Err(self.timeout())
        } else {
            Ok(None)
        }
    }

    /// A plain quorum read, which also repairs.
    async fn read_again(&self) -> Result<Answer, RequestError> {
        let reading =
            self.coordinator.read_on(&self.electorate.voters, self.read, self.electorate.grace);
        match (timeout_at(self.deadline, reading).await, self.operation) {
            (Ok(Ok(rows)), Operation::Write) if !rows::is_complete(&rows, self.read) => {
                Err(RequestError::Invalid(format!(
                    "the conditions read more than {} MiB of rows: name fewer",
                    MAX_BYTES >> 20
                )))
            }
            (Ok(Err(RequestError::ReadTimeout(shortfall))), _) => {
                Err(self.operation.timeout(shortfall))
            }
            (Ok(outcome), _) => outcome,
            (Err(_), _) => Err(self.timeout()),
        }
    }

    fn checked(&self, mutation: Option<Mutation>) -> Result<Mutation, RequestError> {
        let (generation, token) = (self.subject.table, self.subject.token);
        let mutation = mutation.unwrap_or(Mutation { generation, run: Run::default() });
        if mutation.generation != generation || mutation.token().is_some_and(|it| it != token) {
            let cause = "a conditional write must stay within the partition that it reads";
            return Err(RequestError::Invalid(cause.into()));
        }
        if mutation.run.bytes().len() > MAX_PROPOSAL_BYTES {
            return Err(RequestError::Invalid(format!(
                "the write is too large: one with a condition may have {} MiB",
                MAX_PROPOSAL_BYTES >> 20
            )));
        }
        Ok(mutation)
    }
}
