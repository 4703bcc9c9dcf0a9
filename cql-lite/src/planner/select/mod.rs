//! SELECT.

mod arrangement;
mod elements;
mod families;
mod lookup;
mod selection;

use std::collections::BTreeSet;
use std::sync::Arc;

use quoit_model::schema::{Role, Table};
use quoit_model::value::Type;

use super::restrictions::{Restrictions, names_of};
use super::terms::Scope;
use crate::ast;
use crate::error::{Result, invalid};
use crate::plan::{Grouping, Restriction, Select};
use selection::Selection;

/// Which kinds of column a part of the statement names.
#[derive(Default)]
struct Roles {
    statics: bool,
    clustering: bool,
    regular: bool,
}

impl Roles {
    fn of(columns: &BTreeSet<usize>, table: &Table) -> Self {
        let mut roles = Self::default();
        for &index in columns {
            match table.columns[index].role {
                Role::PartitionKey => {}
                Role::Static => roles.statics = true,
                Role::Clustering(_) => roles.clustering = true,
                Role::Regular => roles.regular = true,
            }
        }
        roles
    }

    fn needs_rows(&self) -> bool {
        self.clustering || self.regular
    }
}

pub(super) fn plan(select: &ast::Select, scope: &mut Scope, is_system: bool) -> Result<Select> {
    let table = scope.table;
    let mut selection = Selection::plan(select, scope)?;
    let mut restrictions = Restrictions::plan(&select.relations, scope)?;
    let index = lookup::choose(&mut restrictions, table);
    let selected = Roles::of(&selection.columns_read(), table);
    let filtered = restrictions.rest.iter().map(|(index, _)| *index).collect();
    let mut restricted = Roles::of(&filtered, table);
    restricted.clustering |= restrictions.names_rows();

    if index.is_some() && (restrictions.lists_partitions() || !select.order_by.is_empty()) {
        invalid!("a SELECT that uses an index cannot have ORDER BY, or IN on the partition key");
    }
    if !index.as_ref().is_some_and(|index| index.is_enough) {
        check_filtering(select, &restrictions, index.is_some(), table)?;
    }
    if selected.statics && !selected.needs_rows() && restricted.clustering {
        invalid!("clustering columns cannot be restricted when only static columns are selected");
    }
    let grouping = match &select.group_by[..] {
        [] => (!selection.aggregates.is_empty()).then_some(Grouping::All),
        keys => Some(arrangement::grouping(keys, &restrictions, scope)?),
    };
    let grouping_function = grouping.as_ref().and_then(Grouping::function);
    if select.partition_limit.is_some() && matches!(grouping, Some(Grouping::All)) {
        invalid!("PER PARTITION LIMIT cannot go with an aggregate unless there is a GROUP BY");
    }
    if selection.has_context && (grouping.is_some() || select.distinct) {
        invalid!("a context is of one row, so it cannot go with aggregates, GROUP BY or DISTINCT");
    }
    let (is_reversed, ordered) = arrangement::ordering(&select.order_by, &restrictions, scope)?;
    let sort_columns = ordered.filter(|_| restrictions.lists_partitions());
    if select.distinct {
        let groups_rows = matches!(grouping, Some(Grouping::Prefix { columns: 1.., .. }))
            || grouping_function.is_some();
        let tells_rows_apart =
            groups_rows || sort_columns.is_some() || select.partition_limit.is_some();
        if selected.needs_rows() || restricted.needs_rows() || tells_rows_apart {
            invalid!(
                "SELECT DISTINCT gives one row for each partition, so it takes no clustering or \
                 regular column, and no PER PARTITION LIMIT"
            );
        }
        let key = table.partition_key();
        if restrictions.partitions.is_empty()
            && !(0..key.len()).all(|index| selection.latest.contains(&index))
        {
            invalid!("SELECT DISTINCT must select the whole partition key: ({})", names_of(key));
        }
    }

    let has_statics = table.columns.iter().any(|column| column.role == Role::Static);
    let needs_statics = selected.statics || restricted.statics || !restricted.needs_rows();
    let mut multi_cell_columns: Vec<_> = selection.latest.union(&filtered).copied().collect();
    multi_cell_columns.retain(|&index| table.columns[index].kind.has_elements());
    multi_cell_columns.sort_by_key(|&index| table.columns[index].id);
    let mut steps_per_row = restrictions.rest.len() as u32;
    for term in selection.terms().chain(grouping_function) {
        term.walk(&mut |_| steps_per_row += 1);
    }
    families::take_directly(&mut selection.selectors, &mut selection.families, table);
    let newest = families::parts_in(selection.terms(), &restrictions.rest, table);
    multi_cell_columns.retain(|&index| {
        !table.is_family(table.columns[index].id) || newest.iter().any(|it| it.column == index)
    });
    selection.families.extend(newest);
    let mut number = |expr, place| scope.optional_term(expr, place, &Type::Int);
    let mut plan = Select {
        table: Arc::clone(table),
        is_system,
        partitions: restrictions.partitions,
        tokens: restrictions.tokens,
        rows: restrictions.rows,
        is_reversed: is_reversed && !select.distinct,
        index: index.map(|index| index.lookup),
        context_columns: selection.context_columns(table),
        newest_only_columns: selection.newest_only_columns(table),
        families: selection.families,
        reads_static_row: has_statics && needs_statics,
        shows_bare_partitions: !restricted.needs_rows(),
        multi_cell_columns,
        picked_elements: Vec::new(),
        is_distinct: select.distinct,
        filters: restrictions.rest,
        grouping,
        aggregates: selection.aggregates,
        selectors: selection.selectors,
        json_fields: selection.json_fields,
        columns: selection.columns,
        names_its_columns: select.json || !select.every_column,
        partition_limit: number(&select.partition_limit, "[per_partition_limit]")?,
        limit: number(&select.limit, "[limit]")?,
        sort_columns,
        steps_per_row,
    };
    plan.picked_elements = elements::picked(&plan).unwrap_or_default();
    Ok(plan)
}

fn check_filtering(
    select: &ast::Select,
    restrictions: &Restrictions,
    has_index: bool,
    table: &Table,
) -> Result<()> {
    if has_index && !select.allow_filtering {
        invalid!(
            "an index serves only some of these restrictions, so the others need ALLOW FILTERING, and \
             may then read far more than they return"
        );
    }
    let scans_for_rows = restrictions.partitions.is_empty() && restrictions.names_rows();
    let first_filtered = restrictions.rest.first().map(|(index, _)| *index);
    let culprit = first_filtered.or(scans_for_rows.then_some(table.partition_key().len()));
    if let Some(index) = culprit.filter(|_| !select.allow_filtering) {
        invalid!(
            "the restriction on {} needs ALLOW FILTERING, and may then read far more than it returns: without it, \
             give the whole partition key, and clustering columns from the first on, with a range only on the last, or use an index",
            table.columns[index].name
        );
    }
    let is_on_tuples = |restriction: &Restriction| match restriction {
        Restriction::Among(choice) => choice.width() > 1,
        Restriction::Within(bounds) => bounds.is_on_tuples(),
        Restriction::Holds(_) => false,
    };
    if let Some((index, _)) = restrictions.rest.iter().find(|(_, it)| is_on_tuples(it)) {
        invalid!(
            "a range or an IN on a tuple of columns cannot be a filter: restrict every clustering \
             column before {} by = or IN",
            table.columns[*index].name
        );
    }
    Ok(())
}
