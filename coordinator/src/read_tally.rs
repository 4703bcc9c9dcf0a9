//! Decides whom a read asks for what, and when it has heard enough.
//!
//! The nearest replica is asked for its answer, and the rest of a quorum for digests of theirs. If
//! those differ, it takes a quorum of full answers. For each that fails or is slow, one more is asked.

use quoit_model::NodeId;
use quoit_model::data::Answer;
use quoit_replica::message::{Detail, Reply};
use smallvec::SmallVec;

use crate::Shortfall;
use crate::exchange::{Letdown, Response, is_obsolete};
use crate::quorum::Quorum;

pub struct ReadTally<'a> {
    quorum: &'a Quorum,
    /// The table's purge horizon. Tombstones behind it are no cause to disagree.
    horizon: u32,
    /// Of each seat.
    states: SmallVec<[State; 3]>,
    answers: SmallVec<[(NodeId, Answer); 1]>,
    /// The digest of the first of `answers`, once there is another to compare it with.
    digest: Option<u128>,
    failures: u32,
    /// The last replica to refuse. Its reason says more than another's silence.
    refusal: Option<Box<(NodeId, Response)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unasked,
    AskedForAnswer,
    AskedForDigest,
    /// It was asked, and may yet answer, but is no longer counted on.
    Slow,
    Digest(u128),
    Answered {
        agrees: bool,
    },
    Out,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Ask {
        index: usize,
        detail: Detail,
    },
    Wait,
    /// A quorum holds this very answer.
    Agreed(Answer),
    /// A quorum's answers, which differ.
    Differing(Vec<(NodeId, Answer)>),
}

impl<'a> ReadTally<'a> {
    #[inline]
    pub fn new(quorum: &'a Quorum, horizon: u32) -> Self {
        let state = |index| if quorum.is_up(index) { State::Unasked } else { State::Out };
        let states = (0..quorum.seats.len()).map(state).collect();
        Self {
            quorum,
            horizon,
            states,
            answers: SmallVec::new(),
            digest: None,
            failures: 0,
            refusal: None,
        }
    }

    pub fn shortfall(&self) -> Shortfall {
        self.quorum
            .shortfall(|it| matches!(self.states[it], State::Digest(_) | State::Answered { .. }))
    }

    /// The replicas that are being counted on to answer.
    pub fn awaited(&self) -> impl Iterator<Item = NodeId> {
        let seats = self.quorum.seats.iter().zip(&self.states);
        seats.filter(|(_, state)| state.is_awaited()).map(|(seat, _)| seat.node)
    }

    /// Stops counting on them.
    pub fn lose_patience(&mut self) {
        self.states.iter_mut().filter(|it| it.is_awaited()).for_each(|it| *it = State::Slow);
    }

    pub fn next_step(&mut self) -> Step {
        if self.states.iter().any(|state| matches!(state, State::Digest(_))) {
            self.first_digest();
        }
        let agrees = |index: usize| match self.states[index] {
            State::Answered { agrees } => agrees,
            State::Digest(digest) => Some(digest) == self.digest,
            _ => false,
        };
        if self.quorum.is_met(agrees) {
            return Step::Agreed(self.answers.swap_remove(0).1);
        }
        if self.quorum.is_met(|index| matches!(self.states[index], State::Answered { .. })) {
            return Step::Differing(self.answers.drain(..).collect());
        }

        let lacks_answer = self.answers.is_empty() && !self.states.contains(&State::AskedForAnswer);
        let is_disputed = self.states.contains(&State::Answered { agrees: false });
        let is_counted_on =
            |index| !matches!(self.states[index], State::Unasked | State::Slow | State::Out);
        let is_worth_asking = |index: &usize| match self.states[*index] {
            State::Unasked => self.quorum.is_short_at(*index, is_counted_on),
            State::Digest(digest) => {
                lacks_answer || is_disputed || self.digest.is_some_and(|first| first != digest)
            }
            _ => false,
        };
        let Some(index) = (0..self.states.len()).find(is_worth_asking) else { return Step::Wait };
        let (state, detail) = match self.states[index] {
            State::Unasked if !lacks_answer && !is_disputed => {
                (State::AskedForDigest, Detail::Digest { horizon: self.horizon })
            }
            _ => (State::AskedForAnswer, Detail::Full),
        };
        self.states[index] = state;
        Step::Ask { index, detail }
    }

    /// Takes the response of the seat `index`. Fails once the level is out of reach.
    pub fn record(&mut self, index: usize, response: Response) -> Result<(), Box<Letdown>> {
        let node = self.quorum.seats[index].node;
        match response {
            Ok(Reply::Digest(digest)) => self.states[index] = State::Digest(digest),
            Ok(Reply::Answer(answer)) => {
                let agrees =
                    self.first_digest().is_none_or(|it| it == answer.digest_at(self.horizon));
                self.states[index] = State::Answered { agrees };
                self.answers.push((node, answer));
            }
            response => {
                self.states[index] = State::Out;
                self.failures += 1;
                let is_final = is_obsolete(&response)
                    || !self.quorum.is_met(|it| self.states[it] != State::Out);
                let telling = match self.refusal.take() {
                    Some(earlier) if response.is_err() => *earlier,
                    _ => (node, response),
                };
                if is_final {
                    let (failures, shortfall) = (self.failures, self.shortfall());
                    let (node, response) = telling;
                    return Err(Box::new(Letdown { node, response, failures, shortfall }));
                }
                self.refusal = telling.1.is_ok().then(|| telling.into());
            }
        }
        Ok(())
    }

    fn first_digest(&mut self) -> Option<u128> {
        let (_, first) = self.answers.first()?;
        Some(*self.digest.get_or_insert_with(|| first.digest_at(self.horizon)))
    }
}

impl State {
    fn is_awaited(self) -> bool {
        matches!(self, Self::AskedForAnswer | Self::AskedForDigest)
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::schema::Replication;
    use quoit_model::{Consistency, Epoch};
    use quoit_replica::Refusal;
    use quoit_ring::Replica;
    use quoit_transport::CallError;

    use super::*;
    use crate::quorum::Health;

    #[test]
    fn a_failed_read_gives_one_replicas_reason_over_anothers_silence() {
        let replica =
            |number| Replica { id: NodeId(uuid::Uuid::from_u128(number)), datacenter: "a".into() };
        let (replicas, replication) = ([1, 2, 3].map(replica), Replication::Simple(3));
        let quorum = Quorum::plan(
            (Consistency::Quorum, Epoch(1)),
            (&replication, &replicas),
            &replicas[0],
            |_| Health::Good,
        )
        .unwrap();
        let damaged = || Ok(Reply::Refused(Refusal::Failed("damaged".into())));

        let mut tally = ReadTally::new(&quorum, 0);
        assert!(tally.record(0, damaged()).is_ok());
        let letdown = tally.record(1, Err(CallError::TimedOut)).unwrap_err();
        assert_eq!((letdown.node, letdown.response), (replicas[0].id, damaged()));
    }
}
