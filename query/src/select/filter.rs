//! ALLOW FILTERING. It is judged here and not by replicas, because only the merged row is true.

use quoit_cql_lite::plan::{Restriction, Select};
use quoit_model::key::KeyRange;
use quoit_model::schema::Order;
use quoit_model::value::{Type, sortable};

use super::RowView;
use crate::Error;
use crate::binding::Bindings;
use crate::keys::{between, values_of};

pub(super) struct Filter<'a> {
    column: usize,
    kind: &'a Type,
    /// The sortable forms that pass, ascending.
    passing: Vec<KeyRange>,
}

impl<'a> Filter<'a> {
    #[inline]
    pub fn all_of(plan: &'a Select, bindings: &Bindings) -> Result<Vec<Self>, Error> {
        let mut filters = Vec::new();
        for (index, restriction) in &plan.filters {
            let column = &plan.table.columns[*index];
            let passing = match restriction {
                Restriction::Within(bounds) => {
                    vec![between(bounds, column, Order::Ascending, bindings)?]
                }
                Restriction::Among(choice) => {
                    let values = values_of(choice, column, bindings)?;
                    values
                        .iter()
                        .map(|value| KeyRange::under(sortable(&column.kind, value)))
                        .collect()
                }
            };
            filters.push(Self { column: *index, kind: &column.kind, passing });
        }
        Ok(filters)
    }

    pub fn passes(&self, row: &RowView) -> bool {
        row.value(self.column).is_some_and(|value| {
            let value = sortable(self.kind, value);
            let next = self.passing.partition_point(|range| range.end <= value);
            self.passing.get(next).is_some_and(|range| range.start <= value)
        })
    }
}
