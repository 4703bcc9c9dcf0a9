//! What an operator does to the ring, and how a test follows the move that comes of it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use quoit_coordinator::RequestError;
use quoit_metadata::{ChangeError, ClusterState, RingChange, Step};
use quoit_model::schema::{Replication, SchemaChange};
use quoit_model::{NodeId, Token};
use quoit_transport::Service;
use tokio::time::{sleep, timeout};

use super::Cluster;
use super::settle::SETTLE_WITHIN;
use crate::grid::PARTITIONS;
use crate::history::Moment;
use crate::journal::Event;
use crate::layout::Keyspace;

impl Cluster {
    /// The latest that any node has had.
    pub fn state(&self) -> Arc<ClusterState> {
        (0..self.nodes.len()).for_each(|node| self.note_state(node));
        self.state.borrow().clone().expect("a node that has started")
    }

    pub(super) fn note_state(&self, node: usize) {
        let mut latest = self.state.borrow_mut();
        let is_news = |state: &Arc<ClusterState>| {
            latest
                .as_ref()
                .is_none_or(|it| it.cluster_id == state.cluster_id && it.epoch < state.epoch)
        };
        if let Some(state) = self.node(node).state().filter(is_news) {
            let step = state.moving.as_ref().map(|moving| moving.step);
            self.journal.tell(format_args!("node{node} has {:?}, in step {step:?}", state.epoch));
            *latest = Some(state);
        }
    }

    /// Of the move that is under way.
    pub fn step(&self) -> Option<Step> {
        self.state().moving.as_ref().map(|moving| moving.step)
    }

    /// Starts spares, and returns once they are members. One that was wiped replaces its old self.
    pub async fn join(&self, nodes: &[usize]) {
        self.begin_join(nodes);
        self.restart(nodes).await;
    }

    pub(crate) fn begin_join(&self, nodes: &[usize]) {
        for &index in nodes {
            let mut node = self.nodes[index].borrow_mut();
            let address = node.config.node.cluster_address;
            node.move_to(address, self.nodes.len());
        }
        self.start_afresh(nodes);
    }

    /// Starts spares or wiped nodes with the seeds that they had, and does not wait for them.
    pub fn start_afresh(&self, nodes: &[usize]) {
        for &node in nodes {
            self.journal.tell(format_args!("node{node} starts afresh, as {}", self.id(node)));
            self.nodes[node].borrow_mut().is_in_service = true;
        }
        self.boot(nodes);
    }

    /// One node's own, once it has started.
    pub fn state_of(&self, node: usize) -> Option<Arc<ClusterState>> {
        self.node(node).state()
    }

    /// Destroys a node's disk, which leaves a spare of the same name. Returns the id that is lost.
    pub fn wipe(&self, node: usize) -> NodeId {
        let (id, now) = (self.id(node), self.history.lock().now());
        self.journal.tell(format_args!("node{node}'s disk is destroyed"));
        self.journal.count(Event::DiskDestroyed);
        self.write_off(node, now);
        self.retire(node);
        id
    }

    /// Has the checker excuse what only this node has taken by then.
    pub(crate) fn write_off(&self, node: usize, until: Moment) {
        let (id, state, mut held) = (self.id(node), self.state(), BTreeSet::new());
        for (keyspace, _) in self.layout.keyspaces() {
            for placement in keyspace.placements(&state) {
                let is_held = |partition: &u8| {
                    placement.replicas(Token::of(&[*partition])).iter().any(|it| it.id == id)
                };
                held.extend((0..PARTITIONS).filter(is_held).map(|it| (keyspace, it)));
            }
        }
        self.history.lock().copies.note_loss(until, held);
    }

    /// The checker excuses nothing for these: they have handed over all that they had.
    pub(super) fn retire_departed(&self) {
        for node in self.everyone() {
            if self.node(node).has_departed() {
                self.journal.tell(format_args!("node{node} has left the cluster"));
                self.journal.count(Event::NodeDeparted);
                self.retire(node);
            }
        }
    }

    fn retire(&self, node: usize) {
        self.crash(&[node]);
        self.nodes[node].borrow_mut().wipe();
        self.apply_cuts();
    }

    /// Gives each of these the address of the next. They must be off.
    pub fn swap_addresses(&self, nodes: &[usize]) {
        self.journal.tell(format_args!("nodes {nodes:?} swap addresses"));
        self.journal.count(Event::AddressesSwapped);
        let address = |&node: &usize| self.node(node).config.node.cluster_address;
        let mut addresses = Vec::from_iter(nodes.iter().map(address));
        addresses.rotate_left(1);
        for (&node, address) in nodes.iter().zip(addresses) {
            self.nodes[node].borrow_mut().move_to(address, self.nodes.len());
        }
    }

    /// Returns once the wish is recorded. A move then grants it.
    pub async fn change_ring(&self, through: usize, change: RingChange) -> Result<(), ChangeError> {
        let text = format!("{change:?}");
        self.journal.tell(format_args!("node{through} asks for {text}"));
        let asked =
            self.ask(through, |core| async move { Ok(core.metadata.change_ring(change).await) });
        let outcome = asked.await.unwrap_or(Err(ChangeError::OutcomeUnknown));
        self.journal.tell(format_args!("node{through} has asked for {text}: {outcome:?}"));
        outcome.map(drop)
    }

    /// Returns once the wish is recorded.
    pub async fn replicate(
        &self,
        through: usize,
        keyspace: Keyspace,
        replication: Replication,
    ) -> Result<(), RequestError> {
        self.journal.tell(format_args!("node{through} gives {keyspace:?} {replication:?}"));
        self.history.lock().copies.note_replication(keyspace, replication.clone());
        let change = SchemaChange::AlterKeyspace {
            name: keyspace.name(),
            replication: Some(replication),
            sloppy_quorum: None,
            durable_writes: None,
        };
        self.change_schema(through, change).await
    }

    /// Returns as soon as some node has begun this step. Panics if none does.
    pub async fn reach(&self, step: Step) {
        let reached = async {
            while self.step() != Some(step) {
                sleep(Duration::from_millis(1)).await;
            }
        };
        if timeout(SETTLE_WITHIN, reached).await.is_err() {
            panic!("no move reaches {step:?}: {:?}", self.check_rest());
        }
    }

    /// As [`Self::reach`], and keeps the move there until [`Self::release_move`].
    pub async fn hold_move_at(&self, step: Step) {
        self.reach(step).await;
        self.weather.silence(Some(Service::Move));
    }

    pub fn release_move(&self) {
        self.weather.silence(None);
    }

    /// Waits until all is as wished, every node knows so, and those that have left have stopped.
    pub async fn rest(&self) -> Result<(), String> {
        self.eventually(async || {
            self.gossip();
            self.check_rest()
        })
        .await
    }

    pub(crate) fn check_rest(&self) -> Result<(), String> {
        let state = self.state();
        if !state.is_at_rest() {
            let reports = self.everyone().into_iter().filter_map(|node| self.node(node).report());
            let causes = reports.map(|report| report.healing.moving).flat_map(|moving| {
                moving.awaited.into_values().chain(moving.hindrance)
            });
            let (step, causes) = (self.step(), Vec::from_iter(causes));
            return Err(format!("the ring is not at rest, in step {step:?}: {causes:?}"));
        }
        for node in self.everyone() {
            if !state.members.contains_key(&self.id(node)) {
                return Err(format!("node{node} runs, and is no member"));
            }
            if !self
                .node(node)
                .state()
                .is_some_and(|own| own.is_at_rest() && own.placed_at == state.placed_at)
            {
                return Err(format!("node{node} has not heard that the ring is at rest"));
            }
        }
        Ok(())
    }
}
