//! One condition on a column, with its values worked out.

use std::borrow::Cow;
use std::cmp::Ordering;

use quoit_cql_lite::plan::{Choice, ColumnCondition, Comparator, Part, Term, Test};
use quoit_model::key::Key;
use quoit_model::schema::{Column, Table};
use quoit_model::value::{Type, list_elements, map_entries, sortable, tuple_fields};

use crate::Error;
use crate::binding::Bindings;
use crate::select::contains;
use crate::write::edit::NO_ELEMENTS;

pub(super) struct Check<'a> {
    pub column: usize,
    place: Place<'a>,
    /// The type of what is at that place.
    kind: &'a Type,
    wanted: Wanted<'a>,
}

enum Place<'a> {
    Whole,
    AtKey(&'a Type, Key),
    AtIndex(usize),
    Field(usize),
}

/// A value's sortable form, or null.
type Form = Option<Key>;

enum Wanted<'a> {
    Among(Vec<Form>),
    Other(Form),
    /// How the stored value may stand to this one. Null is in no order.
    InOrder(fn(Ordering) -> bool, Key),
    Value(Cow<'a, [u8]>),
    Key(Cow<'a, [u8]>),
}

impl<'a> Check<'a> {
    pub fn new(
        plan: &'a ColumnCondition,
        table: &'a Table,
        bindings: &'a Bindings,
    ) -> Result<Self, Error> {
        let (column, kind) = (&table.columns[plan.column], &plan.kind);
        let place = Place::new(&plan.part, column, bindings)?;
        // Unless it is frozen, a collection without elements is null.
        let is_empty_null = kind.is_collection() && kind.is_multi_cell();
        let form =
            |value: &[u8]| (!is_empty_null || value != NO_ELEMENTS).then(|| sortable(kind, value));
        let form_of =
            |term: &Term| Ok::<_, Error>(bindings.evaluate(term, None)?.and_then(|it| form(&it)));
        let in_order = |term, allows: fn(Ordering) -> bool| match form_of(term)? {
            Some(bound) => Ok(Wanted::InOrder(allows, bound)),
            None => Err(Error::Invalid(format!(
                "only =, != and IN can compare {} with null{}",
                column.name,
                if is_empty_null { ", or with an empty collection" } else { "" }
            ))),
        };
        let wanted = match &plan.test {
            Test::Compare(Comparator::Equal, term) | Test::In(Choice::One(term)) => {
                Wanted::Among(vec![form_of(term)?])
            }
            Test::Compare(Comparator::NotEqual, term) => Wanted::Other(form_of(term)?),
            Test::Compare(Comparator::Below, term) => in_order(term, Ordering::is_lt)?,
            Test::Compare(Comparator::AtMost, term) => in_order(term, Ordering::is_le)?,
            Test::Compare(Comparator::Above, term) => in_order(term, Ordering::is_gt)?,
            Test::Compare(Comparator::AtLeast, term) => in_order(term, Ordering::is_ge)?,
            Test::In(Choice::Several(terms)) => {
                let given = terms.iter().filter(|term| !bindings.is_unset(term));
                Wanted::Among(given.map(form_of).collect::<Result<_, _>>()?)
            }
            Test::In(Choice::List(term)) => {
                let (list, had_null) =
                    bindings.list_with_nulls(term, &format!("IN on {}", column.name))?;
                let forms = list_elements(&list)?.into_iter().map(form);
                Wanted::Among(forms.chain(had_null.then_some(None)).collect())
            }
            Test::In(Choice::Tuples(..)) => unreachable!("a condition is on one column"),
            // As in Cassandra. Elsewhere a value may not be unset.
            Test::Contains(term) | Test::ContainsKey(term)
                if is_empty_null && bindings.is_unset(term) =>
            {
                Wanted::Among(Vec::new())
            }
            Test::Contains(term) => Wanted::Value(bindings.required(term, "CONTAINS")?),
            Test::ContainsKey(term) => Wanted::Key(bindings.required(term, "CONTAINS KEY")?),
        };
        Ok(Self { column: plan.column, place, kind, wanted })
    }

    pub fn holds(&self, column: Option<&[u8]>) -> Result<bool, Error> {
        let stored = column.map(|whole| self.place.within(whole)).transpose()?.flatten();
        let form = || stored.map(|value| sortable(self.kind, value));
        Ok(match (&self.wanted, stored) {
            (Wanted::Among(forms), _) => forms.contains(&form()),
            (Wanted::Other(other), _) => form() != *other,
            (Wanted::InOrder(allows, bound), _) => form().is_some_and(|it| allows(it.cmp(bound))),
            (_, None) => false,
            (Wanted::Value(value), Some(all)) => contains(self.kind, all, None, Some(value))?,
            (Wanted::Key(key), Some(all)) => contains(self.kind, all, Some(key), None)?,
        })
    }
}

impl<'a> Place<'a> {
    fn new(
        part: &Part,
        Column { name, kind, .. }: &'a Column,
        bindings: &Bindings,
    ) -> Result<Self, Error> {
        Ok(match part {
            Part::Whole => Self::Whole,
            Part::Field(position) => Self::Field(*position),
            Part::AtKey(key) => {
                let (kind, key) = (
                    kind.part(0).expect("a map"),
                    bindings.required(key, &format!("the key in {name}"))?,
                );
                Self::AtKey(kind, sortable(kind, &key))
            }
            Part::AtIndex(index) => {
                let index =
                    i32::from_be_bytes(bindings.number(index, &format!("the index of {name}"))?);
                let negative = |_| Error::Invalid(format!("{name} cannot have the index {index}"));
                Self::AtIndex(index.try_into().map_err(negative)?)
            }
        })
    }

    fn within<'v>(&self, whole: &'v [u8]) -> Result<Option<&'v [u8]>, Error> {
        Ok(match self {
            Self::Whole => Some(whole),
            Self::Field(position) => tuple_fields(whole)?.get(*position).copied().flatten(),
            Self::AtIndex(index) => list_elements(whole)?.get(*index).copied(),
            Self::AtKey(kind, wanted) => {
                let entries = map_entries(whole)?;
                let found = entries.binary_search_by(|[key, _]| sortable(kind, key).cmp(wanted));
                found.ok().map(|index| entries[index][1])
            }
        })
    }
}
