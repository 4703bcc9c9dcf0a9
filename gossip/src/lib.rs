//! Who is up, and at what address.
//!
//! [`Gossip`] runs chitchat over the node's network, and publishes what it learns to [`Peers`].

mod carrier;
mod config;
mod digest;
mod driver;
mod peers;
mod roster;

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
}

impl Gossip {
    /// When it returns, `peers` holds this node and the known members, and the network knows the
    /// cluster and their addresses.
    pub async fn start(config: GossipConfig, network: Arc<dyn Network>, peers: Peers) -> Self {
        let wishes = watch::Sender::new(Wishes { schema_epoch: config.schema_epoch, stop: false });
        let driver = Driver::start(config, network, peers).await;
        tokio::spawn(driver.run(wishes.subscribe()));
        Self { wishes }
    }

    /// Says that this node has a newer schema, and tells a few peers at once.
    pub fn announce_schema(&self, epoch: Epoch) {
        self.wishes.send_if_modified(|wishes| {
            let newer = epoch > wishes.schema_epoch;
            wishes.schema_epoch = wishes.schema_epoch.max(epoch);
            newer
        });
    }

    /// Tells the peers that this node is down. Call it before shutting the network down.
    pub async fn shutdown(&self) {
        self.wishes.send_modify(|wishes| wishes.stop = true);
        self.wishes.closed().await;
    }
}
