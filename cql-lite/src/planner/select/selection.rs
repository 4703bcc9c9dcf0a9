//! What a SELECT shows, and the names and types of the result's columns.

use std::collections::BTreeSet;

use quoit_model::schema::{ColumnId, Role, Table};
use quoit_model::value::Type;

use crate::ast::{self, Expr};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Aggregate, ColumnSpec, FamilyPart, Term};
use crate::planner::terms::Scope;

const MAX_SELECTORS: usize = 4096;

pub(super) struct Selection {
    pub selectors: Vec<Term>,
    pub aggregates: Vec<Aggregate>,
    pub json_fields: Option<Vec<ColumnSpec>>,
    pub columns: Vec<ColumnSpec>,
    pub families: Vec<FamilyPart>,
    /// The table's columns whose latest values are taken.
    pub latest: BTreeSet<usize>,
    /// Those that `siblings()`, `versions()` or `page()` is taken of.
    pub in_depth: BTreeSet<usize>,
    pub has_context: bool,
}

impl Selection {
    pub fn plan(select: &ast::Select, scope: &mut Scope) -> Result<Self> {
        if select.selectors.len() > MAX_SELECTORS {
            invalid!("a SELECT may have {MAX_SELECTORS} selectors");
        }
        let mut all = if select.every_column { every_column(scope).collect() } else { Vec::new() };
        for written in &select.selectors {
            all.push(selector(written, scope)?);
        }
        let (selectors, mut columns): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let aggregates = std::mem::take(&mut scope.aggregates);
        let families = std::mem::take(&mut scope.families);
        let mut in_depth: BTreeSet<_> = families.iter().map(|part| part.column).collect();
        let (mut latest, mut has_context) = (BTreeSet::new(), false);
        for term in selectors.iter().chain(aggregates.iter().map(|it| &it.argument)) {
            term.walk(&mut |part| match part {
                Term::Column(index) => _ = latest.insert(*index),
                Term::Siblings(index) => _ = in_depth.insert(*index),
                Term::Context => has_context = true,
                _ => {}
            });
        }
        let json_fields = select.json.then(|| {
            let json = ColumnSpec { name: "[json]".into(), kind: Type::Text };
            std::mem::replace(&mut columns, vec![json])
        });
        Ok(Self {
            selectors,
            aggregates,
            json_fields,
            columns,
            families,
            latest,
            in_depth,
            has_context,
        })
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> + Clone {
        self.selectors.iter().chain(self.aggregates.iter().map(|aggregate| &aggregate.argument))
    }

    pub fn columns_read(&self) -> BTreeSet<usize> {
        &self.latest | &self.in_depth
    }

    /// A context must not cover a column that was not shown, or a write would replace it unseen.
    pub fn context_columns(&self, table: &Table) -> Vec<ColumnId> {
        if !self.has_context {
            return Vec::new();
        }
        let read = self.columns_read();
        let regular = table.columns.iter().enumerate().filter(|(_, it)| it.role == Role::Regular);
        let names_any = regular.clone().any(|(index, _)| read.contains(&index));
        let covered = regular.filter(|(index, _)| !names_any || read.contains(index));
        let mut ids: Vec<_> = covered.map(|(_, it)| it.id).chain([ColumnId::ROW_MARKER]).collect();
        ids.sort_unstable();
        ids
    }

    pub fn newest_only_columns(&self, table: &Table) -> Vec<usize> {
        let has_siblings =
            |index: &usize| table.options.is_causal && !table.columns[*index].role.is_key();
        self.latest.difference(&self.in_depth).copied().filter(has_siblings).collect()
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
