//! Gossip between nodes on the simulated network, in paused time.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use chitchat::{ChitchatId, Serializable};
use quoit_gossip::{Gossip, GossipConfig, KnownMember, NodeInfo, Peers};
use quoit_model::{ClusterId, Epoch, NodeId, Origin};
use quoit_transport::simulated::Hub;
use quoit_transport::{Destination, Service};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

const AT_ONCE: Duration = Duration::from_millis(50);
const DETECTION: Duration = Duration::from_secs(5);

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn id(node: u8) -> NodeId {
    NodeId(Uuid::from_u128(node.into()))
}

fn member(node: u8, host: u8) -> KnownMember {
    let address = |port| SocketAddr::from(([10, 0, 0, host], port));
    KnownMember { id: id(node), cluster_address: address(7042), cql_address: address(9042) }
}

#[derive(Default)]
struct Cluster {
    hub: Hub,
    members: Vec<KnownMember>,
    seeds: Vec<SocketAddr>,
    running: BTreeMap<u8, (Gossip, Peers)>,
}

impl Cluster {
    async fn of(size: u8) -> Self {
        let members = (1..=size).map(|node| member(node, node)).collect();
        let mut cluster = Self { members, ..Self::default() };
        for node in 1..=size {
            cluster.start(node, node, 100).await;
        }
        sleep(AT_ONCE).await;
        cluster
    }

    async fn start(&mut self, node: u8, host: u8, incarnation: u64) {
        let KnownMember { id, cluster_address, cql_address } = member(node, host);
        let config = GossipConfig {
            cluster_id: ClusterId(Uuid::from_u128(7)),
            id,
            origin: Origin(node.into()),
            cluster_address,
            cql_address,
            schema_epoch: Epoch(1),
            incarnation,
            seeds: self.seeds.clone(),
            members: self.members.clone(),
        };
        let peers = Peers::new();
        let gossip = Gossip::start(config, self.hub.join(id, cluster_address), peers.clone()).await;
        self.running.insert(node, (gossip, peers));
    }

    fn kill(&mut self, node: u8) {
        self.hub.leave(id(node));
        self.running.remove(&node);
    }

    fn all_see(&self, node: u8, test: impl Fn(&NodeInfo) -> bool) -> bool {
        self.running.values().all(|(_, peers)| peers.snapshot().get(&id(node)).is_some_and(&test))
    }

    async fn expect(&self, within: Duration, node: u8, test: impl Fn(&NodeInfo) -> bool) {
        let start = Instant::now();
        while !self.all_see(node, &test) {
            assert!(start.elapsed() < within, "node {node} was not as expected in {within:?}");
            sleep(Duration::from_millis(10)).await;
        }
    }

    async fn expect_no_news(&self, duration: Duration) {
        let views: Vec<_> = self.running.values().map(|(_, peers)| peers.subscribe()).collect();
        sleep(duration).await;
        assert!(views.iter().all(|view| !view.has_changed().unwrap()));
    }
}

#[tokio::test(start_paused = true)]
async fn nodes_find_each_other_through_one_seed_and_then_nothing_changes() {
    let mut cluster = Cluster { seeds: vec![member(1, 1).cluster_address], ..Cluster::default() };
    for node in 1..=8 {
        cluster.start(node, node, 1).await;
    }
    for node in 1..=8 {
        let found = |info: &NodeInfo| info.up && info.cql_address == member(node, node).cql_address;
        cluster.expect(seconds(1), node, found).await;
    }
    cluster.expect_no_news(seconds(20)).await;
}

#[tokio::test(start_paused = true)]
async fn a_killed_node_is_soon_down_however_long_it_lived() {
    for (size, lifetime) in [(2, 0), (2, 2), (2, 60), (3, 0), (3, 1), (3, 60), (12, 20)] {
        let mut cluster = Cluster::of(size).await;
        sleep(seconds(lifetime)).await;
        cluster.kill(1);
        cluster.expect_no_news(seconds(2)).await;
        cluster.expect(DETECTION - seconds(2), 1, |info| !info.up).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_never_appears_is_up_for_a_grace_and_then_down() {
    let mut cluster = Cluster { members: vec![member(2, 2)], ..Cluster::default() };
    cluster.start(1, 1, 1).await;
    assert!(cluster.all_see(2, |info| info.up));
    assert!(cluster.running[&1].1.is_up(id(9)));
    cluster.expect_no_news(seconds(2)).await;
    cluster.expect(seconds(2), 2, |info| !info.up).await;
}

#[tokio::test(start_paused = true)]
async fn a_restarted_node_is_up_at_once_wherever_it_is_and_whatever_its_clock_says() {
    let mut cluster = Cluster::of(3).await;
    for (host, incarnation, absence) in [(1, 200, 5), (11, 300, 5), (12, 50, 5), (13, 40, 100)] {
        cluster.kill(1);
        sleep(seconds(absence)).await;
        assert!(cluster.all_see(1, |info| !info.up));
        cluster.start(1, host, incarnation).await;
        let address = member(1, host).cluster_address;
        let within = if absence > 30 { seconds(1) } else { AT_ONCE };
        cluster.expect(within, 1, |info| info.up && info.cluster_address == address).await;
        sleep(AT_ONCE).await;
        cluster.expect_no_news(seconds(10)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn two_nodes_may_restart_in_turn_for_ever() {
    let mut cluster = Cluster::of(2).await;
    for life in 101..1_100 {
        let node = (life % 2) as u8 + 1;
        cluster.kill(node);
        cluster.start(node, node, life).await;
        sleep(AT_ONCE).await;
        assert!(cluster.all_see(3 - node, |info| info.schema_epoch == Epoch(1)));
    }
    cluster.kill(1);
    cluster.expect(DETECTION, 1, |info| !info.up).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_that_shuts_down_is_down_at_once_and_stays_down() {
    let mut cluster = Cluster::of(3).await;
    sleep(seconds(2)).await;
    cluster.running.remove(&1).unwrap().0.shutdown().await;
    assert!(cluster.all_see(1, |info| !info.up));
    cluster.expect_no_news(seconds(100)).await;
    cluster.start(1, 1, 101).await;
    cluster.expect(AT_ONCE, 1, |info| info.up).await;
}

#[tokio::test(start_paused = true)]
async fn schemas_spread_at_once_and_a_burst_of_them_marks_nobody_down() {
    let cluster = Cluster::of(3).await;
    for epoch in (2..200).map(Epoch) {
        cluster.running[&1].0.announce_schema(epoch);
        cluster.expect(AT_ONCE, 1, |info| info.schema_epoch == epoch).await;
    }
    cluster.running[&1].0.announce_schema(Epoch(3));
    cluster.expect_no_news(seconds(10)).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_is_up_while_any_path_leads_to_it() {
    let cluster = Cluster::of(3).await;
    cluster.hub.cut(id(1), id(2));
    cluster.expect_no_news(seconds(30)).await;
}

#[tokio::test(start_paused = true)]
async fn a_partition_heals_however_long_it_was() {
    let cluster = Cluster::of(2).await;
    for length in [5, 45, 300] {
        cluster.hub.cut(id(1), id(2));
        sleep(seconds(length)).await;
        assert!(!cluster.running[&1].1.is_up(id(2)));
        cluster.hub.heal_all();
        cluster.expect(Duration::from_millis(1_600), 1, |info| info.up).await;
        cluster.expect(Duration::from_millis(600), 2, |info| info.up).await;
        cluster.expect_no_news(seconds(10)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_roll_call_ends_when_the_peers_that_are_up_know_of_a_restart_or_a_healing() {
    let mut cluster = Cluster::of(4).await;
    cluster.kill(4);
    cluster.running.remove(&1).unwrap().0.shutdown().await;
    cluster.start(1, 1, 101).await;
    assert!(!cluster.all_see(1, |info| info.up));
    let start = Instant::now();
    assert_eq!(cluster.running[&1].0.roll_call().await, 2);
    assert!(cluster.all_see(1, |info| info.up));
    assert!(start.elapsed() < seconds(1));

    for peer in [2, 3] {
        cluster.hub.cut(id(1), id(peer));
    }
    sleep(seconds(10)).await;
    assert_eq!(cluster.running[&1].0.roll_call().await, 0);
    cluster.hub.heal_all();
    assert_eq!(cluster.running[&1].0.roll_call().await, 2);
    assert!([1, 2, 3].iter().all(|&node| cluster.all_see(node, |info| info.up)));
}

#[tokio::test(start_paused = true)]
async fn a_delta_whose_versions_go_backwards_is_ignored() {
    let cluster = Cluster::of(2).await;
    let mut operations = vec![0];
    ChitchatId::new("2", 100, member(2, 2).cluster_address).serialize(&mut operations);
    operations.extend([0; 16]);
    // A key at version 9, and then a last version of 8.
    operations.extend([1, 1, 0, b'k', 1, 0, b'v', 9, 0, 0, 0, 0, 0, 0, 0, 0]);
    operations.extend([2, 8, 0, 0, 0, 0, 0, 0, 0]);
    let ack = [&[0, 0x53, 0xb0, 0, 2, 2, operations.len() as u8, 0][..], &operations, &[0]];

    let peer = cluster.hub.join(id(3), member(3, 3).cluster_address);
    peer.set_cluster(ClusterId(Uuid::from_u128(7)));
    let to = Destination::Address(member(1, 1).cluster_address);
    let _ = peer.call(to, Service::Gossip, &ack, seconds(1)).await;
    cluster.expect_no_news(seconds(10)).await;
}

#[tokio::test(start_paused = true)]
async fn more_restarts_than_a_message_can_list_stop_no_gossip_and_their_room_is_freed() {
    let mut cluster = Cluster::of(2).await;
    let cluster_id = ClusterId(Uuid::from_u128(7));
    let peer = cluster.hub.join(id(3), member(3, 3).cluster_address);
    peer.set_cluster(cluster_id);
    let to = Destination::Address(member(1, 1).cluster_address);
    for life in 1..=2 {
        let mut syn = vec![0, 0x53, 0xb0, 0, 0];
        900u16.serialize(&mut syn);
        for node in 0x100..0x100 + 900 {
            let address = member(9, 9).cluster_address;
            ChitchatId::new(format!("{node:x}"), life, address).serialize(&mut syn);
            syn.extend([1u64, 0, 0].map(u64::to_le_bytes).concat());
        }
        cluster_id.to_string().serialize(&mut syn);
        let reply = peer.call(to, Service::Gossip, &[&syn], seconds(1)).await.unwrap();
        assert!(reply.len() > 900 * 40);
    }
    cluster.expect_no_news(seconds(100)).await;
    cluster.start(4, 4, 1).await;
    cluster.expect(DETECTION, 4, |info| info.up).await;
}

#[tokio::test(start_paused = true)]
async fn a_member_that_has_left_is_forgotten_and_one_that_never_speaks_is_down() {
    let mut cluster = Cluster::of(3).await;
    cluster.kill(3);
    for (gossip, _) in cluster.running.values() {
        gossip.set_members([1, 2, 4].map(|node| member(node, node)).to_vec());
    }
    sleep(DETECTION).await;
    assert!(cluster.running.values().all(|(_, peers)| !peers.snapshot().contains_key(&id(3))));
    assert!(cluster.all_see(4, |info| !info.up));
}

#[tokio::test(start_paused = true)]
async fn m4_nodes_that_have_all_moved_meet_at_seeds_that_are_found_late() {
    for is_there_at_first_call in [true, false] {
        let mut cluster = Cluster::of(2).await;
        (1..=2).for_each(|node| cluster.kill(node));
        cluster.start(1, 11, 200).await;
        if is_there_at_first_call {
            cluster.start(2, 12, 200).await;
        }
        sleep(seconds(10)).await;
        let address = member(2, 12).cluster_address;
        cluster.running[&1].0.set_seeds(vec![address]);
        if !is_there_at_first_call {
            sleep(seconds(10)).await;
            cluster.start(2, 12, 200).await;
        }
        cluster.expect(seconds(3), 2, |info| info.up && info.cluster_address == address).await;
    }
}
