//! The values that `=` and `IN` allow.

use std::borrow::Cow;

use quoit_cql_lite::plan::Choice;
use quoit_model::schema::{Column, Order};
use quoit_model::value::{Components, list_elements, push_sortable, tuple_fields};
use smallvec::{SmallVec, smallvec};

use super::{MAX_KEYS, no_key, too_many_keys};
use crate::Error;
use crate::binding::Bindings;

type Values<'a> = SmallVec<[Cow<'a, [u8]>; 1]>;

/// The ways to give values to one column, or to several together. Ascending, without repeats.
pub(super) struct Alternatives<'a> {
    width: usize,
    /// One way after another.
    values: Values<'a>,
}

/// Those of one column.
pub(crate) fn values_of<'a>(
    choice: &'a Choice,
    column: &Column,
    bindings: &'a Bindings,
) -> Result<Values<'a>, Error> {
    Alternatives::new(choice, std::slice::from_ref(column), bindings).map(|it| it.values)
}

impl<'a> Alternatives<'a> {
    /// The choice is for the first of `columns`.
    #[inline]
    pub fn new(
        choice: &'a Choice,
        columns: &[Column],
        bindings: &'a Bindings,
    ) -> Result<Self, Error> {
        let columns = &columns[..choice.width()];
        let values = match choice {
            Choice::One(term) => smallvec![bindings.required(term, &columns[0].name)?],
            _ => in_order(&listed(choice, columns, bindings)?, columns),
        };
        Ok(Self { width: columns.len(), values })
    }

    #[inline]
    pub fn count(&self) -> usize {
        if self.width == 1 { self.values.len() } else { self.values.len() / self.width }
    }

    /// The most bytes in one way.
    pub fn longest(&self) -> usize {
        let ways = self.values.chunks(self.width);
        ways.map(|way| way.iter().map(|value| value.len()).sum()).max().unwrap_or(0)
    }
}

fn listed<'a>(
    choice: &'a Choice,
    columns: &[Column],
    bindings: &'a Bindings,
) -> Result<Values<'a>, Error> {
    let value = |term| bindings.required(term, &columns[0].name);
    match choice {
        Choice::One(term) => Ok(smallvec![value(term)?]),
        Choice::Several(terms) => terms.iter().map(value).collect(),
        Choice::List(term) => {
            let list = value(term)?;
            let elements = list_elements(&list).map_err(Error::invalid)?;
            if elements.len() > MAX_KEYS {
                return Err(too_many_keys());
            }
            Ok(elements.into_iter().map(|element| element.to_vec().into()).collect())
        }
        Choice::Tuples(_, tuples) => {
            let mut values = Values::new();
            for tuple in listed(tuples, columns, bindings)? {
                let mut fields = tuple_fields(&tuple).map_err(Error::invalid)?.into_iter();
                for Column { name, .. } in columns {
                    let null = || Error::Invalid(format!("the value for {name} cannot be null"));
                    values.push(fields.next().flatten().ok_or_else(null)?.to_vec().into());
                }
            }
            Ok(values)
        }
    }
}

fn in_order<'a>(values: &[Cow<'a, [u8]>], columns: &[Column]) -> Values<'a> {
    let keyed = values.chunks(columns.len()).map(|way| {
        let mut key = no_key();
        for (column, value) in columns.iter().zip(way) {
            push_sortable(&mut key, &column.kind, Order::Ascending, value);
        }
        (key, way)
    });
    let mut sorted: Vec<_> = keyed.collect();
    sorted.sort_by(|a, b| a.0.cmp(&b.0));
    sorted.dedup_by(|a, b| a.0 == b.0);
    sorted.into_iter().flat_map(|(_, way)| way).cloned().collect()
}

/// Visits each way to take one of every column's alternatives. The last column varies fastest.
#[inline]
pub(super) fn for_each_combination(
    choices: &[Alternatives],
    mut visit: impl FnMut(&[&[u8]]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut picks: SmallVec<[usize; 4]> = smallvec![0; choices.len()];
    loop {
        let mut values = Components::new();
        for (Alternatives { width, values: all }, pick) in choices.iter().zip(&picks) {
            all[pick * width..][..*width].iter().for_each(|value| values.push(value));
        }
        visit(&values)?;
        let has_next = |&column: &usize| picks[column] + 1 < choices[column].count();
        let Some(column) = (0..picks.len()).rfind(has_next) else { return Ok(()) };
        picks[column] += 1;
        picks[column + 1..].fill(0);
    }
}
