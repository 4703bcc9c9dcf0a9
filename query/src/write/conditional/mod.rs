//! Writes with IF, alone or in a batch.
//!
//! All that needs no stored row is worked out first. A round of Paxos then reads the rows that have
//! conditions, and [`Transaction::decide`] makes the mutation from them and the round's ballot. It
//! may be asked more than once, so it changes nothing that the next call would see.

mod check;
mod demands;
mod effort;
mod report;

use quoit_coordinator::{Ballot, Coordinator, RequestError};
use quoit_model::Consistency;
use quoit_model::data::{Answer, Mutation, MutationBuilder, ReadRequest};
use quoit_model::key::Key;
use quoit_model::schema::Table;

use super::changes::{self, Changes};
use super::{Bound, WriteKind};
use crate::{Error, Outcome, Parameters};
use demands::{Demands, run_of};
use effort::Effort;
use report::Report;

/// They are all held at once, and their mutation is made without a pause.
const MAX_STATEMENTS: usize = 16_384;

pub(super) async fn run_one(
    statement: Bound<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    run(&[statement], false, parameters, coordinator).await
}

pub(super) async fn run_batch(
    statements: &[Bound<'_>],
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    if statements.len() > MAX_STATEMENTS {
        return Err(Error::Invalid(format!(
            "the batch is too large: with conditions it may have {MAX_STATEMENTS} statements"
        )));
    }
    run(statements, true, parameters, coordinator).await
}

async fn run(
    statements: &[Bound<'_>],
    is_batch: bool,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    let mut transaction = Transaction::new(statements)?;
    let read = transaction.demands.request(transaction.changes[0].moment.now);
    let decide = |answer: &Answer, ballot| match transaction.decide(&read, answer, ballot) {
        Ok(Some(mutation)) => (Some(mutation), Ok(None)),
        Ok(None) => (None, Ok(Some(answer.clone()))),
        Err(error) => (None, Err(error)),
    };
    let Parameters { serial_consistency: serial, consistency, .. } = *parameters;
    let verdict = coordinator.write_if(&read, serial, consistency, decide).await;
    let Transaction { table, demands, .. } = &transaction;
    let Some(answer) = verdict.map_err(|error| explain(error, serial))?? else {
        return Ok(Outcome::Rows(report::verdict(table, true)));
    };
    let report = Report::new(statements.iter().map(|(write, _)| *write), table, is_batch);
    Box::pin(report.of(demands, &read, &answer, serial, coordinator)).await.map(Outcome::Rows)
}

fn explain(error: RequestError, serial: Consistency) -> Error {
    let is_decided = match &error {
        RequestError::WriteTimeout(shortfall) | RequestError::WriteFailure { shortfall, .. } => {
            shortfall.consistency != serial
        }
        _ => false,
    };
    if is_decided { WriteKind::Simple } else { WriteKind::Conditional }.explain(error)
}

struct Transaction<'a> {
    table: &'a Table,
    /// One for each statement.
    changes: Vec<Changes<'a>>,
    demands: Demands<'a>,
}

impl<'a> Transaction<'a> {
    fn new(statements: &[Bound<'a>]) -> Result<Self, Error> {
        let mut changes = Vec::with_capacity(statements.len());
        for &(write, bindings) in statements {
            if write.timestamp.is_some() {
                return Err(Error::invalid(
                    "a batch with conditions gets its timestamp in its turn: leave out USING TIMESTAMP",
                ));
            }
            changes.push(Changes::new(write, bindings, None)?);
        }
        let (table, partition) = (changes[0].table(), only_partition(&changes)?);
        let mut demands = Demands::new(table, partition.clone());
        for (changes, &(write, bindings)) in changes.iter().zip(statements) {
            demands.add(write, changes, bindings)?;
        }
        Ok(Self { table, changes, demands })
    }

    /// The mutation, if the conditions hold.
    fn decide(
        &mut self,
        read: &ReadRequest,
        answer: &Answer,
        ballot: Ballot,
    ) -> Result<Option<Mutation>, Error> {
        answer.check_rows_are_whole().map_err(|row| Error::too_large(&row, self.table))?;
        let mut effort = Effort::default();
        if !self.demands.hold(read, answer, &mut effort)? {
            return Ok(None);
        }
        let (mut builder, mut list_places) = (MutationBuilder::default(), 0);
        for changes in &mut self.changes {
            changes.restamp(ballot, &mut list_places)?;
            changes.add_to(&mut builder, &self.demands.partition)?;
            for list in changes.lists_to_read(&self.demands.partition) {
                let stored = run_of(&list.row, read, answer).expect("its row was read");
                effort.spend(stored.bytes().len())?;
                let mut steps = list.steps(stored);
                while let Some(bytes) = steps.next(&mut builder)? {
                    effort.spend(bytes)?;
                }
            }
        }
        changes::finish(builder, self.table).map(Some)
    }
}

fn only_partition<'c>(changes: &'c [Changes]) -> Result<&'c Key, Error> {
    let mut partitions = changes.iter().flat_map(|it| &it.keys.partitions);
    let first = partitions.next().filter(|first| partitions.all(|other| other == *first));
    first.ok_or_else(|| Error::invalid("a batch with conditions must keep to one partition"))
}

#[cfg(test)]
mod tests {
    use quoit_cql_lite::plan::Action;
    use quoit_model::key::RowKey;

    use super::*;
    use crate::binding::Bindings;
    use crate::tests::{Clock, Database};

    #[test]
    fn only_the_rows_with_conditions_or_lists_to_read_are_read() {
        let database = Database::with(
            "CREATE TABLE t (p int, c text, s int STATIC, l list<int>, PRIMARY KEY (p, c))",
        );
        let plan = database.plan(
            "BEGIN BATCH
                 UPDATE t SET l[0] = 1 WHERE p = 0 AND c = 'z';
                 UPDATE t SET l = l + [1], s = 1 WHERE p = 0 AND c = 'y';
                 DELETE FROM t WHERE p = 0 AND c > 'a';
                 DELETE FROM t WHERE p = 0 AND c = 'x' IF EXISTS;
             APPLY BATCH",
        );
        let Action::Batch(batch) = plan.unwrap().action else { panic!("no batch") };
        let (parameters, clock) = (Parameters::new(Consistency::One), Clock::default());
        let reserve = Default::default();
        let bindings = Bindings::new(&[], &parameters, &clock, &reserve).unwrap();
        let statements = Vec::from_iter(batch.writes.iter().map(|write| (write, &bindings)));
        let read = Transaction::new(&statements).unwrap().demands.request(0);
        let letters = read.ranges.iter().map(|range| {
            assert_eq!(range.end, range.start.after());
            let clustering = RowKey::parse(&range.start).unwrap().clustering.unwrap();
            char::from(clustering[1])
        });
        assert_eq!(String::from_iter(letters), "xz");
    }
}
