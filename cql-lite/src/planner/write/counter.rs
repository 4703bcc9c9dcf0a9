//! An UPDATE of counters.

use quoit_model::schema::Role;
use quoit_model::value::Type;

use super::{Reach, changeable_column};
use crate::ast::{Expr, Operation};
use crate::error::{Result, invalid};
use crate::plan::{Effect, Increment};
use crate::planner::terms::Scope;

pub(super) fn increments(
    operations: &[(String, Operation)],
    scope: &mut Scope,
) -> Result<(Effect, Reach)> {
    let (mut row, mut static_row) = (Vec::new(), Vec::new());
    for (name, operation) in operations {
        let column = changeable_column(name, scope)?;
        let (amount, is_subtracted) = match operation {
            Operation::Add(Expr::Null) | Operation::Subtract(Expr::Null) => {
                invalid!("counter {name} cannot be changed by null")
            }
            Operation::Add(amount) => (amount, false),
            Operation::Subtract(amount) => (amount, true),
            _ => invalid!("{name} is a counter, so it cannot be set: write {name} = {name} + 1"),
        };
        let amount = scope.term(amount, name, &Type::Counter)?;
        let is_static = scope.table.columns[column].role == Role::Static;
        let increments = if is_static { &mut static_row } else { &mut row };
        increments.push(Increment { column, amount, is_subtracted });
    }
    let reach = if row.is_empty() { Reach::StaticRow } else { Reach::Rows };
    Ok((Effect::Increment { row, static_row }, reach))
}
