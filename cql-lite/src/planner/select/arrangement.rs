//! GROUP BY and ORDER BY. Both follow the order in which rows are kept, so neither holds rows back.

use quoit_model::schema::{Order, Role};

use crate::ast::Expr;
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Function, Grouping, Term};
use crate::planner::restrictions::{Restrictions, names_of};
use crate::planner::terms::Scope;

/// A walk along the primary key, which may step over the columns that have one value.
struct KeyWalk {
    next: usize,
    fixed: Vec<bool>,
}

impl KeyWalk {
    fn step_to(&mut self, column: usize) -> bool {
        let skipped = self.fixed.get(std::mem::replace(&mut self.next, column + 1)..column);
        skipped.is_some_and(|skipped| skipped.iter().all(|&is_fixed| is_fixed))
    }
}

pub(super) fn grouping(
    keys: &[Expr],
    restrictions: &Restrictions,
    scope: &mut Scope,
) -> Result<Grouping> {
    let partition_key = scope.table.partition_key();
    let primary_key = &scope.table.columns[..partition_key.len() + scope.table.clustering().len()];
    let mut walk = KeyWalk { next: 0, fixed: restrictions.fixed_columns(scope) };
    let mut function = None;
    for key in keys {
        if function.is_some() {
            invalid!("only the last part of GROUP BY can be a function");
        }
        let column = match scope.selector(key)?.0 {
            Term::Column(index) => index,
            call => match ordered_argument(function.insert(call)) {
                Some(index) if index >= partition_key.len() => index,
                _ => invalid!(
                    "GROUP BY cannot take {}: a function there must be floor, to_date, \
                     to_timestamp or to_unix_timestamp, of one clustering column",
                    excerpt(&key.to_string())
                ),
            },
        };
        if column >= primary_key.len() || !walk.step_to(column) {
            invalid!(
                "GROUP BY must follow the PRIMARY KEY, and can skip only what = restricts: ({})",
                names_of(primary_key)
            );
        }
    }
    match walk.next.checked_sub(partition_key.len()) {
        Some(named) => Ok(Grouping::Prefix { columns: named - function.iter().len(), function }),
        None => invalid!("GROUP BY needs the whole partition key: ({})", names_of(partition_key)),
    }
}

/// The one column of a term that never falls as that column rises.
fn ordered_argument(term: &Term) -> Option<usize> {
    use Function::{Floor, ToDate, ToTimestamp};
    match term {
        Term::Column(index) => Some(*index),
        Term::Call(Floor(_) | ToDate | ToTimestamp, arguments) => {
            let (first, rest) = arguments.split_first()?;
            rest.iter().all(is_constant).then(|| ordered_argument(first))?
        }
        _ => None,
    }
}

fn is_constant(term: &Term) -> bool {
    let is_fresh = |part: &Term| matches!(part, Term::Call(Function::Now | Function::Uuid, _));
    !term.depends_on_row() && !term.any(is_fresh)
}

/// Whether rows are read backwards, and how many clustering columns the order reaches.
pub(super) fn ordering(
    order_by: &[(String, Order)],
    restrictions: &Restrictions,
    scope: &Scope,
) -> Result<(bool, Option<usize>)> {
    if order_by.is_empty() {
        return Ok((false, None));
    }
    // A column that is named again keeps its place, and takes the later direction.
    let mut orders: Vec<(usize, Order)> = Vec::new();
    for (name, order) in order_by {
        let index = scope.column(name)?;
        match orders.iter_mut().find(|(named, _)| *named == index) {
            Some((_, earlier)) => *earlier = *order,
            None => orders.push((index, *order)),
        }
    }
    if restrictions.partitions.is_empty() {
        invalid!("ORDER BY needs the partition key to be restricted by = or IN");
    }
    let first = scope.table.partition_key().len();
    let mut walk = KeyWalk { next: first, fixed: restrictions.fixed_columns(scope) };
    let mut is_reversed = None;
    for (index, order) in orders {
        let column = &scope.table.columns[index];
        let Role::Clustering(stored) = column.role else {
            invalid!("ORDER BY takes clustering columns, and {} is not one", column.name);
        };
        if !walk.step_to(index) {
            invalid!(
                "ORDER BY must follow the clustering columns: ({})",
                names_of(scope.table.clustering())
            );
        }
        if *is_reversed.get_or_insert(stored != order) != (stored != order) {
            invalid!("ORDER BY must be the table's clustering order, or its exact reverse");
        }
    }
    Ok((is_reversed == Some(true), Some(walk.next - first)))
}
