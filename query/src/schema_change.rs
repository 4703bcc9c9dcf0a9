//! CREATE, DROP and TRUNCATE.

use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::plan::Definition;
use quoit_model::schema::{SchemaChange, SchemaError};

use crate::{Change, Error, Outcome, SchemaEvent};

pub(crate) async fn run(
    definition: &Definition,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    let mut change = definition.change.clone();
    if let SchemaChange::CreateTable(table) = &mut change
        && table.id.is_nil()
    {
        table.id =
            uuid::Builder::from_random_bytes(coordinator.platform().random.bytes16()).into_uuid();
    }
    match coordinator.change_schema(change).await {
        Ok(()) => Ok(outcome(definition)),
        Err(RequestError::Schema(error))
            if definition.is_conditional && is_excused(&definition.change, &error) =>
        {
            Ok(Outcome::Void)
        }
        Err(error) => Err(error.into()),
    }
}

/// Whether `IF EXISTS` or `IF NOT EXISTS` covers the error.
fn is_excused(change: &SchemaChange, error: &SchemaError) -> bool {
    !matches!(
        (change, error),
        (SchemaChange::CreateTable(_), SchemaError::NoKeyspace(_) | SchemaError::TooLarge)
    )
}

fn outcome(definition: &Definition) -> Outcome {
    let (change, keyspace, table) = match &definition.change {
        SchemaChange::CreateKeyspace { name, .. } => (Change::Created, name, None),
        SchemaChange::DropKeyspace { name } => (Change::Dropped, name, None),
        SchemaChange::CreateTable(table) => (Change::Created, &table.keyspace, Some(&table.name)),
        SchemaChange::DropTable { keyspace, name } => (Change::Dropped, keyspace, Some(name)),
        SchemaChange::Truncate { .. } => return Outcome::Void,
    };
    let (keyspace, table, warnings) =
        (keyspace.clone(), table.cloned(), definition.warnings.clone());
    Outcome::SchemaChange(Box::new(SchemaEvent { change, keyspace, table, warnings }))
}
