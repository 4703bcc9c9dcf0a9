//! Counts a write's acknowledgements, and says when a replica should be tried by another route.

use quoit_model::NodeId;
use quoit_replica::message::Reply;
use smallvec::SmallVec;

use crate::Shortfall;
use crate::exchange::{Letdown, Response, is_obsolete};
use crate::quorum::{Health, Quorum};

/// One way to get a write to its replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Through another replica of its datacentre.
    Relayed,
    Direct,
    /// As a hint that this other node keeps, and that counts.
    StandIn(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Awaited,
    /// It may yet answer, but is no longer counted on.
    Slow,
    Written,
    Failed,
}

struct Attempt {
    seat: usize,
    route: Route,
    state: State,
}

pub struct WriteTally<'a> {
    quorum: &'a Quorum,
    attempts: SmallVec<[Attempt; 3]>,
    /// The attempt that failed last, and how.
    last_failure: Option<Box<(usize, Response)>>,
}

impl<'a> WriteTally<'a> {
    pub fn new(quorum: &'a Quorum) -> Self {
        Self { quorum, attempts: SmallVec::new(), last_failure: None }
    }

    /// Notes that the write is being sent for a seat, and returns the number of that attempt.
    pub fn begin(&mut self, seat: usize, route: Route) -> usize {
        let is_slow = self.quorum.seats[seat].health == Health::Slow && !route.is_stand_in();
        self.attempts.push(Attempt {
            seat,
            route,
            state: if is_slow { State::Slow } else { State::Awaited },
        });
        self.attempts.len() - 1
    }

    pub fn record(&mut self, attempt: usize, response: Response) {
        if matches!(response, Ok(Reply::Written)) {
            self.attempts[attempt].state = State::Written;
        } else {
            self.attempts[attempt].state = State::Failed;
            self.last_failure = Some(Box::new((attempt, response)));
        }
    }

    /// Stops counting on those that have not answered, and shows `note` each.
    pub fn lose_patience(&mut self, mut note: impl FnMut(NodeId)) {
        for index in 0..self.attempts.len() {
            if self.attempts[index].state == State::Awaited {
                self.attempts[index].state = State::Slow;
                note(self.node_of(index));
            }
        }
    }

    pub fn is_enough(&self) -> bool {
        self.quorum.is_met(self.has(|it| it.state == State::Written))
    }

    pub fn counts_on_hints(&self) -> bool {
        !self.quorum.is_met(self.has(|it| it.state == State::Written && !it.route.is_stand_in()))
    }

    pub fn shortfall(&self) -> Shortfall {
        self.quorum.shortfall(self.has(|it| it.state == State::Written))
    }

    /// The seats that the level needs and that cannot be counted on.
    pub fn doubtful_seats(&self) -> impl Iterator<Item = usize> {
        let is_hopeful = self.has(|it| matches!(it.state, State::Awaited | State::Written));
        let is_doubtful =
            move |&seat: &usize| !is_hopeful(seat) && self.quorum.is_short_at(seat, is_hopeful);
        (0..self.quorum.seats.len()).filter(is_doubtful)
    }

    /// The routes that have been tried, each with its seat.
    pub fn routes(&self) -> impl Iterator<Item = (usize, Route)> {
        self.attempts.iter().map(|attempt| (attempt.seat, attempt.route))
    }

    /// Why the level is out of reach of the attempts that have been made, if it is.
    pub fn letdown(&mut self) -> Option<Box<Letdown>> {
        let (_, response) = &**self.last_failure.as_ref()?;
        if self.quorum.is_met(self.has(|it| it.state != State::Failed)) && !is_obsolete(response) {
            return None;
        }
        let (attempt, response) = *self.last_failure.take()?;
        let failures = self.attempts.iter().filter(|it| it.state == State::Failed).count() as u32;
        Some(Box::new(Letdown {
            node: self.node_of(attempt),
            response,
            failures,
            shortfall: self.shortfall(),
        }))
    }

    fn node_of(&self, attempt: usize) -> NodeId {
        match self.attempts[attempt] {
            Attempt { route: Route::StandIn(node), .. } => node,
            Attempt { seat, .. } => self.quorum.seats[seat].node,
        }
    }

    /// Tells which seats have such an attempt.
    #[inline]
    fn has(&self, is_such: impl Fn(&Attempt) -> bool + Copy) -> impl Fn(usize) -> bool + Copy {
        move |seat| self.attempts.iter().any(|attempt| attempt.seat == seat && is_such(attempt))
    }
}

impl Route {
    fn is_stand_in(self) -> bool {
        matches!(self, Self::StandIn(_))
    }
}
