//! Gets a command into the log, from any node and through elections.

use std::time::Duration;

use openraft::ReadPolicy;
use openraft::async_runtime::WatchReceiver;
use quoit_model::NodeId;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::node::{Node, Request};
use crate::proposal::{Command, Outcome, Proposal};
use crate::{ChangeError, rpc};

pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(20);

impl Node {
    pub async fn propose(&self, command: Command) -> Result<Outcome, ChangeError> {
        let id = Uuid::from_bytes(self.local.platform.random.bytes16());
        let proposal = Proposal { id, made_at: self.published.get().epoch, command };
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
        let metrics = self.raft.server_metrics().borrow_watched().clone();
        metrics.membership_config.get_node(&metrics.current_leader?).copied()
    }

    async fn confirm(&self, leader: NodeId) -> bool {
        if leader == self.local.id {
            return self.leads_quorum().await;
        }
        self.call(leader, &Request::LeadsQuorum).await.unwrap_or(false)
    }

    async fn submit(&self, leader: NodeId, proposal: Proposal) -> Option<Outcome> {
        if leader == self.local.id {
            return self.commit(proposal).await;
        }
        self.call(leader, &Request::Commit(proposal)).await.ok()
    }

    pub async fn leads_quorum(&self) -> bool {
        let confirmed = self.raft.ensure_linearizable(ReadPolicy::ReadIndex);
        matches!(timeout(rpc::TIMEOUT, confirmed).await, Ok(Ok(_)))
    }

    pub async fn commit(&self, proposal: Proposal) -> Option<Outcome> {
        timeout(rpc::TIMEOUT, self.raft.client_write(proposal)).await.ok()?.ok()?.data
    }
}
