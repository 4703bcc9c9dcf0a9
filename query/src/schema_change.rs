//! CREATE, ALTER, DROP and TRUNCATE.

use std::time::Duration;

use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::explain;
use quoit_cql_lite::plan::Definition;
use quoit_metadata::ClusterState;
use quoit_model::access::RoleId;
use quoit_model::schema::{Schema, SchemaChange, SchemaError, TableChange};

use crate::{Change, Error, Outcome, SchemaEvent, Target};

/// How long ALTER KEYSPACE waits for its move. The Java driver gives a statement two seconds.
const MOVE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) async fn run(
    definition: &Definition,
    by: RoleId,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    let (mut change, platform) = (definition.change.clone(), coordinator.platform());
    match &mut change {
        SchemaChange::CreateTable(table) if table.id.is_nil() => {
            table.id = uuid::Builder::from_random_bytes(platform.random.bytes16()).into_uuid();
        }
        SchemaChange::AlterTable { change: TableChange::Drop { when, .. }, .. }
            if !when.spares_later_cells =>
        {
            when.timestamp = platform.clock.unix_micros();
        }
        SchemaChange::AlterTable { change: TableChange::Set { now, .. }, .. } => {
            *now = platform.clock.unix_seconds();
        }
        _ => {}
    }
    let outcome = outcome(&change, &coordinator.metadata().state().schema);
    let error = match coordinator.change_schema_as(change, by).await {
        Ok(()) => {
            let mut warnings = definition.warnings.clone();
            if let SchemaChange::AlterKeyspace { name, replication: Some(_), .. } =
                &definition.change
            {
                warnings.extend(wait_for_replicas(name, coordinator).await);
            }
            return Ok(outcome.with_warnings(warnings));
        }
        Err(RequestError::Schema(error)) => error,
        Err(error) => return Err(error.into()),
    };
    match error {
        _ if definition.is_conditional && is_excused(&definition.change, &error) => {
            Ok(Outcome::Void)
        }
        SchemaError::KeyspaceExists(keyspace) => {
            Err(Error::AlreadyExists { keyspace, table: String::new() })
        }
        SchemaError::TableExists { keyspace, name } => {
            Err(Error::AlreadyExists { keyspace, table: name })
        }
        _ => Err(explain(&error, &[&coordinator.metadata().state().schema]).into()),
    }
}

/// Gives a warning, unless the keyspace soon has the replication that it asks for.
async fn wait_for_replicas(name: &str, coordinator: &Coordinator) -> Option<String> {
    let is_granted = |state: &ClusterState| {
        let Some(keyspace) = state.schema.keyspaces.get(name) else { return true };
        let mut placements = keyspace.tables.values().flat_map(|it| state.placement(it.generation));
        placements.all(|placement| *placement.replication() == keyspace.replication)
    };
    let mut states = coordinator.metadata().subscribe();
    let granted = tokio::time::timeout(MOVE_PATIENCE, states.wait_for(|it| is_granted(it)));
    granted.await.is_err().then(|| {
        format!(
            "keyspace {name} is moving to its new replicas, and until then requests meet their \
             level among the old ones: `quoit admin wait` follows the move"
        )
    })
}

/// Whether `IF EXISTS` or `IF NOT EXISTS` covers the error.
fn is_excused(change: &SchemaChange, error: &SchemaError) -> bool {
    use SchemaError::*;
    match change {
        SchemaChange::CreateKeyspace { .. }
        | SchemaChange::CreateTable(_)
        | SchemaChange::CreateType(_) => {
            matches!(error, KeyspaceExists(_) | TableExists { .. } | TypeExists { .. })
        }
        SchemaChange::CreateIndex { .. } => matches!(error, IndexExists { .. } | SameIndex(_)),
        _ => matches!(error, NoKeyspace(_) | NoTable { .. } | NoType { .. } | NoIndex { .. }),
    }
}

fn outcome(made: &SchemaChange, before: &Schema) -> Outcome {
    let (change, target) = match made {
        SchemaChange::CreateKeyspace { .. } => (Change::Created, Target::Keyspace),
        SchemaChange::AlterKeyspace { .. } => (Change::Updated, Target::Keyspace),
        SchemaChange::DropKeyspace { .. } => (Change::Dropped, Target::Keyspace),
        SchemaChange::CreateTable(table) => (Change::Created, Target::Table(table.name.clone())),
        SchemaChange::AlterTable { name, .. } | SchemaChange::CreateIndex { table: name, .. } => {
            (Change::Updated, Target::Table(name.clone()))
        }
        SchemaChange::DropIndex { keyspace, name } => {
            // This node may not have heard of the index yet. Drivers then reload the whole keyspace.
            let found = before.keyspaces.get(keyspace).and_then(|keyspace| keyspace.index(name));
            let target = found.map(|(table, _)| Target::Table(table.name.clone()));
            (Change::Updated, target.unwrap_or(Target::Keyspace))
        }
        SchemaChange::DropTable { name, .. } => (Change::Dropped, Target::Table(name.clone())),
        SchemaChange::CreateType(kind) => (Change::Created, Target::Type(kind.name.clone())),
        SchemaChange::AlterType { name, .. } => (Change::Updated, Target::Type(name.clone())),
        SchemaChange::DropType { name, .. } => (Change::Dropped, Target::Type(name.clone())),
        SchemaChange::Truncate { .. } => return Outcome::Void,
    };
    Outcome::SchemaChange(Box::new(SchemaEvent {
        change,
        keyspace: made.keyspace().into(),
        target,
    }))
}
