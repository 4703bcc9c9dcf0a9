//! Gives a statement's markers their values, and its terms theirs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use quoit_cql_lite::ColumnSpec;
use quoit_cql_lite::plan::Term;

use crate::functions::{Evaluation, Reserve, Source, Surroundings};
use crate::{Error, Parameters, Value};

/// As much as a request can hold. One named value can fill many markers.
const MAX_VALUE_BYTES: usize = 32 << 20;

pub(crate) struct Bindings<'a> {
    /// One for each marker, and valid for its type.
    by_position: &'a [Value<'a>],
    /// In place of those, when the values came with names.
    by_name: Option<Vec<Value<'a>>>,
    /// In place of the values whose sets and maps were out of order, by marker.
    reordered: BTreeMap<usize, Vec<u8>>,
    pub surroundings: &'a dyn Surroundings,
    pub reserve: &'a Reserve,
}

/// A value, or null.
pub(crate) type Datum<'a> = Option<Cow<'a, [u8]>>;

impl<'a> Bindings<'a> {
    #[inline]
    pub fn new(
        markers: &[ColumnSpec],
        parameters: &Parameters<'a>,
        surroundings: &'a dyn Surroundings,
        reserve: &'a Reserve,
    ) -> Result<Self, Error> {
        let by_name = (!parameters.names.is_empty()).then(|| by_name(markers, parameters));
        let by_name = by_name.transpose()?;
        let values = by_name.as_deref().unwrap_or(parameters.values);
        if values.len() != markers.len() {
            return Err(Error::Invalid(format!(
                "the statement has {} markers, and {} values came with it",
                markers.len(),
                values.len()
            )));
        }
        let mut reordered = BTreeMap::new();
        for (index, (ColumnSpec { name, kind, .. }, value)) in
            markers.iter().zip(values).enumerate()
        {
            if let Value::Bytes(bytes) = value {
                let refusal = |cause| {
                    Error::Invalid(format!("the value for {name} is no valid {kind}: {cause}"))
                };
                if let Cow::Owned(canonical) = kind.canonical(bytes).map_err(refusal)?
                    && canonical != *bytes
                {
                    reordered.insert(index, canonical);
                }
            }
        }
        Ok(Self { by_position: parameters.values, by_name, reordered, surroundings, reserve })
    }

    #[inline]
    fn values(&self) -> &[Value<'a>] {
        self.by_name.as_deref().unwrap_or(self.by_position)
    }

    #[inline]
    pub fn is_unset(&self, term: &Term) -> bool {
        matches!(term, Term::Marker(index) if self.values()[*index] == Value::Unset)
    }

    /// Only the terms of a selector need a `row`.
    #[inline]
    pub fn evaluate<'t>(
        &'t self,
        term: &'t Term,
        row: Option<&'t dyn Source>,
    ) -> Result<Datum<'t>, Error> {
        Ok(match term {
            Term::Constant(bytes) => Some(Cow::Borrowed(&bytes[..])),
            Term::Null => None,
            Term::Marker(index) => match self.values()[*index] {
                Value::Bytes(bytes) => {
                    Some(self.reordered.get(index).map_or(bytes, Vec::as_slice).into())
                }
                Value::Null => None,
                Value::Unset => {
                    return Err(Error::Invalid(format!(
                        "marker {} needs a value, and is unset",
                        index + 1
                    )));
                }
            },
            _ => Evaluation::new(self, row).of(term)?,
        })
    }

    #[inline]
    pub fn unless_unset<'t>(&'t self, term: &'t Term) -> Result<Option<Datum<'t>>, Error> {
        (!self.is_unset(term)).then(|| self.evaluate(term, None)).transpose()
    }

    /// The value of a term that may not be null. `place` names it in an error.
    #[inline]
    pub fn required<'t>(&'t self, term: &'t Term, place: &str) -> Result<Cow<'t, [u8]>, Error> {
        self.evaluate(term, None)?
            .ok_or_else(|| Error::Invalid(format!("the value for {place} cannot be null")))
    }

    /// The bytes of a number that may be neither null nor empty.
    pub fn number<const N: usize>(&self, term: &Term, place: &str) -> Result<[u8; N], Error> {
        let bytes = self.required(term, place)?;
        bytes[..]
            .try_into()
            .map_err(|_| Error::Invalid(format!("the value for {place} cannot be empty")))
    }

    /// The term of an option such as LIMIT, if it was given and is not unset.
    #[inline]
    pub fn given<'t>(&self, option: &'t Option<Term>) -> Option<&'t Term> {
        option.as_ref().filter(|term| !self.is_unset(term))
    }
}

fn by_name<'a>(
    markers: &[ColumnSpec],
    parameters: &Parameters<'a>,
) -> Result<Vec<Value<'a>>, Error> {
    let named: BTreeMap<_, _> = parameters.names.iter().copied().zip(parameters.values).collect();
    let value = |ColumnSpec { name, .. }: &ColumnSpec| match named.get(&name[..]) {
        Some(value) => Ok(**value),
        None => Err(Error::Invalid(format!("no value is named {name}"))),
    };
    let values: Vec<_> = markers.iter().map(value).collect::<Result<_, _>>()?;
    let size = |value: &Value| if let Value::Bytes(bytes) = value { bytes.len() } else { 0 };
    if values.iter().map(size).sum::<usize>() > MAX_VALUE_BYTES {
        return Err(Error::Invalid(format!(
            "the markers' values may add up to {} MiB",
            MAX_VALUE_BYTES >> 20
        )));
    }
    Ok(values)
}
