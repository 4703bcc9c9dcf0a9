//! Walks through replicas' answers, a partition at a time, and passes on the rows that count.

use std::sync::Arc;

use quoit_cql_lite::plan::{Grouping, Select};
use quoit_model::data::{Answer, Direction, ReadRequest, WholeRow};
use quoit_model::key::{Key, RowKey};

use super::family::Wanted;
use super::filter::Filters;
use super::lens::Lens;
use super::paging::Bookmark;
use super::reads::Requester;
use super::results::Results;
use super::row::{Decoder, Statics};
use crate::binding::Bindings;
use crate::{Columns, Error, Outcome};

/// Reading about this many rows costs as much as one more request.
const ROWS_WORTH_A_REQUEST: u32 = 128;
/// An answer is worked through without a pause, so long selectors call for short answers.
const STEPS_PER_ANSWER: u32 = 1 << 18;

pub(super) struct Page<'a> {
    pub plan: &'a Select,
    pub bindings: &'a Bindings<'a>,
    pub wanted: &'a Wanted,
    pub lens: Lens<'a>,
    /// `None` if it makes no difference where one partition ends and the next starts.
    partition: Option<Box<Partition>>,
    decoder: Decoder,
    filters: Option<Box<Filters<'a>>>,
    results: Results<'a>,
}

#[derive(Default)]
struct Partition {
    /// `None` between partitions.
    key: Option<Key>,
    statics: Option<Arc<Statics>>,
    /// On this page or an earlier one.
    has_rows: bool,
    /// Whether the filters on the partition key and the static columns are known to pass.
    has_passed: bool,
    /// Whether its further rows make no difference, and how many have been read even so.
    is_done: bool,
    needless_rows: u32,
}

impl<'a> Page<'a> {
    #[inline]
    pub fn new(
        plan: &'a Select,
        wanted: &'a Wanted,
        bindings: &'a Bindings<'a>,
        size: Option<u32>,
        bookmark: Option<&Bookmark>,
    ) -> Result<Self, Error> {
        let lens = Lens::new(plan, wanted, bindings.surroundings.unix_seconds());
        let results = Results::new(plan, lens, bindings, size, bookmark)?;
        let filters = Filters::new(plan, bindings)?;
        let follows_partitions = plan.reads_static_row
            || results.quota.per_partition().is_some()
            || matches!(plan.grouping, Some(Grouping::Prefix { .. }))
            || filters.is_some();
        let partition = follows_partitions.then(|| {
            let key = bookmark.filter(|it| !it.ends_partition()).map(Bookmark::partition);
            Box::new(Partition { has_rows: key.is_some(), key, ..Partition::default() })
        });
        Ok(Self {
            plan,
            bindings,
            wanted,
            lens,
            partition,
            decoder: Decoder::default(),
            filters,
            results,
        })
    }

    #[inline]
    pub fn requester(&self) -> Requester<'a> {
        Requester { plan: self.plan, focus: self.wanted.focus.as_ref(), now: self.lens.now }
    }

    pub fn bytes(&self) -> usize {
        self.results.output.bytes()
    }

    #[inline]
    pub fn rows_left(&self) -> u32 {
        self.results.quota.rows_left()
    }

    /// How many live rows would fill the page, if they all counted.
    #[inline]
    pub fn rows_wanted(&self) -> u32 {
        match self.results.quota.per_partition() {
            None => self.rows_left(),
            Some(each) if self.plan.partitions.is_empty() => {
                self.rows_left().min(each.max(ROWS_WORTH_A_REQUEST))
            }
            Some(each) => self.rows_left().min(each),
        }
    }

    /// How many live rows are worth asking one request for.
    #[inline]
    pub fn rows_to_ask_for(&self, at_least: u32) -> u32 {
        self.rows_wanted().max(at_least).min(STEPS_PER_ANSWER.div_ceil(self.plan.steps_per_row))
    }

    /// Whether the last answer went so far past what one partition could give, that shorter
    /// answers would be quicker.
    pub fn has_read_in_vain(&self) -> bool {
        self.partition.as_ref().is_some_and(|it| it.needless_rows > ROWS_WORTH_A_REQUEST)
    }

    /// The present partition, if its further rows make no difference.
    pub fn finished_partition(&self) -> Option<&Key> {
        self.partition.as_ref().filter(|it| it.is_done)?.key.as_ref()
    }

    /// Takes a prepared answer but for its `emptied` rows, and leaves in `request` what is still to
    /// be read. Says whether anything is.
    #[inline]
    pub fn take(
        &mut self,
        request: &mut ReadRequest,
        answer: &Answer,
        emptied: &[Key],
    ) -> Result<bool, Error> {
        for run in &answer.runs {
            self.results.reserve(run.bytes().len());
            match request.direction {
                Direction::Forward => self.take_rows(run.whole_rows(), emptied)?,
                Direction::Backward => {
                    self.take_rows(Vec::from_iter(run.whole_rows()).into_iter().rev(), emptied)?
                }
            }
        }
        let is_all_read = answer.cut.is_none() && answer.runs.len() == request.ranges.len();
        if is_all_read || self.rows_left() == 0 {
            request.ranges.clear();
        } else if request.advance(answer)
            && let Some(done) = self.finished_partition()
        {
            request.ranges.retain(|range| {
                if range.start.starts_with(done) {
                    range.start = done.after();
                }
                !range.is_empty()
            });
        }
        Ok(!request.ranges.is_empty())
    }

    #[inline]
    fn take_rows<'r>(
        &mut self,
        rows: impl Iterator<Item = WholeRow<'r>>,
        emptied: &[Key],
    ) -> Result<(), Error> {
        let lens = self.lens;
        let is_emptied =
            |row: &WholeRow| emptied.binary_search_by(|it| (**it).cmp(row.key)).is_ok();
        for row in rows {
            if self.rows_left() == 0 {
                break;
            } else if !lens.sees(&row) || is_emptied(&row) {
                continue;
            }
            let key = RowKey::parse(row.key)?;
            if self.partition.is_some() {
                self.take_in_partition(key, row)?;
            } else if key.clustering.is_some() {
                self.decoder.show(&lens, key, row, None, |row| self.results.push(row))?;
            }
        }
        Ok(())
    }

    fn take_in_partition(&mut self, key: RowKey, row: WholeRow) -> Result<(), Error> {
        let current = self.partition.as_ref().and_then(|partition| partition.key.as_deref());
        if current != Some(key.partition) {
            self.end_partition()?;
        }
        let Some(partition) = &mut self.partition else { return Ok(()) };
        partition.key.get_or_insert_with(|| key.partition.into());
        if key.clustering.is_some() {
            partition.has_rows = true;
            self.offer(key, row)?;
        } else if self.plan.reads_static_row {
            partition.statics = Some(Statics::new(&self.lens, row)?.into());
        }
        Ok(())
    }

    /// Passes on a row of the present partition, if the filters let it through.
    fn offer(&mut self, key: RowKey, row: WholeRow) -> Result<(), Error> {
        let Self { plan, lens, partition: Some(partition), decoder, filters, results, .. } = self
        else {
            return Ok(());
        };
        let Partition { statics, has_passed, is_done, needless_rows, .. } = &mut **partition;
        if *is_done || !results.has_room() {
            (*is_done, *needless_rows) = (true, *needless_rows + 1);
            return Ok(());
        }
        decoder.show(lens, key, row, statics.as_ref(), |row| {
            if let Some(filters) = filters {
                *has_passed = *has_passed || filters.pass_partition(row)?;
                *is_done = !*has_passed;
                if *is_done || !filters.pass_row(row)? {
                    return Ok(());
                }
            }
            results.push(row)?;
            *is_done = plan.is_distinct || !results.has_room();
            Ok(())
        })
    }

    /// Ends the present partition, if there is one.
    #[inline]
    fn end_partition(&mut self) -> Result<(), Error> {
        match self.partition.as_ref().is_some_and(|partition| partition.key.is_some()) {
            true => self.leave_partition(),
            false => Ok(()),
        }
    }

    fn leave_partition(&mut self) -> Result<(), Error> {
        if let Some(Partition { statics: Some(statics), has_rows: false, .. }) =
            self.partition.as_deref()
            && self.plan.shows_bare_partitions
        {
            let statics = Arc::clone(statics);
            self.offer(RowKey::parse(statics.row().key)?, statics.row())?;
        }
        self.partition.iter_mut().for_each(|partition| **partition = Partition::default());
        self.results.end_partition()
    }

    #[inline]
    pub fn finish(&mut self, columns: Arc<Columns>) -> Result<Outcome, Error> {
        self.end_partition()?;
        self.results.finish(columns)
    }
}
