//! A network in memory, for tests. It follows tokio's clock, so it works while that is paused.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::channel::oneshot;
use parking_lot::Mutex;
use quoit_model::{ClusterId, NodeId};
use tokio::runtime::Handle;
use tokio::time::sleep;

use crate::admission::{MAX_MESSAGE_BYTES, Rejection, admit};
use crate::{CallError, Destination, Handler, Network, OnReply, Service};

/// How long a message takes, each way.
const DELAY: Duration = Duration::from_millis(1);

/// Joins nodes to one another.
///
/// A call to a node that is off the network fails at once as unreachable. A message on a link that
/// is cut is lost, so its call times out. Nodes are found by id without [`Network::set_address`].
#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    nodes: BTreeMap<NodeId, Node>,
    cuts: BTreeSet<(NodeId, NodeId, Service)>,
    joins: u64,
}

struct Node {
    life: u64,
    address: SocketAddr,
    cluster: Option<ClusterId>,
    handlers: BTreeMap<Service, Arc<dyn Handler>>,
}

impl Hub {
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a node on the network, in place of any that had this id or this address.
    /// It must be called within a tokio runtime, which then delivers what the node sends.
    pub fn join(&self, id: NodeId, address: SocketAddr) -> Arc<dyn Network> {
        let mut state = self.0.lock();
        state.joins += 1;
        let life = state.joins;
        let replaced: Vec<_> =
            state.nodes.extract_if(.., |&old, node| old == id || node.address == address).collect();
        state.nodes.insert(id, Node { life, address, cluster: None, handlers: BTreeMap::new() });
        // Dropping a handler may send a message.
        drop(state);
        drop(replaced);
        Arc::new(Port { hub: self.clone(), id, life, runtime: Handle::current() })
    }

    /// Takes a node off the network, as if it was killed, and drops its handlers.
    pub fn leave(&self, id: NodeId) {
        let node = self.0.lock().nodes.remove(&id);
        drop(node);
    }

    /// Loses every message between two nodes.
    pub fn cut(&self, a: NodeId, b: NodeId) {
        self.cut_one_way(a, b);
        self.cut_one_way(b, a);
    }

    /// Loses the requests and replies that `from` sends to `to`.
    pub fn cut_one_way(&self, from: NodeId, to: NodeId) {
        for service in Service::ALL {
            self.cut_service_one_way(from, to, service);
        }
    }

    pub fn cut_service(&self, a: NodeId, b: NodeId, service: Service) {
        self.cut_service_one_way(a, b, service);
        self.cut_service_one_way(b, a, service);
    }

    pub fn cut_service_one_way(&self, from: NodeId, to: NodeId, service: Service) {
        self.0.lock().cuts.insert((from, to, service));
    }

    /// Undoes every cut between two nodes.
    pub fn heal(&self, a: NodeId, b: NodeId) {
        self.0.lock().cuts.retain(|&(from, to, _)| (from, to) != (a, b) && (from, to) != (b, a));
    }

    pub fn heal_all(&self) {
        self.0.lock().cuts.clear();
    }
}

/// One life of one node.
#[derive(Clone)]
struct Port {
    hub: Hub,
    id: NodeId,
    life: u64,
    runtime: Handle,
}

/// Where a request went.
struct Route {
    callee: Port,
    handler: Arc<dyn Handler>,
}

impl Port {
    fn node<'a>(&self, state: &'a mut State) -> Option<&'a mut Node> {
        state.nodes.get_mut(&self.id).filter(|node| node.life == self.life)
    }

    /// `None` if the request is lost on the way.
    fn route(&self, to: Destination, service: Service) -> Result<Option<Route>, CallError> {
        let mut state = self.hub.0.lock();
        let caller = self.node(&mut state);
        let cluster =
            caller.ok_or_else(|| CallError::unreachable("this node has stopped"))?.cluster;
        let found = state.nodes.iter().find(|&(&id, node)| {
            to == Destination::Node(id) || to == Destination::Address(node.address)
        });
        let (&id, node) = found.ok_or_else(|| CallError::unreachable("it is not running"))?;
        if state.cuts.contains(&(self.id, id, service)) {
            return Ok(None);
        }
        admit(service, cluster, node.cluster)?;
        let handler = node.handlers.get(&service).ok_or(Rejection::NotServed)?.clone();
        Ok(Some(Route { callee: Self { id, life: node.life, ..self.clone() }, handler }))
    }

    fn hears(&self, other: &Self, service: Service) -> bool {
        let mut state = self.hub.0.lock();
        self.node(&mut state).is_some()
            && other.node(&mut state).is_some()
            && !state.cuts.contains(&(other.id, self.id, service))
    }

    /// Never finishes if the request or its reply is lost.
    async fn exchange(
        &self,
        to: Destination,
        service: Service,
        request: Bytes,
    ) -> Result<Bytes, CallError> {
        if request.len() > MAX_MESSAGE_BYTES {
            return Err(Rejection::TooLarge.into());
        }
        sleep(DELAY).await;
        if let Some(Route { callee, handler }) = self.route(to, service)? {
            let (sender, reply) = oneshot::channel();
            let respond = move |reply: &[u8]| drop(sender.send(Bytes::copy_from_slice(reply)));
            handler.handle(self.id, request, Box::new(respond));
            drop(handler);
            if let Ok(reply) = reply.await {
                sleep(DELAY).await;
                if self.hears(&callee, service) {
                    return Ok(reply);
                }
            }
        }
        std::future::pending().await
    }
}

impl Network for Port {
    fn local_id(&self) -> NodeId {
        self.id
    }

    fn send(
        &self,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        timeout: Duration,
        on_reply: OnReply,
    ) {
        let (port, request) = (self.clone(), Bytes::from(request.concat()));
        self.runtime.spawn(async move {
            let reply = tokio::time::timeout(timeout, port.exchange(to, service, request)).await;
            on_reply(reply.unwrap_or(Err(CallError::TimedOut)));
        });
    }

    fn serve(&self, service: Service, handler: Arc<dyn Handler>) {
        let mut state = self.hub.0.lock();
        let replaced = self.node(&mut state).map(|node| node.handlers.insert(service, handler));
        drop(state);
        drop(replaced);
    }

    fn set_address(&self, _: NodeId, _: SocketAddr) {}

    fn set_cluster(&self, cluster: ClusterId) {
        if let Some(node) = self.node(&mut self.hub.0.lock()) {
            node.cluster = Some(cluster);
        }
    }
}
