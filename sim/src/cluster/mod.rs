//! Real nodes on simulated machines.

mod faults;
mod gossip;
mod moves;
mod requests;
mod settle;
mod statements;
mod strays;

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quoit_coordinator::RequestError;
use quoit_metadata::ClusterState;
use quoit_model::data::Actor;
use quoit_model::{Generation, NodeId, Token};
use quoit_platform::Clock;
use quoit_platform::simulated::Machine;
use quoit_replica::NodeReport;
use quoit_server::Core;
use quoit_transport::simulated::Hub;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use crate::history::{History, Subject};
use crate::journal::{Journal, Tally};
use crate::layout::{Keyspace, Layout, names_of};
use crate::node::Node;
use crate::weather::Weather;
pub(crate) use settle::LateWrites;

/// How long a caller waits for a node that is frozen. The request itself goes on.
const PATIENCE: Duration = Duration::from_secs(20);

/// Nodes and tables are named by their places in the [`Layout`].
pub struct Cluster {
    pub layout: Layout,
    nodes: Vec<RefCell<Node>>,
    clocks: Arc<[Arc<dyn Clock>]>,
    hub: Hub,
    /// Runs the messages that are on their way.
    wire: Machine,
    /// How many faults have cut each link, from one node to another.
    cuts: RefCell<BTreeMap<(usize, usize), u32>>,
    /// The latest that any node is known to have had.
    state: RefCell<Option<Arc<ClusterState>>>,
    /// For each table, the latest generation that a truncation is known to have ended.
    truncated: RefCell<BTreeMap<usize, Generation>>,
    pub(crate) weather: Arc<Weather>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) history: Arc<Mutex<History>>,
}

impl Cluster {
    pub(crate) fn new(layout: Layout, seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        let (journal, wire) = (Arc::new(Journal::new()), Machine::new(random.random()));
        let weather = Arc::new(Weather::new(random.random(), journal.clone()));
        let node = |(index, site)| RefCell::new(Node::new(&layout, index, site, random.random()));
        let nodes: Vec<_> = layout.machines().enumerate().map(node).collect();
        let mut history = History::new();
        for (keyspace, spec) in layout.keyspaces() {
            history.copies.note_replication(keyspace, layout.replication(spec));
        }
        journal.tell(format_args!("{layout:?}"));
        Self {
            clocks: nodes.iter().map(|node| node.borrow().machine.platform().clock).collect(),
            hub: Hub::with_courier(weather.clone(), &wire.platform()),
            cuts: RefCell::default(),
            state: RefCell::default(),
            truncated: RefCell::default(),
            history: Arc::new(Mutex::new(history)),
            layout,
            nodes,
            wire,
            weather,
            journal,
        }
    }

    /// Starts every node, and creates the tables.
    pub(crate) async fn found(&self) -> Result<(), String> {
        self.restart(&self.everyone()).await;
        self.verdict()?;
        for change in self.layout.schema() {
            let outcome = self.change_schema(0, change).await;
            outcome.map_err(|error| format!("the schema cannot be made: {error}"))?;
        }
        Ok(())
    }

    /// The nodes that are in service: neither spares, nor wiped, nor departed.
    pub fn everyone(&self) -> Vec<usize> {
        self.all_but(&[])
    }

    pub fn all_but(&self, some: &[usize]) -> Vec<usize> {
        let mut nodes = self.machines_but(some);
        nodes.retain(|&node| self.node(node).is_in_service);
        nodes
    }

    pub fn spares(&self) -> Vec<usize> {
        self.machines_but(&self.everyone())
    }

    /// Spares too.
    pub(crate) fn machines_but(&self, some: &[usize]) -> Vec<usize> {
        (0..self.nodes.len()).filter(|node| !some.contains(node)).collect()
    }

    /// It changes when the node is wiped, or departs.
    pub fn id(&self, node: usize) -> NodeId {
        self.node(node).identity.id()
    }

    /// Panics unless the node has started.
    pub fn report(&self, node: usize) -> NodeReport {
        self.node(node).report().expect("a node that has started")
    }

    /// The name under which a node applies causal and counter writes. Panics unless it has started.
    pub async fn actor(&self, node: usize) -> Option<Actor> {
        let core = self.core(node).expect("a node that has started");
        core.replica.actor().await
    }

    /// The nodes that hold a partition.
    pub fn replicas(&self, table: usize, partition: u8) -> Vec<usize> {
        let (keyspace, name) = names_of(table);
        self.replicas_in(&keyspace, &name, partition)
    }

    fn replicas_in(&self, keyspace: &str, table: &str, partition: u8) -> Vec<usize> {
        let state = self.state();
        let generation = state.schema.table(keyspace, table).expect("a table").generation;
        let placement = state.placement(generation).expect("a live table");
        let replicas = placement.replicas(Token::of(&[partition]));
        let mut nodes = self.everyone();
        nodes.retain(|&node| replicas.iter().any(|replica| replica.id == self.id(node)));
        nodes
    }

    /// How many a node has on its disk.
    pub fn sstables(&self, node: usize) -> usize {
        self.node(node).sstables().len()
    }

    /// Of the blocks and sections in them.
    pub fn sstable_bytes(&self, node: usize) -> usize {
        self.node(node).sstables().iter().map(|(_, pages)| pages.len()).sum()
    }

    /// All that has happened so far.
    pub fn tally(&self) -> Tally {
        let mut tally = self.journal.tally();
        self.nodes.iter().for_each(|node| tally.absorb(&node.borrow().tally()));
        tally
    }

    /// The first broken promise, if there has been one.
    pub(crate) fn verdict(&self) -> Result<(), String> {
        self.everyone().into_iter().for_each(|node| self.inspect(node));
        self.history.lock().verdict()
    }

    /// Stops everything, and fails if some task goes on: a crash would not have ended that one.
    pub(crate) async fn dismantle(mut self) -> Result<(), String> {
        self.nodes.iter().for_each(|node| _ = node.borrow_mut().cut_power(&self.hub));
        self.wire.power_cycle();
        sleep(Duration::from_millis(1)).await;
        match tokio::runtime::Handle::current().metrics().num_alive_tasks() {
            0 => Ok(()),
            tasks => Err(format!("{tasks} tasks belong to no machine: use Platform::spawn")),
        }
    }

    fn inspect(&self, node: usize) {
        if let Some(defect) = self.node(node).defect() {
            self.history.lock().report(format!("node{node} {defect}"));
        }
    }

    /// A table, as one node has it.
    fn subject(&self, core: &Core, table: usize) -> Subject {
        let ((keyspace, name), state) = (names_of(table), core.metadata.state());
        let generation = state.schema.table(&keyspace, &name).expect("a table").generation;
        Subject { generation, keyspace: Keyspace::Of(table), spec: self.layout.tables[table] }
    }

    fn core(&self, node: usize) -> Result<Arc<Core>, RequestError> {
        self.node(node).core().ok_or_else(|| RequestError::Cluster(format!("node{node} is down")))
    }

    pub(crate) fn node(&self, node: usize) -> Ref<'_, Node> {
        self.nodes[node].borrow()
    }
}
