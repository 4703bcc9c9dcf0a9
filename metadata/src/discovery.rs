//! What a node tells anyone who calls at its address, member or not.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use quoit_model::{ClusterId, Epoch, NodeId};
use quoit_transport::{CallError, Destination, Service, encode};
use serde::{Deserialize, Serialize};

use crate::node::{Local, Node};
use crate::proposal::{Command, Refusal};
use crate::rpc;
use crate::{ClusterState, JoinRefusal, NodeConfig, SeedList};

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Says where the caller is. Replies with a [`Standing`].
    Hello { cluster: Option<ClusterId>, address: SocketAddr },
    /// Replies with an [`Admission`].
    Join(NodeConfig),
    /// A member replies with its cluster's `Charter`.
    Charter,
}

impl rpc::Request for Request {
    const SERVICE: Service = Service::Discovery;
}

/// Every release must be able to read a member's, so fields are only ever added at its end.
#[derive(Serialize, Deserialize)]
pub(crate) enum Standing {
    Fresh { id: NodeId, config: NodeConfig, seeds: SeedList },
    Member { id: NodeId, cluster: ClusterId, version: u16, epoch: Epoch },
}

/// A state in which the newcomer is a member.
pub(crate) type Admission = Result<Arc<ClusterState>, JoinRefusal>;

pub(crate) type Greeting = (SocketAddr, Result<Standing, CallError>);

/// Calls at all the addresses at once, and yields the answers as they come.
pub(crate) fn greet<'a>(
    local: &'a Local,
    cluster: Option<ClusterId>,
    addresses: &BTreeSet<SocketAddr>,
    timeout: Duration,
) -> FuturesUnordered<impl Future<Output = Greeting> + use<'a>> {
    let call = |to: SocketAddr| async move {
        let hello = Request::Hello { cluster, address: local.config.cluster_address };
        (to, rpc::call(&local.network, Destination::Address(to), &hello, timeout).await)
    };
    addresses.iter().copied().map(call).collect()
}

pub(crate) struct Discovery {
    pub local: Arc<Local>,
    /// Empty while the node is fresh.
    pub node: OnceLock<Arc<Node>>,
    /// Where the last member is that called while this node was a fresh, lone seed.
    pub caller: Mutex<Option<SocketAddr>>,
    /// Those on which a fresh node is acting, which may not be the very latest.
    pub seeds: Mutex<SeedList>,
}

impl rpc::Server for Discovery {
    type Request = Request;

    async fn answer(&self, from: NodeId, request: Request) -> Option<Vec<u8>> {
        let Local { id, config, network, .. } = &*self.local;
        let seeds = self.seeds.lock().clone();
        match (request, self.node.get()) {
            // It founds with no other, so it must not seem to be waiting for one.
            (Request::Hello { cluster, address }, None)
                if seeds.is_only(config.cluster_address) =>
            {
                if cluster.is_some() {
                    *self.caller.lock() = Some(address);
                }
                None
            }
            (Request::Hello { .. }, None) => {
                Some(encode(Standing::Fresh { id: *id, config: config.clone(), seeds }))
            }
            (Request::Hello { cluster, address }, Some(node)) => {
                if cluster == Some(node.charter.cluster_id) {
                    network.set_address(from, address);
                }
                let state = node.published.get();
                let (cluster, version, epoch) = (state.cluster_id, state.version, state.epoch);
                Some(encode(Standing::Member { id: *id, cluster, version, epoch }))
            }
            (Request::Join(config), node) => admit(node?, from, config).await.map(encode),
            (Request::Charter, node) => Some(encode(&node?.charter)),
        }
    }
}

async fn admit(node: &Node, id: NodeId, config: NodeConfig) -> Option<Admission> {
    config.check().ok()?;
    let state = node.published.get().clone();
    if state.members.contains_key(&id) {
        return Some(Ok(state));
    }
    let silent_namesake = state.namesake(&config.name);
    if let Some(namesake) = silent_namesake
        && node.answers(namesake).await
    {
        return Some(Err(JoinRefusal::NameTaken(config.name)));
    }
    let outcome = node.propose(Command::Join { id, config, silent_namesake }).await.ok()?;
    node.catch_up(outcome.epoch).await.ok()?;
    match outcome.refusal {
        None => Some(Ok(node.published.get().clone())),
        Some(Refusal::Join(refusal)) => Some(Err(refusal)),
        Some(_) => None,
    }
}
