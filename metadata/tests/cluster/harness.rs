use std::net::SocketAddr;
use std::ops::Index;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use quoit_metadata::{Identity, Metadata, NodeConfig, StartError, Versions};
use quoit_model::schema::{Replication, SchemaChange, Table};
use quoit_model::{Generation, NodeId};
use quoit_platform::simulated::Machine;
use quoit_transport::simulated::Hub;
use tokio::time::{sleep, timeout};

pub fn address(host: usize) -> SocketAddr {
    ([127, 0, 0, host as u8 + 1], 7042).into()
}

pub struct Host {
    pub machine: Machine,
    pub config: NodeConfig,
    id: NodeId,
    running: Option<Arc<Metadata>>,
}

pub struct Cluster {
    pub hub: Hub,
    pub hosts: Vec<Host>,
}

impl Cluster {
    /// Hosts that are not yet started. The first `founders` are everyone's seeds.
    pub fn new(seed: u64, founders: usize, joiners: usize) -> Self {
        let host = |index: usize| Host {
            machine: Machine::new(seed * 100 + index as u64),
            config: NodeConfig {
                name: format!("node{index}"),
                datacenter: "dc".into(),
                rack: "rack".into(),
                weight: 1.0,
                cluster_address: address(index),
                cql_address: SocketAddr::new(address(index).ip(), 9042),
                versions: Versions::THIS_BUILD,
                seeds: (0..founders).filter(|_| founders > 1 || index > 0).map(address).collect(),
            },
            id: NodeId::default(),
            running: None,
        };
        Self { hub: Hub::new(), hosts: (0..founders + joiners).map(host).collect() }
    }

    /// Three running nodes with the table `k.t`.
    pub async fn with_table() -> Self {
        let mut cluster = Self::new(0, 3, 1);
        cluster.start(&[0, 1, 2]).await;
        cluster[0].change_schema(create_keyspace("k")).await.unwrap();
        cluster[0].change_schema(create_table("t")).await.unwrap();
        cluster.assert_agreed().await;
        cluster
    }

    /// Starts hosts together. Those that are still waiting after half a minute give `None`.
    pub async fn try_start(&mut self, which: &[usize]) -> Vec<Option<Result<(), StartError>>> {
        let hub = &self.hub;
        let start = async |host: &mut Host| {
            let (platform, dir) = (host.machine.platform(), Path::new("/data/metadata"));
            let identity = Identity::load_or_create(&platform, dir)?;
            host.id = identity.id();
            let (network, config) = (hub.join(host.id, host.config.cluster_address), &host.config);
            host.running =
                Some(Metadata::start(platform, dir, identity, network, config.clone()).await?);
            Ok(())
        };
        let hosts = self.hosts.iter_mut().enumerate().filter(|(index, _)| which.contains(index));
        let starts = hosts.map(|(_, host)| timeout(Duration::from_secs(30), start(host)));
        join_all(starts).await.into_iter().map(Result::ok).collect()
    }

    pub async fn start(&mut self, which: &[usize]) {
        for result in self.try_start(which).await {
            result.expect("it is still waiting").unwrap();
        }
    }

    pub async fn refusal(&mut self, host: usize) -> StartError {
        self.try_start(&[host]).await.remove(0).expect("it is still waiting").unwrap_err()
    }

    /// Cuts the power.
    pub fn kill(&mut self, which: &[usize]) {
        for &index in which {
            let host = &mut self.hosts[index];
            self.hub.leave(host.id);
            host.machine.power_cycle();
            host.running = None;
        }
    }

    pub fn wipe(&mut self, host: usize) {
        self.kill(&[host]);
        self.hosts[host].machine = Machine::new(self.id(host).0.as_u64_pair().0);
    }

    pub fn id(&self, host: usize) -> NodeId {
        self.hosts[host].id
    }

    /// The leader of a cluster of three, and then its followers.
    pub fn by_role(&self) -> [usize; 3] {
        let leader = (0..3).find(|host| self[0].leader() == Some(self.id(*host))).unwrap();
        [leader, (leader + 1) % 3, (leader + 2) % 3]
    }

    /// Has a host take every step of every move that is wanted, as if no data had to be copied.
    pub async fn come_to_rest(&self, host: usize) {
        let node = &self[host];
        let steps = async {
            while !node.state().is_at_rest() {
                _ = match node.state().moving.clone() {
                    Some(moving) => node.finish_step(moving.began, moving.step).await,
                    None => node.begin_move().await,
                };
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(Duration::from_secs(30), steps).await.expect("the move does not end");
        sleep(Duration::from_secs(3)).await;
    }

    pub async fn assert_agreed(&self) {
        sleep(Duration::from_secs(5)).await;
        let running = self.hosts.iter().filter_map(|host| host.running.as_ref());
        let states: Vec<_> = running.map(|node| node.state().clone()).collect();
        for pair in states.windows(2) {
            assert_eq!(pair[0].epoch, pair[1].epoch);
            assert_eq!(postcard::to_stdvec(&pair[0]), postcard::to_stdvec(&pair[1]));
        }
    }
}

impl Index<usize> for Cluster {
    type Output = Arc<Metadata>;

    fn index(&self, host: usize) -> &Arc<Metadata> {
        self.hosts[host].running.as_ref().expect("it is not running")
    }
}

pub fn create_keyspace(name: &str) -> SchemaChange {
    SchemaChange::CreateKeyspace {
        name: name.into(),
        replication: Replication::Simple(2),
        sloppy_quorum: false,
        durable_writes: true,
    }
}

pub fn create_table(name: &str) -> SchemaChange {
    SchemaChange::CreateTable(Table {
        families: Default::default(),
        indexes: Vec::new(),
        keyspace: "k".into(),
        name: name.into(),
        id: Default::default(),
        generation: Generation::default(),
        columns: Vec::new(),
        options: Default::default(),
        dropped: Default::default(),
    })
}

pub fn truncate() -> SchemaChange {
    SchemaChange::Truncate { keyspace: "k".into(), name: "t".into() }
}

pub fn generation(node: &Metadata) -> Generation {
    node.state().schema.table("k", "t").unwrap().generation
}
