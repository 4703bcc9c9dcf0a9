//! INSERT, UPDATE, DELETE and BATCH.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quoit_model::schema::{ColumnId, Role};
use quoit_model::value::Type;

use super::restrictions::{Restrictions, names_of};
use super::terms::Scope;
use super::{Context, edit};
use crate::ast::{self, Expr, Operation, Statement, Verb};
use crate::error::{Result, invalid};
use crate::plan::{
    Action, Assignments, Batch, Bounds, Choice, Edit, Effect, Plan, Restriction, Term, Write,
};

pub(super) fn batch(batch: &ast::Batch, statement: &Statement, context: &Context) -> Result<Plan> {
    let ast::Batch { is_logged, using, writes } = batch;
    if using.ttl.is_some() {
        invalid!("a batch cannot have a TTL: give one to each of its statements");
    }
    if using.timestamp.is_some() && writes.iter().any(|write| write.using.timestamp.is_some()) {
        invalid!("either a batch or its statements may have timestamps, and not both");
    }
    let mut batch = Batch {
        kind: if *is_logged {
            crate::plan::BatchKind::Logged
        } else {
            crate::plan::BatchKind::Unlogged
        },
        timestamp: None,
        writes: Vec::new(),
    };
    let Some(first) = writes.first() else {
        if !statement.markers.is_empty() {
            invalid!("a batch without statements cannot have a marker");
        }
        return Ok(Plan { action: Action::Batch(batch), markers: Vec::new() });
    };
    let mut scope = Scope::new(context.table(&first.table)?, statement, context.schema);
    batch.timestamp = timestamp(using, &mut scope)?;
    for write in writes {
        scope.table = context.table(&write.table)?;
        context.changeable(&scope.table.keyspace)?;
        batch.writes.push(plan(write, &mut scope)?);
    }
    Ok(Plan { action: Action::Batch(batch), markers: scope.into_markers() })
}

pub(super) fn plan(write: &ast::Write, scope: &mut Scope) -> Result<Write> {
    let (effect, keys) = match &write.verb {
        Verb::Insert(values) => insert(values, scope)?,
        Verb::InsertJson { text, omitted_are_unset } => {
            let text = scope.term(text, "[json]", &Type::Text)?;
            let effect = Effect::InsertJson { text, omitted_are_unset: *omitted_are_unset };
            (effect, Restrictions::sort(BTreeMap::new(), Bounds::default(), scope))
        }
        Verb::Change(operations, relations) => change(operations, relations, scope)?,
        Verb::Delete(relations) => {
            let keys = only_keys(Restrictions::plan(relations, scope)?, scope)?;
            (if keys.names_rows() { Effect::DeleteRows } else { Effect::DeletePartitions }, keys)
        }
    };
    Ok(Write {
        table: Arc::clone(scope.table),
        partitions: keys.partitions,
        rows: keys.rows,
        effect,
        context: None,
        condition: None,
        timestamp: timestamp(&write.using, scope)?,
        ttl: scope.optional_term(&write.using.ttl, "[ttl]", &Type::Int)?,
    })
}

fn timestamp(using: &ast::Using, scope: &mut Scope) -> Result<Option<Term>> {
    scope.optional_term(&using.timestamp, "[timestamp]", &Type::BigInt)
}

fn insert(values: &[(String, Expr)], scope: &mut Scope) -> Result<(Effect, Restrictions)> {
    let (mut put, mut key, mut given) = (Put::default(), BTreeMap::new(), BTreeSet::new());
    for (name, value) in values {
        let index = scope.column(name)?;
        if !given.insert(index) {
            invalid!("column {name} is given twice");
        }
        let column = &scope.table.columns[index];
        let term = scope.term(value, name, &column.kind)?;
        match put.for_role(column.role) {
            Some(row) if column.kind.is_multi_cell() => {
                row.edits.push((index, Edit::Replace(term)))
            }
            Some(row) => row.cells.push((column.id, term)),
            None => drop(key.insert(index, Restriction::Among(Choice::One(term)))),
        }
    }
    let keys = only_keys(Restrictions::sort(key, Bounds::default(), scope), scope)?;
    if keys.names_rows() || !put.is_static_only() {
        check_whole_rows(&keys, scope)?;
        put.row.cells.push((ColumnId::ROW_MARKER, Term::Constant(Vec::new())));
    }
    Ok((put.finish(), keys))
}

fn change(
    operations: &[(String, Operation)],
    relations: &[ast::Relation],
    scope: &mut Scope,
) -> Result<(Effect, Restrictions)> {
    let mut put = Put::default();
    for (name, operation) in operations {
        let index = scope.column(name)?;
        let column = &scope.table.columns[index];
        let Some(row) = put.for_role(column.role) else {
            invalid!("{name} is in the PRIMARY KEY, so it cannot be set or deleted")
        };
        match (operation, column.kind.is_multi_cell()) {
            (Operation::Set(value), false) => {
                row.cells.push((column.id, scope.term(value, name, &column.kind)?))
            }
            (Operation::Delete, false) => row.cells.push((column.id, Term::Null)),
            _ => row.edits.push((index, edit::plan(operation, column, scope)?)),
        }
    }
    let keys = only_keys(Restrictions::plan(relations, scope)?, scope)?;
    if !put.is_static_only() {
        check_whole_rows(&keys, scope)?;
    } else if keys.names_rows() {
        invalid!("clustering columns cannot be restricted when only static columns are changed");
    }
    Ok((put.finish(), keys))
}

#[derive(Default)]
struct Put {
    row: Assignments,
    static_row: Assignments,
}

impl Put {
    fn for_role(&mut self, role: Role) -> Option<&mut Assignments> {
        match role {
            Role::Regular => Some(&mut self.row),
            Role::Static => Some(&mut self.static_row),
            Role::PartitionKey | Role::Clustering(_) => None,
        }
    }

    fn is_static_only(&self) -> bool {
        self.row.is_empty() && !self.static_row.is_empty()
    }

    fn finish(mut self) -> Effect {
        for cells in [&mut self.row.cells, &mut self.static_row.cells] {
            cells.sort_by_key(|(column, _)| *column);
            // A DELETE may name a column twice.
            cells.dedup_by_key(|(column, _)| *column);
        }
        Effect::Put { row: self.row, static_row: self.static_row }
    }
}

/// A write reads nothing to find its rows, so keys alone must give them.
fn only_keys(restrictions: Restrictions, scope: &Scope) -> Result<Restrictions> {
    if !restrictions.tokens.is_open() {
        invalid!("token() cannot choose what to write or delete");
    }
    if restrictions.partitions.is_empty() {
        invalid!(
            "a write needs values for the whole partition key: ({})",
            names_of(scope.table.partition_key())
        );
    }
    let Some((index, restriction)) = restrictions.rest.first() else { return Ok(restrictions) };
    let name = &scope.table.columns[*index].name;
    match (scope.table.columns[*index].role, restriction) {
        (_, Restriction::Holds(_)) => {
            invalid!("the elements of {name} cannot choose what to write or delete")
        }
        (Role::Clustering(_), _) => {
            invalid!("the clustering columns before {name} need values too")
        }
        _ => invalid!("{name} is not in the PRIMARY KEY, so it cannot choose what to write"),
    }
}

fn check_whole_rows(keys: &Restrictions, scope: &Scope) -> Result<()> {
    match &scope.table.clustering()[keys.rows.width()..] {
        [] => Ok(()),
        missing => invalid!(
            "changing a row's columns needs values for its clustering columns: ({})",
            names_of(missing)
        ),
    }
}
