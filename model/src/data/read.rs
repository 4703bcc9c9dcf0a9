//! What a read asks for, and what it gets: the same for a table's files, a replica and a quorum.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::budget::{Budget, is_past};
use super::collector::Collector;
use super::element::enclosing_row;
use super::family::Walk;
use super::{Direction, Entry, Focus, Row, Run, RunBuilder, Sources, merge_runs};
use crate::key::{Key, KeyRange};
use crate::{Generation, Token};

/// An answer keeps an expired value for this long, since it may be written back by a repair, and
/// other clocks may be behind the asker's.
pub const CLOCK_SKEW_SECONDS: u32 = 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadRequest {
    pub generation: Generation,
    /// Read one after another. They lie within one partition, or else ascend and are read forward.
    pub ranges: SmallVec<[KeyRange; 1]>,
    /// The direction within each range.
    pub direction: Direction,
    /// Stop after this many live rows. Static rows do not count.
    pub row_limit: u32,
    /// Unix seconds. The asker's clock decides what has expired, so that replicas agree.
    pub now: u32,
    /// A read of a table that has families needs one. With none, nothing is trimmed.
    pub focus: Option<Arc<Focus>>,
}

/// Everything in a first part of a request's ranges, dead rows and deletions too.
///
/// It may stop short of the row limit: [`ReadRequest::advance`] gives the rest to ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// One for each range that was reached, each ascending whatever the direction.
    pub runs: SmallVec<[Run; 1]>,
    /// Where reading stopped inside the last of those ranges, if it did not reach the end. That is
    /// between two rows: see [`Answer::check_rows_are_whole`].
    pub cut: Option<Key>,
}

impl ReadRequest {
    /// The one token that every range lies in, if there is one.
    #[inline]
    pub fn single_token(&self) -> Option<Token> {
        let token = self.ranges.first()?.single_token()?;
        self.ranges[1..].iter().all(|range| range.single_token() == Some(token)).then_some(token)
    }

    /// Its range, if it asks for all that one partition has but the static row.
    #[inline]
    pub fn all_rows_of_a_partition(&self) -> Option<&KeyRange> {
        let ([range], None) = (&self.ranges[..], &self.focus) else { return None };
        range.is_all_rows_of_a_partition().then_some(range)
    }

    /// The request for a whole row, if this one asks for some of its elements.
    pub fn widened_to_its_row(&self) -> Option<Self> {
        let row = enclosing_row(&self.ranges.last()?.start)?;
        let is_inside = |it: &KeyRange| it.start.starts_with(row) && it.end.starts_with(row);
        let ranges = [KeyRange::under(row.into())].into();
        self.ranges.iter().all(is_inside).then(|| Self { ranges, ..self.clone() })
    }

    /// Whether a short run that is all there is in its one range is also the answer: nothing in
    /// it can have expired, and it does not reach the limit.
    #[inline]
    pub fn takes_as_it_is(&self, run: &Run) -> bool {
        let is_immortal = |entry: Entry| entry.row().is_some_and(Row::is_immortal);
        run.entries().zip(1..).all(|(entry, rows)| rows < self.row_limit && is_immortal(entry))
    }

    /// No value is dropped as expired unless it has by `clock` too.
    #[inline]
    pub fn answer<S: Sources>(
        &self,
        clock: impl Fn() -> u32,
        sources: &S,
    ) -> Result<Answer, S::Error> {
        let mut answer = Answer::default();
        let mut budget = Budget::new(self.row_limit);
        let expired_by = || self.now.saturating_sub(CLOCK_SKEW_SECONDS).min(clock());
        for range in &self.ranges {
            let mut collector = Collector::new(self, range, &mut budget, expired_by);
            match &self.focus {
                None => collector.take_all(&mut sources.merge(range, self.direction)?)?,
                Some(focus) => self.collect_focused(focus, sources, range, &mut collector)?,
            }
            let (run, cut) = collector.finish();
            answer.runs.push(run);
            answer.cut = cut;
            if answer.cut.is_some() || budget.is_spent() {
                break;
            }
        }
        Ok(answer)
    }

    #[inline(never)]
    fn collect_focused<S: Sources>(
        &self,
        focus: &Focus,
        sources: &S,
        range: &KeyRange,
        collector: &mut Collector<impl Fn() -> u32>,
    ) -> Result<(), S::Error> {
        match self.direction {
            Direction::Forward => Walk::new(focus, range, self.now, |it: Entry| collector.push(it))
                .through(&mut sources.merge(range, Direction::Forward)?),
            Direction::Backward => focus.read_backward(sources, (range, self.now), collector),
        }
    }

    /// Answers from runs in memory.
    pub fn answer_from(&self, runs: &[Run]) -> Answer {
        let Ok(answer) = self.answer(|| self.now, &runs);
        answer
    }

    /// Leaves out what `answer` covers, and says whether anything remains.
    pub fn advance(&mut self, answer: &Answer) -> bool {
        self.ranges.drain(..answer.whole_ranges().min(self.ranges.len()));
        if let (Some(cut), Some(range)) = (&answer.cut, self.ranges.first_mut()) {
            let (near_end, _) = self.direction.orient(&mut range.start, &mut range.end);
            if let Some(focus) = self.focus.as_mut().filter(|_| cut == near_end) {
                Arc::make_mut(focus).widen();
            }
            near_end.clone_from(cut);
        }
        !self.ranges.is_empty()
    }

    /// Merges replicas' answers, as far as all of them reach. Past that, a row that one replica
    /// sent may have been deleted on another that stopped earlier.
    ///
    /// It also stops before a row of which they sent too little for the focus. If that leaves no
    /// progress, [`Self::advance`] asks for more of each row.
    pub fn reconcile(&self, answers: &[Answer]) -> Answer {
        let shortest = answers.iter().min_by(|a, b| {
            let (first, second) = self.direction.orient(&a.cut, &b.cut);
            (a.whole_ranges(), a.runs.len())
                .cmp(&(b.whole_ranges(), b.runs.len()))
                .then(first.cmp(second))
        });
        let Some(shortest) = shortest else { return Answer::default() };
        let mut merged = Answer { runs: SmallVec::new(), cut: shortest.cut.clone() };
        for (index, range) in self.ranges.iter().take(shortest.runs.len()).enumerate() {
            let mut range = range.clone();
            if let Some(cut) = shortest.cut.as_ref().filter(|_| index == shortest.whole_ranges()) {
                self.direction.orient(&mut range.start, &mut range.end).1.clone_from(cut);
            }
            let copies = Vec::from_iter(answers.iter().filter_map(|it| it.runs.get(index)));
            let run = merge_runs(copies.iter().copied(), &range);
            let short_row = self.focus.as_ref().and_then(|focus| {
                focus.first_short_row((&run, &copies), (&range, self.direction), self.now)
            });
            if let Some(row) = short_row {
                let (run, cut) = stop_before(&run, &row, self.direction);
                merged.runs.push(run);
                return Answer { cut: Some(cut), ..merged };
            }
            merged.runs.push(run);
        }
        merged
    }
}

/// Cuts a run before a row. The deletions beyond stay, so that a repair spreads them, and replicas
/// do not send the same dead qualifiers again.
fn stop_before(run: &Run, row: &Key, direction: Direction) -> (Run, Key) {
    let (cut, _) = direction.orient(row.clone(), row.after());
    let mut kept = RunBuilder::default();
    let entries = run.entries().filter(|it| it.row().is_none() || !is_past(it, &cut, direction));
    entries.for_each(|entry| kept.push(entry));
    (kept.finish(), cut)
}

impl Answer {
    /// Equal digests mean equal answers: it covers every key, column id, stamp and value.
    pub fn digest(&self) -> u128 {
        let parts = self.runs.iter().map(|run| &run.bytes()[..]).chain(self.cut.as_deref());
        let chain =
            |digest: u128, part| digest.rotate_left(64) ^ xxh3_128_with_seed(part, digest as u64);
        parts.fold(self.runs.len() as u128, chain)
    }

    fn whole_ranges(&self) -> usize {
        self.runs.len().saturating_sub(self.cut.is_some().into())
    }
}
