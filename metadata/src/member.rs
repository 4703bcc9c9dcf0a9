//! A node, as the cluster has agreed on it.

use std::net::SocketAddr;

use quoit_model::{NodeId, Origin};
use quoit_transport::Versions;
use serde::{Deserialize, Serialize};

use crate::NodeConfig;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub origin: Origin,
    /// Of the members that share a name, all but one are dead.
    pub name: String,
    pub datacenter: String,
    pub rack: String,
    /// The one that is wanted. The ring has the one that is in effect.
    pub weight: f64,
    /// The one that it joined with, which its command line may still say.
    pub first_weight: f64,
    pub standing: Standing,
    /// The last one agreed. Gossip's is fresher.
    pub cluster_address: SocketAddr,
    /// The last one agreed. Gossip's is fresher.
    pub cql_address: SocketAddr,
    /// Those of the release that it last started with.
    pub versions: Versions,
}

/// What is to become of a member. Moves bring that about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// If it is not yet on the ring, it is joining.
    Staying,
    /// It hands its data over, and then stops.
    Leaving,
    /// No move waits for it, or reads from it.
    Dead {
        replacement: Option<NodeId>,
        /// Whether data that only dead members hold may be given up.
        accept_loss: bool,
    },
}

impl Member {
    pub(crate) fn new(origin: Origin, config: &NodeConfig) -> Self {
        let NodeConfig { name, datacenter, rack, weight, cluster_address, cql_address, .. } =
            config.clone();
        Self {
            origin,
            name,
            datacenter,
            rack,
            weight,
            first_weight: weight,
            standing: Standing::Staying,
            cluster_address,
            cql_address,
            versions: config.versions,
        }
    }

    pub fn is_staying(&self) -> bool {
        self.standing == Standing::Staying
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.standing, Standing::Dead { .. })
    }

    pub(crate) fn on_ring(&self) -> quoit_ring::Node {
        let (datacenter, rack) = (self.datacenter.as_str().into(), self.rack.as_str().into());
        quoit_ring::Node { datacenter, rack, weight: self.weight }
    }
}
