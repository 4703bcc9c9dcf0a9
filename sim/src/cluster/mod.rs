//! Real nodes on simulated machines, and the requests that can be made of them.

mod faults;
mod moves;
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
use quoit_model::schema::SchemaChange;
use quoit_model::{Chore, Consistency, Generation, NodeId, Token};
use quoit_platform::Clock;
use quoit_platform::simulated::Machine;
use quoit_replica::{AdminRequest, NodeReport};
use quoit_server::Core;
use quoit_transport::simulated::Hub;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{sleep, timeout};

use crate::client::Client;
use crate::grid::Spot;
use crate::history::{History, Subject, WriteId};
use crate::journal::{Event, Journal, Tally};
use crate::layout::{Keyspace, Layout, names_of};
use crate::node::Node;
use crate::request::{Read, Write};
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

    pub async fn write(
        &self,
        through: usize,
        write: Write,
        level: Consistency,
    ) -> Result<WriteId, RequestError> {
        self.ask(through, |core| self.client(through, &core, write.table).write(write, level)).await
    }

    pub async fn read(
        &self,
        through: usize,
        read: Read,
        level: Consistency,
    ) -> Result<Vec<(Spot, WriteId)>, RequestError> {
        self.ask(through, |core| self.client(through, &core, read.table).read(read, level)).await
    }

    pub async fn change_schema(
        &self,
        through: usize,
        change: SchemaChange,
    ) -> Result<(), RequestError> {
        self.ask(through, |core| async move { core.coordinator.change_schema(change).await }).await
    }

    pub async fn truncate(&self, through: usize, table: usize) -> Result<(), RequestError> {
        let ended = self.subject(&*self.core(through)?, table).generation;
        let (keyspace, name) = names_of(table);
        self.journal.tell(format_args!("node{through} truncates table {table}"));
        self.change_schema(through, SchemaChange::Truncate { keyspace, name }).await?;
        self.journal.count(Event::Truncation);
        let mut truncated = self.truncated.borrow_mut();
        let latest = truncated.entry(table).or_insert(ended);
        *latest = ended.max(*latest);
        Ok(())
    }

    /// Has every node do a chore on every table. Those that are up do it even if others are not.
    pub async fn maintain(&self, through: usize, chore: Chore) -> Result<(), RequestError> {
        self.journal.tell(format_args!("node{through} asks for {chore:?}"));
        let maintain = |core: Arc<Core>| async move {
            core.coordinator.maintain(chore, generations(&core)).await
        };
        self.ask(through, maintain).await
    }

    /// Has one node, and no other, do a chore on every table.
    pub async fn maintain_one(&self, node: usize, chore: Chore) -> Result<(), RequestError> {
        let maintain = |core: Arc<Core>| async move {
            let request = AdminRequest::Chore(chore, generations(&core));
            core.replica.administer(request).await.map(drop).map_err(RequestError::Cluster)
        };
        self.ask(node, maintain).await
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

    /// Runs a request on a node's own machine, so that it freezes and dies with the node.
    async fn ask<T, F>(
        &self,
        node: usize,
        request: impl FnOnce(Arc<Core>) -> F,
    ) -> Result<T, RequestError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, RequestError>> + Send + 'static,
    {
        let request = request(self.core(node)?);
        let task = self.node(node).machine.platform().spawn(request);
        let outcome = timeout(PATIENCE, task).await.ok().and_then(Result::ok);
        outcome.unwrap_or_else(|| Err(RequestError::Cluster(format!("node{node} did not answer"))))
    }

    fn client(&self, node: usize, core: &Core, table: usize) -> Client {
        Client {
            node,
            datacenter: self.node(node).site.datacenter,
            metadata: core.metadata.clone(),
            coordinator: core.coordinator.clone(),
            subject: self.subject(core, table),
            history: self.history.clone(),
            journal: self.journal.clone(),
            clocks: self.clocks.clone(),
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

fn generations(core: &Core) -> Vec<Generation> {
    core.metadata.state().schema.tables().map(|table| table.generation).collect()
}
