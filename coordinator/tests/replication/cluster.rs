//! Real metadata, replicas and coordinators, on simulated machines and a simulated network.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use quoit_coordinator::{Coordinator, HintConfig, RequestError};
use quoit_gossip::{NodeInfo, Peers};
use quoit_metadata::{Identity, Metadata, NodeConfig};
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
    pub machines: Vec<Machine>,
}

fn address(index: usize) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, index as u8 + 1], 7042))
}

async fn start_node(hub: &Hub, machine: &Machine, index: usize, size: usize) -> Arc<Coordinator> {
    let platform = machine.platform();
    let identity = Identity::load_or_create(&platform, Path::new("/metadata")).unwrap();
    let network = hub.join(identity.id(), address(index));
    let config = NodeConfig {
        name: format!("node{index}"),
        datacenter: "datacenter1".into(),
        rack: "rack1".into(),
        weight: 1.0,
        cluster_address: address(index),
        cql_address: address(index),
        seeds: (0..size).map(address).collect(),
    };
    let metadata = Metadata::start(
        platform.clone(),
        Path::new("/metadata"),
        identity,
        network.clone(),
        config,
    );
    let (metadata, sizes) = (metadata.await.unwrap(), Config::for_node(1 << 20, 1 << 30));
    let replica =
        Replica::start(platform.clone(), Path::new("/tables"), sizes, metadata.clone(), &*network);
    let replica = replica.await.unwrap();
    // With no room for hints, a replica that misses a write stays without it.
    let hints = HintConfig { path: "/hints".into(), max_bytes: 0 };
    Coordinator::start(platform, network, metadata, Peers::new(), replica, hints).await.unwrap()
}

impl Cluster {
    /// A cluster with one table, of three replicas.
    pub async fn start(size: usize, seed: u64) -> Self {
        let machines: Vec<_> =
            (0..size as u64).map(|index| Machine::new(seed * 100 + index)).collect();
        for machine in &machines {
            Storage::create(&machine.platform(), Path::new("/tables")).unwrap();
        }
        let mut cluster = Self { hub: Hub::new(), nodes: Vec::new(), machines };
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
            replication: Replication::Simple(3),
            sloppy_quorum: false,
            durable_writes: true,
        };
        for change in [keyspace, SchemaChange::CreateTable(table)] {
            cluster.nodes[0].change_schema(change).await.unwrap();
        }
        cluster
    }

    async fn start_nodes(&mut self) {
        let (hub, size) = (&self.hub, self.machines.len());
        let starts = self
            .machines
            .iter()
            .enumerate()
            .map(|(index, machine)| start_node(hub, machine, index, size));
        self.nodes = join_all(starts).await;
    }

    /// Cuts the power of every node at this very moment, and starts them again.
    pub async fn power_cycle(&mut self) {
        self.machines.iter_mut().for_each(Machine::power_cycle);
        (0..self.nodes.len()).for_each(|index| self.hub.leave(self.id(index)));
        join_all(self.nodes.iter().map(|node| node.metadata().shutdown())).await;
        self.start_nodes().await;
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
