//! The checker: it records what clients were told, and holds every read to it.
//!
//! An acknowledged write proves that some replicas hold it, and so does a read that returns it. A
//! later read whose replicas must overlap those may return nothing older. That one rule gives
//! read-your-writes and monotonic reads and, once every replica has to answer, durability.

mod cell;
mod copies;
mod reach;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use quoit_model::Generation;
use quoit_model::schema::{Replication, SyncMode};
use quoit_platform::Clock;
use tokio::time::Instant;

use crate::grid::{COLUMNS, Spot};
use crate::layout::{Keyspace, TableSpec};
pub use cell::Version;
use cell::{CellHistory, Proof, Terms};
use copies::Copies;
pub use reach::Reach;

/// Writes are numbered from 1, as they begin.
pub type WriteId = u32;

/// A `sync = periodic` table's writes are on disk once their node has run for this long.
pub const PERIODIC_SYNC_WITHIN: Duration = Duration::from_secs(2);

/// What a read found in each cell that it covered.
pub type Sight = BTreeMap<Spot, Option<WriteId>>;

/// A time, with a count that orders the events within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(Duration, u64);

impl Moment {
    pub const NEVER: Self = Self(Duration::MAX, 0);

    /// It is greater for each later one.
    pub fn order(self) -> i64 {
        self.1 as i64
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub began: Moment,
    pub ended: Moment,
}

impl Span {
    fn meets(self, other: Self) -> bool {
        self.began <= other.ended && other.began <= self.ended
    }
}

/// One generation of a table.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub generation: Generation,
    pub keyspace: Keyspace,
    pub spec: TableSpec,
}

/// Which earlier proofs bind a read.
#[derive(Clone, Debug)]
pub enum Duty {
    /// Those that ended before it began, and whose replicas must overlap its own by each
    /// replication that it may have been planned by.
    Overlapping(Reach, Moment, Vec<Replication>),
    /// All of them, as the cluster has healed.
    Everything,
}

impl Duty {
    /// Whether it takes in a proof that `reach` held something by then.
    pub fn includes(&self, reach: Reach, by: Moment) -> bool {
        match self {
            Self::Overlapping(own, began, replications) => {
                by < *began && replications.iter().all(|it| reach.overlaps(*own, it))
            }
            Self::Everything => true,
        }
    }
}

pub struct History {
    started: Instant,
    moments: u64,
    timestamps: BTreeSet<i64>,
    cells: BTreeMap<(Generation, Spot), CellHistory>,
    /// From the last sure sync of each node that crashed, to its crash.
    crashes: Vec<Span>,
    pub copies: Copies,
    latest_clock: u32,
    violation: Option<String>,
}

impl History {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            moments: 0,
            timestamps: BTreeSet::new(),
            cells: BTreeMap::new(),
            crashes: Vec::new(),
            copies: Copies::default(),
            latest_clock: 0,
            violation: None,
        }
    }

    pub fn now(&mut self) -> Moment {
        self.moments += 1;
        Moment(self.started.elapsed(), self.moments)
    }

    /// Numbers a write, unless another has its timestamp.
    pub fn claim(&mut self, timestamp: i64) -> Option<WriteId> {
        self.timestamps.insert(timestamp).then_some(self.timestamps.len() as WriteId)
    }

    pub fn begin_write(&mut self, subject: Subject, spot: Spot, version: Version) {
        self.cell_mut(subject, spot).versions.push(version);
    }

    pub fn refuse_write(&mut self, subject: Subject, spot: Spot, write: WriteId) {
        self.cell_mut(subject, spot).versions.retain(|version| version.write != write);
    }

    /// Records that a request, which ends now, found or left `timestamp` on some replicas.
    pub fn prove(
        &mut self,
        subject: Subject,
        spot: Spot,
        timestamp: i64,
        reach: Reach,
        began: Moment,
    ) {
        let span = Span { began, ended: self.now() };
        let implies = |old: &Proof| old.timestamp >= timestamp && old.reach.includes(reach);
        if !self.proofs(subject, spot).any(implies) {
            self.cell_mut(subject, spot).proofs.push(Proof { timestamp, reach, span });
        }
    }

    pub fn note_crash(&mut self, synced_at: Instant) {
        let began = Moment(synced_at.saturating_duration_since(self.started), 0);
        let ended = self.now();
        self.crashes.push(Span { began, ended });
    }

    /// Returns the latest time that any clock has shown.
    pub fn note_clocks(&mut self, clocks: &[Arc<dyn Clock>]) -> u32 {
        let times = clocks.iter().map(|clock| clock.unix_seconds());
        self.latest_clock = times.fold(self.latest_clock, u32::max);
        self.latest_clock
    }

    /// Returns, for each cell, the timestamp that the read's replicas are known to have reached.
    pub fn judge(
        &self,
        subject: Subject,
        sight: &Sight,
        duty: &Duty,
    ) -> Result<Vec<(Spot, i64)>, String> {
        let (blank, mut reached) = (CellHistory::default(), Vec::new());
        for (&spot, &seen) in sight {
            let cell = self.cells.get(&(subject.generation, spot)).unwrap_or(&blank);
            let binds = |proof: &&Proof| duty.includes(proof.reach, proof.span.ended);
            let proven = self.proofs(subject, spot).filter(binds).map(|proof| proof.timestamp);
            // A row never shows one part of a write without the rest, unless rot took that.
            let beside = (0..COLUMNS).filter(|_| !self.copies.has_rot()).filter_map(|column| {
                Some(cell.version((*sight.get(&Spot { column, ..spot })?)?)?.timestamp)
            });
            let floor = proven.chain(beside).max();
            let terms = Terms { floor, clock: self.latest_clock, grace: subject.spec.grace() };
            let timestamp = cell.judge(seen, terms).map_err(|fault| {
                let due = cell.versions.iter().find(|it| Some(it.timestamp) == floor);
                let found = seen.map(|write| cell.version(write).ok_or(write));
                format!("{fault}, at {spot:?} of {subject:?}\n  found: {found:?}\n  due: {due:?}")
            })?;
            reached.extend(timestamp.map(|timestamp| (spot, timestamp)));
        }
        Ok(reached)
    }

    pub fn has_late_write(&self, subject: Subject, spot: Spot) -> bool {
        let cell = self.cells.get(&(subject.generation, spot));
        cell.is_some_and(|cell| cell.has_late_write(subject.spec.grace()))
    }

    /// Whether a purge can explain a replica that holds nothing as recent as `timestamp`.
    pub fn may_be_purged(
        &self,
        subject: Subject,
        spot: Spot,
        timestamp: i64,
        horizon: u32,
    ) -> bool {
        let versions = self.cells.get(&(subject.generation, spot)).map(|cell| &cell.versions);
        let mut recent = versions.into_iter().flatten().filter(|it| it.timestamp >= timestamp);
        recent.any(|version| version.may_be_purged(horizon, subject.spec.grace()))
    }

    /// Only the first is kept, since the rest tend to follow from it.
    pub fn report(&mut self, violation: String) {
        let seconds = self.started.elapsed().as_secs_f64();
        self.violation.get_or_insert(format!("at {seconds:.3} s, {violation}"));
    }

    pub fn verdict(&self) -> Result<(), String> {
        self.violation.clone().map_or(Ok(()), Err)
    }

    /// Those that no fault has excused.
    fn proofs(&self, subject: Subject, spot: Spot) -> impl Iterator<Item = &Proof> {
        let cell = self.cells.get(&(subject.generation, spot));
        cell.into_iter().flat_map(|cell| &cell.proofs).filter(
            move |&&Proof { reach, span, .. }| {
                let may_be_unsynced = subject.spec.sync == SyncMode::Periodic
                    && self.crashes.iter().any(|crash| crash.meets(span));
                !may_be_unsynced
                    && !self.copies.may_be_gone((subject.keyspace, &[spot.partition]), reach, span)
            },
        )
    }

    fn cell_mut(&mut self, subject: Subject, spot: Spot) -> &mut CellHistory {
        self.cells.entry((subject.generation, spot)).or_default()
    }
}
