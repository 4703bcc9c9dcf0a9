//! Who is up, and at what address.
//!
//! [`Gossip`] runs chitchat over the node's network, and publishes what it learns to [`Peers`].

mod carrier;
mod config;
mod delta;
mod digest;
mod driver;
mod peers;
mod roll_call;
mod room;
mod roster;

use std::net::SocketAddr;
use std::sync::Arc;

use quoit_model::Epoch;
use quoit_transport::Network;
use tokio::sync::watch;

pub use self::config::{GossipConfig, KnownMember};
use self::driver::{Driver, Wishes};
pub use self::peers::{NodeInfo, Peers};

/// Dropping it without [`Gossip::shutdown`] looks to its peers like a crash.
pub struct Gossip {
    wishes: watch::Sender<Wishes>,
    network: Arc<dyn Network>,
    peers: Peers,
}

impl Gossip {
    /// When it returns, `peers` holds this node and the known members, and the network knows the
    /// cluster and their addresses.
    pub async fn start(config: GossipConfig, network: Arc<dyn Network>, peers: Peers) -> Self {
        let (schema_epoch, members) = (config.schema_epoch, config.members.as_slice().into());
        let seeds = config.seeds.clone();
        let wishes = watch::Sender::new(Wishes { schema_epoch, members, seeds, stop: false });
        let driver = Driver::start(config, network.clone(), peers.clone()).await;
        tokio::spawn(driver.run(wishes.subscribe()));
        Self { wishes, network, peers }
    }

    /// Waits, for three seconds at most, until this node and each peer that answers count one
    /// another as up. Returns how many such peers there are.
    pub async fn roll_call(&self) -> usize {
        roll_call::roll_call(&*self.network, &self.peers).await
    }

    /// Says that this node has a newer schema, and tells a few peers at once.
    pub fn announce_schema(&self, epoch: Epoch) {
        self.wishes.send_if_modified(|wishes| {
            let newer = epoch > wishes.schema_epoch;
            wishes.schema_epoch = wishes.schema_epoch.max(epoch);
            newer
        });
    }

    /// Says who the members are now. A node that has left is forgotten.
    pub fn set_members(&self, members: Vec<KnownMember>) {
        self.wishes.send_modify(|wishes| wishes.members = members.into());
    }

    /// Says where the seeds are now. If every node has moved, nothing else does.
    pub fn set_seeds(&self, seeds: Vec<SocketAddr>) {
        self.wishes.send_modify(|wishes| wishes.seeds = seeds);
    }

    /// Tells the peers that this node is down. Call it before shutting the network down.
    pub async fn shutdown(&self) {
        self.wishes.send_modify(|wishes| wishes.stop = true);
        self.wishes.closed().await;
    }
}
