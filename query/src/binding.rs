//! Gives a statement's markers their values, and its terms theirs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use quoit_cql_lite::ColumnSpec;
use quoit_cql_lite::plan::Term;
use quoit_model::value::{InvalidValue, Type, serialize_list, tuple_fields};

use crate::functions::{Evaluation, Reserve, Source, Surroundings};
use crate::{Error, Parameters, Value};

/// As much as a request can hold. One named value can fill many markers.
const MAX_VALUE_BYTES: usize = 32 << 20;

pub(crate) struct Bindings<'a> {
    /// One for each marker, and valid for its type.
    by_position: &'a [Value<'a>],
    /// In place of those, when the values came with names.
    by_name: Option<Vec<Value<'a>>>,
    /// In place of the values that cannot be used as they came, by marker.
    mended: BTreeMap<usize, Mended>,
    pub surroundings: &'a dyn Surroundings,
    pub reserve: &'a Reserve,
}

/// A value with its sets and maps in order.
struct Mended {
    bytes: Vec<u8>,
    /// Why a list is invalid, if that is for the nulls that were taken out. Only a condition's `IN`
    /// may have them.
    refusal: Option<String>,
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
        let mut mended = BTreeMap::new();
        for (index, (marker, value)) in markers.iter().zip(values).enumerate() {
            let Value::Bytes(given) = *value else { continue };
            match marker.kind.canonical(given) {
                Ok(Cow::Owned(bytes)) if bytes != given => {
                    mended.insert(index, Mended { bytes, refusal: None });
                }
                Ok(_) => {}
                Err(cause) => _ = mended.insert(index, without_nulls(marker, given, cause)?),
            }
        }
        Ok(Self { by_position: parameters.values, by_name, mended, surroundings, reserve })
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
                Value::Bytes(bytes) => match self.mended.get(index) {
                    None => Some(bytes.into()),
                    Some(Mended { bytes, refusal: None }) => Some(bytes.into()),
                    Some(Mended { refusal: Some(cause), .. }) => return Err(Error::invalid(cause)),
                },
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

    /// A list that may not be null, without any nulls that it had, and whether it had some.
    pub fn list_with_nulls<'t>(
        &'t self,
        term: &'t Term,
        place: &str,
    ) -> Result<(Cow<'t, [u8]>, bool), Error> {
        if let Term::Marker(index) = term
            && let Some(Mended { bytes, refusal: Some(_) }) = self.mended.get(index)
        {
            return Ok((bytes.into(), true));
        }
        Ok((self.required(term, place)?, false))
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

/// Refuses an invalid value, unless it is a list that is valid without its nulls.
#[cold]
fn without_nulls(marker: &ColumnSpec, given: &[u8], cause: InvalidValue) -> Result<Mended, Error> {
    let ColumnSpec { name, kind } = marker;
    let refusal = format!("the value for {name} is no valid {kind}: {cause}");
    let mend = || {
        let (count, elements) = given.split_first_chunk()?;
        let elements = tuple_fields(elements).ok()?;
        let is_list = matches!(kind, Type::List { .. })
            && u32::from_be_bytes(*count) as usize == elements.len();
        let rest = is_list.then(|| serialize_list(elements.into_iter().flatten()))?;
        Some(kind.canonical(&rest).ok()?.into_owned())
    };
    match mend() {
        Some(bytes) => Ok(Mended { bytes, refusal: Some(refusal) }),
        None => Err(Error::Invalid(refusal)),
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
