//! Decides whom a read asks for what, and when it has heard enough.
//!
//! The nearest replica is asked for its answer, and the rest of a quorum for digests of theirs. If
//! those differ, it takes a quorum of full answers.

use quoit_model::NodeId;
use quoit_model::data::Answer;
use quoit_replica::message::{Detail, Reply};
use smallvec::SmallVec;

use crate::Shortfall;
use crate::exchange::{Letdown, Response, is_table_changed};
use crate::quorum::Quorum;

pub struct ReadTally<'a> {
    quorum: &'a Quorum,
    /// Of each replica that has been asked, in the quorum's order.
    states: SmallVec<[State; 2]>,
    answers: SmallVec<[(NodeId, Answer); 1]>,
    /// The digest of the first of `answers`, once there is another to compare it with.
    digest: Option<u128>,
    /// How many more than a quorum to ask.
    hedges: usize,
    failures: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Asked,
    Digest(u128),
    Answered { agrees: bool },
    Failed,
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
    pub fn new(quorum: &'a Quorum) -> Self {
        Self {
            quorum,
            states: SmallVec::new(),
            answers: SmallVec::new(),
            digest: None,
            hedges: 0,
            failures: 0,
        }
    }

    pub fn shortfall(&self) -> Shortfall {
        let heard = |state: &&State| matches!(state, State::Digest(_) | State::Answered { .. });
        self.quorum.shortfall(self.states.iter().filter(heard).count())
    }

    /// A replica is slow: ask one more, if there is one.
    pub fn hedge(&mut self) {
        self.hedges += 1;
    }

    pub fn next_step(&mut self) -> Step {
        let required = self.quorum.required;
        let (mut agreeing, mut differing) = (0, None);
        for index in 0..self.states.len() {
            match self.states[index] {
                State::Answered { agrees } => agreeing += usize::from(agrees),
                State::Digest(digest) => match self.first_digest() {
                    Some(first) if first == digest => agreeing += 1,
                    Some(_) => differing = Some(index),
                    None => {}
                },
                State::Asked | State::Failed => {}
            }
        }
        if agreeing >= required {
            return Step::Agreed(self.answers.swap_remove(0).1);
        }
        if self.answers.len() >= required {
            return Step::Differing(self.answers.drain(..).collect());
        }

        if let Some(index) = differing {
            self.states[index] = State::Asked;
            return Step::Ask { index, detail: Detail::Full };
        }
        // Once any answers differ, a digest that agrees stands for a copy of the first.
        if self.states.contains(&State::Answered { agrees: false })
            && let Some(index) =
                self.states.iter().position(|state| matches!(state, State::Digest(_)))
        {
            self.states[index] = State::Answered { agrees: true };
            self.answers.push((self.quorum.replicas[index], self.answers[0].1.clone()));
            return self.next_step();
        }

        let index = self.states.len();
        if index < self.quorum.counted.min(required + self.failures + self.hedges) {
            self.states.push(State::Asked);
            let detail = if (1..required).contains(&index) { Detail::Digest } else { Detail::Full };
            return Step::Ask { index, detail };
        }
        Step::Wait
    }

    /// Takes the response of the quorum's replica `index`. Fails once the level is out of reach.
    pub fn record(&mut self, index: usize, response: Response) -> Result<(), Box<Letdown>> {
        let node = self.quorum.replicas[index];
        match response {
            Ok(Reply::Digest(digest)) => self.states[index] = State::Digest(digest),
            Ok(Reply::Answer(answer)) => {
                let agrees = self.answers.first().is_none_or(|(_, first)| *first == answer);
                self.states[index] = State::Answered { agrees };
                self.answers.push((node, answer));
            }
            response => {
                self.states[index] = State::Failed;
                self.failures += 1;
                if self.quorum.counted - self.failures < self.quorum.required
                    || is_table_changed(&response)
                {
                    let (failures, shortfall) = (self.failures as u32, self.shortfall());
                    return Err(Box::new(Letdown { node, response, failures, shortfall }));
                }
            }
        }
        Ok(())
    }

    fn first_digest(&mut self) -> Option<u128> {
        let (_, first) = self.answers.first()?;
        Some(*self.digest.get_or_insert_with(|| first.digest()))
    }
}
