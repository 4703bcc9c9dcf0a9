//! Applies a write to a causal table or to counters, as the one replica that does so first.

use std::sync::Arc;

use quoit_model::data::{Author, Direction, Mutation, ReadRequest, Run, Update, UpdateRefused};
use quoit_transport::Service;
use serde::{Deserialize, Serialize};

use crate::authorship::Lease;
use crate::message::Purpose;
use crate::modify::Writes;
use crate::{Question, Refusal, Replica};

/// Each time that it is asked, it counts, unless it is refused as [`Refusal::Moved`].
#[derive(Serialize, Deserialize)]
pub struct Apply {
    pub update: Update,
    pub accepted_at: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// It is durable on the replica that says so.
    pub state: Mutation,
    /// Replicas moved meanwhile, so that copy counts toward no level.
    pub is_overtaken: bool,
}

type Applied = Result<Outcome, UpdateRefused>;

impl Question for Apply {
    const SERVICE: Service = Service::Update;
    type Answer = Applied;

    fn name(&self) -> &'static str {
        "update"
    }

    fn answer(
        self,
        replica: &Arc<Replica>,
        reply: impl FnOnce(Result<Applied, Refusal>) + Send + 'static,
    ) {
        if !self.update.is_well_formed() {
            return reply(Err(Refusal::unreadable("an update reaches outside its partition")));
        }
        if let Some(lease) = replica.authorship.lease() {
            return self.apply(replica, lease, reply);
        }
        let replica = replica.clone();
        replica.platform.clone().spawn(async move {
            match replica.renew_lease().await {
                Ok(lease) => self.apply(&replica, lease, reply),
                Err(error) => reply(Err(Refusal::Failed(error.to_string()))),
            }
        });
    }

    fn overtaken(applied: Applied) -> Option<Applied> {
        Some(applied.map(|outcome| Outcome { is_overtaken: true, ..outcome }))
    }
}

impl Apply {
    fn apply(
        mut self,
        replica: &Arc<Replica>,
        lease: Arc<Lease>,
        reply: impl FnOnce(Result<Applied, Refusal>) + Send + 'static,
    ) {
        let request = ReadRequest {
            generation: self.update.generation,
            ranges: self.update.ranges_to_read(lease.actor),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: self.accepted_at,
            focus: None,
        };
        replica.modify(request, move |replica, held| self.step(replica, &lease, held), reply);
    }

    fn step(
        &self,
        replica: &Replica,
        lease: &Lease,
        held: &[Run],
    ) -> Result<(Writes, Applied), Refusal> {
        let Self { update, accepted_at } = self;
        replica.admit(update.generation, Purpose::Client { accepted_at: *accepted_at })?;
        if let Some(token) = update.token() {
            replica.check_placed_here(update.generation, token)?;
        }
        // What was read may lack what an actor that has just retired wrote.
        if !replica.authorship.is_current(lease.actor) {
            return Err(Refusal::Moved(replica.metadata.state().epoch));
        }
        let sequence = lease.take(update.changes.len());
        let author = Author {
            actor: lease.actor,
            sequence: sequence.ok_or(Refusal::Stale)?,
            timestamp: replica.platform.clock.unix_micros(),
            accepted_at: *accepted_at,
        };
        let applied = update.apply(held, author);
        let writes = applied.iter().filter(|state| !state.run.is_empty()).cloned().collect();
        Ok((writes, applied.map(|state| Outcome { state, is_overtaken: false })))
    }
}
