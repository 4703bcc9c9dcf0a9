//! Several nodes in one process.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use quoit_server::{Config, HttpConfig, MonitorConfig, Node, NodeConfig, Versions};

use super::dev_node::{DevNode, Phase};
use super::{DATACENTER, RACK, resources};

pub const MOST_NODES: u8 = 30;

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
    monitor: MonitorConfig,
    /// A node that has left keeps its number and its directory.
    nodes: Vec<Slot>,
}

#[derive(Default)]
enum Slot {
    #[default]
    Stopped,
    Started(DevNode),
    /// It would not start, having left the cluster.
    Departed,
}

impl Slot {
    fn running(&self) -> Option<&DevNode> {
        match self {
            Self::Started(node) if node.phase() != Phase::Ended => Some(node),
            _ => None,
        }
    }

    fn state(&self) -> &'static str {
        match (self, self.running()) {
            (Self::Stopped, _) => "stopped",
            (_, None) => "left",
            (_, Some(node)) if node.is_isolated => "isolated",
            (_, Some(node)) if node.phase() == Phase::Joining => "joining",
            (_, Some(_)) => "running",
        }
    }

    fn take(&mut self) -> Option<DevNode> {
        if let Self::Started(node) = std::mem::take(self) { Some(node) } else { None }
    }
}

fn name_of(index: usize) -> String {
    format!("node{}", index + 1)
}

fn loopback(index: usize) -> Ipv4Addr {
    Ipv4Addr::new(127, 0, 0, index as u8 + 1)
}

impl DevCluster {
    pub fn start(
        dir: &Path,
        size: Option<u8>,
        ports: Ports,
        memory: usize,
        monitor: MonitorConfig,
    ) -> Result<Self> {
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
            monitor,
            nodes: (0..size).map(|_| Slot::Stopped).collect(),
        };
        cluster.start_together(0..size)?;
        Ok(cluster)
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn cql_addresses(&self) -> Vec<SocketAddr> {
        let running = (0..self.size()).filter(|&index| self.nodes[index].running().is_some());
        running.map(|index| self.address(index, self.ports.cql)).collect()
    }

    /// Starts a new node, which joins.
    pub fn add_node(&mut self) -> Result<()> {
        ensure!(self.size() < MOST_NODES.into(), "a dev cluster has {MOST_NODES} nodes at most");
        let is_serving = |slot: &Slot| slot.state() == "running";
        let members = self.nodes.iter().filter(|slot| slot.state() != "left");
        ensure!(members.clone().all(is_serving), "a join needs every other node to be running");
        self.nodes.push(Slot::Stopped);
        self.start_node(self.size() - 1)
    }

    pub fn http_address(&self, index: usize) -> Option<SocketAddr> {
        (self.ports.http > 0).then(|| self.address(index, self.ports.http))
    }

    pub fn start_node(&mut self, index: usize) -> Result<()> {
        self.expect(index, |state| state == "stopped")?;
        self.start_together(index..index + 1)?;
        self.wait_until_rejoined(index)
    }

    pub fn stop_node(&mut self, index: usize) -> Result<()> {
        self.expect(index, |state| !["stopped", "left"].contains(&state))?;
        DevNode::stop(Vec::from_iter(self.nodes[index].take()));
        Ok(())
    }

    pub fn stop_all(&mut self) {
        DevNode::stop(self.nodes.iter_mut().filter_map(Slot::take).collect());
    }

    pub fn set_isolated(&mut self, index: usize, isolated: bool) -> Result<()> {
        self.expect(index, |state| !["stopped", "left"].contains(&state))?;
        if let Slot::Started(node) = &mut self.nodes[index] {
            node.set_isolated(isolated);
        }
        if isolated { Ok(()) } else { self.wait_until_rejoined(index) }
    }

    fn expect(&self, index: usize, is_fit: impl Fn(&str) -> bool) -> Result<()> {
        let (name, state) = (name_of(index), self.nodes[index].state());
        ensure!(state != "left", "{name} has left the cluster");
        ensure!(is_fit(state), "{name} is already {state}");
        Ok(())
    }

    fn wait_until_rejoined(&self, index: usize) -> Result<()> {
        let Some(node) = self.nodes[index].running() else { return Ok(()) };
        let heard = self.nodes.iter().filter_map(Slot::running).filter(|it| !it.is_isolated);
        node.wait_until_seen_by(heard.count().saturating_sub(1)).with_context(|| name_of(index))
    }

    pub fn describe(&self) -> String {
        let line = |(index, slot): (usize, &Slot)| {
            format!("{}  {}  {}", name_of(index), self.address(index, self.ports.cql), slot.state())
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
            async move {
                match start.await? {
                    Err(error) if error.is_departure() => Ok(None),
                    other => {
                        other.map(Some).with_context(|| format!("{} cannot start", name_of(index)))
                    }
                }
            }
        });
        let nodes = futures::executor::block_on(try_join_all(starts));
        for ((index, node), runtime) in indexes.clone().zip(nodes?).zip(runtimes) {
            self.nodes[index] =
                node.map_or(Slot::Departed, |node| Slot::Started(DevNode::run(node, runtime)));
        }
        self.nodes[indexes].iter().filter_map(Slot::running).for_each(DevNode::wait_until_joined);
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
                versions: Versions::THIS_BUILD,
                seeds: (0..self.size())
                    .filter(|_| self.size() > 1)
                    .map(|seed| self.address(seed, self.ports.cluster))
                    .collect(),
            },
            http: self.http_address(index).map(|it| HttpConfig { port: it.port(), hosts: vec![] }),
            monitor: self.monitor.clone(),
            security: Default::default(),
            memory_bytes: self.memory_each,
            init: Default::default(),
        }
    }
}
