//! Stands in for gossip, so that a run decides when a node learns who is up, and whether truly.

use quoit_gossip::NodeInfo;
use quoit_model::Epoch;

use super::Cluster;

impl Cluster {
    /// Tells each node which others are running, and can be heard from. Those that know
    /// that they have left the cluster stop first.
    pub fn gossip(&self) {
        self.retire_departed();
        let cuts = self.cuts.borrow();
        for node in self.everyone() {
            self.advise(node, |peer| {
                self.node(peer).is_running() && !cuts.contains_key(&(peer, node))
            });
        }
    }

    /// Tells one node which others are up, truly or not.
    pub fn advise(&self, node: usize, mut is_up: impl FnMut(usize) -> bool) {
        let info = |peer| {
            let (up, address) =
                (is_up(peer) || peer == node, self.node(peer).config.node.cql_address);
            let info = NodeInfo {
                up,
                cluster_address: address,
                cql_address: address,
                schema_epoch: Epoch(0),
            };
            (self.id(peer), info)
        };
        if let Some(peers) = self.node(node).peers() {
            peers.publish(self.everyone().into_iter().map(info).collect());
        }
    }
}
