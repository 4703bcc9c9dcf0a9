//! Rows that make one row of the result. Only the first is kept, with the running aggregates.

use std::sync::Arc;

use quoit_cql_lite::plan::{Grouping, Measure, Select, Term};
use quoit_model::key::{Key, RowKey};

use super::lens::Lens;
use super::output::check_size;
use super::row::{Decoder, KeptRow, RowView, Statics};
use crate::Error;
use crate::binding::Bindings;
use crate::functions::{Accumulator, Source};

/// What the rows of a group have in common, besides their partition.
#[derive(PartialEq)]
pub(super) struct Label {
    prefix: Key,
    function: Option<Key>,
}

impl Label {
    pub fn of(
        row: &RowView,
        grouping: &Grouping,
        bindings: &Bindings,
    ) -> Result<Option<Self>, Error> {
        let Grouping::Prefix { columns, function } = grouping else { return Ok(None) };
        let function = match function {
            Some(term) => bindings.evaluate(term, Some(row))?.as_deref().map(Key::from),
            None => None,
        };
        Ok(Some(Self { prefix: row.clustering_prefix(*columns)?.into(), function }))
    }
}

pub(super) struct Group<'a> {
    plan: &'a Select,
    pub label: Option<Label>,
    first: Option<FirstRow>,
    last_key: Vec<u8>,
    accumulators: Vec<Accumulator>,
}

struct FirstRow {
    stored: KeptRow,
    statics: Option<Arc<Statics>>,
}

impl<'a> Group<'a> {
    pub fn new(plan: &'a Select, label: Option<Label>) -> Self {
        let accumulators = plan.aggregates.iter().map(Accumulator::new).collect();
        Self { plan, label, first: None, last_key: Vec::new(), accumulators }
    }

    pub fn add(&mut self, row: &RowView, bindings: &Bindings) -> Result<(), Error> {
        self.first.get_or_insert_with(|| FirstRow {
            stored: KeptRow::new(row.stored),
            statics: row.statics.cloned(),
        });
        row.stored.key.clone_into(&mut self.last_key);
        let mut bytes = 0;
        for (accumulator, aggregate) in self.accumulators.iter_mut().zip(&self.plan.aggregates) {
            let value = bindings.evaluate(&aggregate.argument, Some(row))?;
            accumulator.add(value.as_deref(), bindings)?;
            bytes += accumulator.bytes();
            check_size(bytes)?;
        }
        Ok(())
    }

    /// Shows `visit` what the selectors see of the group, and the key of its last row.
    pub fn show(
        self,
        lens: &Lens,
        visit: impl FnOnce(&Totals, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let aggregates = self.accumulators.into_iter().map(Accumulator::finish);
        let aggregates = aggregates.collect::<Result<_, _>>()?;
        let Some(FirstRow { stored, statics }) = &self.first else {
            return visit(&Totals { first: None, aggregates }, &[]);
        };
        let (row, statics) = (stored.get(), statics.as_ref());
        Decoder::default().show(lens, RowKey::parse(row.key)?, row, statics, |row| {
            visit(&Totals { first: Some(row), aggregates }, &self.last_key)
        })
    }
}

pub(super) struct Totals<'a, 'row> {
    /// Only an aggregate of no rows has none.
    pub first: Option<&'a RowView<'row>>,
    aggregates: Vec<Option<Vec<u8>>>,
}

impl Source for Totals<'_, '_> {
    fn value(&self, column: usize) -> Option<&[u8]> {
        self.first?.value(column)
    }

    fn stamps(&self, column: usize, measure: Measure) -> Vec<Option<i64>> {
        self.first.map(|row| row.stamps(column, measure)).unwrap_or_default()
    }

    fn history(&self, term: &Term) -> Option<Vec<u8>> {
        self.first?.history(term)
    }

    fn aggregate(&self, index: usize) -> Option<&[u8]> {
        self.aggregates[index].as_deref()
    }
}
