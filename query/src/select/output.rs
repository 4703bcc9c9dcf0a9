//! Applies the selectors to rows, and holds the result.

use quoit_cql_lite::ColumnSpec;
use quoit_cql_lite::plan::{Select, Term};
use quoit_model::key::Key;
use quoit_model::value::json::row_to_json;

use super::quota::limit;
use super::row::RowView;
use crate::Error;
use crate::binding::Bindings;
use crate::functions::Source;
use crate::outcome::put_value;

/// The most that one result may hold. Only one that is not paged comes near it.
const MAX_RESULT_BYTES: usize = 128 << 20;

pub(super) enum Output {
    /// In the order that they were read.
    Plain {
        count: u32,
        values: Vec<u8>,
    },
    Sorted(Box<Sorted>),
}

/// The first rows of several partitions, by their first clustering columns.
pub(super) struct Sorted {
    columns: usize,
    is_reversed: bool,
    limit: usize,
    /// Each after its values of those columns.
    rows: Vec<(Key, Vec<u8>)>,
    bytes: usize,
}

impl Output {
    #[inline]
    pub fn new(plan: &Select, bindings: &Bindings) -> Result<Self, Error> {
        let Some(columns) = plan.sort_columns else {
            return Ok(Self::Plain { count: 0, values: Vec::new() });
        };
        let (limit, is_reversed) =
            (limit(&plan.limit, "LIMIT", bindings)? as usize, plan.is_reversed);
        Ok(Self::Sorted(Sorted { columns, is_reversed, limit, rows: Vec::new(), bytes: 0 }.into()))
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain { values, .. } => values.len(),
            Self::Sorted(sorted) => sorted.bytes,
        }
    }

    /// Makes room for the rows of a run of this size, which as a rule take about as much.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        match self {
            Self::Plain { count: 0, values } => *values = Vec::with_capacity(bytes + bytes / 4),
            Self::Plain { values, .. } => values.reserve(bytes + bytes / 4),
            Self::Sorted(_) => {}
        }
    }

    /// `first` is the stored row that gives it its place among sorted rows.
    #[inline]
    pub fn push(
        &mut self,
        plan: &Select,
        bindings: &Bindings,
        row: &impl Source,
        first: Option<&RowView>,
    ) -> Result<(), Error> {
        match self {
            Self::Plain { count, values } => {
                *count += 1;
                put_row(values, plan, bindings, row)
            }
            Self::Sorted(sorted) => {
                let mut values = Vec::new();
                put_row(&mut values, plan, bindings, row)?;
                let place = first.map(|row| row.clustering_prefix(sorted.columns)).transpose()?;
                sorted.push(place.unwrap_or_default().into(), values)
            }
        }
    }

    /// The number of rows, and their values.
    #[inline]
    pub fn finish(&mut self) -> (u32, Vec<u8>) {
        match self {
            Self::Plain { count, values } => (*count, std::mem::take(values)),
            Self::Sorted(sorted) => {
                sorted.keep_first();
                let count = sorted.rows.len() as u32;
                (count, sorted.rows.drain(..).flat_map(|(_, values)| values).collect())
            }
        }
    }
}

impl Sorted {
    fn push(&mut self, place: Key, values: Vec<u8>) -> Result<(), Error> {
        let row = (place, values);
        self.bytes += footprint(&row);
        self.rows.push(row);
        if self.rows.len() / 2 >= self.limit {
            self.keep_first();
        }
        check_size(self.bytes)
    }

    /// Rows that tie stay in the order that they were read.
    fn keep_first(&mut self) {
        self.rows.sort_by(|(a, _), (b, _)| if self.is_reversed { b.cmp(a) } else { a.cmp(b) });
        self.rows.truncate(self.limit);
        self.bytes = self.rows.iter().map(footprint).sum();
    }
}

fn footprint(row @ (place, values): &(Key, Vec<u8>)) -> usize {
    size_of_val(row) + place.len() + values.len()
}

#[inline]
fn put_row(
    out: &mut Vec<u8>,
    plan: &Select,
    bindings: &Bindings,
    row: &impl Source,
) -> Result<(), Error> {
    if let Some(fields) = &plan.json_fields {
        put_value(out, Some(json(&plan.selectors, fields, bindings, row)?.as_bytes()));
        return check_size(out.len());
    }
    for term in &plan.selectors {
        match term {
            Term::Column(index) => put_value(out, row.value(*index)),
            _ => put_value(out, bindings.evaluate(term, Some(row))?.as_deref()),
        }
        check_size(out.len())?;
    }
    Ok(())
}

fn json(
    selectors: &[Term],
    fields: &[ColumnSpec],
    bindings: &Bindings,
    row: &impl Source,
) -> Result<String, Error> {
    let (mut values, mut bytes) = (Vec::with_capacity(selectors.len()), 0);
    for term in selectors {
        let value = bindings.evaluate(term, Some(row))?;
        bytes += value.as_deref().map_or(0, <[u8]>::len);
        check_size(bytes)?;
        values.push(value);
    }
    let pairs = fields.iter().zip(&values);
    row_to_json(pairs.map(|(field, value)| (&field.name[..], &field.kind, value.as_deref())))
        .map_err(Error::invalid)
}

#[inline]
pub(super) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_RESULT_BYTES {
        return Err(Error::Invalid(format!(
            "the result is larger than the limit of {} MiB: use paging, or a LIMIT",
            MAX_RESULT_BYTES >> 20
        )));
    }
    Ok(())
}
