//! SELECT.

use std::sync::Arc;

use quoit_model::schema::{Order, Role, Table};
use quoit_model::value::Type;

use super::restrictions::{Restrictions, names_of};
use super::terms::Scope;
use crate::ast::{self, Expr};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Choice, ColumnSpec, Restriction, Select, Selector, Term};

const MAX_SELECTORS: usize = 4096;

pub(super) fn plan(select: &ast::Select, scope: &mut Scope, is_system: bool) -> Result<Select> {
    let table = scope.table;
    let (selectors, columns) = selectors(select, scope)?;
    let restrictions = Restrictions::plan(&select.relations, scope)?;
    let role = |index: &usize| table.columns[*index].role;

    let mut selected = Vec::new();
    for Selector::Scalar(term) | Selector::Count(term) in &selectors {
        find_columns(term, &mut selected);
    }
    let filtered: Vec<_> = restrictions.rest.iter().map(|(index, _)| role(index)).collect();
    let restricts_clustering = restrictions.names_rows()
        || filtered.iter().any(|role| matches!(role, Role::Clustering(_)));
    let restricts_rows = restricts_clustering || filtered.contains(&Role::Regular);
    let selects_static = selected.iter().any(|index| role(index) == Role::Static);
    let selects_rows =
        selected.iter().any(|index| !matches!(role(index), Role::PartitionKey | Role::Static));

    if let Some((index, _)) = restrictions.rest.first().filter(|_| !select.allow_filtering) {
        invalid!(
            "the restriction on {} needs ALLOW FILTERING, and may then read far more than it returns: without it, \
             give the whole partition key, and clustering columns from the first on, with a range only on the last",
            table.columns[*index].name
        );
    }
    if selects_static && !selects_rows && restricts_clustering {
        invalid!("clustering columns cannot be restricted when only static columns are selected");
    }
    if select.distinct {
        if !select.order_by.is_empty()
            && restrictions.partitions.iter().any(|it| !matches!(it, Choice::One(_)))
        {
            invalid!("SELECT DISTINCT cannot order several partitions by a clustering column");
        }
        if selects_rows || restricts_rows {
            invalid!(
                "SELECT DISTINCT can select and restrict only the partition key and static columns"
            );
        }
        let key = table.partition_key();
        if restrictions.partitions.is_empty()
            && !(0..key.len()).all(|index| selected.contains(&index))
        {
            invalid!("SELECT DISTINCT must select the whole partition key: ({})", names_of(key));
        }
    }

    let (is_reversed, ordered_columns) = ordering(&select.order_by, &restrictions, scope)?;
    let has_many_partitions =
        restrictions.partitions.iter().any(|choice| !matches!(choice, Choice::One(_)));
    let needs_statics = selects_static || filtered.contains(&Role::Static) || !restricts_rows;
    Ok(Select {
        table: Arc::clone(table),
        is_system,
        selectors,
        columns,
        partitions: restrictions.partitions,
        tokens: restrictions.tokens,
        rows: restrictions.rows,
        filters: restrictions.rest,
        is_reversed,
        sort_columns: ordered_columns.filter(|_| has_many_partitions),
        limit: scope.optional_term(&select.limit, "[limit]", &Type::Int)?,
        is_distinct: select.distinct,
        reads_static_row: needs_statics && has_static_columns(table),
        shows_bare_partitions: !restricts_rows,
    })
}

fn has_static_columns(table: &Table) -> bool {
    table.columns.iter().any(|column| column.role == Role::Static)
}

fn selectors(select: &ast::Select, scope: &mut Scope) -> Result<(Vec<Selector>, Vec<ColumnSpec>)> {
    if select.selectors.is_empty() {
        let all = scope.table.columns.iter().enumerate().map(|(index, column)| {
            let spec = ColumnSpec { name: column.name.clone(), kind: column.kind.clone() };
            (Selector::Scalar(Term::Column(index)), spec)
        });
        return Ok(all.unzip());
    }
    if select.selectors.len() > MAX_SELECTORS {
        invalid!("a SELECT may have {MAX_SELECTORS} selectors");
    }
    let plan = |(expr, alias): &(Expr, Option<String>)| {
        let (selector, kind) = match expr {
            Expr::CountRows => (Selector::Count(Term::Constant(Vec::new())), Type::BigInt),
            Expr::Call { function, arguments } if function == "count" && arguments.len() == 1 => {
                (Selector::Count(scope.typed_term(&arguments[0])?.0), Type::BigInt)
            }
            _ => scope.typed_term(expr).map(|(term, kind)| (Selector::Scalar(term), kind))?,
        };
        let name = alias.clone().unwrap_or_else(|| expr.to_string());
        if u16::try_from(name.len()).is_err() {
            invalid!("{} is too long to name a column: give it an alias", excerpt(&name));
        }
        Ok((selector, ColumnSpec { name, kind }))
    };
    select.selectors.iter().map(plan).collect()
}

fn find_columns(term: &Term, found: &mut Vec<usize>) {
    match term {
        Term::Column(index) | Term::WriteTime(index) | Term::Ttl(index) => found.push(*index),
        Term::Call(_, arguments) => {
            arguments.iter().for_each(|argument| find_columns(argument, found))
        }
        Term::Constant(_) | Term::Null | Term::Marker(_) => {}
    }
}

/// Whether rows are read backwards, and how many clustering columns the order reaches.
fn ordering(
    order_by: &[(String, Order)],
    restrictions: &Restrictions,
    scope: &Scope,
) -> Result<(bool, Option<usize>)> {
    if order_by.is_empty() {
        return Ok((false, None));
    }
    if restrictions.partitions.is_empty() {
        invalid!("ORDER BY needs the partition key to be restricted by = or IN");
    }
    let first = scope.table.partition_key().len();
    let is_fixed = |index: usize| {
        matches!(restrictions.rows.prefix.get(index - first), Some(Choice::One(_)))
            || restrictions.rest.iter().any(
                |filter| matches!(filter, (at, Restriction::Among(Choice::One(_))) if *at == index),
            )
    };
    let (mut is_reversed, mut next) = (None, first);
    for (name, order) in order_by {
        let index = scope.column(name)?;
        let Role::Clustering(stored) = scope.table.columns[index].role else {
            invalid!("ORDER BY takes clustering columns, and {name} is not one");
        };
        if index < next || !(next..index).all(is_fixed) {
            invalid!(
                "ORDER BY must follow the clustering columns: ({})",
                names_of(scope.table.clustering())
            );
        }
        if *is_reversed.get_or_insert(stored != *order) != (stored != *order) {
            invalid!("ORDER BY must be the table's clustering order, or its exact reverse");
        }
        next = index + 1;
    }
    Ok((is_reversed == Some(true), Some(next - first)))
}
