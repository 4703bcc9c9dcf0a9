//! Gets a command into the log, from any node and through elections.

use std::time::Duration;

use openraft::ReadPolicy;
use openraft::async_runtime::WatchReceiver;
use quoit_model::NodeId;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use crate::node::{Node, RaftRequest, Request};
use crate::proposal::{Command, Outcome, Proposal, Refusal};
use crate::{ChangeError, RingRefusal, Step, rpc};

pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(20);

impl Node {
    pub async fn propose(&self, command: Command) -> Result<Outcome, ChangeError> {
        let proposal = Proposal::new(&self.local.platform, self.published.get().epoch, command);
        let mut failure = ChangeError::NoQuorum;
        let tries = async {
            loop {
                // Once sent, a proposal may commit at any later time. So none is sent to a leader
                // that is dead or cut off, and the client learns for certain that nothing changed.
                if let Some(leader) = self.leader()
                    && self.confirm(leader).await
                {
                    failure = ChangeError::OutcomeUnknown;
                    if let Some(outcome) = self.submit(leader, proposal.clone()).await {
                        return outcome;
                    }
                }
                sleep(RETRY).await;
            }
        };
        timeout(PATIENCE, tries).await.map_err(|_| failure)
    }

    pub fn leader(&self) -> Option<NodeId> {
        let metrics = self.seat().raft.server_metrics().borrow_watched().clone();
        metrics.membership_config.get_node(&metrics.current_leader?).copied()
    }

    pub async fn confirm(&self, leader: NodeId) -> bool {
        if leader == self.local.id {
            return self.leads_quorum().await;
        }
        self.ask_leader(leader, RaftRequest::LeadsQuorum).await.unwrap_or(false)
    }

    async fn submit(&self, leader: NodeId, proposal: Proposal) -> Option<Outcome> {
        if leader == self.local.id {
            return self.commit(proposal).await;
        }
        self.ask_leader(leader, RaftRequest::Commit(proposal)).await
    }

    async fn ask_leader<R: DeserializeOwned>(
        &self,
        leader: NodeId,
        request: RaftRequest,
    ) -> Option<R> {
        self.call(leader, &Request::Raft(self.seat().council, request.into())).await.ok()
    }

    pub async fn leads_quorum(&self) -> bool {
        let seat = self.seat();
        let confirmed = seat.raft.ensure_linearizable(ReadPolicy::ReadIndex);
        matches!(timeout(rpc::TIMEOUT, confirmed).await, Ok(Ok(_)))
    }

    pub async fn commit(&self, proposal: Proposal) -> Option<Outcome> {
        // Leavers stop when a move ends, and must take neither a vote nor the lead with them.
        if matches!(proposal.command, Command::FinishStep { step: Step::Drop, .. })
            && !self.can_spare_leavers()
        {
            let refusal = Some(Refusal::Ring(RingRefusal::StillVotes));
            return Some(Outcome { epoch: self.published.get().epoch, refusal });
        }
        timeout(rpc::TIMEOUT, self.seat().raft.client_write(proposal)).await.ok()?.ok()?.data
    }

    fn can_spare_leavers(&self) -> bool {
        let (state, membership) =
            (self.published.get(), self.seat().metrics().committed_membership_config);
        let voters = membership.voter_ids().filter_map(|id| membership.get_node(&id));
        let stays = |id: &NodeId| {
            state.is_on_ring(*id) || state.members.get(id).is_some_and(|it| it.is_staying())
        };
        voters.chain([&self.local.id]).all(stays)
    }
}
