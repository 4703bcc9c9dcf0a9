//! What a filter asks of an index.

use quoit_coordinator::{Wanted, check_wanted_value};
use quoit_cql_lite::plan::{Lookup, Member, Restriction, Select};
use quoit_model::key::Key;
use quoit_model::schema::Order;
use quoit_model::value::{push_sortable, sortable};

use crate::Error;
use crate::binding::Bindings;
use crate::keys::{between, values_of};

/// `None` if no value passes the filter.
pub(super) fn wanted(
    plan: &Select,
    lookup: &Lookup,
    bindings: &Bindings,
) -> Result<Option<Wanted>, Error> {
    let (position, restriction) = &plan.filters[lookup.filter];
    let (column, index) = (&plan.table.columns[*position], &plan.table.indexes[lookup.index]);
    Ok(match restriction {
        Restriction::Among(choice) => {
            let Some(value) = values_of(choice, column, bindings)?.pop() else { return Ok(None) };
            check_wanted_value(index, &value)?;
            Some(Wanted::Equal(sortable(&column.kind, &value)))
        }
        Restriction::Within(bounds) => {
            let columns = std::slice::from_ref(column);
            between(bounds, columns, |_| Order::Ascending, bindings)?.pop().map(Wanted::Between)
        }
        Restriction::Holds(members) => {
            let (Member { key, value }, mut form) = (&members[lookup.member], Key::from(&[][..]));
            for (term, kind) in [key, value].into_iter().zip(column.kind.part_types()) {
                if let Some(term) = term {
                    let value = bindings.required(term, &column.name)?;
                    check_wanted_value(index, &value)?;
                    push_sortable(&mut form, kind, Order::Ascending, &value);
                }
            }
            Some(Wanted::Equal(form))
        }
    })
}
