use std::time::Duration;

use quoit_model::data::Mutation;
use quoit_model::{Consistency, Generation, NodeId, Token};
use quoit_replica::Refusal;
use quoit_replica::message::{Purpose, Reply};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tokio::time::Instant;

use crate::exchange::{Inbox, Operation, Response, WRITE_TIMEOUT};
use crate::quorum::Quorum;
use crate::write_tally::{Route, WriteTally};
use crate::{Coordinator, RequestError};

/// After this long without enough answers, other routes are tried.
pub(crate) const PATIENCE: Duration = Duration::from_millis(500);

/// A client's mutation, and when the cluster took it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub mutation: Mutation,
    /// In Unix seconds.
    pub at: u32,
}

/// What counts toward a write's level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counting {
    Replicas,
    /// The first seat has the write already.
    ReplicasAfterTheFirst,
    /// And hints on the next nodes of the ring.
    Sloppy,
}

/// Whom a write goes to.
#[derive(Clone, Copy)]
struct Recipients<'a> {
    coordinator: &'a Coordinator,
    token: Token,
    quorum: &'a Quorum,
    counting: Counting,
}

/// One write on its way.
struct Delivery<'a> {
    to: Recipients<'a>,
    write: Accepted,
    tally: WriteTally<'a>,
    inbox: Inbox,
}

impl Coordinator {
    /// Sends a mutation to every replica that is up, and returns once enough have synced it. Each
    /// of the others gets a hint.
    pub fn write(
        &self,
        mutation: Mutation,
        consistency: Consistency,
    ) -> impl Future<Output = Result<(), RequestError>> {
        let at = mutation.run.first_accepted_delete().unwrap_or_else(|| self.acceptance_time());
        self.write_at(mutation, at, consistency)
    }

    /// `at` is an [acceptance time](Self::acceptance_time) no later than that of any of its deletes.
    pub async fn write_at(
        &self,
        mutation: Mutation,
        at: u32,
        consistency: Consistency,
    ) -> Result<(), RequestError> {
        let Some(token) = mutation.token() else { return Ok(()) };
        let (quorum, counting) =
            self.plan_feasible_write(mutation.generation, token, consistency)?;
        self.deliver(Accepted { mutation, at }, token, &quorum, counting).await
    }

    /// Fails, before anything is sent, if too few nodes are up to take the write.
    #[inline]
    pub(crate) fn plan_feasible_write(
        &self,
        table: Generation,
        token: Token,
        consistency: Consistency,
    ) -> Result<(Quorum, Counting), RequestError> {
        let (quorum, counting) = self.plan_write(table, token, consistency)?;
        Recipients { coordinator: self, token, quorum: &quorum, counting }.check(table)?;
        Ok((quorum, counting))
    }

    #[inline]
    pub(crate) fn plan_write(
        &self,
        table: Generation,
        token: Token,
        consistency: Consistency,
    ) -> Result<(Quorum, Counting), RequestError> {
        if let Consistency::Serial | Consistency::LocalSerial = consistency {
            return Err(RequestError::Invalid(format!(
                "consistency {consistency} is for reads, and for the serial level of a conditional write"
            )));
        }
        let state = self.metadata.state();
        let policy = state.policy(table).ok_or(RequestError::TableChanged)?;
        let counting = if policy.sloppy_quorum { Counting::Sloppy } else { Counting::Replicas };
        Ok((self.plan(Operation::Write, policy, token, consistency)?, counting))
    }

    pub(crate) async fn deliver(
        &self,
        write: Accepted,
        token: Token,
        quorum: &Quorum,
        counting: Counting,
    ) -> Result<(), RequestError> {
        let to = Recipients { coordinator: self, token, quorum, counting };
        let mut delivery =
            Delivery { to, write, tally: WriteTally::new(quorum), inbox: Inbox::default() };
        if counting == Counting::ReplicasAfterTheFirst {
            let attempt = delivery.tally.begin(0, Route::Direct);
            delivery.tally.record(attempt, Ok(Reply::Written));
        }
        delivery.send_to_all();

        let (started, mut wait) = (Instant::now(), PATIENCE);
        while !delivery.tally.is_enough() {
            delivery.reinforce();
            if let Some(letdown) = delivery.tally.letdown() {
                return Err(Box::pin(self.explain(Operation::Write, *letdown)).await);
            }
            match delivery.inbox.next(started + wait).await {
                Some((attempt, response)) => delivery.tally.record(attempt, response),
                None if wait >= WRITE_TIMEOUT => {
                    return Err(Operation::Write.timeout(delivery.tally.shortfall()));
                }
                None => {
                    delivery.tally.lose_patience(|node| self.latencies.note_slow(node));
                    wait += PATIENCE;
                }
            }
        }
        if to.may_count_hints() && delivery.tally.counts_on_hints() {
            self.replica.activity().sloppy_writes.add(1);
        }
        Ok(())
    }

    /// Sends a client's write to one replica, and keeps a hint if that fails, however late.
    pub(crate) fn write_or_hint(
        &self,
        node: NodeId,
        write: &Accepted,
        deliver: impl FnOnce(Response) + Send + 'static,
    ) {
        // A disk that refuses this node's own write is no place for a hint of it.
        let hint = (node != self.local.id).then(|| (self.hints.clone(), write.clone()));
        let purpose = Purpose::Client { accepted_at: write.at };
        self.ask_to_write(node, &write.mutation, purpose, WRITE_TIMEOUT, move |response| {
            let is_settled = matches!(
                response,
                Ok(Reply::Written | Reply::Refused(Refusal::TableChanged(_) | Refusal::Stale))
            );
            if let Some((hints, write)) = hint.filter(|_| !is_settled) {
                hints.keep_if_room(node, &write);
            }
            deliver(response);
        });
    }
}

impl Recipients<'_> {
    fn may_count_hints(&self) -> bool {
        self.counting == Counting::Sloppy || self.quorum.consistency == Consistency::Any
    }

    /// Refuses the write, before anything is sent, if too few nodes are up to take it.
    fn check(&self, table: Generation) -> Result<(), RequestError> {
        let mut covered = SmallVec::<[(usize, NodeId); 2]>::new();
        if self.may_count_hints() && !self.quorum.is_met(|seat| self.quorum.is_up(seat)) {
            for seat in (0..self.quorum.seats.len()).filter(|&seat| !self.quorum.is_up(seat)) {
                let is_taken = |node| covered.iter().any(|&(_, other)| other == node);
                covered.extend(self.stand_in(seat, is_taken).map(|node| (seat, node)));
            }
        }
        let can_answer = |seat| self.quorum.is_up(seat) || covered.iter().any(|it| it.0 == seat);
        self.coordinator.require(self.quorum, table, can_answer)
    }

    /// A node whose hint would count in place of a seat. None stands in twice, so that a level of W
    /// still means W disks.
    fn stand_in(&self, seat: usize, is_taken: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        let (coordinator, seats) = (self.coordinator, &self.quorum.seats);
        if self.quorum.consistency == Consistency::Any && !is_taken(coordinator.local.id) {
            return Some(coordinator.local.id);
        }
        let state = (self.counting == Counting::Sloppy).then(|| coordinator.metadata.state())?;
        let datacenter = |node| state.members.get(&node).map(|member| &member.datacenter);
        state.ring().walk_from(self.token).find(|&node| {
            seats.iter().all(|seat| seat.node != node)
                && datacenter(node) == datacenter(seats[seat].node)
                && coordinator.is_up(node)
                && !is_taken(node)
        })
    }
}

impl Delivery<'_> {
    fn send_to_all(&mut self) {
        let quorum = self.to.quorum;
        for (index, seat) in quorum.seats.iter().enumerate() {
            if self.tally.routes().any(|(other, _)| other == index) {
                continue;
            }
            if !quorum.is_up(index) {
                self.to.coordinator.hints.keep_if_room(seat.node, &self.write);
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
        let wanted =
            quorum.seats[relay].group.map_or(0, |group| quorum.missing(group, is_up_in(0)));
        let slot = |seat: usize| {
            (quorum.seats[seat].node, self.inbox.slot(self.tally.begin(seat, Route::Relayed)))
        };
        self.to.coordinator.ask_to_relay(
            &self.write,
            seats.into_iter().map(slot).collect(),
            wanted,
        );
    }

    fn send(&mut self, seat: usize, route: Route) {
        let (node, deliver) =
            (self.to.quorum.seats[seat].node, self.inbox.slot(self.tally.begin(seat, route)));
        match route {
            Route::StandIn(keeper) => {
                self.to.coordinator.ask_to_keep(keeper, node, &self.write, deliver)
            }
            _ => self.to.coordinator.write_or_hint(node, &self.write, deliver),
        }
    }

    /// Tries other routes to the replicas that the level needs, and that are down or slow.
    fn reinforce(&mut self) {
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
        let is_taken = |node| self.tally.routes().any(|(_, route)| route == Route::StandIn(node));
        self.to.stand_in(seat, is_taken).map(Route::StandIn)
    }
}
