//! BATCH. All that it writes to one partition of a table is one mutation, which a reader sees whole
//! or not at all. Nothing is sent until every statement has been worked out.

use std::collections::BTreeMap;

use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::plan::{self, Term, Write};
use quoit_cql_lite::{Length, MAX_STATEMENT_BYTES, MAX_TOKENS};
use quoit_model::data::{MAX_MUTATION_BYTES, Mutation, MutationBuilder};
use quoit_model::key::Key;
use quoit_model::{Consistency, Generation};

use super::using::{self, Timestamp};
use super::{Changes, send};
use crate::binding::Bindings;
use crate::{Error, Parameters};

/// For a batch with more than one partition key. It is ten times Cassandra's default.
const MAX_SPREAD_BYTES: usize = 500 << 10;
/// A statement whose values are all unset has no size, and its INs still multiply.
const MAX_KEYS: usize = 1 << 18;
/// The text that an ordinary statement has, and has besides for each marker.
const ORDINARY_STATEMENT: Length = Length { bytes: 1024, tokens: 64 };
const ORDINARY_MARKER: Length = Length { bytes: 32, tokens: 6 };
const STATEMENTS_PER_TURN: usize = 64;

pub(crate) async fn run_text(
    plan: &plan::Batch,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<(), Error> {
    let mut batch = Batch::new(plan.is_logged, parameters, coordinator);
    batch.use_timestamp(&plan.timestamp, bindings)?;
    for write in &plan.writes {
        batch.add(write, bindings).await?;
    }
    batch.apply().await
}

pub(crate) struct Batch<'a> {
    is_logged: bool,
    consistency: Consistency,
    /// For the statements that give none.
    timestamp: Timestamp,
    coordinator: &'a Coordinator,
    mutations: Mutations,
    keys: usize,
    statements: usize,
    /// What its statements have beyond the ordinary.
    text: Length,
}

impl<'a> Batch<'a> {
    /// Of the parameters, only the level and the timestamp matter.
    pub fn new(is_logged: bool, parameters: &Parameters<'_>, coordinator: &'a Coordinator) -> Self {
        let timestamp = parameters.timestamp.map(using::of_client);
        Self {
            is_logged,
            consistency: parameters.consistency,
            timestamp: timestamp.unwrap_or_else(|| coordinator.next_timestamp()),
            coordinator,
            mutations: Mutations::default(),
            keys: 0,
            statements: 0,
            text: Length::default(),
        }
    }

    fn use_timestamp(&mut self, option: &Option<Term>, bindings: &Bindings) -> Result<(), Error> {
        self.timestamp = using::timestamp(option, bindings, Some(self.timestamp))?;
        Ok(())
    }

    /// A few bytes of a message can name a long prepared statement, again and again. So together
    /// they have the limits of one text, but for as much of each as any short statement needs.
    pub fn count_text(&mut self, length: Length, markers: usize) -> Result<(), Error> {
        let excess = |measure: fn(Length) -> usize| {
            let ordinary = measure(ORDINARY_STATEMENT) + markers * measure(ORDINARY_MARKER);
            measure(length).saturating_sub(ordinary)
        };
        self.text.bytes += excess(|it| it.bytes);
        self.text.tokens += excess(|it| it.tokens);
        if self.text.bytes > MAX_STATEMENT_BYTES || self.text.tokens > MAX_TOKENS {
            return Err(Error::Invalid(format!(
                "the batch is too large: its long statements may add up to {} MiB of text, and \
                 {MAX_TOKENS} words and symbols",
                MAX_STATEMENT_BYTES >> 20
            )));
        }
        Ok(())
    }

    /// A statement that reads a list sees it as it was before the batch.
    pub async fn add(&mut self, write: &Write, bindings: &Bindings<'_>) -> Result<(), Error> {
        self.statements += 1;
        if self.statements.is_multiple_of(STATEMENTS_PER_TURN) {
            tokio::task::yield_now().await;
        }
        let changes = Changes::new(write, bindings, Some(self.timestamp))?;
        changes.moment.check(self.coordinator)?;
        self.keys += changes.keys.partitions.len() * changes.keys.slices.len().max(1);
        if self.keys > MAX_KEYS {
            let cause = format!("the batch is too large: its statements may name {MAX_KEYS} keys");
            return Err(Error::Invalid(cause));
        }
        self.mutations.add(&changes, self.consistency, self.coordinator).await?;
        if self.is_logged && self.mutations.builders.len() > 1 {
            // A table that was truncated between two statements looks like two.
            let state = self.coordinator.metadata().state();
            if self.mutations.tables().any(|table| state.policy(table).is_none()) {
                return Err(RequestError::TableChanged.into());
            }
            return Err(Error::invalid(
                "logged batches across partitions or tables are not supported: keep to one \
                 partition of one table, or use BEGIN UNLOGGED BATCH, of which a part may be applied",
            ));
        }
        if self.mutations.size > MAX_SPREAD_BYTES && self.mutations.is_spread() {
            return Err(Error::Invalid(format!(
                "the batch is too large: across partitions it may write {} KiB",
                MAX_SPREAD_BYTES >> 10
            )));
        }
        Ok(())
    }

    pub async fn apply(self) -> Result<(), Error> {
        let is_repeatable = self.mutations.tables().min() == self.mutations.tables().max();
        match send(self.mutations.finish().map(Ok), self.consistency, self.coordinator).await {
            // The engine would run it again, and another table get its appends or `now()` rows twice.
            Err(Error::Request(RequestError::TableChanged)) if !is_repeatable => {
                let cause = "a table was truncated or replaced during the batch, which may have \
                             been applied to its other tables";
                Err(Error::Server(cause.into()))
            }
            outcome => outcome,
        }
    }
}

/// What some statements write, by partition and table.
#[derive(Default)]
pub(super) struct Mutations {
    builders: BTreeMap<(Key, Generation), MutationBuilder>,
    size: usize,
}

impl Mutations {
    pub async fn add(
        &mut self,
        changes: &Changes<'_>,
        consistency: Consistency,
        coordinator: &Coordinator,
    ) -> Result<(), Error> {
        for partition in &changes.keys.partitions {
            let place = (partition.clone(), changes.table().generation);
            let builder = self.builders.entry(place).or_default();
            let before = builder.size();
            changes.add_to(builder, partition)?;
            if changes.reads_lists() {
                Box::pin(changes.add_list_changes(builder, partition, consistency, coordinator))
                    .await?;
            }
            self.size += builder.size() - before;
            if self.size > MAX_MUTATION_BYTES {
                return Err(Error::Invalid(format!(
                    "the write is too large: a batch, or a statement that reads a list, may write \
                     {} MiB in all",
                    MAX_MUTATION_BYTES >> 20
                )));
            }
        }
        Ok(())
    }

    /// With repeats.
    fn tables(&self) -> impl Iterator<Item = Generation> {
        self.builders.keys().map(|(_, generation)| *generation)
    }

    /// Whether they have more than one partition key.
    fn is_spread(&self) -> bool {
        let mut keys = self.builders.keys().map(|(partition, _)| partition);
        keys.next().zip(keys.next_back()).is_some_and(|(first, last)| first != last)
    }

    pub fn finish(self) -> impl Iterator<Item = Mutation> {
        self.builders.into_iter().map(|((_, generation), builder)| builder.finish(generation))
    }
}
