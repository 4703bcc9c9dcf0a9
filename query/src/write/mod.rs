//! INSERT, UPDATE, DELETE and BATCH: one mutation for each partition of a table.

mod batch;
mod changes;
mod edit;
mod json;
mod list;
mod using;

use futures::future::{Either, try_join_all};
use quoit_coordinator::Coordinator;
use quoit_cql_lite::plan::Write;
use quoit_model::Consistency;
use quoit_model::data::Mutation;

use crate::binding::Bindings;
use crate::{Error, Parameters};
pub(crate) use batch::{Batch, run_text};
pub(crate) use changes::Changes;

const PARTITIONS_AT_ONCE: usize = 32;
/// No further partition is started while this much is being written.
const BYTES_AT_ONCE: usize = 4 << 20;

pub(crate) async fn run(
    plan: &Write,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<(), Error> {
    let consistency = parameters.consistency;
    // What is made here is gone before the wait, which keeps the future small.
    let work = {
        let changes = Changes::new(plan, bindings, parameters.timestamp.map(using::of_client))?;
        changes.moment.check(coordinator)?;
        match &changes.keys.partitions[..] {
            [only] if !changes.reads_lists() => Either::Left(changes.mutation(only)?),
            _ => Either::Right(Box::pin(write_each(changes, consistency, coordinator))),
        }
    };
    match work {
        Either::Left(mutation) => Ok(coordinator.write(mutation, consistency).await?),
        Either::Right(several) => several.await,
    }
}

async fn write_each(
    changes: Changes<'_>,
    consistency: Consistency,
    coordinator: &Coordinator,
) -> Result<(), Error> {
    if changes.reads_lists() {
        // An index that one list lacks must refuse the statement before any list is changed.
        let mut mutations = batch::Mutations::default();
        mutations.add(&changes, consistency, coordinator).await?;
        return send(mutations.finish().map(Ok), consistency, coordinator).await;
    }
    let mutations = changes.keys.partitions.iter().map(|partition| changes.mutation(partition));
    send(mutations, consistency, coordinator).await
}

async fn send(
    mutations: impl Iterator<Item = Result<Mutation, Error>>,
    consistency: Consistency,
    coordinator: &Coordinator,
) -> Result<(), Error> {
    let (mut writes, mut bytes) = (Vec::new(), 0);
    for mutation in mutations {
        let mutation = mutation?;
        bytes += mutation.run.bytes().len();
        writes.push(coordinator.write(mutation, consistency));
        if writes.len() == PARTITIONS_AT_ONCE || bytes >= BYTES_AT_ONCE {
            try_join_all(std::mem::take(&mut writes)).await?;
            bytes = 0;
        }
    }
    try_join_all(writes).await?;
    Ok(())
}
