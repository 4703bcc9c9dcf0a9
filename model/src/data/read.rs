//! What a read asks for, and what it gets: the same for a table's files, a replica and a quorum.

use std::cell::LazyCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::budget::{Budget, is_past};
use super::merge::source_of;
use super::{Block, Direction, Entry, Focus, Item, Merge, Run, RunBuilder, merge_runs};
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
    /// With none, all of every family is read.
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
    pub fn single_token(&self) -> Option<Token> {
        let token = self.ranges.first()?.single_token()?;
        self.ranges[1..].iter().all(|range| range.single_token() == Some(token)).then_some(token)
    }

    /// Answers from the sources that `sources_in` gives for each range. No value is dropped as
    /// expired unless it has by `clock` too.
    pub fn answer<'a, I, S, E>(
        &'a self,
        clock: impl Fn() -> u32,
        mut sources_in: impl FnMut(&'a KeyRange) -> Result<I, E>,
    ) -> Result<Answer, E>
    where
        I: IntoIterator<Item = S>,
        S: Iterator<Item = Result<Arc<Block>, E>>,
    {
        let mut answer = Answer::default();
        let mut budget = Budget::new(self.row_limit);
        for range in &self.ranges {
            let mut merge = Merge::new(sources_in(range)?, range, self.direction);
            let (run, cut) = self.collect(&mut merge, range, &clock, &mut budget)?;
            answer.runs.push(run);
            answer.cut = cut;
            if answer.cut.is_some() || budget.is_spent() {
                break;
            }
        }
        Ok(answer)
    }

    /// Answers from runs in memory.
    pub fn answer_from(&self, runs: &[Run]) -> Answer {
        let Ok(answer) = self.answer(|| self.now, |_| Ok(runs.iter().map(source_of)));
        answer
    }

    /// Reads one range until it ends, or the row in which the budget does, and says where that was.
    fn collect<S, E>(
        &self,
        merge: &mut Merge<S>,
        range: &KeyRange,
        clock: impl Fn() -> u32,
        budget: &mut Budget,
    ) -> Result<(Run, Option<Key>), E>
    where
        S: Iterator<Item = Result<Arc<Block>, E>>,
    {
        let (mut bytes, mut expired_row) = (Vec::new(), Vec::new());
        let (mut cut, mut open) = (None::<Key>, None);
        let expired_by = LazyCell::new(|| self.now.saturating_sub(CLOCK_SKEW_SECONDS).min(clock()));
        budget.start_run();
        while let Some(mut entry) = merge.next_entry()? {
            if cut.as_ref().is_some_and(|cut| is_past(&entry, cut, self.direction)) {
                break;
            }
            match &mut entry.item {
                Item::Row(row) if row.is_immortal() => {}
                Item::Row(row) => *row = row.expire(*expired_by, &mut expired_row),
                Item::Boundary { below, above } => {
                    (_, open) = self.direction.orient(*below, *above)
                }
            }
            budget.append(&entry, self.now, &mut bytes);
            if budget.is_spent() {
                // A cut at the near end would leave the next request where this one started.
                let (near_end, _) = self.direction.orient(&range.start, &range.end);
                cut = Some(budget.cut_past(&entry, self.direction)).filter(|key| key != near_end);
            } else if let Some(rows) = merge.take_plain_rows(budget.rows(), budget.bytes()) {
                budget.append_plain(rows, &mut bytes);
            }
        }

        if let (Some(key), Some(_)) = (&cut, open) {
            let (below, above) = self.direction.orient(open, None);
            Entry { key, item: Item::Boundary { below, above } }.encode(&mut bytes);
        }
        let run = match self.direction {
            Direction::Forward if open.is_none() => Run(bytes.into()),
            direction => RunBuilder::rebuild(bytes, direction),
        };
        Ok((run, cut.filter(|key| range.start < *key && *key < range.end)))
    }

    /// Leaves out what `answer` covers, and says whether anything remains.
    pub fn advance(&mut self, answer: &Answer) -> bool {
        self.ranges.drain(..answer.whole_ranges().min(self.ranges.len()));
        if let (Some(cut), Some(range)) = (&answer.cut, self.ranges.first_mut()) {
            self.direction.orient(&mut range.start, &mut range.end).0.clone_from(cut);
        }
        !self.ranges.is_empty()
    }

    /// Merges replicas' answers, as far as all of them reach. Past that, a row that one replica
    /// sent may have been deleted on another that stopped earlier.
    pub fn reconcile(&self, answers: &[Answer]) -> Answer {
        let shortest = answers.iter().min_by(|a, b| {
            let (first, second) = self.direction.orient(&a.cut, &b.cut);
            (a.whole_ranges(), a.runs.len())
                .cmp(&(b.whole_ranges(), b.runs.len()))
                .then(first.cmp(second))
        });
        let Some(shortest) = shortest else { return Answer::default() };
        let merged = |(index, range): (usize, &KeyRange)| {
            let mut range = range.clone();
            if let Some(cut) = shortest.cut.as_ref().filter(|_| index == shortest.whole_ranges()) {
                self.direction.orient(&mut range.start, &mut range.end).1.clone_from(cut);
            }
            merge_runs(answers.iter().filter_map(|answer| answer.runs.get(index)), &range)
        };
        let runs = self.ranges.iter().take(shortest.runs.len()).enumerate().map(merged).collect();
        Answer { runs, cut: shortest.cut.clone() }
    }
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
