//! Counts the votes on one request.

use quoit_model::NodeId;
use quoit_replica::paxos::{BallotNumber, Vote};
use smallvec::SmallVec;

use crate::Shortfall;
use crate::exchange::{Letdown, Outcome, Response, is_obsolete};
use crate::quorum::Quorum;

#[derive(Default)]
pub struct Tally {
    voters: SmallVec<[(NodeId, Stand); 3]>,
    /// The highest ballot that stood in the way.
    outbid: Option<BallotNumber>,
    /// The failure that says most.
    failure: Option<Box<(NodeId, Response)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stand {
    Awaited,
    For,
    Against,
    Failed,
}

pub enum Verdict {
    Carried,
    Outbid(BallotNumber),
    Failed(Box<Letdown>),
}

impl Tally {
    /// Notes that a node is being asked, and returns the number of that question.
    pub fn begin(&mut self, node: NodeId) -> usize {
        self.voters.push((node, Stand::Awaited));
        self.voters.len() - 1
    }

    /// Gives back a vote that is in favour.
    pub fn record(&mut self, number: usize, outcome: Outcome<Vote>) -> Option<Vote> {
        let (node, stand) = &mut self.voters[number];
        match outcome {
            Ok(Vote::Outbid(ballot)) => {
                (*stand, self.outbid) = (Stand::Against, self.outbid.max(Some(ballot)));
                None
            }
            Ok(vote) => {
                *stand = Stand::For;
                Some(vote)
            }
            Err(response) => {
                *stand = Stand::Failed;
                // A reason says more than silence.
                if self.failure.is_none() || response.is_ok() {
                    self.failure = Some(Box::new((*node, response)));
                }
                None
            }
        }
    }

    pub fn outbid(&self) -> Option<BallotNumber> {
        self.outbid
    }

    /// There is none while the votes that are awaited could change it.
    pub fn verdict(&self, quorum: &Quorum) -> Option<Verdict> {
        if quorum.is_met(self.seats_that(quorum, &[Stand::For])) {
            return Some(Verdict::Carried);
        }
        let is_void = self.failure.as_ref().is_some_and(|it| is_obsolete(&it.1));
        if !is_void && quorum.is_met(self.seats_that(quorum, &[Stand::For, Stand::Awaited])) {
            return None;
        }
        let could_be_won =
            quorum.is_met(self.seats_that(quorum, &[Stand::For, Stand::Awaited, Stand::Against]));
        match self.outbid {
            Some(ballot) if could_be_won && !is_void => Some(Verdict::Outbid(ballot)),
            _ => {
                let (node, response) = *self.failure.clone()?;
                let failures = self.voters.iter().filter(|it| it.1 == Stand::Failed).count() as u32;
                let shortfall = self.shortfall(quorum);
                Some(Verdict::Failed(Box::new(Letdown { node, response, failures, shortfall })))
            }
        }
    }

    pub fn shortfall(&self, quorum: &Quorum) -> Shortfall {
        quorum.shortfall(self.seats_that(quorum, &[Stand::For]))
    }

    fn seats_that(&self, quorum: &Quorum, stands: &[Stand]) -> impl Fn(usize) -> bool {
        move |seat| {
            let node = quorum.seats[seat].node;
            self.voters.iter().any(|(voter, stand)| *voter == node && stands.contains(stand))
        }
    }
}
