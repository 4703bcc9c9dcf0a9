//! A write to this node's own copy, from the fence to the log.

use std::sync::Arc;

use quoit_model::data::Mutation;
use quoit_model::schema::SyncMode;
use quoit_model::{Epoch, Generation};
use quoit_trace::Span;

use crate::message::{Purpose, Reply};
use crate::{Refusal, Replica};

impl Replica {
    /// [`Self::write`], behind the fence. A write that it refuses may be applied all the same.
    #[inline]
    pub fn write_as_planned(
        self: &Arc<Self>,
        planned: Epoch,
        mutation: &Mutation,
        purpose: Purpose,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        if let Err(refusal) = self.check_plan(planned) {
            return reply(Reply::Refused(refusal));
        }
        let (this, span) = (self.clone(), Span::child(purpose.name()));
        self.write(mutation, purpose, move |outcome| reply(this.fenced(planned, outcome, span)));
    }

    /// Calls `reply`, on any thread, once the mutation is durable or refused.
    pub fn write(
        &self,
        mutation: &Mutation,
        purpose: Purpose,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        // A client's write is planned. Others may have waited while their range moved away.
        let is_placed = match purpose {
            Purpose::Client { .. } => Ok(()),
            _ => mutation
                .token()
                .map_or(Ok(()), |it| self.check_written_here(mutation.generation, it)),
        };
        match is_placed.and_then(|()| self.admit(mutation.generation, purpose)) {
            Ok(sync) => self.log(std::slice::from_ref(mutation), sync, |outcome| {
                reply(outcome.map_or_else(Reply::Refused, |()| Reply::Written));
            }),
            Err(refusal) => reply(Reply::Refused(refusal)),
        }
    }

    /// The one way into storage. Nothing is checked, and a crash keeps all of the mutations or none.
    #[inline]
    pub(crate) fn log(
        &self,
        mutations: &[Mutation],
        sync: SyncMode,
        done: impl FnOnce(Result<(), Refusal>) + Send + 'static,
    ) {
        self.with_index_entries(mutations, |all| {
            self.storage.write(all, sync, |outcome| done(outcome.map_err(Refusal::from)));
        });
    }

    /// Refuses a write to a table that is gone, or one that the marks have passed.
    pub(crate) fn admit(
        &self,
        generation: Generation,
        purpose: Purpose,
    ) -> Result<SyncMode, Refusal> {
        let state = self.metadata.state();
        let policy = match purpose {
            // A move also carries the tables that are only kept.
            Purpose::Repair { .. } => state.stored_policy(generation),
            _ => state.policy(generation),
        };
        let policy = policy.ok_or(Refusal::TableChanged(state.epoch))?;
        match purpose {
            _ if !self.marks.load().admit(purpose) => Err(Refusal::Stale),
            Purpose::Client { .. } => Ok(policy.sync),
            Purpose::Hint { .. } => {
                self.activity.hints_received.add(1);
                Ok(SyncMode::Always)
            }
            Purpose::Repair { .. } => Ok(SyncMode::Always),
        }
    }
}
