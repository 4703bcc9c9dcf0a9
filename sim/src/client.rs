//! Makes requests of one coordinator, as the query layer does, and has the history check them.

use std::sync::Arc;

use parking_lot::Mutex;
use quoit_coordinator::{Coordinator, RequestError};
use quoit_metadata::Metadata;
use quoit_model::{Consistency, Origin};
use quoit_platform::Clock;

use crate::grid::Spot;
use crate::history::{Duty, History, Reach, Subject, Version, WriteId};
use crate::journal::{Event, Journal};
use crate::pages::Pages;
use crate::request::{Read, Write};

/// A client that is about to make one request. It runs on its coordinator's machine.
pub struct Client {
    pub node: usize,
    pub datacenter: usize,
    pub coordinator: Arc<Coordinator>,
    pub metadata: Arc<Metadata>,
    pub subject: Subject,
    pub history: Arc<Mutex<History>>,
    pub journal: Arc<Journal>,
    /// Those of all the nodes.
    pub clocks: Arc<[Arc<dyn Clock>]>,
}

impl Client {
    pub async fn write(self, write: Write, level: Consistency) -> Result<WriteId, RequestError> {
        let Self { node, subject, .. } = self;
        let (id, time) = self.choose_timestamp(&write);
        let (timestamp, accepted_at) = (time.0, self.coordinator.acceptance_time());
        let version = Version { write: id, timestamp, life: write.life(accepted_at), accepted_at };
        let began = {
            let mut history = self.history.lock();
            write.spots().for_each(|spot| history.begin_write(subject, spot, version));
            history.now()
        };
        self.journal.tell(format_args!("node{node} begins {write:?} at {level}: {version:?}"));
        if write.is_years_old() {
            self.journal.count(Event::WriteYearsOld);
        }

        let mutation = write.mutation(subject.generation, id, time, accepted_at);
        let outcome = self.coordinator.write(mutation, level).await;
        self.journal.tell(format_args!("node{node} ends write {id}: {outcome:?}"));
        self.journal.trace((id, outcome.is_ok()));
        let mut history = self.history.lock();
        self.journal.count(match &outcome {
            Ok(()) => {
                // In a sloppy keyspace, every acknowledgement may have been for a hint.
                let reach =
                    self.reach(if subject.spec.is_sloppy { Consistency::Any } else { level });
                write
                    .spots()
                    .for_each(|spot| history.prove(subject, spot, timestamp, reach, began));
                Event::WriteAcknowledged
            }
            Err(RequestError::Unavailable { .. } | RequestError::Invalid(_)) => {
                write.spots().for_each(|spot| history.refuse_write(subject, spot, id));
                Event::WriteRefused
            }
            Err(_) => Event::WriteInDoubt,
        });
        outcome.map(|()| id)
    }

    fn choose_timestamp(&self, write: &Write) -> (WriteId, (i64, Origin)) {
        loop {
            let time = match (self.coordinator.next_timestamp(), write.age_micros) {
                (time, 0) => time,
                ((now, _), age) => (now - age, Origin::CLIENT),
            };
            if let Some(id) = self.history.lock().claim(time.0) {
                return (id, time);
            }
        }
    }

    /// Returns the live cells, in the order in which they came.
    pub async fn read(
        self,
        read: Read,
        level: Consistency,
    ) -> Result<Vec<(Spot, WriteId)>, RequestError> {
        let Self { node, subject, .. } = self;
        let (began, before) = (self.history.lock().now(), self.metadata.state().clone());
        let now = self.coordinator.platform().clock.unix_seconds();
        let mut pages = Pages::new(read.request(subject.generation, now));
        let mut outcome = Ok(());
        while outcome.is_ok() && !pages.is_done() && pages.rows() < read.limit {
            outcome = self.coordinator.read(&pages.rest, level).await.map(|page| pages.add(&page));
        }
        self.journal.trace(&pages.cells);
        self.journal.count(if outcome.is_ok() { Event::ReadAnswered } else { Event::ReadFailed });
        self.journal.tell(format_args!(
            "node{node} ends {read:?} at {level}, from {began:?}: {outcome:?} {:?}",
            Vec::from_iter(pages.cells.iter().map(|(it, id)| (
                it.partition,
                it.row,
                it.column,
                id
            )))
        ));

        // Even a read that failed is held to the pages that it got.
        let (mut history, reach) = (self.history.lock(), self.reach(level));
        history.note_clocks(&self.clocks);
        let after = self.metadata.state();
        let in_force = history.copies.in_force(subject.keyspace, Some(&before), Some(&after));
        let duty = Duty::Overlapping(reach, began, in_force);
        match pages.sight().and_then(|sight| history.judge(subject, &sight, &duty)) {
            Ok(reached) => reached.into_iter().for_each(|(spot, timestamp)| {
                history.prove(subject, spot, timestamp, reach, began)
            }),
            Err(fault) => history.report(format!("in a read at {level} by node{node}, {fault}")),
        }
        outcome.map(|()| pages.cells)
    }

    fn reach(&self, level: Consistency) -> Reach {
        Reach::of(level, self.datacenter)
    }
}
