//! What gossip starts from, and how chitchat is tuned.

use std::net::SocketAddr;
use std::time::Duration;

use chitchat::{ChitchatConfig, ChitchatId, FailureDetectorConfig};
use quoit_model::{ClusterId, Epoch, NodeId, Origin};

pub(crate) const ROUND: Duration = Duration::from_millis(500);

/// chitchat gossips about a dead life for half this long. There is room for only so many
/// lives, so they must not pile up. The roster remembers a node for longer.
const FORGET_DEAD_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct GossipConfig {
    pub cluster_id: ClusterId,
    pub id: NodeId,
    /// Its name in gossip. A message names every node, and ids would be too long.
    pub origin: Origin,
    /// Where other nodes reach this one.
    pub cluster_address: SocketAddr,
    /// Where clients do.
    pub cql_address: SocketAddr,
    pub schema_epoch: Epoch,
    /// Differs at each start, and should rise: the time in microseconds will do.
    /// If peers remember a higher one, gossip moves past it.
    pub incarnation: u64,
    pub seeds: Vec<SocketAddr>,
    /// They count as up until a few seconds have passed without news of them.
    pub members: Vec<KnownMember>,
}

/// A member of the cluster, and where it last was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownMember {
    pub id: NodeId,
    pub cluster_address: SocketAddr,
    pub cql_address: SocketAddr,
}

impl GossipConfig {
    pub(crate) fn for_chitchat(&self) -> ChitchatConfig {
        let name = format!("{:x}", self.origin.0);
        ChitchatConfig {
            chitchat_id: ChitchatId::new(name, self.incarnation, self.cluster_address),
            cluster_id: self.cluster_id.to_string(),
            gossip_interval: ROUND,
            listen_addr: self.cluster_address,
            seed_nodes: self.seeds.iter().map(SocketAddr::to_string).collect(),
            // Phi is silence divided by the mean time between heartbeats. That is half a round in a
            // small cluster and three quarters in a large one, where 8 comes to 3 seconds.
            failure_detector_config: FailureDetectorConfig {
                phi_threshold: 8.0,
                sampling_window_size: 100,
                max_interval: 4 * ROUND,
                initial_interval: ROUND / 2,
                dead_node_grace_period: FORGET_DEAD_AFTER,
            },
            // No key is ever deleted.
            marked_for_deletion_grace_period: Duration::ZERO,
            catchup_callback: None,
            extra_liveness_predicate: None,
        }
    }
}
