//! A move by hand, and the requests that the tests make during it.

use std::time::Duration;

use futures::channel::oneshot;
use futures::future::join_all;
use quoit_coordinator::RequestError;
use quoit_metadata::{Policy, RingChange, Step};
use quoit_model::data::{
    Cell, Change, Life, Mutation, MutationBuilder, Operation, ReadRequest, Stamp, Update,
    counter_total,
};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{ColumnId, Replication, SchemaChange};
use quoit_model::testing::full_scan;
use quoit_model::{Consistency, NodeId, Token};
use quoit_platform::Wait;
use quoit_platform::simulated::Machine;
use quoit_replica::message::{Purpose, Reply};
use quoit_ring::Placement;
use quoit_storage::ExcerptOptions;
use quoit_transport::Service;
use tokio::time::sleep;

use crate::cluster::Setup;
use crate::world::World;

/// The partition of [`World::swap`].
pub const KEY: &[u8] = b"key";
pub const SECOND: Duration = Duration::from_secs(1);

impl World {
    /// Four nodes. The replicas of [`KEY`] are to move from the first three that are returned to
    /// the last three, as the first leaves.
    pub async fn with_leaver(setup: Setup) -> (Self, [usize; 4]) {
        let annexes = (50..54).map(Machine::new).collect();
        let world = Self::start_with(4, 0, Setup { annexes, ..setup }).await;
        let old = world.nodes_in(&world.policy(0).placement, KEY);
        let cast = [old[0], old[1], old[2], (0..4).find(|it| !old.contains(it)).unwrap()];
        world.wish(cast[1], RingChange::Decommission(world.id(cast[0]))).await;
        (world, cast)
    }

    pub async fn wish(&self, through: usize, change: RingChange) {
        let epoch = self.nodes[through].metadata().change_ring(change).await.unwrap();
        // One that is cut off will do without.
        join_all(self.nodes.iter().map(|node| node.metadata().catch_up(epoch))).await;
    }

    pub async fn replicate(&self, replication: Replication) {
        let change = SchemaChange::AlterKeyspace {
            name: "app".into(),
            replication: Some(replication),
            sloppy_quorum: None,
            durable_writes: None,
        };
        self.nodes[0].change_schema(change).await.unwrap();
    }

    pub fn policy(&self, node: usize) -> Policy {
        self.nodes[node].metadata().state().policy(self.table(node)).unwrap().clone()
    }

    pub fn nodes_in(&self, placement: &Placement, key: &[u8]) -> Vec<usize> {
        placement.replicas(Token::of(key)).iter().map(|it| self.index_of(it.id)).collect()
    }

    fn index_of(&self, id: NodeId) -> usize {
        (0..self.nodes.len()).find(|&it| self.id(it) == id).unwrap()
    }

    pub fn step(&self, node: usize) -> Option<Step> {
        self.nodes[node].metadata().state().moving.as_ref().map(|it| it.step)
    }

    /// Begins the move or its next step, and has the nodes `among` do their parts of that.
    pub async fn advance(&self, among: &[usize]) -> Option<Step> {
        let metadata = self.nodes[among[0]].metadata();
        let moving = metadata.state().moving.as_ref().map(|it| (it.began, it.step));
        let epoch = match moving {
            None => metadata.begin_move().await.unwrap(),
            Some((began, step)) => metadata.finish_step(began, step).await.unwrap(),
        };
        for &node in among {
            self.nodes[node].metadata().catch_up(epoch).await.unwrap();
        }
        let step = self.step(among[0]);
        if let Some(Step::Copy | Step::CatchUp) = step {
            for (&from, &to) in among.iter().flat_map(|it| among.iter().map(move |to| (it, to))) {
                self.copy(from, to).await;
            }
        }
        step
    }

    /// With `None`, to the end of the move.
    pub async fn advance_to(&self, step: Option<Step>, among: &[usize]) {
        while self.advance(among).await != step {}
    }

    /// What one node has as an old replica, to another that is a new one.
    async fn copy(&self, from: usize, to: usize) {
        let (table, policy) = (self.table(from), self.policy(from));
        let (source, target) = (&self.replicas[from], &self.replicas[to]);
        let Some(new) = policy.also_written().filter(|_| from != to) else { return };
        let page = source.export_paxos(table, &KeyRange::all()).unwrap();
        target.merge_paxos(table, page).await.unwrap();

        let options = ExcerptOptions { entries: usize::MAX, expired_by: 0, may_use_cache: false };
        let rows = source.storage().excerpt(table, &KeyRange::all(), options).unwrap();
        for mutation in Mutation::split(table, &rows.run) {
            let has = |side: &Placement, node| {
                side.replicas(mutation.token().unwrap()).iter().any(|it| it.id == self.id(node))
            };
            if has(&policy.placement, from) && has(new, to) {
                let (sender, reply) = oneshot::channel();
                target.write(&mutation, Purpose::Repair { settled: 0 }, |it| drop(sender.send(it)));
                assert_eq!(reply.await, Ok(Reply::Written));
            }
        }
    }

    /// Takes the move to a step behind a node's back. It learns of that only when it next asks.
    pub async fn advance_without(&self, stale: usize, step: Step) {
        self.filter(move |service, from, to| {
            service != Service::Metadata || ![from, to].contains(&stale)
        });
        // Another is elected, if it led.
        sleep(5 * SECOND).await;
        let others = Vec::from_iter((0..self.nodes.len()).filter(|&it| it != stale));
        self.advance_to(Some(step), &others).await;
        self.filter(|_, _, _| true);
        assert_eq!(self.step(stale), None);
    }

    pub fn row(&self, key: &[u8], value: u8) -> Mutation {
        let (timestamp, origin) = self.nodes[0].next_timestamp();
        let stamp = Stamp { timestamp, origin, life: Life::Forever };
        let (mut builder, value) = (MutationBuilder::default(), &[value][..]);
        builder
            .put(&Key::partition(key).rows(), [Cell { column: ColumnId::FIRST, stamp, value }])
            .unwrap();
        builder.finish(self.table(0))
    }

    fn request(&self, key: &[u8]) -> ReadRequest {
        let ranges = [KeyRange::under(Key::partition(key))].into();
        ReadRequest { ranges, now: 0, ..full_scan(self.table(0)) }
    }

    pub async fn value(
        &self,
        through: usize,
        key: &[u8],
        level: Consistency,
    ) -> Result<Option<u8>, RequestError> {
        Ok(self.read(through, &self.request(key), level).await?.first().map(|it| it.2[0]))
    }

    /// The nodes that have anything of a partition.
    pub fn holders(&self, key: &[u8]) -> Vec<usize> {
        let read =
            |node: usize| self.replicas[node].storage().read(&self.request(key), Wait::Allowed);
        (0..self.nodes.len()).filter(|&it| !read(it).unwrap().runs[0].is_empty()).collect()
    }

    pub async fn count(
        &self,
        through: usize,
        key: &[u8],
        level: Consistency,
    ) -> Result<(), RequestError> {
        let (row, operation) = (Key::partition(key).rows(), Operation::Increment(1));
        let change = Change { row, spelling: Vec::new(), column: ColumnId::FIRST, operation };
        let update = Update { generation: self.table(0), changes: vec![change] };
        self.nodes[through].update(update, level).await
    }

    pub async fn total(&self, through: usize, key: &[u8], level: Consistency) -> Option<i64> {
        let answer = self.nodes[through].read(&self.request(key), level).await.unwrap();
        counter_total(answer.runs[0].whole_rows().flat_map(|row| row.live_elements(0)))
    }
}

pub fn sorted<const N: usize>(mut nodes: [usize; N]) -> [usize; N] {
    nodes.sort_unstable();
    nodes
}
