//! INSERT, UPDATE, DELETE and BATCH.
//!
//! ```text
//! changes      a statement's values, and the mutation that they make for each partition
//! updates      the same for counters and causal tables, where a replica makes the mutation
//! parcels      those of many statements, gathered by partition and table
//! send         the sending, and what a failure means
//! conditional  a write with IF, whose mutation is made within a round of Paxos
//! ```

mod batch;
mod changes;
mod conditional;
mod edit;
mod family;
mod json;
mod list;
mod parcels;
mod send;
mod updates;
mod using;

use futures::FutureExt;
use futures::future::{BoxFuture, Either};
use quoit_coordinator::Coordinator;
use quoit_cql_lite::plan::Write;
use quoit_model::Consistency;

use crate::binding::Bindings;
use crate::{Error, Outcome, Parameters};
pub(crate) use batch::{Batch, LongText};
pub(crate) use changes::Changes;
use parcels::Parcels;
pub use send::WriteKind;
use send::{Parcel, Sender};
pub(crate) use updates::Updates;

/// A statement, with the values of its markers.
type Bound<'a> = (&'a Write, &'a Bindings<'a>);

pub(crate) async fn run(
    plan: &Write,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    let consistency = parameters.consistency;
    // What is made here is gone before the wait, which keeps the future small.
    let work = if plan.condition.is_some() {
        Either::Right(conditional::run_one((plan, bindings), parameters, coordinator).boxed())
    } else if Updates::are_made_by(plan) {
        Either::Right(update(Updates::new(plan, bindings)?, consistency, coordinator)?)
    } else {
        let timestamp = using::default(plan, parameters.timestamp.map(using::of_client));
        let changes = Changes::new(plan, bindings, timestamp)?;
        changes.moment.check(coordinator)?;
        match &changes.keys.partitions[..] {
            [only] if !changes.reads_lists() => {
                Either::Left((changes.mutation(only)?, changes.moment.accepted_at))
            }
            _ => Either::Right(write_each(changes, consistency, coordinator).boxed()),
        }
    };
    match work {
        Either::Left((mutation, at)) => match coordinator.write_at(mutation, at, consistency).await
        {
            Ok(()) => Ok(Outcome::Void),
            Err(error) => Err(WriteKind::of(&plan.table, 1).explain(error)),
        },
        Either::Right(other) => other.await,
    }
}

fn update<'a>(
    updates: Updates<'a>,
    consistency: Consistency,
    coordinator: &'a Coordinator,
) -> Result<BoxFuture<'a, Result<Outcome, Error>>, Error> {
    let kind = WriteKind::of(updates.table, updates.keys.partitions.len());
    let sender = Sender { kind, consistency, coordinator };
    if let [only] = &updates.keys.partitions[..] {
        return Ok(sender.send_update(updates.update(only)?).boxed());
    }
    let mut parcels = Parcels::default();
    parcels.add_updates(&updates)?;
    Ok(sender.send_each(parcels.finish()?.into_iter().map(Ok)).boxed())
}

async fn write_each(
    changes: Changes<'_>,
    consistency: Consistency,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    let partitions = &changes.keys.partitions;
    let kind = WriteKind::of(changes.table(), partitions.len());
    let sender = Sender { kind, consistency, coordinator };
    if changes.reads_lists() {
        // An index that one list lacks must refuse the statement before any list is changed.
        let mut parcels = Parcels::default();
        parcels.add_changes(&changes, consistency, coordinator).await?;
        return sender.send_each(parcels.finish()?.into_iter().map(Ok)).await;
    }
    let parcel = |index: usize| changes.mutation(&partitions[index]).map(Parcel::Mutation);
    sender.send_each((0..partitions.len()).map(parcel)).await
}
