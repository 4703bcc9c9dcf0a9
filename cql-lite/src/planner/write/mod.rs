//! INSERT, UPDATE and DELETE.

pub(super) mod batch;
mod causal;
mod condition;
mod counter;
mod edit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quoit_model::schema::{ColumnId, Role};
use quoit_model::value::Type;

use super::restrictions::{Restrictions, names_of};
use super::terms::Scope;
use crate::ast::{self, Expr, Operation, Verb};
use crate::error::{Result, invalid};
use crate::plan::{Assignments, Bounds, Choice, Condition, Edit, Effect, Restriction, Term, Write};

/// Where in a partition the columns are that an UPDATE, or a DELETE of columns, changes or tests.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    StaticRow,
    Rows,
}

pub(super) fn plan(written: &ast::Write, scope: &mut Scope) -> Result<Write> {
    let (table, using) = (scope.table, &written.using);
    let condition = written.condition.as_ref().map(|it| condition::plan(it, scope)).transpose()?;
    let (effect, keys) = match &written.verb {
        Verb::Insert(_) | Verb::InsertJson { .. } if table.has_counters() => {
            invalid!("a table of counters takes no INSERT: UPDATE a counter, and its row appears")
        }
        Verb::Insert(values) => insert(values, scope)?,
        Verb::InsertJson { text, omitted_are_unset } => {
            let text = scope.term(text, "[json]", &Type::Text)?;
            let effect = Effect::InsertJson { text, omitted_are_unset: *omitted_are_unset };
            (effect, Restrictions::sort(BTreeMap::new(), Bounds::default(), scope))
        }
        Verb::Change(operations, relations) => change(operations, relations, &condition, scope)?,
        Verb::Delete(relations) => {
            let keys = only_keys(Restrictions::plan(relations, scope)?, scope)?;
            if condition.is_some() {
                check_whole_rows(&keys, "a conditional DELETE", scope)?;
            }
            let is_of_rows = keys.names_rows() || table.options.is_causal;
            (if is_of_rows { Effect::DeleteRows } else { Effect::DeletePartitions }, keys)
        }
    };
    let write = Write {
        table: Arc::clone(table),
        partitions: keys.partitions,
        rows: keys.rows,
        effect,
        timestamp: timestamp(using, scope)?,
        ttl: scope.optional_term(&using.ttl, "[ttl]", &Type::Int)?,
        context: scope.optional_term(&using.context, "[context]", &Type::Blob)?,
        condition,
    };
    if write.timestamp.is_some() {
        write.check_takes_timestamp()?;
    }
    if write.ttl.is_some() {
        write.check_last_write_wins("TTL")?;
    }
    if write.condition.is_some() && write.lists_keys() {
        invalid!("a condition is on one row, so IF cannot go with IN on the PRIMARY KEY");
    }
    causal::check(written, &write).map(|()| write)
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
        check_whole_rows(&keys, "inserting a row", scope)?;
        put.row.cells.push((ColumnId::ROW_MARKER, Term::Constant(Vec::new())));
    }
    Ok((put.finish(), keys))
}

fn change(
    operations: &[(String, Operation)],
    relations: &[ast::Relation],
    condition: &Option<Condition>,
    scope: &mut Scope,
) -> Result<(Effect, Restrictions)> {
    let is_delete = matches!(operations, [(_, Operation::Delete), ..]);
    let (effect, mut reach) = match scope.table.has_counters() && !is_delete {
        true => counter::increments(operations, scope)?,
        false => assignments(operations, scope)?,
    };
    if let Some(Condition::Columns(tests)) = condition
        && tests.iter().any(|test| scope.table.columns[test.column].role == Role::Regular)
    {
        reach = Reach::Rows;
    }
    let keys = only_keys(Restrictions::plan(relations, scope)?, scope)?;
    if reach == Reach::Rows {
        check_whole_rows(&keys, "changing or testing a row's columns", scope)?;
    } else if keys.names_rows() {
        invalid!("clustering columns cannot be restricted when only static columns are changed");
    }
    Ok((effect, keys))
}

fn assignments(operations: &[(String, Operation)], scope: &mut Scope) -> Result<(Effect, Reach)> {
    let mut put = Put::default();
    for (name, operation) in operations {
        let index = changeable_column(name, scope)?;
        let column = &scope.table.columns[index];
        let row = put.for_role(column.role).expect("it is not in the key");
        match (operation, column.kind.has_elements()) {
            (Operation::Set(value), false) => {
                row.cells.push((column.id, scope.term(value, name, &column.kind)?))
            }
            (Operation::Delete, false) => row.cells.push((column.id, Term::Null)),
            (Operation::Delete, true) => row.edits.push((index, Edit::Clear)),
            _ => row.edits.push((index, edit::plan(operation, column, scope)?)),
        }
    }
    let reach = if put.is_static_only() { Reach::StaticRow } else { Reach::Rows };
    Ok((put.finish(), reach))
}

fn changeable_column(name: &str, scope: &Scope) -> Result<usize> {
    let index = scope.column(name)?;
    if scope.table.columns[index].role.is_key() {
        invalid!("{name} is in the PRIMARY KEY, so it cannot be set or deleted");
    }
    Ok(index)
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

fn check_whole_rows(keys: &Restrictions, purpose: &str, scope: &Scope) -> Result<()> {
    match &scope.table.clustering()[keys.rows.width()..] {
        [] => Ok(()),
        missing => {
            invalid!("{purpose} needs values for its clustering columns: ({})", names_of(missing))
        }
    }
}
