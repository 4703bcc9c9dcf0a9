//! Waits for news of this node to reach its peers. Until it has, they send it no requests.

use std::time::Duration;

use futures::future::join_all;
use quoit_model::NodeId;
use quoit_transport::{Destination, Network, Service};
use tokio::time::{sleep, timeout};

use crate::Peers;
use crate::carrier::AM_I_UP;

/// How long peers that are down can delay a roll call.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(300);
/// And those that answer, but go on saying no.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(5);

pub(crate) async fn roll_call(network: &(dyn Network + 'static), peers: &Peers) -> usize {
    let nodes = peers.snapshot();
    let others = nodes.keys().filter(|&&node| node != network.local_id());
    let answers = join_all(others.map(|&node| timeout(PATIENCE, meet(network, peers, node)))).await;
    answers.into_iter().filter(|met| *met == Ok(true)).count()
}

/// True once each counts the other as up, and false if `node` does not answer.
async fn meet(network: &(dyn Network + 'static), peers: &Peers, node: NodeId) -> bool {
    let to = Destination::Node(node);
    while let Ok(reply) = network.call(to, Service::Gossip, &[&[AM_I_UP]], ANSWER_TIMEOUT).await {
        if reply[..] == [1] && peers.is_up(node) {
            return true;
        }
        sleep(RETRY).await;
    }
    false
}
