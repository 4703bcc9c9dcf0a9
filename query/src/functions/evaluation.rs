//! The walk through one term.

use std::borrow::Cow;
use std::ops::Range;

use quoit_cql_lite::plan::{Function, Measure, Stamps, Term};
use quoit_model::value::{Type, serialize_list_with_nulls};

use super::effort::Effort;
use super::{Source, numbers, parts, scalar};
use crate::Error;
use crate::binding::{Bindings, Datum};

/// A short term can name a large value many times, or double one at each level.
const MAX_ARGUMENT_BYTES: usize = 128 << 20;

pub(crate) struct Evaluation<'t> {
    bindings: &'t Bindings<'t>,
    source: Option<&'t dyn Source>,
    effort: Effort<'t>,
    argument_bytes: usize,
}

impl<'t> Evaluation<'t> {
    pub fn new(bindings: &'t Bindings<'t>, source: Option<&'t dyn Source>) -> Self {
        Self { bindings, source, effort: Effort::new(bindings.reserve), argument_bytes: 0 }
    }

    pub fn of(&mut self, term: &'t Term) -> Result<Datum<'t>, Error> {
        Ok(match term {
            Term::Column(index) => self.source.and_then(|it| it.value(*index)).map(Cow::from),
            Term::Aggregate(index) => {
                self.source.and_then(|it| it.aggregate(*index)).map(Cow::from)
            }
            Term::Stamps(stamps) => self.stamps(stamps)?.map(Cow::from),
            Term::Siblings(_) | Term::Context | Term::Family(_) => {
                self.source.and_then(|it| it.history(term)).map(Cow::from)
            }
            Term::Call(function, arguments) => {
                let value = self.call(function, arguments)?;
                if self.source.is_none() {
                    self.bindings.reserve.hold(value.as_deref())?;
                }
                value.map(Cow::from)
            }
            Term::Constant(_) | Term::Null | Term::Marker(_) => {
                self.bindings.evaluate(term, None)?
            }
        })
    }

    fn argument(&mut self, term: &'t Term) -> Result<Datum<'t>, Error> {
        let value = self.of(term)?;
        self.argument_bytes += value.as_ref().map_or(0, |value| value.len());
        if self.argument_bytes > MAX_ARGUMENT_BYTES {
            return Err(Error::Invalid(format!(
                "the arguments in an expression may add up to {} MiB",
                MAX_ARGUMENT_BYTES >> 20
            )));
        }
        Ok(value)
    }

    fn call(&mut self, function: &Function, terms: &'t [Term]) -> Result<Option<Vec<u8>>, Error> {
        if let Function::Slice(kind) = function {
            let bounds = self.bounds(&terms[1..])?;
            let whole = self.argument(&terms[0])?;
            return whole.map_or(Ok(None), |whole| parts::slice(kind, &whole, &bounds));
        }
        let values = terms.iter().map(|term| self.argument(term)).collect::<Result<Vec<_>, _>>()?;
        match (function, &values[..]) {
            (Function::Pack(kind), _) => numbers::pack(kind, &values, &mut self.effort).map(Some),
            (Function::List, _) => Ok(Some(serialize_list_with_nulls(values))),
            (Function::ToJson(kind), [value]) => {
                numbers::to_json(kind, value.as_deref(), &mut self.effort).map(Some)
            }
            (Function::Element(_), [_, None]) => Err(null_key()),
            _ => match values.into_iter().collect::<Option<Vec<_>>>() {
                Some(values) => {
                    scalar::call(function, &values, self.bindings.surroundings, &mut self.effort)
                }
                None => Ok(None),
            },
        }
    }

    /// A slice's two bounds, of which an open one is `None`.
    fn bounds(&mut self, terms: &'t [Term]) -> Result<[Datum<'t>; 2], Error> {
        let mut bound = |term: &'t Term| match *term == Term::Null || self.bindings.is_unset(term) {
            true => Ok(None),
            false => self.argument(term)?.ok_or_else(null_key).map(Some),
        };
        Ok([bound(&terms[0])?, bound(&terms[1])?])
    }

    fn stamps(&mut self, stamps: &'t Stamps) -> Result<Option<Vec<u8>>, Error> {
        let Stamps { measure, is_list, column, kind, subject } = stamps;
        let Some(source) = self.source else { return Ok(None) };
        if self.argument(subject)?.is_none() {
            return Ok(None);
        }
        let mut cells = source.stamps(*column, *measure);
        if kind.is_multi_cell() {
            if let Type::User { definition, .. } = kind {
                cells.resize(definition.fields.len(), None);
            }
            let whole = source.value(*column).unwrap_or_default();
            let chosen = self.cells_of(subject, kind, whole)?.0;
            cells = cells.into_iter().take(chosen.end).skip(chosen.start).collect();
        }
        let width = if *measure == Measure::Ttl { 4 } else { 8 };
        let encode = |stamp: i64| stamp.to_be_bytes()[8 - width..].to_vec();
        Ok(match is_list {
            true => Some(serialize_list_with_nulls(cells.into_iter().map(|it| it.map(encode)))),
            false => cells.into_iter().flatten().max().map(encode),
        })
    }

    /// Which cells of a multi-cell column hold the part that `term` selects, and whether that part
    /// is still made of cells. Any part of a frozen value has the stamp of its cell.
    fn cells_of(
        &mut self,
        term: &'t Term,
        kind: &Type,
        whole: &[u8],
    ) -> Result<(Range<usize>, bool), Error> {
        let Term::Call(function, terms) = term else { return Ok((0..usize::MAX, true)) };
        let (outer, has_cells) = self.cells_of(&terms[0], kind, whole)?;
        if !has_cells {
            return Ok((outer, false));
        }
        let inner = match function {
            Function::Field(index) => *index..index + 1,
            Function::Slice(_) => parts::span(kind, whole, &self.bounds(&terms[1..])?)?,
            _ => {
                let key = self.argument(&terms[1])?;
                parts::span(kind, whole, &[key.clone(), key])?
            }
        };
        let common = outer.start.max(inner.start)..outer.end.min(inner.end);
        Ok((common, matches!(function, Function::Slice(_))))
    }
}

pub(crate) fn null_key() -> Error {
    Error::invalid("null cannot choose elements of a collection")
}
