//! What a SELECT shows, and the names and types of the result's columns.

use std::collections::BTreeSet;

use quoit_model::value::Type;

use crate::ast::{self, Expr};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Aggregate, ColumnSpec, Term};
use crate::planner::terms::Scope;

const MAX_SELECTORS: usize = 4096;

pub(super) struct Selection {
    pub selectors: Vec<Term>,
    pub aggregates: Vec<Aggregate>,
    pub json_fields: Option<Vec<ColumnSpec>>,
    pub columns: Vec<ColumnSpec>,
    /// Of the table.
    pub columns_read: BTreeSet<usize>,
}

impl Selection {
    pub fn plan(select: &ast::Select, scope: &mut Scope) -> Result<Self> {
        let (selectors, mut columns): (Vec<_>, Vec<_>) = match &select.selectors[..] {
            [] => every_column(scope).unzip(),
            many if many.len() > MAX_SELECTORS => {
                invalid!("a SELECT may have {MAX_SELECTORS} selectors")
            }
            written => written.iter().map(|it| selector(it, scope)).collect::<Result<_>>()?,
        };
        let aggregates = std::mem::take(&mut scope.aggregates);
        let arguments = aggregates.iter().map(|aggregate| &aggregate.argument);
        let columns_read = columns_in(selectors.iter().chain(arguments));
        let json_fields = select.json.then(|| {
            let json = ColumnSpec { name: "[json]".into(), kind: Type::Text };
            std::mem::replace(&mut columns, vec![json])
        });
        Ok(Self { selectors, aggregates, json_fields, columns, columns_read })
    }
}

fn every_column(scope: &Scope) -> impl Iterator<Item = (Term, ColumnSpec)> {
    scope.table.columns.iter().enumerate().map(|(index, column)| {
        (Term::Column(index), ColumnSpec { name: column.name.clone(), kind: column.kind.clone() })
    })
}

fn selector(
    (expr, alias): &(Expr, Option<String>),
    scope: &mut Scope,
) -> Result<(Term, ColumnSpec)> {
    let (term, mut column) = scope.selector(expr)?;
    if let Some(alias) = alias {
        column.name.clone_from(alias);
    }
    if u16::try_from(column.name.len()).is_err() {
        invalid!("{} is too long to name a column: give it an alias", excerpt(&column.name));
    }
    Ok((term, column))
}

pub(super) fn columns_in<'a>(terms: impl IntoIterator<Item = &'a Term>) -> BTreeSet<usize> {
    let mut columns = BTreeSet::new();
    for term in terms {
        term.walk(&mut |part| {
            if let Term::Column(index) = part {
                columns.insert(*index);
            }
        });
    }
    columns
}
