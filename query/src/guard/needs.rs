//! What a plan asks of a role. The rules are Cassandra's, wherever it has the statement.
//!
//! No match here has a catch-all that allows, so a new kind of statement must be given its rule.

use std::collections::BTreeSet;

use quoit_cql_lite::Backup;
use quoit_cql_lite::plan::{Action, Effect, Grouping, Select, Term, Write};
use quoit_model::access::Permission::{self, Alter, Create, Drop, Modify};
use quoit_model::access::{Resource, RoleId, Roles};
use quoit_model::schema::{ColumnId, Schema, SchemaChange, Table};

use crate::select::Sight;
use crate::{Error, system};

/// With none, it is enough to have logged in.
#[derive(Debug)]
pub(crate) struct Needs(Vec<Need>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// To do this.
    Superuser(&'static str),
    /// The permission on the resource, or else on each of these families, if there are any.
    Grant(Permission, Resource, Vec<Resource>),
}

impl Needs {
    pub fn of(action: &Action, schema: &Schema) -> Self {
        let needs: BTreeSet<_> = match action {
            Action::Select(select) if select.is_system && system::is_open(&select.table) => {
                [].into()
            }
            Action::Select(select) | Action::Inspect(select) => [to_read(select)].into(),
            Action::Write(write) => to_write(write).collect(),
            Action::Batch(batch) => batch.writes.iter().flat_map(to_write).collect(),
            Action::Define(definition) => [to_define(&definition.change, schema)].into(),
            Action::Backup(backup) => to_back_up(backup).into_iter().collect(),
            Action::Ring(_) => [Need::Superuser("change the ring")].into(),
            // Whatever tables they name, they load every node: all tables flush together.
            Action::Maintain(..) => [Need::Superuser("flush, compact, verify or repair")].into(),
            // Who may is a matter of the roles that it names, so it is judged as it runs.
            Action::Access(_) => [].into(),
            // Every driver reads the whole schema.
            Action::Use(_) | Action::Describe(_) => [].into(),
        };
        Self(needs.into_iter().collect())
    }

    #[inline]
    pub fn check(&self, role: RoleId, roles: &Roles) -> Result<Sight, Error> {
        let mut sight = Sight::Table;
        for need in &self.0 {
            match need {
                Need::Superuser(_) if roles.is_superuser(role) => {}
                Need::Superuser(deed) => {
                    return Err(Error::Unauthorized(format!("Only superusers can {deed}")));
                }
                Need::Grant(permission, whole, families) => {
                    let permits = |it: &Resource| roles.permits(role, *permission, it.borrowed());
                    if permits(whole) {
                        continue;
                    }
                    if let Some(lacking) = families.iter().find(|it| !permits(it)) {
                        return Err(refusal(role, roles, *permission, lacking));
                    } else if families.is_empty() {
                        return Err(refusal(role, roles, *permission, whole));
                    }
                    sight = Sight::Families;
                }
            }
        }
        Ok(sight)
    }
}

#[cold]
fn refusal(role: RoleId, roles: &Roles, permission: Permission, on: &Resource) -> Error {
    let cause = roles.check(role, permission, on.borrowed()).err();
    Error::Unauthorized(cause.map(|it| it.to_string()).unwrap_or_default())
}

/// Grants on families do for a statement that touches one at least, and no other column but keys.
fn on_columns(permission: Permission, table: &Table, touched: Option<BTreeSet<ColumnId>>) -> Need {
    let (keyspace, name) = (&table.keyspace[..], &table.name[..]);
    let touched = touched.unwrap_or_default();
    let columns = table.columns.iter().filter(|it| !it.role.is_key() && touched.contains(&it.id));
    let families = columns.map(|column| {
        table.is_family(column.id).then(|| Resource::Family(keyspace, name, &column.name).owned())
    });
    let families = families.collect::<Option<_>>().unwrap_or_default();
    Need::Grant(permission, Resource::Table(keyspace, name).owned(), families)
}

fn to_read(select: &Select) -> Need {
    on_columns(Permission::Select, &select.table, columns_read(select))
}

/// `None` if it may tell of any column.
fn columns_read(select: &Select) -> Option<BTreeSet<ColumnId>> {
    // The static row is read for any bare partition that there may be, which a role that has only
    // families is never shown. All else that sees a column is here.
    let Select { table, selectors, aggregates, grouping, filters, families, .. } = select;
    let filtered = filters.iter().map(|(column, _)| *column);
    let mut read = Vec::from_iter(filtered.chain(families.iter().map(|part| part.column)));
    let grouped = match grouping {
        Some(Grouping::Prefix { function, .. }) => function.as_ref(),
        Some(Grouping::All) | None => None,
    };
    let mut has_context = false;
    for term in selectors.iter().chain(aggregates.iter().map(|it| &it.argument)).chain(grouped) {
        term.walk(&mut |term| match term {
            Term::Column(column) | Term::Siblings(column) => read.push(*column),
            Term::Stamps(stamps) => read.push(stamps.column),
            Term::Context => has_context = true,
            Term::Family(_) | Term::Aggregate(_) | Term::Call(..) => {}
            Term::Constant(_) | Term::Null | Term::Marker(_) => {}
        });
    }
    (!has_context).then(|| read.into_iter().map(|index| table.columns[index].id).collect())
}

/// A condition tells whether a row exists, and a failed one shows the row.
fn to_write(write: &Write) -> impl Iterator<Item = Need> {
    let look = write.condition.as_ref().map(|_| on_columns(Permission::Select, &write.table, None));
    look.into_iter().chain([on_columns(Modify, &write.table, columns_written(write))])
}

/// `None` if it may change any column.
fn columns_written(write: &Write) -> Option<BTreeSet<ColumnId>> {
    let is_marker = |(id, _): &(ColumnId, Term)| *id == ColumnId::ROW_MARKER;
    match &write.effect {
        // It could make a row expire that has only its key.
        Effect::Put { row, .. } if write.ttl.is_some() && row.cells.iter().any(is_marker) => None,
        Effect::Put { row, static_row } => {
            let cells = row.cells.iter().chain(&static_row.cells).map(|(id, _)| *id);
            let edits = row.edits.iter().chain(&static_row.edits);
            Some(cells.chain(edits.map(|(index, _)| write.table.columns[*index].id)).collect())
        }
        Effect::InsertJson { .. }
        | Effect::DeleteRows
        | Effect::DeletePartitions
        | Effect::Increment { .. } => None,
    }
}

fn to_define(change: &SchemaChange, schema: &Schema) -> Need {
    use SchemaChange::*;
    let keyspace = change.keyspace();
    let table = |name| Resource::Table(keyspace, name);
    let (permission, resource) = match change {
        CreateKeyspace { .. } => (Create, Resource::AllKeyspaces),
        AlterKeyspace { .. } => (Alter, Resource::Keyspace(keyspace)),
        DropKeyspace { .. } => (Drop, Resource::Keyspace(keyspace)),
        CreateTable(_) | CreateType(_) => (Create, Resource::AllTables(keyspace)),
        AlterType { .. } => (Alter, Resource::AllTables(keyspace)),
        DropType { .. } => (Drop, Resource::AllTables(keyspace)),
        AlterTable { name, .. } | CreateIndex { table: name, .. } => (Alter, table(name)),
        DropTable { name, .. } => (Drop, table(name)),
        Truncate { name, .. } => (Modify, table(name)),
        // An index that this node has not heard of may yet exist, on any table.
        DropIndex { name, .. } => {
            let found = schema.keyspaces.get(keyspace).and_then(|it| it.index(name));
            (Alter, found.map_or(Resource::AllTables(keyspace), |(it, _)| table(&it.name)))
        }
    };
    Need::Grant(permission, resource.owned(), Vec::new())
}

fn to_back_up(backup: &Backup) -> Option<Need> {
    match backup {
        // They reach files and buckets with the node's own rights.
        Backup::Snapshot { .. }
        | Backup::ListSnapshots { .. }
        | Backup::CheckSnapshots { .. }
        | Backup::DropSnapshot { .. }
        | Backup::Prune { .. }
        | Backup::Restore { .. }
        | Backup::RestoreRoles { .. }
        | Backup::ListRunning => Some(Need::Superuser("work with snapshots")),
        // Its grants went when it was dropped.
        Backup::Undrop { .. } | Backup::Purge(_) => {
            Some(Need::Superuser("undrop or purge a table"))
        }
        Backup::ListDropped => None,
    }
}
