//! Keeps out requests that were planned before replicas last moved.
//!
//! A request is checked again when its work is durable, or has been read. So whatever this node
//! acknowledged under an older plan could be read here before it had the newer epoch, and a step of
//! a move need wait for nothing more than that epoch.

use std::sync::Arc;

use quoit_model::data::{Mutation, ReadRequest};
use quoit_model::{Epoch, Generation, Token};
use quoit_ring::Placement;
use quoit_trace::Span;

use crate::message::{Detail, Purpose, Reply};
use crate::{Question, Refusal, Replica};

impl Replica {
    #[inline]
    pub fn check_plan(&self, planned: Epoch) -> Result<(), Refusal> {
        let state = self.metadata.state();
        if planned >= state.placed_at {
            return Ok(());
        }
        self.activity.requests_fenced.add(1);
        Err(Refusal::Moved(state.epoch))
    }

    #[inline]
    fn fenced(&self, planned: Epoch, reply: Reply, span: Span) -> Reply {
        let reply = self.check_plan(planned).map_or_else(Reply::Refused, |()| reply);
        span.end(if let Reply::Refused(cause) = &reply { Some(cause) } else { None });
        reply
    }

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

    /// [`Self::read_from_memory`], behind the fence.
    #[inline]
    pub fn read_from_memory_as_planned(
        &self,
        planned: Epoch,
        request: &ReadRequest,
        detail: Detail,
    ) -> Option<Reply> {
        let span = Span::child("read from memory");
        self.read_from_memory(request, detail).map(|reply| self.fenced(planned, reply, span))
    }

    /// [`Self::read_from_disk`], behind the fence.
    pub fn read_from_disk_as_planned(
        self: &Arc<Self>,
        planned: Epoch,
        request: ReadRequest,
        detail: Detail,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        let (this, span) = (self.clone(), Span::child("read from disk"));
        self.read_from_disk(request, detail, move |it| reply(this.fenced(planned, it, span)));
    }

    /// [`Question::answer`], behind the fence.
    pub fn answer_as_planned<Q: Question>(
        self: &Arc<Self>,
        planned: Epoch,
        question: Q,
        reply: impl FnOnce(Result<Q::Answer, Refusal>) + Send + 'static,
    ) {
        let span = Span::child(question.name());
        let reply = move |answer: Result<_, Refusal>| {
            span.end(answer.as_ref().err());
            reply(answer)
        };
        if !Q::IS_FENCED {
            return question.answer(self, reply);
        } else if let Err(refusal) = self.check_plan(planned) {
            return reply(Err(refusal));
        }
        let this = self.clone();
        question.answer(self, move |answer| {
            reply(answer.and_then(|answer| match this.check_plan(planned) {
                Ok(()) => Ok(answer),
                Err(refusal) => Q::overtaken(answer).ok_or(refusal),
            }))
        });
    }

    /// Refuses a token whose writes do not come to this node.
    pub(crate) fn check_written_here(
        &self,
        table: Generation,
        token: Token,
    ) -> Result<(), Refusal> {
        let state = self.metadata.state();
        let policy = state.stored_policy(table).ok_or(Refusal::TableChanged(state.epoch))?;
        let mut sides = [&policy.placement].into_iter().chain(policy.also_written());
        sides.any(|it| self.is_in(it, token)).then_some(()).ok_or(Refusal::Moved(state.epoch))
    }

    /// Refuses a token of which this node is not sure to have the data.
    pub(crate) fn check_placed_here(&self, table: Generation, token: Token) -> Result<(), Refusal> {
        let state = self.metadata.state();
        let placement = state.placement(table).ok_or(Refusal::TableChanged(state.epoch))?;
        self.is_in(placement, token).then_some(()).ok_or(Refusal::Moved(state.epoch))
    }

    fn is_in(&self, placement: &Placement, token: Token) -> bool {
        placement.replicas(token).iter().any(|replica| replica.id == self.metadata.local_id())
    }

    /// Whether this node is off the ring, and not to stay. It then takes on no duty that could
    /// outlast it: no hint, and no logged batch.
    pub fn is_departing(&self) -> bool {
        self.metadata.state().is_departing(self.metadata.local_id())
    }
}
