//! A running member, and what it answers to the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use openraft::raft::{AppendEntriesRequest, TransferLeaderRequest, VoteRequest};
use openraft::type_config::alias::VoteOf;
use quoit_model::{Epoch, NodeId};
use quoit_platform::Platform;
use quoit_transport::{CallError, Destination, Network, Service, encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::council::{Council, Seat};
use crate::directory::{Directory, FETCHED};
use crate::founding::Charter;
use crate::proposal::Proposal;
use crate::published::Published;
use crate::raft::{AppendReply, Applied, Types};
use crate::rpc;
use crate::{NodeConfig, StartError};

/// What a node has before it knows its cluster.
pub(crate) struct Local {
    pub id: NodeId,
    pub config: NodeConfig,
    pub platform: Platform,
    pub directory: Directory,
    pub network: Arc<dyn Network>,
}

pub(crate) struct Node {
    pub local: Arc<Local>,
    pub charter: Charter,
    pub published: Arc<Published>,
    pub seat: ArcSwap<Seat>,
    /// Held while fetching a state, so that many who wait for an epoch cause one fetch.
    pub fetching: tokio::sync::Mutex<()>,
    /// The cluster's version, if another member has reported one that this build does not speak.
    pub unspoken_version: watch::Sender<Option<u16>>,
}

impl Node {
    pub async fn open(local: Arc<Local>, charter: Charter) -> Result<Self, StartError> {
        let published = Arc::new(Published::new(Arc::new(charter.first_state())));
        match local.directory.load(FETCHED).await? {
            Some(fetched) => published.advance(fetched),
            None if published.get().members.contains_key(&local.id) => {}
            None => return Err(StartError::MissingFile(local.directory.path_of(FETCHED))),
        }
        local.network.set_cluster(charter.cluster_id);
        let seat = ArcSwap::from_pointee(Seat::take(&local, &charter, &published).await?);
        let (fetching, unspoken_version) = (Default::default(), watch::Sender::new(None));
        Ok(Self { local, charter, published, seat, fetching, unspoken_version })
    }

    pub fn seat(&self) -> Arc<Seat> {
        self.seat.load_full()
    }

    /// Refuses to go on as a node that has left, or with a build or settings that do not fit.
    pub fn check_place(&self) -> Result<(), StartError> {
        self.check_version()?;
        let state = self.published.get();
        self.local
            .config
            .check_against(state.members.get(&self.local.id).ok_or(StartError::Departed)?)
    }

    pub async fn call<R: DeserializeOwned>(
        &self,
        to: NodeId,
        request: &Request,
    ) -> Result<R, CallError> {
        rpc::call(&self.local.network, Destination::Node(to), request, rpc::TIMEOUT).await
    }

    /// Whether a member is running, and within this node's reach.
    pub async fn answers(&self, id: NodeId) -> bool {
        id == self.local.id || self.call::<Epoch>(id, &Request::Epoch).await.is_ok()
    }

    pub fn other_members(&self) -> BTreeSet<NodeId> {
        self.published.get().members.keys().copied().filter(|id| *id != self.local.id).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Only a node of the same council answers.
    Raft(Council, Box<RaftRequest>),
    /// Replies with an `Epoch`.
    Epoch,
    /// Replies with a `ClusterState`, if it has this epoch.
    State(Epoch),
    /// Replies with the `Versions` of its build.
    Versions,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum RaftRequest {
    Append(AppendEntriesRequest<Types>),
    Vote(VoteRequest<Types>),
    PreVote(VoteRequest<Types>),
    Snapshot(VoteOf<Types>, Applied),
    HandOver(TransferLeaderRequest<Types>),
    /// Replies with a `bool`.
    LeadsQuorum,
    /// Replies with an `Outcome`.
    Commit(Proposal),
}

impl rpc::Request for Request {
    const SERVICE: Service = Service::Metadata;
}

impl rpc::Server for Node {
    type Request = Request;

    async fn answer(&self, _: NodeId, request: Request) -> Option<Vec<u8>> {
        match request {
            Request::Raft(council, request) => self.answer_for_raft(council, *request).await,
            Request::Epoch => Some(encode(self.published.get().epoch)),
            Request::Versions => Some(encode(self.local.config.versions)),
            Request::State(epoch) => {
                Some(&*self.published.get()).filter(|state| state.epoch >= epoch).map(encode)
            }
        }
    }
}

impl Node {
    async fn answer_for_raft(&self, council: Council, request: RaftRequest) -> Option<Vec<u8>> {
        let seat = self.seat();
        // Raft's requests would only pile up behind a save that is waiting.
        if council != seat.council || seat.directory.is_waiting_for_room() {
            return None;
        }
        let raft = &seat.raft;
        match request {
            RaftRequest::Append(request) => {
                raft.append_entries(request).await.ok().map(AppendReply::from).map(encode)
            }
            RaftRequest::Vote(request) => raft.vote(request).await.ok().map(encode),
            RaftRequest::PreVote(request) => raft.pre_vote(request).await.ok().map(encode),
            RaftRequest::Snapshot(vote, applied) => {
                raft.install_full_snapshot(vote, applied.into_snapshot()).await.ok().map(encode)
            }
            RaftRequest::HandOver(request) => {
                raft.handle_transfer_leader(request).await.ok().map(encode)
            }
            RaftRequest::LeadsQuorum => Some(encode(self.leads_quorum().await)),
            RaftRequest::Commit(proposal) => self.commit(proposal).await.map(encode),
        }
    }
}
