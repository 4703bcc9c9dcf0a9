//! What must hold once the faults have ended: each replica, by itself, has everything.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::channel::oneshot;
use quoit_model::data::{Item, Run};
use quoit_replica::message::{Detail, Reply};
use tokio::time::{Instant, sleep};

use super::Cluster;
use crate::grid::{PARTITIONS, Spot, column_id, row_key};
use crate::history::{Duty, Reach, Sight, Subject, WriteId};
use crate::pages::Pages;
use crate::request::Read;

/// How long replicas may take to agree.
pub(super) const SETTLE_WITHIN: Duration = Duration::from_secs(90);
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// What to make of a write that came after the tombstone that covers it may have been purged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LateWrites {
    MayDiffer,
    MustAgree,
}

impl Cluster {
    /// Gives no command, but waits until no move is left, and the replicas are equal and hold all
    /// that was promised. Every node must be running and connected.
    pub async fn settle(&self) -> Result<(), String> {
        self.rest().await?;
        self.converge(LateWrites::MayDiffer).await
    }

    pub(crate) async fn converge(&self, late_writes: LateWrites) -> Result<(), String> {
        let mut tables = 0..self.layout.tables.len();
        self.eventually(async || {
            while !tables.is_empty() {
                self.compare_replicas(tables.start, late_writes).await?;
                tables.next();
            }
            Ok(())
        })
        .await?;
        self.journal.tell(format_args!("the replicas agree"));
        Ok(())
    }

    /// Lets a day pass, and waits for the purge horizon to pass all that has happened so far.
    pub(crate) async fn move_horizon(&self) -> Result<(), String> {
        let now = self.latest_clock();
        self.leap(Duration::from_secs(86_400));
        let has_passed = |node| match self.report(node).healing {
            healing if healing.horizon > now => Ok(()),
            healing => Err(format!("node{node}'s purge horizon is stuck: {healing:?}")),
        };
        self.eventually(async || self.everyone().into_iter().try_for_each(has_passed)).await?;
        // What waited for it looks once a second.
        sleep(2 * LOOK_EVERY).await;
        Ok(())
    }

    /// Repeats a check until it passes, for as long as replicas may take to agree.
    pub async fn eventually(
        &self,
        mut check: impl AsyncFnMut() -> Result<(), String>,
    ) -> Result<(), String> {
        let deadline = Instant::now() + SETTLE_WITHIN;
        loop {
            self.verdict()?;
            match check().await {
                Ok(()) => return Ok(()),
                Err(_) if Instant::now() < deadline => sleep(LOOK_EVERY).await,
                Err(fault) => return Err(format!("{SETTLE_WITHIN:?} after healing, {fault}")),
            }
        }
    }

    async fn compare_replicas(&self, table: usize, late_writes: LateWrites) -> Result<(), String> {
        self.check_rest()?;
        let (subject, began) = (self.agreed_subject(table)?, self.history.lock().now());
        let mut copies = BTreeMap::<Spot, BTreeMap<usize, Option<WriteId>>>::new();
        let mut reached = BTreeMap::new();
        for node in self.everyone() {
            let mut holding = self.look(node, table).await?;
            let is_own =
                Vec::from_iter((0..PARTITIONS).map(|it| self.replicas(table, it).contains(&node)));
            holding
                .sight
                .retain(|spot, seen| is_own[usize::from(spot.partition)] || seen.is_some());
            if let Some(stray) =
                holding.sight.keys().find(|spot| !is_own[usize::from(spot.partition)])
            {
                return Err(format!("node{node} holds {stray:?}, and is not a replica of it"));
            }
            reached.extend(
                self.judge(subject, &holding).map_err(|fault| format!("on node{node}, {fault}"))?,
            );
            for (spot, seen) in holding.sight {
                copies.entry(spot).or_default().insert(node, seen);
            }
        }

        let mut history = self.history.lock();
        for (spot, copies) in copies {
            if BTreeSet::from_iter(copies.values()).len() > 1 {
                if late_writes == LateWrites::MustAgree || !history.has_late_write(subject, spot) {
                    return Err(format!("replicas differ at {spot:?} of {subject:?}: {copies:?}"));
                }
                reached.remove(&spot);
            }
        }
        // From now on, not even a read at ONE may return less.
        for (spot, time) in reached {
            history.prove(subject, spot, time, Reach::ALL, began);
        }
        Ok(())
    }

    /// A cell may be empty only because nothing has come yet, so this also looks for its tombstone.
    fn judge(&self, subject: Subject, holding: &Holding) -> Result<Vec<(Spot, i64)>, String> {
        let horizons = self.everyone().into_iter().map(|node| self.report(node).healing.horizon);
        let (horizon, history) = (horizons.max().unwrap_or(0), self.history.lock());
        let reached = history.judge(subject, &holding.sight, &Duty::Everything)?;
        let is_missing = |&&(spot, timestamp): &&(Spot, i64)| {
            holding.sight[&spot].is_none()
                && holding.latest_timestamp(spot) < Some(timestamp)
                && !history.may_be_purged(subject, spot, timestamp, horizon)
        };
        match reached.iter().find(is_missing) {
            Some(missing) => Err(format!("a delete was lost, at {missing:?} of {subject:?}")),
            None => Ok(reached),
        }
    }

    fn agreed_subject(&self, table: usize) -> Result<Subject, String> {
        let subject =
            |node| Ok(self.subject(&*self.core(node).map_err(|it| it.to_string())?, table));
        let subjects =
            self.everyone().into_iter().map(subject).collect::<Result<Vec<_>, String>>()?;
        let generations = BTreeSet::from_iter(subjects.iter().map(|it| it.generation));
        if generations.len() > 1 || generations.first() <= self.truncated.borrow().get(&table) {
            return Err(format!(
                "some node has missed a truncation of table {table}: {generations:?}"
            ));
        }
        Ok(subjects[0])
    }

    /// The live cells that one replica holds. Nothing checks them, and nothing is repaired.
    pub async fn contents(
        &self,
        node: usize,
        table: usize,
    ) -> Result<Vec<(Spot, WriteId)>, String> {
        let sight = self.look(node, table).await?.sight;
        Ok(sight.into_iter().filter_map(|(spot, seen)| Some((spot, seen?))).collect())
    }

    async fn look(&self, node: usize, table: usize) -> Result<Holding, String> {
        let core = self.core(node).map_err(|error| error.to_string())?;
        let generation = self.subject(&core, table).generation;
        let mut pages = Pages::new(Read::scan(table).request(generation, self.latest_clock()));
        let mut runs = Vec::new();
        while !pages.is_done() {
            let (sender, reply) = oneshot::channel();
            let deliver = |reply| drop(sender.send(reply));
            core.replica.read_from_disk(pages.rest.clone(), Detail::Full, deliver);
            match reply.await {
                Ok(Reply::Answer(answer)) => {
                    pages.add(&answer);
                    runs.extend(answer.runs);
                }
                reply => return Err(format!("node{node} cannot read table {table}: {reply:?}")),
            }
        }
        Ok(Holding { sight: pages.sight()?, runs })
    }
}

/// All that one replica has of a table.
struct Holding {
    sight: Sight,
    runs: Vec<Run>,
}

impl Holding {
    /// Of the cell, dead or alive, and of the deletion that covers it.
    fn latest_timestamp(&self, spot: Spot) -> Option<i64> {
        let (key, column) = (row_key(spot.partition, spot.row), column_id(spot.column));
        let (mut cover, mut cell) = (None, None);
        for entry in self.runs.iter().flat_map(Run::entries).take_while(|it| *it.key <= *key) {
            match entry.item {
                Item::Boundary { above, .. } => cover = above,
                Item::Row(row) if *entry.key == *key => {
                    cell = row.cells().find(|it| it.column == column)
                }
                Item::Row(_) => {}
            }
        }
        cover.map(|it| it.timestamp).max(cell.map(|it| it.stamp.timestamp))
    }
}
