//! Makes the rows of a result from those that have passed the filters.

use std::sync::Arc;

use quoit_cql_lite::plan::{Grouping, Select};

use super::causal;
use super::group::{Group, Label};
use super::lens::Lens;
use super::output::Output;
use super::paging::Bookmark;
use super::quota::Quota;
use super::row::RowView;
use crate::binding::Bindings;
use crate::functions::Source;
use crate::{Columns, Error, Outcome, Rows};

pub(super) struct Results<'a> {
    plan: &'a Select,
    lens: Lens<'a>,
    bindings: &'a Bindings<'a>,
    /// The one that the next row may belong to.
    group: Option<Box<Group<'a>>>,
    /// The first is enough to send a client to look.
    warning: Option<String>,
    pub quota: Quota,
    pub output: Output,
}

impl<'a> Results<'a> {
    #[inline]
    pub fn new(
        plan: &'a Select,
        lens: Lens<'a>,
        bindings: &'a Bindings<'a>,
        page_size: Option<u32>,
        bookmark: Option<&Bookmark>,
    ) -> Result<Self, Error> {
        let quota = Quota::new(plan, bindings, page_size, bookmark)?;
        let output = Output::new(plan, bindings)?;
        Ok(Self { plan, lens, bindings, group: None, warning: None, quota, output })
    }

    /// Whether another row of the present partition is wanted.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.quota.rows_left() > 0 && self.quota.left_in_partition() > 0
    }

    /// Makes room for the rows of a run of this size, if they are all to be shown.
    #[inline]
    pub fn reserve(&mut self, bytes: usize) {
        if self.plan.grouping.is_none() && self.plan.filters.is_empty() {
            self.output.reserve(bytes);
        }
    }

    #[inline]
    pub fn push(&mut self, row: &RowView) -> Result<(), Error> {
        if row.has_rivals && self.warning.is_none() {
            self.warning = causal::warning(&row.stored, self.plan);
        }
        match &self.plan.grouping {
            None => self.emit(row, Some(row), row.stored.key),
            Some(grouping) => self.add_to_group(grouping, row),
        }
    }

    #[inline]
    fn emit(
        &mut self,
        row: &impl Source,
        first: Option<&RowView>,
        last_key: &[u8],
    ) -> Result<(), Error> {
        self.output.push(self.plan, self.bindings, row, first)?;
        self.quota.count(self.plan, last_key, self.output.bytes());
        Ok(())
    }

    /// A group ends when a row of the next shows up. If the page is then full, the next page
    /// reads that row again.
    fn add_to_group(&mut self, grouping: &Grouping, row: &RowView) -> Result<(), Error> {
        let label = Label::of(row, grouping, self.bindings)?;
        if self.group.as_ref().is_some_and(|group| group.label != label) {
            self.end_group()?;
        }
        if self.has_room() {
            let start = || Group::new(self.plan, label).into();
            self.group.get_or_insert_with(start).add(row, self.bindings)?;
        }
        Ok(())
    }

    fn end_group(&mut self) -> Result<(), Error> {
        let Some(group) = self.group.take() else { return Ok(()) };
        let lens = self.lens;
        group.show(&lens, |totals, last_key| self.emit(totals, totals.first, last_key))
    }

    pub fn end_partition(&mut self) -> Result<(), Error> {
        if let Some(Grouping::Prefix { .. }) = self.plan.grouping {
            self.end_group()?;
        }
        self.quota.end_partition();
        Ok(())
    }

    #[inline]
    pub fn finish(&mut self, columns: Arc<Columns>) -> Result<Outcome, Error> {
        if let Some(Grouping::All) = self.plan.grouping {
            self.group.get_or_insert_with(|| Group::new(self.plan, None).into());
            self.end_group()?;
        }
        let (count, values) = self.output.finish();
        let rows = Rows { columns, count, values, paging_state: self.quota.paging_state.take() };
        Ok(match self.warning.take() {
            None => Outcome::Rows(rows),
            Some(warning) => Outcome::Rows(rows).with_warnings(vec![warning]),
        })
    }
}
