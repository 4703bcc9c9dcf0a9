//! Sends one request to the replicas, and waits for their votes.

use std::time::Duration;

use quoit_replica::Refusal;
use quoit_replica::message::Reply;
use quoit_replica::paxos::{Assent, BallotNumber, Proposal, Request, Subject, Vote};
use tokio::time::Instant;

use super::tally::{Tally, Verdict};
use crate::exchange::{Inbox, Operation, Outcome, READ_TIMEOUT, WRITE_TIMEOUT};
use crate::quorum::{Health, Quorum};
use crate::write::Accepted;
use crate::{Coordinator, RequestError, Shortfall};

/// Once one replica has voted against, a silent one is waited for only this long.
const PATIENCE: Duration = Duration::from_millis(10);

/// Why a round does not go on.
pub enum Setback {
    Outbid(BallotNumber),
    Failed(RequestError),
}

impl From<RequestError> for Setback {
    fn from(error: RequestError) -> Self {
        Self::Failed(error)
    }
}

pub struct Canvass<'a> {
    coordinator: &'a Coordinator,
    operation: Operation,
    /// No call times out sooner.
    time: Duration,
    tally: Tally,
    inbox: Inbox<Outcome<Vote>>,
}

impl<'a> Canvass<'a> {
    pub fn new(coordinator: &'a Coordinator, operation: Operation, time: Duration) -> Self {
        Self { coordinator, operation, time, tally: Tally::default(), inbox: Inbox::default() }
    }

    /// Asks every replica whose vote counts, and that is up.
    pub fn ask(mut self, voters: &Quorum, request: impl Fn() -> Request) -> Self {
        for (index, seat) in voters.seats.iter().enumerate() {
            if seat.counts() && voters.is_up(index) {
                let deliver = self.inbox.slot(self.tally.begin(seat.node));
                let (to, time) = ((seat.node, voters.planned), self.time.max(READ_TIMEOUT));
                self.coordinator.ask(to, request(), time, deliver);
            }
        }
        self
    }

    /// Tells every replica of a decision. One that misses a write gets a hint.
    pub fn commit(mut self, voters: &Quorum, subject: Subject, proposal: &Proposal) -> Self {
        let coordinator = self.coordinator;
        let assent = if voters.needs_all() { Assent::All } else { Assent::Majority };
        let write = || Accepted { mutation: proposal.mutation.clone(), at: proposal.accepted_at() };
        for (index, seat) in voters.seats.iter().enumerate() {
            let (node, is_up) = (seat.node, voters.is_up(index));
            let to = (node, voters.planned);
            if is_up && seat.counts() {
                let deliver = self.inbox.slot(self.tally.begin(node));
                let is_owed_hint = proposal.is_write() && node != coordinator.local.id;
                let hint = is_owed_hint.then(|| (coordinator.hints.clone(), write()));
                let request = Request::Commit(subject, proposal.clone(), assent);
                coordinator.ask(to, request, self.time.max(WRITE_TIMEOUT), move |vote| {
                    let is_settled =
                        matches!(vote, Ok(_) | Err(Ok(Reply::Refused(Refusal::TableChanged(_)))));
                    if let Some((hints, write)) = hint.filter(|_| !is_settled) {
                        hints.keep_if_room(node, &write);
                    }
                    deliver(vote);
                });
            } else if is_up && proposal.is_write() {
                // Another datacentre may have rounds of its own, whose state must be left alone.
                let deliver = self.inbox.slot(self.tally.begin(node));
                coordinator.write_or_hint(to, &write(), |response| {
                    deliver(if response == Ok(Reply::Written) {
                        Ok(Vote::Done)
                    } else {
                        Err(response)
                    })
                });
            } else if proposal.is_write() && seat.health != Health::Dead {
                coordinator.hints.keep_if_room(node, &write());
            }
        }
        self
    }

    /// Returns once `quorum` is in favour, and shows `take` each such vote until then.
    pub async fn carry(
        &mut self,
        quorum: &Quorum,
        mut deadline: Instant,
        mut take: impl FnMut(Vote),
    ) -> Result<(), Setback> {
        loop {
            match self.tally.verdict(quorum) {
                Some(Verdict::Carried) => return Ok(()),
                Some(Verdict::Outbid(ballot)) => return Err(Setback::Outbid(ballot)),
                Some(Verdict::Failed(letdown)) => {
                    let explanation = self.coordinator.explain(self.operation, *letdown);
                    return Err(Box::pin(explanation).await.into());
                }
                None if self.tally.outbid().is_some() => {
                    deadline = deadline.min(Instant::now() + PATIENCE);
                }
                None => {}
            }
            let Some((number, outcome)) = self.inbox.next(deadline).await else {
                let timeout = self.operation.timeout(self.tally.shortfall(quorum));
                return Err(self.tally.outbid().map_or(timeout.into(), Setback::Outbid));
            };
            self.tally.record(number, outcome).into_iter().for_each(&mut take);
        }
    }

    pub fn shortfall(&self, quorum: &Quorum) -> Shortfall {
        self.tally.shortfall(quorum)
    }
}
