//! One request across its replicas. Any node can coordinate any request.
//!
//! Who must answer, and what to do next, are decided by plain values that are fed with replies
//! (`quorum`, `read_tally`, `write_tally`). `read` and `write` do the sending and the waiting.

mod cluster;
mod error;
mod exchange;
mod quorum;
mod read;
mod read_tally;
mod repair;
mod timestamps;
mod write;
mod write_tally;

use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use quoit_gossip::Peers;
use quoit_metadata::Metadata;
use quoit_model::Origin;
use quoit_platform::Platform;
use quoit_replica::Replica;
use quoit_transport::Network;

pub use error::{RequestError, Shortfall};
pub use quoit_replica::{NodeReport, TableStats};

pub struct Coordinator {
    platform: Platform,
    network: Arc<dyn Network>,
    metadata: Arc<Metadata>,
    peers: Peers,
    replica: Arc<Replica>,
    local: quoit_ring::Replica,
    origin: Origin,
    last_timestamp: AtomicI64,
}

impl Coordinator {
    pub fn new(
        platform: Platform,
        network: Arc<dyn Network>,
        metadata: Arc<Metadata>,
        peers: Peers,
        replica: Arc<Replica>,
    ) -> Self {
        let (id, state) = (metadata.local_id(), metadata.state());
        let member = &state.members[&id];
        let local = quoit_ring::Replica { id, datacenter: member.datacenter.as_str().into() };
        let (origin, last_timestamp) = (member.origin, AtomicI64::new(0));
        Self { platform, network, metadata, peers, replica, local, origin, last_timestamp }
    }

    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    pub fn platform(&self) -> &Platform {
        &self.platform
    }
}
