//! Applies the selectors to rows, and holds the result.

use quoit_cql_lite::plan::{Select, Selector, Term};
use quoit_model::encoding::Reader;
use quoit_model::key::{Key, RowKey};
use quoit_model::value::take_sortable;

use super::RowView;
use crate::Error;
use crate::binding::Bindings;
use crate::keys::order_of;
use crate::outcome::put_value;

/// The most that one result may hold. Only one that is not paged comes near it.
const MAX_RESULT_BYTES: usize = 128 << 20;

pub(super) enum Output {
    /// In the order that they were read.
    Plain { count: u32, values: Vec<u8> },
    /// Each row after its first `columns` clustering values.
    Sorted { columns: usize, rows: Vec<(Key, Vec<u8>)>, bytes: usize },
    /// One for each selector, from the first row on.
    Aggregate { totals: Vec<Total>, bytes: usize },
}

pub(super) enum Total {
    First(Option<Vec<u8>>),
    Count(i64),
}

impl Output {
    #[inline]
    pub fn new(plan: &Select) -> Self {
        match plan.sort_columns {
            _ if plan.is_aggregate() => Self::Aggregate { totals: Vec::new(), bytes: 0 },
            Some(columns) => Self::Sorted { columns, rows: Vec::new(), bytes: 0 },
            None => Self::Plain { count: 0, values: Vec::new() },
        }
    }

    pub fn is_sorted(&self) -> bool {
        matches!(self, Self::Sorted { .. })
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Aggregate { .. })
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain { values, .. } => values.len(),
            Self::Sorted { bytes, .. } | Self::Aggregate { bytes, .. } => *bytes,
        }
    }

    /// Makes room for the rows of a run of this size, which as a rule take about as much.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        if let Self::Plain { values, .. } = self {
            values.reserve(bytes + bytes / 4);
        }
    }

    #[inline]
    pub fn push(
        &mut self,
        plan: &Select,
        bindings: &Bindings,
        key: RowKey,
        row: &RowView,
    ) -> Result<(), Error> {
        match self {
            Self::Plain { count, values } => {
                *count += 1;
                put_row(values, plan, bindings, row)
            }
            Self::Sorted { columns, rows, bytes } => {
                let mut values = Vec::new();
                put_row(&mut values, plan, bindings, row)?;
                let key = leading_values(plan, key, *columns)?;
                *bytes += footprint(&key, &values);
                rows.push((key, values));
                check_size(*bytes)
            }
            Self::Aggregate { totals, bytes } => {
                accumulate(totals, bytes, plan, bindings, Some(row))
            }
        }
    }

    /// Sorts, and drops the rows that can no longer be among the first `limit`.
    pub fn keep_first(&mut self, limit: u32, is_reversed: bool) {
        if let Self::Sorted { rows, bytes, .. } = self
            && rows.len() > limit as usize
        {
            sort(rows, is_reversed);
            *bytes -= rows
                .drain(limit as usize..)
                .map(|(key, values)| footprint(&key, &values))
                .sum::<usize>();
        }
    }

    /// The number of rows, and their values.
    #[inline]
    pub fn finish(self, plan: &Select, bindings: &Bindings) -> Result<(u32, Vec<u8>), Error> {
        match self {
            Self::Plain { count, values } => Ok((count, values)),
            Self::Sorted { mut rows, .. } => {
                sort(&mut rows, plan.is_reversed);
                Ok((rows.len() as u32, rows.into_iter().flat_map(|(_, values)| values).collect()))
            }
            Self::Aggregate { mut totals, mut bytes } => {
                accumulate(&mut totals, &mut bytes, plan, bindings, None)?;
                let mut values = Vec::new();
                for total in totals {
                    match total {
                        Total::First(value) => put_value(&mut values, value.as_deref()),
                        Total::Count(count) => put_value(&mut values, Some(&count.to_be_bytes())),
                    }
                }
                Ok((1, values))
            }
        }
    }
}

#[inline]
fn put_row(
    out: &mut Vec<u8>,
    plan: &Select,
    bindings: &Bindings,
    row: &RowView,
) -> Result<(), Error> {
    for Selector::Scalar(term) | Selector::Count(term) in &plan.selectors {
        match term {
            Term::Column(index) => put_value(out, row.value(*index)),
            _ => put_value(out, bindings.evaluate(term, Some(row))?.as_deref()),
        }
        check_size(out.len())?;
    }
    Ok(())
}

/// With no row, it only sees to it that there are totals.
fn accumulate(
    totals: &mut Vec<Total>,
    bytes: &mut usize,
    plan: &Select,
    bindings: &Bindings,
    row: Option<&RowView>,
) -> Result<(), Error> {
    for selector in &plan.selectors[totals.len()..] {
        totals.push(match selector {
            Selector::Count(_) => Total::Count(0),
            Selector::Scalar(term) => {
                let value = bindings.evaluate(term, row)?.map(Vec::from);
                *bytes += value.as_ref().map_or(0, Vec::len);
                check_size(*bytes).map(|()| Total::First(value))?
            }
        });
    }
    for pair in totals.iter_mut().zip(&plan.selectors).filter(|_| row.is_some()) {
        if let (Total::Count(count), Selector::Count(term)) = pair {
            *count += i64::from(bindings.evaluate(term, row)?.is_some());
        }
    }
    Ok(())
}

fn leading_values(plan: &Select, key: RowKey, columns: usize) -> Result<Key, Error> {
    let Some(clustering) = key.clustering else { return Ok(Key::from(&[][..])) };
    let mut rest = Reader(clustering);
    for column in &plan.table.clustering()[..columns] {
        take_sortable(&mut rest, &column.kind, order_of(column), &mut Vec::new())?;
    }
    Ok(Key::from(&clustering[..clustering.len() - rest.0.len()]))
}

/// Rows that tie stay in the order of their partitions.
fn sort(rows: &mut [(Key, Vec<u8>)], is_reversed: bool) {
    rows.sort_by(|(a, _), (b, _)| if is_reversed { b.cmp(a) } else { a.cmp(b) });
}

fn footprint(key: &Key, values: &[u8]) -> usize {
    size_of::<(Key, Vec<u8>)>() + key.len() + values.len()
}

#[inline]
fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_RESULT_BYTES {
        return Err(Error::Invalid(format!(
            "the result is larger than the limit of {} MiB: use paging, or a LIMIT",
            MAX_RESULT_BYTES >> 20
        )));
    }
    Ok(())
}
