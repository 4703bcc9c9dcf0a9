//! BATCH. All that it writes to one partition of a table goes together, and a reader sees it whole
//! or not at all. Nothing is sent until every statement has been worked out.

use quoit_coordinator::Coordinator;
use quoit_cql_lite::plan::{BatchKind, Term};
use quoit_cql_lite::{Length, MAX_STATEMENT_BYTES, MAX_TOKENS};

use super::send::{Parcel, Sender};
use super::using::{self, Timestamp};
use super::{Bound, Changes, Parcels, Updates, WriteKind, conditional};
use crate::binding::Bindings;
use crate::keys::Keys;
use crate::{Error, Outcome, Parameters};

/// For a batch with more than one partition key. It is ten times Cassandra's default.
const MAX_SPREAD_BYTES: usize = 500 << 10;
/// A statement whose values are all unset has no size, and its INs still multiply.
const MAX_KEYS: usize = 1 << 18;
/// The text that an ordinary statement has, and has besides for each marker.
const ORDINARY_STATEMENT: Length = Length { bytes: 1024, tokens: 64 };
const ORDINARY_MARKER: Length = Length { bytes: 32, tokens: 6 };
const STATEMENTS_PER_TURN: usize = 64;

pub(crate) struct Batch<'a> {
    kind: BatchKind,
    parameters: &'a Parameters<'a>,
    /// For the statements that give none.
    timestamp: Timestamp,
    coordinator: &'a Coordinator,
}

impl<'a> Batch<'a> {
    /// Of the parameters, only the levels and the timestamp matter.
    pub fn new(kind: BatchKind, parameters: &'a Parameters, coordinator: &'a Coordinator) -> Self {
        let timestamp = parameters.timestamp.map(using::of_client);
        let timestamp = timestamp.unwrap_or_else(|| coordinator.next_timestamp());
        Self { kind, parameters, timestamp, coordinator }
    }

    pub fn using(self, timestamp: &Option<Term>, bindings: &Bindings) -> Result<Self, Error> {
        Ok(Self { timestamp: using::timestamp(timestamp, bindings, Some(self.timestamp))?, ..self })
    }

    /// Takes statements that have passed [`BatchKind::check`].
    pub async fn run(self, statements: &[Bound<'_>]) -> Result<Outcome, Error> {
        let Self { parameters, coordinator, .. } = self;
        if statements.iter().any(|(write, _)| write.condition.is_some()) {
            return conditional::run_batch(statements, parameters, coordinator).await;
        }
        let parcels = self.gather(statements).await?;
        let Some(table) = parcels.tables().next() else { return Ok(Outcome::Void) };
        let count = parcels.tables().len();
        if self.kind == BatchKind::Logged && count > 1 {
            return self.send_logged(parcels).await;
        }
        let (kind, consistency) = (WriteKind::of(table, count), parameters.consistency);
        Sender { kind, consistency, coordinator }
            .send_each(parcels.finish()?.into_iter().map(Ok))
            .await
    }

    /// A statement that reads a list sees it as it was before the batch.
    async fn gather<'s>(&self, statements: &[Bound<'s>]) -> Result<Parcels<'s>, Error> {
        let (mut parcels, mut keys) = (Parcels::default(), 0);
        for (number, &(write, bindings)) in (1usize..).zip(statements) {
            if number.is_multiple_of(STATEMENTS_PER_TURN) {
                tokio::task::yield_now().await;
            }
            if Updates::are_made_by(write) {
                let updates = Updates::new(write, bindings)?;
                count_keys(&mut keys, &updates.keys)?;
                parcels.add_updates(&updates)?;
            } else {
                let timestamp = using::default(write, Some(self.timestamp));
                let changes = Changes::new(write, bindings, timestamp)?;
                changes.moment.check(self.coordinator)?;
                count_keys(&mut keys, &changes.keys)?;
                parcels
                    .add_changes(&changes, self.parameters.consistency, self.coordinator)
                    .await?;
            }
            if parcels.size > MAX_SPREAD_BYTES && parcels.is_spread() {
                return Err(Error::Invalid(format!(
                    "the batch is too large: across partitions it may write {} KiB",
                    MAX_SPREAD_BYTES >> 10
                )));
            }
        }
        Ok(parcels)
    }

    async fn send_logged(&self, parcels: Parcels<'_>) -> Result<Outcome, Error> {
        if parcels.tables().any(|table| table.options.is_causal) {
            return Err(Error::invalid(
                "a logged batch that writes to a causal table must keep to one partition of it: \
                 use BEGIN UNLOGGED BATCH, of which a part may be applied",
            ));
        }
        let mutation = |parcel| match parcel {
            Parcel::Mutation(mutation) => mutation,
            Parcel::Update(_) => unreachable!("a logged batch has no counters"),
        };
        let mutations = parcels.finish()?.into_iter().map(mutation).collect();
        match self.coordinator.write_logged(mutations, self.parameters.consistency).await {
            Ok(()) => Ok(Outcome::Void),
            Err(error) => Err(WriteKind::Batch.explain(error)),
        }
    }
}

fn count_keys(count: &mut usize, keys: &Keys) -> Result<(), Error> {
    *count += keys.partitions.len() * keys.slices.len().max(1);
    if *count > MAX_KEYS {
        let cause = format!("the batch is too large: its statements may name {MAX_KEYS} keys");
        return Err(Error::Invalid(cause));
    }
    Ok(())
}

/// A few bytes of a message can name a long prepared statement, again and again. So together they
/// have the limits of one text, but for as much of each as any short statement needs.
#[derive(Default)]
pub(crate) struct LongText(Length);

impl LongText {
    pub fn count(&mut self, length: Length, markers: usize) -> Result<(), Error> {
        let excess = |measure: fn(Length) -> usize| {
            let ordinary = measure(ORDINARY_STATEMENT) + markers * measure(ORDINARY_MARKER);
            measure(length).saturating_sub(ordinary)
        };
        self.0.bytes += excess(|it| it.bytes);
        self.0.tokens += excess(|it| it.tokens);
        if self.0.bytes > MAX_STATEMENT_BYTES || self.0.tokens > MAX_TOKENS {
            return Err(Error::Invalid(format!(
                "the batch is too large: its long statements may add up to {} MiB of text, and \
                 {MAX_TOKENS} words and symbols",
                MAX_STATEMENT_BYTES >> 20
            )));
        }
        Ok(())
    }
}
