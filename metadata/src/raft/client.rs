//! Carries Raft's requests to another member.

use std::sync::Arc;
use std::time::Duration;

use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, TransferLeaderRequest,
    TransferLeaderResponse, VoteRequest, VoteResponse,
};
use openraft::type_config::alias::{LogIdOf, SnapshotOf, VoteOf};
use openraft::{RaftNetworkFactory, RaftNetworkV2};
use quoit_model::NodeId;
use quoit_transport::{Destination, Network};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Applied, RaftId, Types};
use crate::council::Council;
use crate::node::{RaftRequest, Request};
use crate::rpc;

#[derive(Clone)]
pub(crate) struct Client {
    pub network: Arc<dyn Network>,
    pub council: Council,
}

impl RaftNetworkFactory<Types> for Client {
    type Network = Link;

    async fn new_client(&mut self, _: RaftId, node: &NodeId) -> Link {
        Link { client: self.clone(), to: Destination::Node(*node) }
    }
}

pub(crate) struct Link {
    client: Client,
    to: Destination,
}

impl Link {
    async fn call<R: DeserializeOwned>(
        &self,
        request: RaftRequest,
        timeout: Duration,
    ) -> Result<R, Unreachable<Types>> {
        let request = Request::Raft(self.client.council, request.into());
        let reply = rpc::call(&self.client.network, self.to, &request, timeout).await;
        reply.map_err(|error| Unreachable::new(&error))
    }
}

impl RaftNetworkV2<Types> for Link {
    type SnapshotData = Applied;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let reply: AppendReply = self.call(RaftRequest::Append(request), rpc::TIMEOUT).await?;
        Ok(reply.into())
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.call(RaftRequest::Vote(request), rpc::TIMEOUT).await?)
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.call(RaftRequest::PreVote(request), rpc::TIMEOUT).await?)
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        Ok(self.call(RaftRequest::HandOver(request), rpc::TIMEOUT).await?)
    }

    async fn full_snapshot(
        &mut self,
        vote: VoteOf<Types>,
        snapshot: SnapshotOf<Types, Applied>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        option: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let request = RaftRequest::Snapshot(vote, snapshot.snapshot);
        tokio::select! {
            biased;
            closed = cancel => Err(closed.into()),
            reply = self.call(request, option.hard_ttl()) => Ok(reply?),
        }
    }
}

/// An [`AppendResult`], which has no encoding of its own. A log this short needs no conflict hint.
#[derive(Serialize, Deserialize)]
pub(crate) enum AppendReply {
    Matched(Option<LogIdOf<Types>>),
    Conflict(LogIdOf<Types>),
    HigherVote(VoteOf<Types>),
}

impl From<AppendResult<Types>> for AppendReply {
    fn from(result: AppendResult<Types>) -> Self {
        match result {
            Ok(last) => Self::Matched(last),
            Err(AppendError::Conflict { log_id, .. }) => Self::Conflict(log_id),
            Err(AppendError::HigherVote(vote)) => Self::HigherVote(vote),
        }
    }
}

impl From<AppendReply> for AppendResult<Types> {
    fn from(reply: AppendReply) -> Self {
        match reply {
            AppendReply::Matched(last) => Ok(last),
            AppendReply::Conflict(log_id) => Err(AppendError::Conflict { log_id, hint: None }),
            AppendReply::HigherVote(vote) => Err(AppendError::HigherVote(vote)),
        }
    }
}
