//! Keeps out requests that were planned before replicas last moved, or their table changed.
//!
//! A request is checked again when its work is durable, or has been read. So whatever this node
//! acknowledged under an older plan could be read here before it had the newer epoch, and a step of
//! a move need wait for nothing more than that epoch.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use quoit_model::{Epoch, Generation, Token};
use quoit_ring::Placement;
use quoit_trace::Span;

use crate::message::Reply;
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
    pub(crate) fn fenced(&self, planned: Epoch, reply: Reply, span: Span) -> Reply {
        let reply = self.check_plan(planned).map_or_else(Reply::Refused, |()| reply);
        span.end(if let Reply::Refused(cause) = &reply { Some(cause) } else { None });
        reply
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

    /// Refuses a client's request from a node that has missed an ALTER, and may misname columns.
    pub fn check_epoch(&self, senders: Epoch) -> Result<(), Refusal> {
        let required = Epoch(self.required_epoch.load(Ordering::Relaxed));
        if senders < required { Err(Refusal::Outdated(required)) } else { Ok(()) }
    }

    pub(crate) fn check_table(&self, generation: Generation) -> Result<(), Refusal> {
        let state = self.metadata.state();
        state.placement(generation).map(drop).ok_or(Refusal::TableChanged(state.epoch))
    }

    /// Refuses a token whose writes do not come to this node.
    pub(crate) fn check_written_here(
        &self,
        table: Generation,
        token: Token,
    ) -> Result<(), Refusal> {
        let state = self.metadata.state();
        let policy = state.stored_policy(table).ok_or(Refusal::TableChanged(state.epoch))?;
        let mut sides = policy.written_sides();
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
