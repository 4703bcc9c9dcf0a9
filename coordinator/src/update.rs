//! A write to a causal table or to counters. One replica applies it, and the state that results
//! goes to the others as any write does.
//!
//! Applying it twice would count twice. So the replica is asked once, and no other in its place.

use quoit_model::Consistency;
use quoit_model::data::Update;
use quoit_replica::Apply;
use tokio::time::Instant;

use crate::exchange::{Inbox, Letdown, Operation, WRITE_TIMEOUT};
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
        let (quorum, _) = self.plan_write(update.generation, token, consistency)?;
        self.require(&quorum, update.generation, |seat| quorum.is_up(seat))?;

        let (author, accepted_at) = (quorum.seats[0].node, self.acceptance_time());
        let (inbox, shortfall) = (Inbox::default(), quorum.shortfall(|_| false));
        self.ask(author, Apply { update, accepted_at }, WRITE_TIMEOUT, inbox.slot(0));
        let outcome = match inbox.next(Instant::now() + WRITE_TIMEOUT).await {
            Some((_, Ok(Ok(mutation)))) if mutation.run.is_empty() => Ok(()),
            Some((_, Ok(Ok(mutation)))) => {
                let state = Accepted { mutation, at: accepted_at };
                self.deliver(state, token, &quorum, Counting::ReplicasAfterTheFirst).await
            }
            Some((_, Ok(Err(refused)))) => return Err(RequestError::Invalid(refused.to_string())),
            Some((_, Err(response))) => {
                let letdown = Letdown { node: author, response, failures: 1, shortfall };
                Err(Box::pin(self.explain(Operation::Write, letdown)).await)
            }
            None => {
                self.latencies.note_slow(author);
                Err(RequestError::WriteTimeout(shortfall))
            }
        };
        outcome.map_err(|error| error.once_begun(shortfall))
    }
}
