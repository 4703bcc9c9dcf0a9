//! The queue of this node's requests for one partition. They take turns, rather than outbid one
//! another, and most of those that wait need no round of their own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use quoit_model::data::{Answer, ReadRequest};
use quoit_replica::paxos::{BallotNumber, Scope, Subject};
use tokio::sync::MutexGuard;
use tokio::time::{Instant, timeout_at};

use crate::RequestError;

const SHARDS: usize = 64;
const MAX_LENGTH: usize = 1024;

type Shard = Mutex<BTreeMap<Subject, (Arc<Line>, usize)>>;

/// Each with its length. There is none for a partition that no request is waiting for.
pub struct Lines([Shard; SHARDS]);

#[derive(Default)]
struct Line {
    arrivals: AtomicU64,
    /// It is fair: turns come in the order of arrival.
    turn: tokio::sync::Mutex<Notes>,
}

/// What each turn leaves for the next.
#[derive(Default)]
pub struct Notes {
    /// The highest ballot that has been used or heard of.
    pub highest: BallotNumber,
    pub snapshot: Option<Box<Snapshot>>,
}

/// Rows as a round left them.
pub struct Snapshot {
    /// How many requests had arrived when the round began. It ran within each one's own time.
    pub arrivals: u64,
    pub ballot: BallotNumber,
    pub scope: Scope,
    pub read: ReadRequest,
    pub rows: Answer,
}

/// One request's place in a line, which it leaves when this is dropped.
pub struct Place<'a> {
    shard: &'a Shard,
    subject: Subject,
    line: Arc<Line>,
    number: u64,
}

impl Default for Lines {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Shard::default()))
    }
}

impl Lines {
    pub fn join(&self, subject: Subject) -> Result<Place<'_>, RequestError> {
        let shard = &self.0[subject.token.to_offset() as usize % SHARDS];
        let mut lines = shard.lock();
        let (line, length) = lines.entry(subject).or_default();
        if *length >= MAX_LENGTH {
            return Err(RequestError::Overloaded(format!(
                "{MAX_LENGTH} conditional writes and serial reads are already waiting for this \
                 partition: slow down, and retry"
            )));
        }
        *length += 1;
        Ok(Place { shard, subject, number: line.arrivals.fetch_add(1, SeqCst), line: line.clone() })
    }
}

impl Place<'_> {
    /// Waits for this request's turn, but not past the deadline.
    pub async fn turn(&self, deadline: Instant) -> Option<MutexGuard<'_, Notes>> {
        match self.line.turn.try_lock() {
            Ok(notes) => Some(notes),
            Err(_) => timeout_at(deadline, self.line.turn.lock()).await.ok(),
        }
    }

    pub fn arrivals(&self) -> u64 {
        self.line.arrivals.load(SeqCst)
    }

    /// Whether this request is one of the first `arrivals`.
    pub fn is_among(&self, arrivals: u64) -> bool {
        self.number < arrivals
    }

    /// How many have arrived since this request.
    pub fn followers(&self) -> u64 {
        self.arrivals() - self.number - 1
    }
}

impl Snapshot {
    pub fn is_of(&self, read: &ReadRequest, scope: Scope) -> bool {
        scope == self.scope && self.read == ReadRequest { now: self.read.now, ..read.clone() }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut lines = self.shard.lock();
        match lines.get_mut(&self.subject) {
            Some((_, length @ 2..)) => *length -= 1,
            _ => _ = lines.remove(&self.subject),
        }
    }
}
