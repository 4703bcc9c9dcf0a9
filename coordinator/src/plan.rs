//! Finds a request's quorum in the cluster's state, and says when to look again.

use std::sync::Arc;

use quoit_metadata::{ClusterState, Policy};
use quoit_model::schema::Replication;
use quoit_model::{Consistency, Epoch, Generation, NodeId, Token};
use quoit_ring::Placement;

use crate::exchange::Operation;
use crate::quorum::{Health, Quorum};
use crate::{Coordinator, RequestError, Shortfall};

/// How often one request is planned, at most. A whole move calls for three more plans.
pub const MAX_PLANS: usize = 8;

impl Coordinator {
    /// `policy` is one of `state`'s.
    #[inline]
    pub(crate) fn plan(
        &self,
        operation: Operation,
        (state, policy): (&ClusterState, &Policy),
        token: Token,
        consistency: Consistency,
    ) -> Result<Quorum, RequestError> {
        let health = |node| match operation {
            _ if policy.moving.is_some() && !state.is_living(node) => Health::Dead,
            _ if !self.is_up(node) => Health::Down,
            Operation::Read if self.latencies.is_shunned(node) => Health::Slow,
            Operation::Write if self.latencies.is_slow(node) => Health::Slow,
            _ => Health::Good,
        };
        let old = (policy.placement.replication(), policy.placement.replicas(token));
        let mut quorum = Quorum::plan((consistency, state.epoch), old, &self.local, health)?;
        if let Some(other) = operation.other_side(policy) {
            let new = (other.replication(), other.replicas(token));
            let is_same = old.1.len() == new.1.len() && new.1.iter().all(|it| old.1.contains(it));
            if !is_same || old.0 != new.0 {
                quorum.join(old.1, new, &self.local, health)?;
            }
        }
        Ok(quorum)
    }

    /// Refuses a request to a table if the seats that `can_answer` are too few.
    #[inline]
    pub(crate) fn require(
        &self,
        quorum: &Quorum,
        table: Generation,
        can_answer: impl Fn(usize) -> bool,
    ) -> Result<(), RequestError> {
        let Some(group) = quorum.short_group(&can_answer) else { return Ok(()) };
        let Shortfall { consistency, received, required } = quorum.shortfall(can_answer);
        let state = self.metadata.state();
        let (placement, group) = match quorum.first_new_group.map(usize::from) {
            Some(first) if group >= first => {
                (state.policy(table).and_then(Policy::also_written), group - first)
            }
            _ => (state.placement(table), group),
        };
        let datacenter = match (consistency, placement.map(|it| it.replication())) {
            (Consistency::LocalOne | Consistency::LocalQuorum | Consistency::LocalSerial, _) => {
                Some(self.local.datacenter.to_string())
            }
            (Consistency::EachQuorum, Some(Replication::ByDatacenter(counts))) => {
                counts.keys().nth(group).cloned()
            }
            _ => None,
        };
        Err(RequestError::Unavailable { consistency, required, alive: received, datacenter })
    }

    /// Whether a request that failed would now be planned otherwise.
    #[inline]
    pub(crate) fn has_moved_since(&self, planned: Epoch) -> bool {
        planned < self.metadata.state().placed_at
    }

    #[inline]
    pub fn is_up(&self, node: NodeId) -> bool {
        node == self.local.id || self.peers.is_up(node)
    }
}

impl Operation {
    /// The replicas among which it must meet its level as well.
    #[inline]
    pub fn other_side(self, policy: &Policy) -> Option<&Arc<Placement>> {
        match self {
            Self::Read => policy.also_read(),
            Self::Write => policy.also_written(),
        }
    }
}

/// The last token from `token` on, without wrapping, whose requests go to the same replicas.
pub fn same_quorum_through(policy: &Policy, token: Token) -> Token {
    let other = policy.also_written().map_or(Token::MAX, |it| it.same_replicas_through(token));
    policy.placement.same_replicas_through(token).min(other)
}

/// Whether a node is on the ring and is to stay there, so that duties are best left with it.
pub fn is_settled(state: &ClusterState, node: NodeId) -> bool {
    state.is_on_ring(node) && state.members.get(&node).is_some_and(|member| member.is_staying())
}
