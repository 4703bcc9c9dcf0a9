//! SNAPSHOT, RESTORE, UNDROP and the statements around them. Each answers with rows.

use std::sync::Arc;

use quoit_backup::{
    Backups, Deleted, KEPT_FOR_SECONDS, Location, Progress, RestoreOrder, Selection, SnapshotOrder,
    Summary, TableName,
};
use quoit_coordinator::Coordinator;
use quoit_cql_lite::{Backup, ColumnSpec, DroppedName, QualifiedName, Restored};
use quoit_metadata::{DropCause, Dropped};
use quoit_model::schema::Table;
use quoit_model::value::Type;

use crate::outcome::put_value;
use crate::{Columns, Error, Outcome, Rows};

use Field::{Count, Text, Time};

enum Field {
    Text(String),
    Count(u64),
    /// In Unix milliseconds.
    Time(i64),
}

/// The name of a column, its type, and how it is read from an item.
type Column<T> = (&'static str, Type, fn(&T) -> Field);

/// It goes on in a task of its own, whatever becomes of the connection.
pub(crate) async fn run(
    statement: &Backup,
    backups: &Arc<Backups>,
    coordinator: &Arc<Coordinator>,
) -> Result<Outcome, Error> {
    let work = execute(statement.clone(), backups.clone(), coordinator.clone());
    let outcome = coordinator.platform().spawn(work).await;
    outcome.map_err(|error| Error::Server(error.to_string()))?.map_err(|error| match error {
        quoit_backup::Error::Invalid(cause) => Error::Invalid(cause),
        quoit_backup::Error::Failed(cause) => Error::Server(cause),
    })
}

async fn execute(
    statement: Backup,
    backups: Arc<Backups>,
    coordinator: Arc<Coordinator>,
) -> Result<Outcome, quoit_backup::Error> {
    Ok(match statement {
        Backup::Snapshot { keyspaces, url, name, allow_missing } => {
            let location = Location::parse(&url)?;
            snapshots(&[backups
                .snapshot(SnapshotOrder { location, name, keyspaces, allow_missing })
                .await?])
        }
        Backup::ListSnapshots { url } => {
            let listing = backups.list(&Location::parse(&url)?).await?;
            let warnings = listing.unreadable.iter().take(10).map(ToString::to_string).collect();
            snapshots(&listing.snapshots).with_warnings(warnings)
        }
        Backup::CheckSnapshots { url, name } => {
            snapshots(&backups.check(&Location::parse(&url)?, name).await?)
        }
        Backup::DropSnapshot { url, name } => {
            deleted(backups.delete(&Location::parse(&url)?, &name).await?)
        }
        Backup::Prune { url, keep } => deleted(backups.prune(&Location::parse(&url)?, keep).await?),
        Backup::Restore { what, url, name, overwrite } => {
            let selection = match what {
                Restored::Keyspaces(names) => Selection::Keyspaces(names),
                Restored::Table { table, new_name } => {
                    Selection::Table { table: whole(table), new_name: new_name.map(whole) }
                }
            };
            let order =
                RestoreOrder { location: Location::parse(&url)?, name, selection, overwrite };
            let (name, tables) = backups.restore(order).await?;
            restored(tables, &name)
        }
        Backup::RestoreRoles { url, name } => {
            let (name, roles) = backups.restore_roles(&Location::parse(&url)?, name).await?;
            restored_roles(roles, &name)
        }
        Backup::ListRunning => running(&backups.running()),
        Backup::ListDropped => dropped(&coordinator.metadata().state().aside.dropped),
        Backup::Undrop { table: DroppedName { table, number }, new_name, overwrite } => {
            let table = whole(table);
            let tables = backups.undrop(&table, number, new_name.map(whole), overwrite).await?;
            restored(tables, &format!("{}.{}", table.keyspace, table.name))
        }
        Backup::Purge(DroppedName { table, number }) => {
            dropped(&backups.purge(&whole(table), number).await?)
        }
    })
}

fn whole(QualifiedName { keyspace, name }: QualifiedName) -> TableName {
    TableName { keyspace: keyspace.unwrap_or_default(), name }
}

fn snapshots(items: &[Summary]) -> Outcome {
    let columns: [Column<Summary>; _] = [
        ("name", Type::Text, |it| Text(it.name.clone())),
        ("began_at", Type::Timestamp, |it| Time(it.began_at / 1000)),
        ("keyspaces", Type::Text, |it| Text(it.keyspaces.join(", "))),
        ("files", Type::BigInt, |it| Count(it.files)),
        ("bytes", Type::BigInt, |it| Count(it.bytes)),
        ("bytes_sent", Type::BigInt, |it| Count(it.bytes_sent)),
        ("holds", Type::Text, |it| Text(it.holds.to_string())),
        ("missing_nodes", Type::Text, |it| Text(it.missing_nodes.join(", "))),
    ];
    rows(items, &columns)
}

fn deleted(item: Deleted) -> Outcome {
    let columns: [Column<Deleted>; _] = [
        ("snapshots_deleted", Type::Text, |it| Text(it.snapshots.join(", "))),
        ("files_deleted", Type::BigInt, |it| Count(it.files)),
        ("bytes_deleted", Type::BigInt, |it| Count(it.bytes)),
    ];
    rows(&[item], &columns)
}

fn restored(restored: quoit_backup::Restored, source: &str) -> Outcome {
    let columns: [Column<(Arc<Table>, String)>; _] = [
        ("keyspace_name", Type::Text, |(table, _)| Text(table.keyspace.clone())),
        ("table_name", Type::Text, |(table, _)| Text(table.name.clone())),
        ("restored_from", Type::Text, |(_, source)| Text(source.clone())),
    ];
    let items = Vec::from_iter(restored.tables.into_iter().map(|it| (it, source.into())));
    rows(&items, &columns).with_warnings(restored.warnings)
}

fn restored_roles(names: Vec<String>, source: &str) -> Outcome {
    let columns: [Column<(String, String)>; _] = [
        ("role", Type::Text, |(name, _)| Text(name.clone())),
        ("restored_from", Type::Text, |(_, source)| Text(source.clone())),
    ];
    rows(&Vec::from_iter(names.into_iter().map(|name| (name, source.into()))), &columns)
}

fn running(items: &[Progress]) -> Outcome {
    let columns: [Column<Progress>; _] = [
        ("operation", Type::Text, |it| Text(it.operation.into())),
        ("subject", Type::Text, |it| Text(it.subject.clone())),
        ("stage", Type::Text, |it| Text(it.stage.into())),
        ("bytes_done", Type::BigInt, |it| Count(it.bytes_done)),
        ("bytes_total", Type::BigInt, |it| Count(it.bytes_total)),
    ];
    rows(items, &columns)
}

fn dropped(items: &[Arc<Dropped>]) -> Outcome {
    let columns: [Column<Arc<Dropped>>; _] = [
        ("keyspace_name", Type::Text, |it| Text(it.table.keyspace.clone())),
        ("table_name", Type::Text, |it| Text(it.table.name.clone())),
        ("number", Type::BigInt, |it| Count(it.table.generation.0)),
        ("cause", Type::Text, |it| match it.cause {
            DropCause::Dropped => Text("dropped".into()),
            DropCause::Truncated => Text("truncated".into()),
            DropCause::Overwritten => Text("overwritten".into()),
        }),
        ("gone_at", Type::Timestamp, |it| Time(i64::from(it.at) * 1000)),
        ("kept_until", Type::Timestamp, |it| {
            Time(i64::from(it.at.saturating_add(KEPT_FOR_SECONDS)) * 1000)
        }),
    ];
    rows(items, &columns)
}

fn rows<T>(items: &[T], columns: &[Column<T>]) -> Outcome {
    let mut values = Vec::new();
    for field in items.iter().flat_map(|item| columns.iter().map(move |(_, _, read)| read(item))) {
        match field {
            Text(text) => put_value(&mut values, Some(text.as_bytes())),
            Count(count) => put_value(&mut values, Some(&count.to_be_bytes())),
            Time(millis) => put_value(&mut values, Some(&millis.to_be_bytes())),
        }
    }
    let spec =
        |(name, kind, _): &Column<T>| ColumnSpec { name: (*name).into(), kind: kind.clone() };
    let columns = Columns::new("system", "backups", columns.iter().map(spec).collect()).into();
    Outcome::Rows(Rows { columns, count: items.len() as u32, values, paging_state: None })
}
