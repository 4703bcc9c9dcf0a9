//! A running member, and what it answers to the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use openraft::raft::{AppendEntriesRequest, VoteRequest};
use openraft::type_config::alias::VoteOf;
use quoit_model::{Epoch, NodeId};
use quoit_platform::Platform;
use quoit_transport::{CallError, Destination, Network, Service};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::directory::{Directory, FETCHED};
use crate::founding::Charter;
use crate::proposal::Proposal;
use crate::published::Published;
use crate::raft::{self, AppendReply, Applied, Client, Log, Machine, Raft, Types, raft_id};
use crate::rpc::{self, encode};
use crate::{NodeConfig, StartError, voters};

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
    pub raft: Raft,
    /// Held while fetching a state, so that many who wait for an epoch cause one fetch.
    pub fetching: tokio::sync::Mutex<()>,
}

impl Node {
    /// Recovers all that this node ever published, without asking any other.
    pub async fn open(local: Arc<Local>, charter: Charter) -> Result<Self, StartError> {
        let directory = &local.directory;
        let first = Arc::new(charter.first_state());
        let published = Arc::new(Published::new(first.clone()));
        if let Some(fetched) = directory.load(FETCHED).await? {
            published.advance(fetched);
        }
        let machine = Machine::open(directory.clone(), first.clone(), published.clone()).await?;
        let log = Log::open(directory.clone()).await?;

        let state = published.get().clone();
        let member = state.members.get(&local.id);
        let member = member.ok_or_else(|| StartError::MissingFile(directory.path_of(FETCHED)))?;
        local.config.check_against(member)?;
        local.network.set_cluster(state.cluster_id);
        for (id, member) in &state.members {
            local.network.set_address(*id, member.cluster_address);
        }

        let (id, client) = (raft_id(member.origin), Client(local.network.clone()));
        let raft = Raft::new(id, raft::config(), client, log, machine).await.map_err(recovery)?;
        // Every first voter starts the log with the same entry, so none depends on another.
        let first_voters = voters::choose(&first);
        if first_voters.contains_key(&id) && !raft.is_initialized().await.map_err(recovery)? {
            raft.initialize(first_voters).await.map_err(recovery)?;
        }
        Ok(Self { local, charter, published, raft, fetching: Default::default() })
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

fn recovery(error: impl ToString) -> StartError {
    StartError::Recovery(error.to_string())
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Append(AppendEntriesRequest<Types>),
    Vote(VoteRequest<Types>),
    PreVote(VoteRequest<Types>),
    Snapshot(VoteOf<Types>, Applied),
    /// Replies with a `bool`.
    LeadsQuorum,
    /// Replies with an `Outcome`.
    Commit(Proposal),
    /// Replies with an `Epoch`.
    Epoch,
    /// Replies with a `ClusterState`, if it has this epoch.
    State(Epoch),
}

impl rpc::Request for Request {
    const SERVICE: Service = Service::Metadata;
}

impl rpc::Server for Node {
    type Request = Request;

    async fn answer(&self, _: NodeId, request: Request) -> Option<Vec<u8>> {
        let raft = &self.raft;
        // Raft's requests would only pile up behind a save that is waiting.
        let needs_raft = !matches!(request, Request::Epoch | Request::State(_));
        if needs_raft && self.local.directory.is_waiting_for_room() {
            return None;
        }
        match request {
            Request::Append(request) => {
                raft.append_entries(request).await.ok().map(AppendReply::from).map(encode)
            }
            Request::Vote(request) => raft.vote(request).await.ok().map(encode),
            Request::PreVote(request) => raft.pre_vote(request).await.ok().map(encode),
            Request::Snapshot(vote, applied) => {
                raft.install_full_snapshot(vote, applied.into_snapshot()).await.ok().map(encode)
            }
            Request::LeadsQuorum => Some(encode(self.leads_quorum().await)),
            Request::Commit(proposal) => self.commit(proposal).await.map(encode),
            Request::Epoch => Some(encode(self.published.get().epoch)),
            Request::State(epoch) => {
                Some(&*self.published.get()).filter(|state| state.epoch >= epoch).map(encode)
            }
        }
    }
}
