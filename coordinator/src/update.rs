//! A write to a causal table or to counters. One replica applies it, and the state that results
//! goes to the others as any write does.
//!
//! Applying it twice would count twice. So no replica is asked in the place of the first, unless that
//! says that the range has moved, and that it has applied nothing.

use quoit_model::data::Update;
use quoit_model::{Consistency, Token};
use quoit_replica::Apply;
use tokio::time::Instant;

use crate::exchange::{Inbox, Letdown, Operation, WRITE_TIMEOUT, moved_by};
use crate::plan::MAX_PLANS;
use crate::quorum::Quorum;
use crate::write::{Accepted, Counting};
use crate::{Coordinator, RequestError};

impl Coordinator {
    pub async fn update(
        &self,
        update: Update,
        consistency: Consistency,
    ) -> Result<(), RequestError> {
        if consistency == Consistency::Any {
            return Err(RequestError::Invalid(
                "consistency ANY cannot be used for counters or causal tables, as a replica must \
                 apply the write"
                    .into(),
            ));
        }
        let Some(token) = update.token() else { return Ok(()) };
        let mut plans = 1;
        loop {
            let quorum = self.plan_update(&update, token, consistency)?;
            let (author, accepted_at) = (quorum.seats[0].node, self.acceptance_time());
            let (inbox, shortfall) = (Inbox::default(), quorum.shortfall(|_| false));
            let apply = Apply { update: update.clone(), accepted_at };
            self.ask((author, quorum.planned), apply, WRITE_TIMEOUT, inbox.slot(0));
            let outcome = match inbox.next(Instant::now() + WRITE_TIMEOUT).await {
                Some((_, Ok(Ok(applied)))) if applied.state.run.is_empty() => Ok(()),
                Some((_, Ok(Ok(applied)))) => {
                    let state = Accepted { mutation: applied.state, at: accepted_at };
                    self.spread(&state, token, &quorum, applied.is_overtaken).await
                }
                Some((_, Ok(Err(refused)))) => {
                    return Err(RequestError::Invalid(refused.to_string()));
                }
                Some((_, Err(response))) => {
                    let may_ask_again = moved_by(&response).is_some() && plans < MAX_PLANS;
                    let letdown = Letdown { node: author, response, failures: 1, shortfall };
                    let error = Box::pin(self.explain(Operation::Write, letdown)).await;
                    if may_ask_again {
                        plans += 1;
                        continue;
                    }
                    Err(error)
                }
                None => {
                    self.latencies.note_slow(author);
                    Err(RequestError::WriteTimeout(shortfall))
                }
            };
            return outcome.map_err(|error| error.once_begun(shortfall));
        }
    }

    /// Its first seat is the author's: the nearest replica that is sure to have the row.
    fn plan_update(
        &self,
        update: &Update,
        token: Token,
        consistency: Consistency,
    ) -> Result<Quorum, RequestError> {
        let (mut quorum, _) = self.plan_write(update.generation, token, consistency)?;
        self.require(&quorum, update.generation, |seat| quorum.is_up(seat))?;
        let author = quorum.seats.iter().position(|seat| seat.is_placed).unwrap_or(0);
        quorum.seats[..=author].rotate_right(1);
        Ok(quorum)
    }

    /// Takes the state that the first seat has to the others.
    async fn spread(
        &self,
        state: &Accepted,
        token: Token,
        quorum: &Quorum,
        is_overtaken: bool,
    ) -> Result<(), RequestError> {
        let counting =
            if is_overtaken { Counting::Replicas } else { Counting::ReplicasAfterTheFirst };
        match self.deliver(state, token, quorum, counting).await {
            Err(_) if self.has_moved_since(quorum.planned) => {
                Box::pin(self.deliver_anew(state, token, quorum, Counting::Replicas)).await
            }
            outcome => outcome,
        }
    }
}
