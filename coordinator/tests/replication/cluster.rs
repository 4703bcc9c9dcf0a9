//! Real metadata, replicas and coordinators, on simulated machines and a simulated network.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use quoit_coordinator::{Coordinator, HintConfig, RequestError};
use quoit_gossip::{NodeInfo, Peers};
use quoit_metadata::{Identity, Metadata, NodeConfig, Versions};
use quoit_model::data::ReadRequest;
use quoit_model::schema::{Replication, SchemaChange, Table};
use quoit_model::testing::{Seen, seen_in};
use quoit_model::{Consistency, Epoch, Generation, NodeId};
use quoit_platform::simulated::Machine;
use quoit_replica::Replica;
use quoit_storage::{Config, Storage};
use quoit_transport::simulated::Hub;

pub struct Cluster {
    pub hub: Hub,
    pub nodes: Vec<Arc<Coordinator>>,
    pub replicas: Vec<Arc<Replica>>,
    pub machines: Vec<Machine>,
    setup: Setup,
}

#[derive(Default)]
pub struct Setup {
    pub hub: Hub,
    /// With no room for hints, a replica that misses a write stays without it.
    pub hint_bytes: u64,
    pub sloppy_quorum: bool,
    /// Whether each three nodes are a datacentre, with replicas of its own.
    pub has_datacenters: bool,
    /// How many replicas there are otherwise, if not three.
    pub copies: Option<u16>,
    /// For each node, if any, a machine apart for its metadata: that goes on while the rest is frozen.
    pub annexes: Vec<Machine>,
}

impl Setup {
    fn datacenter(&self, index: usize) -> String {
        format!("datacenter{}", if self.has_datacenters { 1 + index / 3 } else { 1 })
    }
}

fn address(index: usize) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, index as u8 + 1], 7042))
}

async fn start_node(
    setup: &Setup,
    machine: &Machine,
    index: usize,
    size: usize,
) -> (Arc<Coordinator>, Arc<Replica>) {
    let platform = machine.platform();
    let annex = setup.annexes.get(index).unwrap_or(machine).platform();
    let identity = Identity::load_or_create(&annex, Path::new("/metadata")).unwrap();
    let network = setup.hub.join(identity.id(), address(index));
    let config = NodeConfig {
        name: format!("node{index}"),
        datacenter: setup.datacenter(index),
        rack: "rack1".into(),
        weight: 1.0,
        cluster_address: address(index),
        cql_address: address(index),
        versions: Versions::THIS_BUILD,
        seeds: (0..size).map(address).collect(),
    };
    let metadata =
        Metadata::start(annex, Path::new("/metadata"), identity, network.clone(), config);
    let (metadata, sizes) = (metadata.await.unwrap(), Config::for_node(1 << 20, 1 << 30));
    let replica =
        Replica::start(platform.clone(), Path::new("/tables"), sizes, metadata.clone(), &*network);
    let replica = replica.await.unwrap();
    let hints = HintConfig { path: "/hints".into(), max_bytes: setup.hint_bytes };
    let node =
        Coordinator::start(platform, network, metadata, Peers::new(), replica.clone(), hints);
    (node.await.unwrap(), replica)
}

impl Cluster {
    /// A cluster with one table, of three replicas.
    pub async fn start(size: usize, seed: u64) -> Self {
        Self::start_with(size, seed, Setup::default()).await
    }

    pub async fn start_with(size: usize, seed: u64, setup: Setup) -> Self {
        let machines: Vec<_> =
            (0..size as u64).map(|index| Machine::new(seed * 100 + index)).collect();
        for machine in &machines {
            Storage::create(&machine.platform(), Path::new("/tables")).unwrap();
        }
        let replication = match setup.has_datacenters {
            true => {
                Replication::ByDatacenter((0..size).map(|it| (setup.datacenter(it), 3)).collect())
            }
            false => Replication::Simple(setup.copies.unwrap_or(3)),
        };
        let (hub, nodes, replicas) = (setup.hub.clone(), Vec::new(), Vec::new());
        let mut cluster = Self { hub, nodes, replicas, machines, setup };
        cluster.start_nodes().await;
        let table = Table {
            families: Default::default(),
            indexes: Vec::new(),
            keyspace: "app".into(),
            name: "rows".into(),
            id: uuid::Uuid::nil(),
            generation: Generation(0),
            columns: Vec::new(),
            options: Default::default(),
            dropped: Default::default(),
        };
        let keyspace = SchemaChange::CreateKeyspace {
            name: "app".into(),
            replication,
            sloppy_quorum: cluster.setup.sloppy_quorum,
            durable_writes: true,
        };
        for change in [keyspace, SchemaChange::CreateTable(table)] {
            cluster.nodes[0].change_schema(change).await.unwrap();
        }
        cluster
    }

    async fn start_nodes(&mut self) {
        let (setup, size) = (&self.setup, self.machines.len());
        let starts = self
            .machines
            .iter()
            .enumerate()
            .map(|(index, machine)| start_node(setup, machine, index, size));
        (self.nodes, self.replicas) = join_all(starts).await.into_iter().unzip();
    }

    /// Cuts the power of every node at this very moment, and starts them again.
    pub async fn power_cycle(&mut self) {
        self.machines.iter_mut().for_each(Machine::power_cycle);
        (0..self.nodes.len()).for_each(|index| self.hub.leave(self.id(index)));
        join_all(self.nodes.iter().map(|node| node.metadata().shutdown())).await;
        self.start_nodes().await;
    }

    /// Cuts the power of one node, does something to its machine, and starts it again.
    pub async fn restart(&mut self, index: usize, meanwhile: impl FnOnce(&Machine)) {
        self.machines[index].power_cycle();
        self.hub.leave(self.id(index));
        self.nodes[index].metadata().shutdown().await;
        meanwhile(&self.machines[index]);
        let (machine, size) = (&self.machines[index], self.machines.len());
        let (node, replica) = start_node(&self.setup, machine, index, size).await;
        (self.nodes[index], self.replicas[index]) = (node, replica);
    }

    pub fn id(&self, index: usize) -> NodeId {
        self.nodes[index].metadata().local_id()
    }

    /// The table's generation, as one node has it.
    pub fn table(&self, index: usize) -> Generation {
        self.nodes[index].metadata().state().schema.table("app", "rows").unwrap().generation
    }

    /// Tells every node that these, and no others, are down.
    pub fn mark_down(&self, down: &[usize]) {
        let info = |index| NodeInfo {
            up: !down.contains(&index),
            cluster_address: address(index),
            cql_address: address(index),
            schema_epoch: Epoch(0),
        };
        for node in &self.nodes {
            node.peers().publish(
                (0..self.nodes.len()).map(|index| (self.id(index), info(index))).collect(),
            );
        }
    }

    pub async fn read(
        &self,
        through: usize,
        request: &ReadRequest,
        level: Consistency,
    ) -> Result<Vec<Seen>, RequestError> {
        let (mut rest, mut seen) = (request.clone(), Vec::new());
        loop {
            let answer = self.nodes[through].read(&rest, level).await?;
            seen.extend(seen_in(&answer, request.direction));
            if !rest.advance(&answer) {
                return Ok(seen);
            }
        }
    }
}
