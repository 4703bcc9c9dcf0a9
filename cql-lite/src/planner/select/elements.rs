//! Finds a SELECT that needs only single elements of one row's collections.

use quoit_model::schema::{Role, Table};

use crate::plan::{Function, Select, Term};

pub(super) fn picked(plan: &Select) -> Option<Vec<(usize, Term)>> {
    let table = &*plan.table;
    let names_one_row = !plan.partitions.is_empty()
        && plan.rows.width() == table.clustering().len()
        && plan.partitions.iter().chain(&plan.rows.prefix).all(|choice| choice.is_one());
    let needs_only_selectors =
        plan.filters.is_empty() && plan.grouping.is_none() && !plan.reads_static_row;
    let has_family = table.columns.iter().any(|column| table.is_family(column.id));
    let mut picks = Vec::new();
    let is_enough = plan.selectors.iter().all(|term| add_picks(term, table, &mut picks));
    (names_one_row && needs_only_selectors && !has_family && is_enough).then_some(picks)
}

/// Says whether the term needs no other elements.
fn add_picks(term: &Term, table: &Table, picks: &mut Vec<(usize, Term)>) -> bool {
    match term {
        Term::Call(function, arguments) => match (function, &arguments[..]) {
            (Function::Element(_), [Term::Column(column), key])
                if table.columns[*column].kind.has_elements() =>
            {
                picks.push((*column, key.clone()));
                matches!(key, Term::Constant(_) | Term::Marker(_))
            }
            _ => arguments.iter().all(|argument| add_picks(argument, table, picks)),
        },
        Term::Stamps(stamps) => add_picks(&stamps.subject, table, picks),
        Term::Column(index) => {
            let column = &table.columns[*index];
            // Any element may hold the latest spelling of the clustering values.
            !column.kind.has_elements() && !matches!(column.role, Role::Clustering(_))
        }
        _ => true,
    }
}
