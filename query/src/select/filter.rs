//! ALLOW FILTERING. It is judged here and not by replicas, because only the merged row is true.

use quoit_cql_lite::plan::{Member, Restriction, Select, Term};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{Column, Order, Role};
use quoit_model::value::{Type, list_elements, map_entries, sortable};
use smallvec::SmallVec;

use super::row::RowView;
use crate::Error;
use crate::binding::Bindings;
use crate::functions::Source;
use crate::keys::{Keys, Ranges, between, includes, values_of};

pub(super) struct Filters<'a> {
    /// Those that all the rows of a partition pass or fail together.
    of_partition: Vec<Filter<'a>>,
    of_row: Vec<Filter<'a>>,
    /// The slices that a scan wants of each partition.
    clustering: Option<Ranges>,
}

struct Filter<'a> {
    column: usize,
    kind: &'a Type,
    test: Test,
}

enum Test {
    /// Of the value's sortable form.
    Within(Ranges),
    /// Ascending, without repeats.
    Holds(Vec<Element>),
}

/// The sortable forms of a key and a value, where they matter.
type Element = [Option<Key>; 2];

impl<'a> Filters<'a> {
    #[inline]
    pub fn new(plan: &'a Select, bindings: &Bindings) -> Result<Option<Box<Self>>, Error> {
        let scans_for_rows = plan.partitions.is_empty() && !plan.rows.is_all();
        if plan.filters.is_empty() && !scans_for_rows {
            return Ok(None);
        }
        let mut filters = Self { of_partition: Vec::new(), of_row: Vec::new(), clustering: None };
        if scans_for_rows {
            let slices = Keys::to_read(plan, bindings)?.slices;
            filters.clustering = Some(slices.into_iter().map(|slice| slice.clustering).collect());
        }
        for (index, restriction) in &plan.filters {
            let column = &plan.table.columns[*index];
            let test = Test::new(restriction, column, bindings)?;
            let filter = Filter { column: *index, kind: &column.kind, test };
            match column.role {
                Role::PartitionKey | Role::Static => filters.of_partition.push(filter),
                Role::Clustering(_) | Role::Regular => filters.of_row.push(filter),
            }
        }
        Ok(Some(filters.into()))
    }

    pub fn pass_partition(&self, row: &RowView) -> Result<bool, Error> {
        all_pass(&self.of_partition, row)
    }

    pub fn pass_row(&self, row: &RowView) -> Result<bool, Error> {
        let is_in = |slices: &Ranges| row.key.clustering.is_some_and(|key| includes(slices, key));
        Ok(self.clustering.as_ref().is_none_or(is_in) && all_pass(&self.of_row, row)?)
    }
}

fn all_pass(filters: &[Filter], row: &RowView) -> Result<bool, Error> {
    for Filter { column, kind, test } in filters {
        let passes = match (row.value(*column), test) {
            (None, _) => false,
            (Some(value), Test::Within(ranges)) => includes(ranges, &sortable(kind, value)),
            (Some(value), Test::Holds(wanted)) => holds(kind, value, wanted)?,
        };
        if !passes {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Test {
    fn new(restriction: &Restriction, column: &Column, bindings: &Bindings) -> Result<Self, Error> {
        Ok(match restriction {
            Restriction::Within(bounds) => {
                let columns = std::slice::from_ref(column);
                Self::Within(between(bounds, columns, |_| Order::Ascending, bindings)?)
            }
            Restriction::Among(choice) => {
                let values = values_of(choice, column, bindings)?;
                let keys = values.iter().map(|value| sortable(&column.kind, value));
                Self::Within(keys.map(KeyRange::under).collect())
            }
            Restriction::Holds(members) => {
                let [key_type, value_type] = element_types(&column.kind);
                let form = |term: &Option<Term>, kind| {
                    let value = term.as_ref().map(|term| bindings.required(term, &column.name));
                    value.transpose().map(|value| value.map(|value| sortable(kind, &value)))
                };
                let element = |Member { key, value }: &Member| {
                    Ok([form(key, key_type)?, form(value, value_type)?])
                };
                let mut wanted: Vec<_> =
                    members.iter().map(element).collect::<Result<_, Error>>()?;
                wanted.sort_unstable();
                wanted.dedup();
                Self::Holds(wanted)
            }
        })
    }
}

/// Of a map's keys and values. A list or a set has one type for both.
fn element_types(collection: &Type) -> [&Type; 2] {
    let mut types = collection.part_types();
    [(); 2].map(|()| types.next().unwrap_or(collection))
}

/// Whether a collection has an element with this key, this value or both.
pub(crate) fn contains(
    kind: &Type,
    collection: &[u8],
    key: Option<&[u8]>,
    value: Option<&[u8]>,
) -> Result<bool, Error> {
    let [key_type, value_type] = element_types(kind);
    let wanted = [key.map(|it| sortable(key_type, it)), value.map(|it| sortable(value_type, it))];
    holds(kind, collection, &[wanted])
}

/// One pass over the collection, however many elements are wanted of it.
fn holds(kind: &Type, collection: &[u8], wanted: &[Element]) -> Result<bool, Error> {
    let [key_type, value_type] = element_types(kind);
    let mut found = SmallVec::<[usize; 4]>::new();
    let mut look_for = |element: Element| found.extend(wanted.binary_search(&element).ok());
    if let Type::Map { .. } = kind {
        for [key, value] in map_entries(collection).map_err(Error::invalid)? {
            let (key, value) = (Some(sortable(key_type, key)), Some(sortable(value_type, value)));
            look_for([key.clone(), None]);
            look_for([None, value.clone()]);
            look_for([key, value]);
        }
    } else {
        for value in list_elements(collection).map_err(Error::invalid)? {
            look_for([None, Some(sortable(value_type, value))]);
        }
    }
    found.sort_unstable();
    found.dedup();
    Ok(found.len() == wanted.len())
}
