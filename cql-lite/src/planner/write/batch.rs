//! BATCH.

use super::timestamp;
use crate::ast::{self, Statement};
use crate::error::{Result, invalid};
use crate::plan::{Action, Batch, Plan, Write};
use crate::planner::Context;
use crate::planner::terms::Scope;

pub(in crate::planner) fn plan(
    batch: &ast::Batch,
    statement: &Statement,
    context: &Context,
) -> Result<Plan> {
    let ast::Batch { kind, using, writes } = batch;
    if using.ttl.is_some() || using.context.is_some() {
        invalid!("a batch cannot have a TTL or a context: give one to each of its statements");
    }
    if using.timestamp.is_some() && writes.iter().any(|write| write.using.timestamp.is_some()) {
        invalid!("either a batch or its statements may have timestamps, and not both");
    }
    let mut batch =
        Batch { kind: *kind, timestamp: None, writes: Vec::new(), marker_tables: Vec::new() };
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
        batch.writes.push(super::plan(write, &mut scope)?);
        batch.marker_tables.resize(scope.markers_met(), scope.table.clone());
    }
    kind.check(batch.writes.iter())?;
    if batch.timestamp.is_some() {
        batch.writes.iter().try_for_each(Write::check_takes_timestamp)?;
    }
    Ok(Plan { action: Action::Batch(batch), markers: scope.into_markers() })
}
