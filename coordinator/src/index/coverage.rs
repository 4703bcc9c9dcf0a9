//! Decides whom a lookup asks, and when it has heard enough.
//!
//! A node answers for all that it holds at once, so it is asked once and counts in every stretch of
//! the ring that it is a replica of. For each that fails or is slow, others are asked.

use quoit_model::NodeId;
use smallvec::SmallVec;

use crate::Shortfall;
use crate::quorum::Quorum;

pub struct Coverage {
    /// One for each stretch of tokens that has one set of replicas. There is at least one.
    quorums: SmallVec<[Quorum; 1]>,
    /// In the order in which they were asked, which numbers them.
    asked: SmallVec<[(NodeId, State); 3]>,
    /// Whether those that are counted on may be too few.
    may_be_short: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unasked,
    Awaited,
    /// It may yet answer, but is no longer counted on.
    Slow,
    Answered,
    Building,
    Out,
}

impl Coverage {
    pub fn new(quorums: SmallVec<[Quorum; 1]>) -> Self {
        Self { quorums, asked: SmallVec::new(), may_be_short: true }
    }

    /// The nodes to ask now, with their numbers.
    pub fn choose(&mut self) -> impl Iterator<Item = (usize, NodeId)> {
        let before = self.asked.len();
        if std::mem::take(&mut self.may_be_short) {
            for quorum in &self.quorums {
                for seat in 0..quorum.seats.len() {
                    let state = |seat| state_of(&self.asked, quorum, seat);
                    let is_counted_on =
                        |seat| matches!(state(seat), State::Awaited | State::Answered);
                    if state(seat) == State::Unasked && quorum.is_short_at(seat, is_counted_on) {
                        self.asked.push((quorum.seats[seat].node, State::Awaited));
                    }
                }
            }
        }
        self.asked.iter().map(|(node, _)| *node).enumerate().skip(before)
    }

    pub fn awaited(&self) -> impl Iterator<Item = NodeId> {
        self.asked.iter().filter(|(_, state)| *state == State::Awaited).map(|(node, _)| *node)
    }

    pub fn lose_patience(&mut self) {
        self.may_be_short = true;
        for (_, state) in self.asked.iter_mut().filter(|(_, state)| *state == State::Awaited) {
            *state = State::Slow;
        }
    }

    pub fn note_answer(&mut self, number: usize) {
        self.asked[number].1 = State::Answered;
    }

    pub fn note_building(&mut self, number: usize) -> NodeId {
        self.give_up(number, State::Building)
    }

    pub fn note_failure(&mut self, number: usize) -> NodeId {
        self.give_up(number, State::Out)
    }

    fn give_up(&mut self, number: usize, state: State) -> NodeId {
        (self.asked[number].1, self.may_be_short) = (state, true);
        self.asked[number].0
    }

    pub fn is_met(&self) -> bool {
        self.first_short(|state| state == State::Answered).is_none()
    }

    pub fn is_out_of_reach(&self) -> bool {
        self.first_short(|state| !matches!(state, State::Building | State::Out)).is_some()
    }

    /// Whether it is out of reach only until some replicas have built the index.
    pub fn awaits_build(&self) -> bool {
        self.is_out_of_reach() && self.first_short(|state| state != State::Out).is_none()
    }

    pub fn shortfall(&self) -> Shortfall {
        let quorum = self.first_short(|state| state == State::Answered).unwrap_or(&self.quorums[0]);
        quorum.shortfall(|seat| state_of(&self.asked, quorum, seat) == State::Answered)
    }

    /// The first quorum in which too few replicas are in a state that `counts`.
    fn first_short(&self, counts: impl Fn(State) -> bool) -> Option<&Quorum> {
        let is_met = |it: &Quorum| it.is_met(|seat| counts(state_of(&self.asked, it, seat)));
        self.quorums.iter().find(|quorum| !is_met(quorum))
    }
}

fn state_of(asked: &[(NodeId, State)], quorum: &Quorum, seat: usize) -> State {
    let unasked = if quorum.is_up(seat) { State::Unasked } else { State::Out };
    asked.iter().find(|(node, _)| *node == quorum.seats[seat].node).map_or(unasked, |it| it.1)
}

#[cfg(test)]
mod tests {
    use quoit_model::schema::Replication;
    use quoit_model::{Consistency, Epoch};
    use quoit_ring::Replica;

    use super::*;
    use crate::quorum::Health;

    /// Node 0 coordinates, in a ring of six that has every set of three replicas.
    fn ring(level: Consistency) -> Coverage {
        let replica =
            |number| Replica { id: NodeId(uuid::Uuid::from_u128(number)), datacenter: "a".into() };
        let sets = (0u32..64).filter(|set| set.count_ones() == 3);
        let quorum = |set: u32| {
            let replicas = Vec::from_iter((0..6).filter(|it| set >> it & 1 == 1).map(replica));
            Quorum::plan(
                (level, Epoch(1)),
                (&Replication::Simple(3), &replicas),
                &replica(0),
                |_| Health::Good,
            )
        };
        Coverage::new(sets.map(|set| quorum(set).unwrap()).collect())
    }

    fn choose(coverage: &mut Coverage) -> Vec<u128> {
        coverage.choose().map(|(_, node)| node.0.as_u128()).collect()
    }

    #[test]
    fn a_node_is_asked_once_however_many_stretches_it_holds() {
        assert_eq!(choose(&mut ring(Consistency::One)), [0, 1, 2, 3]);
        assert_eq!(choose(&mut ring(Consistency::Quorum)), [0, 1, 2, 3, 4]);
    }

    #[test]
    fn others_are_asked_in_place_of_those_that_are_slow_or_building() {
        let mut coverage = ring(Consistency::One);
        choose(&mut coverage);
        (0..3).for_each(|number| coverage.note_answer(number));
        assert!(!coverage.is_met() && choose(&mut coverage).is_empty());
        coverage.lose_patience();
        assert_eq!(choose(&mut coverage), [4]);
        coverage.note_building(4);
        assert_eq!(choose(&mut coverage), [5]);
        coverage.note_failure(5);
        assert!(!coverage.is_out_of_reach());
        coverage.note_failure(3);
        assert!(coverage.awaits_build());
        coverage.note_answer(4);
        assert!(coverage.is_met());
    }
}
