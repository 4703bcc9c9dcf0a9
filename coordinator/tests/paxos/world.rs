//! A cluster whose one partition holds numbered rows of one number each.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quoit_coordinator::{Ballot, RequestError};
use quoit_model::Consistency::{self, Quorum, Serial};
use quoit_model::data::{
    Answer, Cell, Direction, Life, Mutation, MutationBuilder, ReadRequest, Stamp,
};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::ColumnId;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_platform::Wait;
use quoit_platform::simulated::Machine;
use quoit_replica::paxos::Request;
use quoit_transport::Service;
use quoit_transport::simulated::{Courier, Hub, Message};

use crate::cluster::{Cluster, Setup};

pub const HOP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Peek,
    Prepare,
    Propose,
    Commit,
    Vote,
}

/// How long a Paxos message from one node to another takes, or `None` if it is lost.
type Rule = Box<dyn FnMut(Kind, usize, usize) -> Option<Duration> + Send>;

/// Whether a message of any service, from one node to another, gets through.
type Filter = Box<dyn FnMut(Service, usize, usize) -> bool + Send>;

#[derive(Default)]
struct Wire {
    nodes: Mutex<Vec<NodeId>>,
    rule: Mutex<Option<Rule>>,
    filter: Mutex<Option<Filter>>,
    requests: Mutex<Vec<(Kind, usize)>>,
}

impl Courier for Wire {
    fn delays(&self, message: &Message) -> Vec<Duration> {
        let index = |node| self.nodes.lock().iter().position(|&it| it == node).unwrap();
        if let Some(passes) = self.filter.lock().as_mut()
            && !passes(message.service, index(message.from), index(message.to))
        {
            return Vec::new();
        } else if message.service != Service::Paxos {
            return vec![HOP];
        }
        // A vote starts with 0 or 1, and every epoch that has a table is higher.
        let kind = match postcard::from_bytes::<(Epoch, Request)>(&message.bytes) {
            Ok((Epoch(0 | 1), _)) | Err(_) => Kind::Vote,
            Ok((_, Request::Peek(..))) => Kind::Peek,
            Ok((_, Request::Prepare(..))) => Kind::Prepare,
            Ok((_, Request::Propose(..))) => Kind::Propose,
            Ok((_, Request::Commit(..))) => Kind::Commit,
        };
        let (from, to) = (index(message.from), index(message.to));
        self.requests.lock().extend((kind != Kind::Vote).then_some((kind, to)));
        self.rule
            .lock()
            .as_mut()
            .map_or(Some(HOP), |rule| rule(kind, from, to))
            .into_iter()
            .collect()
    }
}

pub struct World {
    pub cluster: Cluster,
    wire: Arc<Wire>,
    _carrier: Machine,
}

impl Deref for World {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl World {
    pub async fn start() -> Self {
        Self::start_with(3, 0, Setup::default()).await
    }

    pub async fn start_with(size: usize, seed: u64, setup: Setup) -> Self {
        let (wire, carrier) = (Arc::new(Wire::default()), Machine::new(seed));
        let hub = Hub::with_courier(wire.clone(), &carrier.platform());
        let cluster = Cluster::start_with(size, seed, Setup { hub, ..setup }).await;
        *wire.nodes.lock() = (0..size).map(|index| cluster.id(index)).collect();
        Self { cluster, wire, _carrier: carrier }
    }

    pub fn delay(&self, rule: impl FnMut(Kind, usize, usize) -> Option<Duration> + Send + 'static) {
        *self.wire.rule.lock() = Some(Box::new(rule));
    }

    #[allow(dead_code)]
    pub fn filter(&self, passes: impl FnMut(Service, usize, usize) -> bool + Send + 'static) {
        *self.wire.filter.lock() = Some(Box::new(passes));
    }

    /// Loses the messages of these kinds, and no others.
    pub fn lose(&self, kinds: &'static [Kind]) {
        self.delay(|kind, _, _| (!kinds.contains(&kind)).then_some(HOP));
    }

    /// The requests that were sent to a node since the last call.
    pub fn requests_to(&self, node: usize) -> Vec<Kind> {
        let requests = std::mem::take(&mut *self.wire.requests.lock());
        requests.into_iter().filter(|it| it.1 == node).map(|it| it.0).collect()
    }

    pub fn read_of(&self, row: u8) -> ReadRequest {
        ReadRequest {
            generation: self.table(0),
            ranges: [KeyRange::under(key_of(row))].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: 0,
            focus: None,
        }
    }

    /// Sets row 0 to `new` if it is `old`, and returns what it was.
    pub async fn swap(
        &self,
        through: usize,
        old: Option<u32>,
        new: u32,
    ) -> Result<Option<u32>, RequestError> {
        self.swap_at(through, (Serial, Quorum), old, new).await
    }

    pub async fn swap_at(
        &self,
        through: usize,
        (serial, commit): (Consistency, Consistency),
        old: Option<u32>,
        new: u32,
    ) -> Result<Option<u32>, RequestError> {
        let read = self.read_of(0);
        let decide = |rows: &Answer, ballot| {
            let write = || put(read.generation, ballot, &[(0, &new.to_le_bytes())]);
            ((number_in(rows) == old).then(write), number_in(rows))
        };
        self.nodes[through].write_if(&read, serial, commit, decide).await
    }

    /// Adds one to row 0, and returns the sum.
    pub async fn increment(&self, through: usize) -> Result<u32, RequestError> {
        let read = self.read_of(0);
        let decide = |rows: &Answer, ballot| {
            let sum = number_in(rows).unwrap_or(0) + 1;
            (Some(put(read.generation, ballot, &[(0, &sum.to_le_bytes())])), sum)
        };
        self.nodes[through].write_if(&read, Serial, Quorum, decide).await
    }

    pub async fn get(
        &self,
        through: usize,
        level: Consistency,
    ) -> Result<Option<u32>, RequestError> {
        Ok(number_in(&self.nodes[through].read(&self.read_of(0), level).await?))
    }

    /// Row 0, as one node has it.
    pub fn stored(&self, node: usize) -> Option<u32> {
        number_in(&self.replicas[node].storage().read(&self.read_of(0), Wait::Allowed).unwrap())
    }

    /// Leaves a write of `value` to the empty row 0 accepted by node 0 alone. Its proposer is gone,
    /// and nobody has yet come to finish it.
    pub async fn strand(&self, value: u32) {
        self.lose(&[Kind::Propose]);
        tokio::time::timeout(HOP * 7 / 2, self.swap(0, None, value)).await.unwrap_err();
        self.lose(&[]);
    }
}

pub fn key_of(row: u8) -> Key {
    let mut key = Key::partition(b"key").rows();
    key.push(&[row]);
    key
}

pub fn put(table: Generation, ballot: Ballot, rows: &[(u8, &[u8])]) -> Mutation {
    let stamp = Stamp { timestamp: ballot.timestamp, origin: ballot.origin, life: Life::Forever };
    let mut builder = MutationBuilder::default();
    for &(row, value) in rows {
        builder.put(&key_of(row), [Cell { column: ColumnId::FIRST, stamp, value }]).unwrap();
    }
    builder.finish(table)
}

pub fn number_in(rows: &Answer) -> Option<u32> {
    let cell = rows.runs[0].entries().next()?.row()?.cells().next()?;
    Some(u32::from_le_bytes(cell.value.try_into().unwrap()))
}
