//! Several nodes in one process. Each has its own runtime, so that stopping it leaves nothing.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::{join_all, try_join_all};
use quoit_server::{Config, HttpConfig, Node, NodeConfig};
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use super::{DATACENTER, RACK, resources};

const REJOIN_PATIENCE: Duration = Duration::from_secs(15);
const REJOIN_RETRY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Ports {
    pub cql: u16,
    /// 0 for none.
    pub http: u16,
    pub cluster: u16,
}

pub struct DevCluster {
    dir: PathBuf,
    ports: Ports,
    /// Whether nodes differ by address, as drivers prefer, or must differ by port, as on macOS.
    has_addresses: bool,
    memory_each: usize,
    nodes: Vec<Option<Running>>,
}

struct Running {
    node: Node,
    runtime: Runtime,
    is_isolated: bool,
}

fn name_of(index: usize) -> String {
    format!("node{}", index + 1)
}

fn loopback(index: usize) -> Ipv4Addr {
    Ipv4Addr::new(127, 0, 0, index as u8 + 1)
}

impl DevCluster {
    pub fn start(dir: &Path, size: Option<u8>, ports: Ports, memory: usize) -> Result<Self> {
        let existing = (0..).take_while(|&index| dir.join(name_of(index)).exists()).count();
        let size = size.map_or(if existing == 0 { 3 } else { existing }, usize::from);
        ensure!(
            existing == 0 || existing == size,
            "{} holds a cluster of {existing}, not {size}: leave out --nodes, or choose another --data-dir",
            dir.display()
        );
        // All at once, so that a start that fails part of the way leaves a cluster of this size.
        for path in (0..size).rev().map(|index| dir.join(name_of(index))) {
            std::fs::create_dir_all(&path).with_context(|| {
                format!("cannot create {}: choose another --data-dir", path.display())
            })?;
        }
        let mut cluster = Self {
            dir: dir.to_owned(),
            ports,
            has_addresses: (0..size).all(|index| UdpSocket::bind((loopback(index), 0)).is_ok()),
            memory_each: memory / size,
            nodes: (0..size).map(|_| None).collect(),
        };
        cluster.start_together(0..size)?;
        Ok(cluster)
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn cql_addresses(&self) -> Vec<SocketAddr> {
        (0..self.size()).map(|index| self.address(index, self.ports.cql)).collect()
    }

    pub fn http_address(&self, index: usize) -> Option<SocketAddr> {
        (self.ports.http > 0).then(|| self.address(index, self.ports.http))
    }

    pub fn start_node(&mut self, index: usize) -> Result<()> {
        ensure!(self.nodes[index].is_none(), "{} is already running", name_of(index));
        self.start_together(index..index + 1)?;
        self.wait_until_rejoined(index)
    }

    pub fn stop_node(&mut self, index: usize) -> Result<()> {
        let running = self.nodes[index]
            .take()
            .with_context(|| format!("{} is already stopped", name_of(index)))?;
        running.runtime.block_on(running.node.shutdown());
        Ok(())
    }

    pub fn stop_all(&mut self) {
        let running = self.nodes.iter_mut().filter_map(Option::take);
        let (stops, _runtimes): (Vec<_>, Vec<_>) =
            running.map(|it| (it.runtime.spawn(it.node.shutdown()), it.runtime)).unzip();
        futures::executor::block_on(join_all(stops));
    }

    pub fn set_isolated(&mut self, index: usize, isolated: bool) -> Result<()> {
        let running =
            self.nodes[index].as_mut().with_context(|| format!("{} is stopped", name_of(index)))?;
        running.runtime.block_on(async { running.node.set_isolated(isolated) });
        running.is_isolated = isolated;
        if isolated { Ok(()) } else { self.wait_until_rejoined(index) }
    }

    /// Waits for every node that can hear this one to count it as up, so that the next statement
    /// may rely on it.
    fn wait_until_rejoined(&self, index: usize) -> Result<()> {
        let Some(Running { node, runtime, .. }) = &self.nodes[index] else { return Ok(()) };
        let others = self.nodes.iter().flatten().filter(|it| !it.is_isolated).count() - 1;
        let rejoined = async {
            while node.roll_call().await < others {
                sleep(REJOIN_RETRY).await;
            }
        };
        runtime.block_on(async { timeout(REJOIN_PATIENCE, rejoined).await }).with_context(|| {
            format!("{} is running, but the other nodes do not yet see it", name_of(index))
        })
    }

    pub fn describe(&self) -> String {
        let line = |(index, node): (usize, &Option<Running>)| {
            let state = node
                .as_ref()
                .map_or("stopped", |it| if it.is_isolated { "isolated" } else { "running" });
            format!("{}  {}  {state}", name_of(index), self.address(index, self.ports.cql))
        };
        self.nodes.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Founders wait for one another, so they start at the same time.
    fn start_together(&mut self, indexes: std::ops::Range<usize>) -> Result<()> {
        let runtimes = indexes
            .clone()
            .map(|_| resources::runtime(self.memory_each))
            .collect::<Result<Vec<_>, _>>()?;
        let starts = indexes.clone().zip(&runtimes).map(|(index, runtime)| {
            let start = runtime.spawn(Node::start(self.config(index)));
            async move { start.await?.with_context(|| format!("{} cannot start", name_of(index))) }
        });
        let nodes = futures::executor::block_on(try_join_all(starts));
        for ((index, node), runtime) in indexes.zip(nodes?).zip(runtimes) {
            self.nodes[index] = Some(Running { node, runtime, is_isolated: false });
        }
        Ok(())
    }

    fn address(&self, index: usize, port: u16) -> SocketAddr {
        if self.has_addresses {
            (loopback(index), port).into()
        } else {
            (loopback(0), port + index as u16).into()
        }
    }

    fn config(&self, index: usize) -> Config {
        let cluster_address = self.address(index, self.ports.cluster);
        Config {
            data_dir: self.dir.join(name_of(index)),
            listen: cluster_address.ip(),
            node: NodeConfig {
                name: name_of(index),
                datacenter: DATACENTER.into(),
                rack: RACK.into(),
                weight: 1.0,
                cluster_address,
                cql_address: self.address(index, self.ports.cql),
                seeds: (0..self.size())
                    .map(|seed| self.address(seed, self.ports.cluster))
                    .collect(),
            },
            http: self.http_address(index).map(|it| HttpConfig { port: it.port(), hosts: vec![] }),
            secret: None,
            memory_bytes: self.memory_each,
        }
    }
}
