//! What the rest of a node sees of the network, and all that a simulator replaces.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use quoit_model::NodeId;

/// Who answers a request. Each service has its own streams, so none waits behind another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    /// Forming and joining a cluster. The only one open to a node that is not yet in this cluster.
    Discovery,
    Gossip,
    Metadata,
    /// Reads and writes.
    Data,
    /// Operators' requests, which may take hours.
    Admin,
    /// Writes that a node is asked to pass on, or to keep for another.
    Errand,
    /// Anti-entropy.
    Healing,
    Paxos,
    /// Writes to causal tables and counters, which one replica applies first.
    Update,
    BatchLog,
    Index,
    /// The steps of a move, and their progress.
    Move,
    /// The data that a move copies.
    Bulk,
    Backup,
    /// Another service's request, within a trace.
    Traced,
    /// Load, hot spots and spans, for system tables.
    Survey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Destination {
    /// This very node, wherever it now is. Another at its address never gets the request.
    Node(NodeId),
    /// Whoever is there. For discovery and gossip, which find out who is where.
    Address(SocketAddr),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// The request may still have arrived.
    #[error("it cannot be reached: {0}")]
    Unreachable(Arc<str>),
    /// The request may still have arrived.
    #[error("it did not answer in time")]
    TimedOut,
    /// The request was not sent.
    #[error("too much is already waiting to be sent to it")]
    Overloaded,
    /// The request was not sent, and trying again will not help: the other side belongs to another
    /// cluster, has another secret, or speaks no version that this node does.
    #[error("{0}")]
    Refused(Arc<str>),
}

/// Called exactly once, on any thread, perhaps before `send` returns. It must not block.
pub type OnReply = Box<dyn FnOnce(Result<Bytes, CallError>) + Send>;

/// Sends the reply to one request, from any thread. Without it, the caller times out.
pub type Responder = Box<dyn FnOnce(&[u8]) + Send>;

pub trait Handler: Send + Sync {
    /// Runs on the task that reads from `from`, or beside it, so it must not block.
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder);
}

/// Requests between nodes. One may be lost, delayed or overtaken. Every service but
/// [`Service::Update`] also bears with one that is repeated, though QUIC never does that.
pub trait Network: Send + Sync {
    fn local_id(&self) -> NodeId;

    /// Sends the parts of `request` as one message.
    fn send(
        &self,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        timeout: Duration,
        on_reply: OnReply,
    );

    /// Starts answering a service's requests. Until then they fail as unreachable.
    fn serve(&self, service: Service, handler: Arc<dyn Handler>);

    /// Says where a node may be found.
    fn set_address(&self, node: NodeId, address: SocketAddr);

    /// Says which cluster this node is in, which opens every service to its other members.
    fn set_cluster(&self, cluster: quoit_model::ClusterId);
}

impl dyn Network {
    /// Sends a request, and waits for its reply.
    pub async fn call(
        &self,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        timeout: Duration,
    ) -> Result<Bytes, CallError> {
        let (sender, reply) = futures::channel::oneshot::channel();
        self.send(to, service, request, timeout, Box::new(|reply| drop(sender.send(reply))));
        reply.await.unwrap_or_else(|_| Err(CallError::Unreachable("this node is stopping".into())))
    }
}
