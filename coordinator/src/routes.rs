//! How a write gets to each replica: directly, through a relay, or as a hint that counts.

use quoit_model::{Consistency, Generation, NodeId, Token};
use smallvec::SmallVec;

use crate::exchange::Inbox;
use crate::plan::is_settled;
use crate::quorum::{Health, Quorum};
use crate::write::{Accepted, Counting};
use crate::write_tally::{Route, WriteTally};
use crate::{Coordinator, RequestError};

/// Whom a write goes to.
#[derive(Clone, Copy)]
pub struct Recipients<'a> {
    pub coordinator: &'a Coordinator,
    pub token: Token,
    pub quorum: &'a Quorum,
    pub counting: Counting,
}

/// One write on its way.
pub struct Delivery<'a> {
    pub to: Recipients<'a>,
    pub write: &'a Accepted,
    pub tally: WriteTally<'a>,
    pub inbox: Inbox,
}

impl Recipients<'_> {
    pub fn may_count_hints(&self) -> bool {
        self.counting == Counting::Sloppy || self.quorum.consistency == Consistency::Any
    }

    /// Refuses the write, before anything is sent, if too few nodes are up to take it.
    pub fn check(&self, table: Generation) -> Result<(), RequestError> {
        let mut covered = SmallVec::<[(usize, NodeId); 2]>::new();
        if self.may_count_hints() && !self.quorum.is_met(|seat| self.quorum.is_up(seat)) {
            for seat in (0..self.quorum.seats.len()).filter(|&seat| !self.quorum.is_up(seat)) {
                let stands_in = |other, node| covered.contains(&(other, node));
                covered.extend(self.stand_in(seat, stands_in).map(|node| (seat, node)));
            }
        }
        let can_answer = |seat| self.quorum.is_up(seat) || covered.iter().any(|it| it.0 == seat);
        self.coordinator.require(self.quorum, table, can_answer)
    }

    /// A node whose hint would count in place of a seat. None counts twice in one set of replicas,
    /// so that a level of W still means W disks.
    fn stand_in(&self, seat: usize, stands_in: impl Fn(usize, NodeId) -> bool) -> Option<NodeId> {
        let (coordinator, seats) = (self.coordinator, &self.quorum.seats);
        let is_taken = |node| {
            (0..seats.len()).any(|it| self.quorum.are_rivals(seat, it) && stands_in(it, node))
        };
        let is_any = self.quorum.consistency == Consistency::Any;
        let is_passed_on = is_any && coordinator.replica.is_departing();
        if is_any && !is_passed_on && !is_taken(coordinator.local.id) {
            return Some(coordinator.local.id);
        }
        let may_be_another = self.counting == Counting::Sloppy || is_passed_on;
        let state = may_be_another.then(|| coordinator.metadata.state())?;
        let datacenter = |node| state.members.get(&node).map(|member| &member.datacenter);
        state.ring().walk_from(self.token).find(|&node| {
            seats.iter().all(|seat| seat.node != node)
                && datacenter(node) == datacenter(seats[seat].node)
                && is_settled(&state, node)
                && coordinator.is_up(node)
                && !is_taken(node)
        })
    }
}

impl Delivery<'_> {
    pub fn send_to_all(&mut self) {
        let quorum = self.to.quorum;
        for (index, seat) in quorum.seats.iter().enumerate() {
            if seat.health == Health::Dead || self.tally.routes().any(|(other, _)| other == index) {
                continue;
            }
            if !quorum.is_up(index) {
                self.to.coordinator.hints.keep_if_room(seat.node, self.write);
            } else if seat.site == 0 {
                self.send(index, Route::Direct);
            } else {
                self.send_to_site(index);
            }
        }
    }

    /// Sends the write once to the datacentre of the seat `relay`, for all its replicas that are up.
    fn send_to_site(&mut self, relay: usize) {
        let quorum = self.to.quorum;
        let is_up_in =
            |site| move |seat: usize| quorum.seats[seat].site == site && quorum.is_up(seat);
        let is_there = is_up_in(quorum.seats[relay].site);
        let seats: Vec<_> = (relay..quorum.seats.len()).filter(|&seat| is_there(seat)).collect();
        if seats.len() == 1 {
            return self.send(relay, Route::Direct);
        }
        let wanted = quorum.wanted_of(&seats, is_up_in(0));
        let slot = |seat: usize| {
            (quorum.seats[seat].node, self.inbox.slot(self.tally.begin(seat, Route::Relayed)))
        };
        self.to.coordinator.ask_to_relay(
            (self.write, quorum.planned),
            seats.into_iter().map(slot).collect(),
            wanted,
        );
    }

    fn send(&mut self, seat: usize, route: Route) {
        let Recipients { coordinator, quorum, .. } = self.to;
        let (node, deliver) =
            (quorum.seats[seat].node, self.inbox.slot(self.tally.begin(seat, route)));
        match route {
            Route::StandIn(keeper) => {
                coordinator.ask_to_keep((keeper, quorum.planned), node, self.write, deliver)
            }
            _ => coordinator.write_or_hint((node, quorum.planned), self.write, deliver),
        }
    }

    /// Tries other routes to the replicas that the level needs, and that are down or slow.
    pub fn reinforce(&mut self) {
        loop {
            let next =
                self.tally.doubtful_seats().find_map(|seat| Some((seat, self.next_route(seat)?)));
            let Some((seat, route)) = next else { return };
            self.send(seat, route);
        }
    }

    fn next_route(&self, seat: usize) -> Option<Route> {
        if self.to.quorum.is_up(seat) && !self.tally.routes().any(|it| it == (seat, Route::Direct))
        {
            return Some(Route::Direct);
        }
        let stands_in =
            |it, node| self.tally.routes().any(|route| route == (it, Route::StandIn(node)));
        self.to.stand_in(seat, stands_in).map(Route::StandIn)
    }
}
