//! What one node believes of the others.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use arc_swap::ArcSwap;
use quoit_model::{Epoch, NodeId};
use tokio::sync::watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeInfo {
    pub up: bool,
    pub cluster_address: SocketAddr,
    pub cql_address: SocketAddr,
    pub schema_epoch: Epoch,
}

type Nodes = Arc<BTreeMap<NodeId, NodeInfo>>;

/// The latest view of the cluster's nodes. It only advises: no safety may depend on it.
///
/// Cheap to clone and lock-free to read. Gossip feeds it, or a test does by hand.
#[derive(Clone, Default)]
pub struct Peers(Arc<Shared>);

#[derive(Default)]
struct Shared {
    current: ArcSwap<BTreeMap<NodeId, NodeInfo>>,
    changes: watch::Sender<Nodes>,
}

impl Peers {
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the view. Subscribers hear of it only if it differs from the last.
    pub fn publish(&self, nodes: BTreeMap<NodeId, NodeInfo>) {
        self.0.changes.send_if_modified(|current| {
            let changed = **current != nodes;
            if changed {
                *current = Arc::new(nodes);
                self.0.current.store(current.clone());
            }
            changed
        });
    }

    /// A node never heard of counts as up, so that a request gives it a try.
    pub fn is_up(&self, node: NodeId) -> bool {
        self.0.current.load().get(&node).is_none_or(|info| info.up)
    }

    /// Every node heard of, this one included.
    pub fn snapshot(&self) -> Arc<BTreeMap<NodeId, NodeInfo>> {
        self.0.current.load_full()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<BTreeMap<NodeId, NodeInfo>>> {
        self.0.changes.subscribe()
    }
}
