use std::time::Duration;

use quoit_model::data::Mutation;
use quoit_model::{Consistency, Epoch, Generation, NodeId, Token};
use quoit_replica::Refusal;
use quoit_replica::message::{Purpose, Reply};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::exchange::{Inbox, Operation, Response, WRITE_TIMEOUT};
use crate::plan::MAX_PLANS;
use crate::quorum::Quorum;
use crate::routes::{Delivery, Recipients};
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
        let write = Accepted { mutation, at };
        match self.deliver(&write, token, &quorum, counting).await {
            Err(_) if self.has_moved_since(quorum.planned) => {
                Box::pin(self.deliver_anew(&write, token, &quorum, counting)).await
            }
            outcome => outcome,
        }
    }

    /// Sends a write again, as replicas have moved since it was planned for `former`.
    pub(crate) async fn deliver_anew(
        &self,
        write: &Accepted,
        token: Token,
        former: &Quorum,
        counting: Counting,
    ) -> Result<(), RequestError> {
        let (table, shortfall) = (write.mutation.generation, former.shortfall(|_| false));
        for _ in 1..MAX_PLANS {
            let (quorum, _) = self.plan_write(table, token, former.consistency)?;
            let to = Recipients { coordinator: self, token, quorum: &quorum, counting };
            to.check(table).map_err(|error| error.once_begun(shortfall))?;
            match self.deliver(write, token, &quorum, counting).await {
                Err(_) if self.has_moved_since(quorum.planned) => {}
                outcome => return outcome,
            }
        }
        Err(RequestError::WriteTimeout(shortfall))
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
        Ok((self.plan(Operation::Write, (&state, policy), token, consistency)?, counting))
    }

    pub(crate) async fn deliver(
        &self,
        write: &Accepted,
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
        (node, planned): (NodeId, Epoch),
        write: &Accepted,
        deliver: impl FnOnce(Response) + Send + 'static,
    ) {
        // A disk that refuses this node's own write is no place for a hint of it.
        let hint = (node != self.local.id).then(|| (self.hints.clone(), write.clone()));
        let purpose = Purpose::Client { accepted_at: write.at };
        let to = (node, planned);
        self.ask_to_write(to, &write.mutation, purpose, WRITE_TIMEOUT, move |response| {
            let is_done = matches!(
                response,
                Ok(Reply::Written | Reply::Refused(Refusal::TableChanged(_) | Refusal::Stale))
            );
            if let Some((hints, write)) = hint.filter(|_| !is_done) {
                hints.keep_if_room(node, &write);
            }
            deliver(response);
        });
    }
}
