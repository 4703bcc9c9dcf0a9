//! The task that feeds the roster from chitchat, and prompts chitchat when a round is too slow.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;

use chitchat::{Chitchat, ChitchatHandle, ChitchatId, NodeState, spawn_chitchat};
use futures::future::join_all;
use quoit_model::{Epoch, NodeId};
use quoit_transport::Network;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use crate::carrier::{Carrier, Goodbye};
use crate::config::ROUND;
use crate::roster::{Roster, Sighting};
use crate::{GossipConfig, KnownMember, NodeInfo, Peers};

const ID: &str = "id";
const CQL_ADDRESS: &str = "cql";
const SCHEMA_EPOCH: &str = "schema";

/// How many peers hear of a new schema at once. The rest hear within a few rounds.
const SCHEMA_FANOUT: usize = 8;

/// What the rest of the node asks of gossip.
#[derive(Clone)]
pub(crate) struct Wishes {
    pub schema_epoch: Epoch,
    pub members: Arc<[KnownMember]>,
    pub seeds: Vec<SocketAddr>,
    pub stop: bool,
}

pub(crate) struct Driver {
    config: GossipConfig,
    chitchat: ChitchatHandle,
    carrier: Carrier,
    goodbyes: mpsc::Receiver<Goodbye>,
    roster: Roster,
    peers: Peers,
    /// When a node that is down was last tried, and how many such tries there have been.
    probed: (Instant, usize),
}

impl Driver {
    pub async fn start(mut config: GossipConfig, network: Arc<dyn Network>, peers: Peers) -> Self {
        config.members.retain(|member| member.id != config.id);
        network.set_cluster(config.cluster_id);
        for member in &config.members {
            network.set_address(member.id, member.cluster_address);
        }
        let (carrier, goodbyes) = Carrier::new(network, peers.clone());
        let chitchat = start_chitchat(&config, &carrier).await;
        let now = Instant::now();
        let roster = Roster::new(&config.members, now);
        let driver = Self { config, chitchat, carrier, goodbyes, roster, peers, probed: (now, 0) };
        driver.publish();
        driver.introduce();
        driver
    }

    pub async fn run(mut self, mut wishes: watch::Receiver<Wishes>) {
        loop {
            tokio::select! {
                biased;
                changed = wishes.changed() => {
                    let Wishes { schema_epoch, members, seeds, stop } =
                        wishes.borrow_and_update().clone();
                    if stop || changed.is_err() {
                        self.chitchat.abort();
                        if stop {
                            self.say_goodbye().await;
                        }
                        return;
                    }
                    let others = members.iter().filter(|member| member.id != self.config.id);
                    self.roster.set_members(others, Instant::now());
                    if seeds != self.config.seeds {
                        self.config.seeds = seeds;
                        self.introduce();
                    }
                    if schema_epoch != self.config.schema_epoch {
                        self.announce_schema(schema_epoch).await;
                    }
                }
                Some(goodbye) = self.goodbyes.recv() => {
                    self.roster.end_life(goodbye.node, goodbye.incarnation);
                }
                () = self.carrier.stepped.notified() => {}
            }
            self.observe().await;
        }
    }

    async fn observe(&mut self) {
        let mut sightings = self.chitchat.with_chitchat(|chitchat| sightings(chitchat)).await;
        if let Some(own) = sightings.remove(&self.config.id)
            && own.incarnation > self.config.incarnation
        {
            self.outlive(own.incarnation).await;
        }
        let now = Instant::now();
        for (node, address) in self.roster.update(&sightings, now) {
            self.carrier.network.set_address(node, address);
            let _ = self.chitchat.gossip(address);
        }
        self.publish();
        self.probe(now);
    }

    fn publish(&self) {
        let GossipConfig { id, cluster_address, cql_address, schema_epoch, .. } = self.config;
        let own = NodeInfo { up: true, cluster_address, cql_address, schema_epoch };
        self.peers.publish(self.roster.nodes().chain([(id, own)]).collect());
    }

    /// Tells every node that this one knows of that it is here.
    fn introduce(&self) {
        let members = self.roster.nodes().map(|(_, info)| info.cluster_address);
        let mut addresses: BTreeSet<_> = members.chain(self.config.seeds.iter().copied()).collect();
        addresses.remove(&self.config.cluster_address);
        for address in addresses {
            let _ = self.chitchat.gossip(address);
        }
    }

    /// Tries the nodes that are down, in turn. chitchat forgets them, and a partition may be long.
    /// They may also have moved to seeds at which no node is known.
    fn probe(&mut self, now: Instant) {
        let (last, turn) = self.probed;
        let down = || self.roster.nodes().filter(|(_, info)| !info.up);
        if now - last >= ROUND
            && let Some((_, info)) = down().nth(turn % down().count().max(1))
        {
            self.probed = (now, turn + 1);
            let _ = self.chitchat.gossip(info.cluster_address);
            let known = self.roster.nodes().map(|(_, info)| info.cluster_address);
            let known = BTreeSet::from_iter(known.chain([self.config.cluster_address]));
            let unknown = Vec::from_iter(self.config.seeds.iter().filter(|it| !known.contains(it)));
            if let Some(seed) = unknown.get(turn % unknown.len().max(1)) {
                let _ = self.chitchat.gossip(**seed);
            }
        }
    }

    /// Peers prefer an earlier life of this node, since its clock has gone backwards. Start another.
    async fn outlive(&mut self, earlier: u64) {
        tracing::warn!("peers remember a later start of this node: has its clock gone backwards?");
        self.config.incarnation = earlier.saturating_add(1);
        self.chitchat.abort();
        self.chitchat = start_chitchat(&self.config, &self.carrier).await;
        self.introduce();
    }

    async fn announce_schema(&mut self, epoch: Epoch) {
        self.config.schema_epoch = epoch;
        let set = |chitchat: &mut Chitchat| chitchat.self_node_state().set(SCHEMA_EPOCH, epoch);
        self.chitchat.with_chitchat(set).await;
        // Each node starts after itself, so that not all of them tell the same few.
        let mut up: Vec<_> = self.roster.nodes().filter(|(_, info)| info.up).collect();
        up.sort_by_key(|&(id, _)| id < self.config.id);
        for (_, info) in up.iter().take(SCHEMA_FANOUT) {
            let _ = self.chitchat.gossip(info.cluster_address);
        }
    }

    async fn say_goodbye(&self) {
        let up = self.roster.nodes().filter(|(_, info)| info.up);
        join_all(up.map(|(id, _)| self.carrier.say_goodbye(id, self.config.incarnation))).await;
    }
}

async fn start_chitchat(config: &GossipConfig, carrier: &Carrier) -> ChitchatHandle {
    let keys = vec![
        (ID.to_owned(), config.id.to_string()),
        (CQL_ADDRESS.to_owned(), config.cql_address.to_string()),
        (SCHEMA_EPOCH.to_owned(), config.schema_epoch.to_string()),
    ];
    let chitchat = spawn_chitchat(config.for_chitchat(), keys, carrier).await;
    chitchat.expect("it fails only if its transport does not open, and the carrier always does")
}

/// The latest life of each node that is still being gossiped about.
fn sightings(chitchat: &Chitchat) -> BTreeMap<NodeId, Sighting> {
    let live: BTreeSet<_> = chitchat.live_nodes().collect();
    let fading: BTreeSet<_> = chitchat.scheduled_for_deletion_nodes().collect();
    let mut latest = BTreeMap::new();
    // These are sorted, so a node's later life replaces its earlier one.
    for (life, state) in chitchat.node_states().iter().filter(|(life, _)| !fading.contains(life)) {
        let node = state.get(ID).and_then(|id| id.parse().ok()).map(NodeId);
        latest.extend(node.zip(sighting(life, state, live.contains(life))));
    }
    latest
}

/// `None` until the life's keys have arrived, a moment after its name.
fn sighting(life: &ChitchatId, state: &NodeState, up: bool) -> Option<Sighting> {
    let info = NodeInfo {
        up,
        cluster_address: life.gossip_advertise_addr,
        cql_address: state.get(CQL_ADDRESS)?.parse().ok()?,
        schema_epoch: Epoch(state.get(SCHEMA_EPOCH)?.parse().ok()?),
    };
    Some(Sighting { incarnation: life.generation_id, heartbeat: state.heartbeat().into(), info })
}
