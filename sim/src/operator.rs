//! Changes the ring at random, whatever else is going on.
//!
//! It is reckless in all but this: it keeps three nodes, for Raft's sake, and destroys a disk only
//! when every table has a second copy and the cluster has healed since the last.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use quoit_metadata::{ClusterState, Member, RingChange, Standing};
use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use strum::IntoEnumIterator;
use tokio::time::sleep;

use crate::cluster::Cluster;
use crate::history::Moment;
use crate::journal::Event;
use crate::layout::{DATACENTERS, Keyspace, by_datacenter, counts_of, pick, random_count};

const FEWEST_NODES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
enum Operation {
    Join,
    Decommission,
    Remove,
    /// Removes a node that is only switched off, and then starts it again.
    Banish,
    Replace,
    Weigh,
    Replicate,
    Cancel,
}

pub struct Operator<'a> {
    cluster: &'a Cluster,
    operations: Vec<Operation>,
    /// If some node rots, no other may lose its disk, and no table may have just one copy.
    rotten: Option<usize>,
    /// Those that have been asked to leave. Even a request that failed may yet take effect.
    dismissed: RefCell<BTreeSet<NodeId>>,
    banished: Cell<Option<usize>>,
}

impl<'a> Operator<'a> {
    pub fn new(cluster: &'a Cluster, random: &mut SmallRng, rotten: Option<usize>) -> Self {
        let is_at_work = random.random_ratio(4, 5);
        let operations = Operation::iter().filter(|_| is_at_work && random.random_ratio(2, 3));
        let (dismissed, banished) = Default::default();
        Self { cluster, operations: operations.collect(), rotten, dismissed, banished }
    }

    /// The nodes that clients use. A joiner has no door yet, and a node that does not know of its
    /// removal promises nothing.
    pub fn doors(&self) -> Vec<usize> {
        let (cluster, state) = (self.cluster, self.cluster.state());
        let is_open = |&node: &usize| {
            let (id, state) = (cluster.id(node), cluster.state_of(node).unwrap_or(state.clone()));
            let is_leaving = |member: &Member| member.standing == Standing::Leaving;
            state.is_on_ring(id) || state.members.get(&id).is_some_and(is_leaving)
        };
        cluster.all_but(self.banished.get().as_slice()).into_iter().filter(is_open).collect()
    }

    pub fn is_at_work(&self) -> bool {
        !self.operations.is_empty()
    }

    /// Asks for one change, if the one that it draws makes sense. It does not wait for the move.
    pub async fn act(&self, mut random: SmallRng) {
        let (cluster, random) = (self.cluster, &mut random);
        let Some(&operation) = self.operations.choose(random) else { return };
        let node = pick(random, &cluster.everyone());
        let (id, victim) = (cluster.id(node), self.rotten.unwrap_or(node));
        match operation {
            Operation::Join => self.join(random),
            Operation::Decommission if self.mainstays_but(id) >= FEWEST_NODES => {
                self.dismissed.borrow_mut().insert(id);
                self.ask(random, RingChange::Decommission(id), Event::NodeDecommissioned).await;
            }
            Operation::Remove if self.may_destroy(victim, FEWEST_NODES) => {
                let node = cluster.wipe(victim);
                dawdle(random).await;
                self.ask(random, RingChange::Remove { node, force: false }, Event::NodeRemoved)
                    .await;
            }
            Operation::Banish if self.may_destroy(victim, FEWEST_NODES) => {
                self.banish(victim, random).await
            }
            Operation::Replace if self.may_destroy(victim, FEWEST_NODES - 1) => {
                cluster.wipe(victim);
                dawdle(random).await;
                self.replace(victim);
            }
            Operation::Weigh => {
                let weight = pick(random, &[0.25, 0.5, 1.0, 2.0, 4.0]);
                self.ask(random, RingChange::Weight(id, weight), Event::WeightChanged).await;
            }
            Operation::Replicate => {
                let keyspaces = Vec::from_iter(cluster.layout.keyspaces().map(|it| it.0));
                let any = pick(random, &keyspaces);
                self.replicate(node, pick(random, &[any, Keyspace::Cql]), random).await;
            }
            Operation::Cancel => self.ask(random, RingChange::Cancel, Event::MoveCancelled).await,
            _ => {}
        }
    }

    /// Sees to what it has left undone, once the faults have ended, and waits for the last move.
    pub async fn finish(&self) -> Result<(), String> {
        let cluster = self.cluster;
        let step = async || {
            cluster.gossip();
            self.bury_the_lost().await;
            cluster.check_rest()?;
            self.fill_datacentres()
        };
        cluster.eventually(step).await?;
        self.banished.set(None);
        Ok(())
    }

    fn join(&self, random: &mut SmallRng) {
        let (spares, count) = (self.cluster.spares(), random.random_range(1..=3));
        let nodes = Vec::from_iter(spares.sample(random, count).copied());
        match nodes.len() {
            0 => {}
            1 => self.cluster.journal.count(Event::NodeJoined),
            _ => self.cluster.journal.count(Event::NodesJoinedAtOnce),
        }
        self.cluster.begin_join(&nodes);
    }

    async fn banish(&self, node: usize, random: &mut SmallRng) {
        let (cluster, id) = (self.cluster, self.cluster.id(node));
        self.banished.set(Some(node));
        self.dismissed.borrow_mut().insert(id);
        cluster.write_off(node, Moment::NEVER);
        cluster.crash(&[node]);
        let removal = RingChange::Remove { node: id, force: false };
        self.ask(random, removal, Event::NodeRemovedAndRestarted).await;
        dawdle(random).await;
        cluster.boot(&[node]);
    }

    fn replace(&self, node: usize) {
        if self.cluster.spares().contains(&node) {
            self.cluster.journal.count(Event::NodeReplaced);
            self.cluster.begin_join(&[node]);
        }
    }

    async fn ask(&self, random: &mut SmallRng, change: RingChange, event: Event) {
        let through = pick(random, &self.cluster.everyone());
        if self.cluster.change_ring(through, change).await.is_ok() {
            self.cluster.journal.count(event);
        }
    }

    async fn replicate(&self, through: usize, keyspace: Keyspace, random: &mut SmallRng) {
        let (cluster, state) = (self.cluster, self.cluster.state());
        let before = &state.schema.keyspaces[&keyspace.name()].replication;
        let [east, west] = staying(&state).map(|nodes| random_count(random, nodes));
        let (old, new) = (counts_of(before), [east, pick(random, &[west, west, 0])]);
        let (old_total, new_total) = (old[0] + old[1], new[0] + new[1]);
        if east == 0 || (self.rotten.is_some() && new_total < 2) {
            return;
        }
        let is_simple = cluster.layout.machines().all(|it| it.datacenter == 0) && random.random();
        let after = if is_simple { Replication::Simple(east as u16) } else { by_datacenter(new) };
        if cluster.replicate(through, keyspace, after).await.is_ok() {
            let events = [
                (new_total > old_total, Event::ReplicasAdded),
                (new_total < old_total, Event::ReplicasTaken),
                (old[1] == 0 && new[1] > 0, Event::DatacentreAdded),
                (is_simple != matches!(before, Replication::Simple(_)), Event::StrategyChanged),
            ];
            events.into_iter().filter(|it| it.0).for_each(|it| cluster.journal.count(it.1));
        }
    }

    /// How many other nodes are on the ring, and sure to stay there.
    fn mainstays_but(&self, other: NodeId) -> usize {
        let (state, dismissed) = (self.cluster.state(), self.dismissed.borrow());
        let ids = self.cluster.everyone().into_iter().map(|node| self.cluster.id(node));
        ids.filter(|id| *id != other && state.is_on_ring(*id) && !dismissed.contains(id)).count()
    }

    fn may_destroy(&self, node: usize, mainstays: usize) -> bool {
        let (cluster, state) = (self.cluster, self.cluster.state());
        // Paxos at LOCAL_SERIAL keeps its state in the first datacentre alone.
        let has_copies = |keyspace: Keyspace| {
            let is_local = keyspace == Keyspace::Cql && cluster.node(node).site.datacenter == 0;
            keyspace.placements(&state).all(|placement| {
                let replicas = placement.replicas(Token::MIN).iter();
                replicas.filter(|it| !is_local || *it.datacenter == *DATACENTERS[0]).count() > 1
            })
        };
        state.is_on_ring(cluster.id(node))
            && self.mainstays_but(cluster.id(node)) >= mainstays
            && !cluster.history.lock().copies.is_bereft()
            && cluster.layout.keyspaces().all(|(keyspace, _)| has_copies(keyspace))
    }

    /// A removal may have failed or been cancelled, and so may a replacement.
    async fn bury_the_lost(&self) {
        let (cluster, state) = (self.cluster, self.cluster.state());
        let is_lost = |id| cluster.everyone().into_iter().all(|node| cluster.id(node) != id);
        for (&id, member) in state.members.iter().filter(|it| is_lost(*it.0) && !it.1.is_dead()) {
            let is_namesake = |node: &usize| cluster.node(*node).config.node.name == member.name;
            if let Some(node) = cluster.spares().into_iter().find(is_namesake) {
                self.replace(node);
            } else {
                let removal = RingChange::Remove { node: id, force: true };
                _ = cluster.change_ring(cluster.everyone()[0], removal).await;
            }
        }
    }

    /// Wishes that crossed may have left fewer nodes than replicas, so that nothing works at ALL.
    fn fill_datacentres(&self) -> Result<(), String> {
        let (cluster, state) = (self.cluster, self.cluster.state());
        for (keyspace, _) in cluster.layout.keyspaces() {
            let counts = counts_of(&state.schema.keyspaces[&keyspace.name()].replication);
            if let Some(short) = (0..2).find(|&it| counts[it] > staying(&state)[it]) {
                let is_there = |node: &usize| cluster.node(*node).site.datacenter == short;
                cluster.begin_join(cluster.spares().into_iter().find(is_there).as_slice());
                return Err(format!("{keyspace:?} has more replicas than nodes"));
            }
        }
        Ok(())
    }
}

/// How many members are to stay in each datacentre.
fn staying(state: &ClusterState) -> [usize; 2] {
    let members = || state.members.values().filter(|member| member.is_staying());
    DATACENTERS.map(|name| members().filter(|member| member.datacenter == name).count())
}

async fn dawdle(random: &mut SmallRng) {
    sleep(Duration::from_millis(pick(random, &[0, 50, 1000]))).await;
}
