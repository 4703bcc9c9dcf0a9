//! Finds a lookup's candidates in a complete index.

use std::collections::BTreeMap;

use quoit_model::data::Run;
use quoit_model::key::{Key, KeyRange};
use quoit_platform::Wait;
use quoit_storage::{Storage, StorageError};

use super::clean::is_littered;
use super::indexer::Indexer;
use super::posting::{Layout, Posting, between};
use super::{Candidates, Lookup, Signals, Wanted};

const MAX_CANDIDATES: u32 = 8192;
const MAX_BYTES_OF_CANDIDATES: usize = 1 << 20;
/// A range is looked for in the index and in the table by turns. These take about as long.
const POSTINGS_PER_TURN: u32 = 2048;
const ROWS_PER_TURN: u32 = 512;
const MAX_TURNS: usize = 256;

pub struct Search<'a> {
    pub lookup: &'a Lookup,
    pub indexer: Indexer<'a>,
    pub storage: &'a Storage,
    pub signals: &'a Signals,
    pub wait: Wait,
}

impl Search<'_> {
    /// Gives nothing if it may not wait, and would be too long for a thread that serves requests.
    pub fn run(&self) -> Result<Option<Candidates>, StorageError> {
        let Lookup { wanted, within, .. } = self.lookup;
        match (wanted, self.indexer.layout) {
            (Wanted::Equal(value), layout) => self.equal(layout.equal_to(value, within)).map(Some),
            (Wanted::Between(values), Layout::Ordered) => self.between(between(values)),
            (Wanted::Between(_), Layout::Hashed) => self.between(KeyRange::all()),
        }
    }

    fn limit(&self) -> u32 {
        self.lookup.limit.clamp(1, MAX_CANDIDATES)
    }

    /// The postings of one value are in the table's order.
    fn equal(&self, mut range: KeyRange) -> Result<Candidates, StorageError> {
        let prefix_bytes = range.start.len() - self.lookup.within.start.len();
        let mut scan = self.indexer.scan_index(range.clone());
        let run = scan.next(self.storage, self.limit(), self.wait)?;
        let cut = scan.cut().inspect(|cut| range.end.clone_from(cut));
        let keys = self.confirm(postings_in(&run), range);
        Ok(Candidates { keys, cut: cut.map(|cut| cut[prefix_bytes..].into()) })
    }

    /// The postings of a range must be read to the last before the first in the table's order is
    /// known. Where they are many, the table itself yields enough matches sooner. So both are read
    /// by turns, and a lookup takes about twice as long as the better way would have.
    fn between(&self, range: KeyRange) -> Result<Option<Candidates>, StorageError> {
        let (indexer, within) = (self.indexer, &self.lookup.within);
        // The keys may start inside a partition that is a source.
        let is_within = |it: &Posting| {
            within.start < Key::from(it.source()).after() && *it.source() < *within.end
        };
        let (mut index, mut indexed) = (indexer.scan_index(range.clone()), Firsts::default());
        let (mut table, mut scanned) = (indexer.scan_table(within.clone()), Firsts::default());
        let (mut turns, mut is_table_sound) = (0, true);
        while turns == 0 || self.wait == Wait::Allowed {
            turns += 1;
            let run = index.next(self.storage, POSTINGS_PER_TURN, self.wait)?;
            indexed.extend(postings_in(&run).filter(is_within), self.limit());
            if index.is_done() {
                let keys = self.confirm(indexed.postings.into_values(), range);
                return Ok(Some(Candidates { keys, cut: indexed.cut }));
            }
            match is_table_sound.then(|| table.next(self.storage, ROWS_PER_TURN, self.wait)) {
                Some(Err(error)) if !error.is_damage() => return Err(error),
                None | Some(Err(_)) => is_table_sound = false,
                Some(Ok(run)) => {
                    let matches = indexer.postings(&run).filter(|it| it.is_in(&range));
                    scanned.extend(matches, self.limit());
                    if table.is_done() || scanned.cut.is_some() || turns == MAX_TURNS {
                        let keys = scanned.postings.values().map(|it| it.candidate().into());
                        let cut = scanned.cut.or(table.cut());
                        return Ok(Some(Candidates { keys: keys.collect(), cut }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The candidates of postings from `range`, but for those that memory shows to be stale.
    fn confirm(&self, postings: impl Iterator<Item = Posting>, range: KeyRange) -> Vec<Key> {
        let (mut keys, mut stale) = (Vec::<Key>::new(), 0);
        for posting in postings {
            if keys.last().is_some_and(|last| **last == *posting.candidate()) {
                continue;
            }
            match self.indexer.disowns(posting.source(), &range, self.storage, Wait::Never) {
                true => stale += 1,
                false => keys.push(posting.candidate().into()),
            }
        }
        if is_littered(stale, stale + keys.len()) {
            self.signals.note_litter(range);
        }
        keys
    }
}

fn postings_in(run: &Run) -> impl Iterator<Item = Posting> {
    run.entries().filter_map(Posting::of).map(|(posting, _)| posting)
}

/// One posting for each of the sources that come first in the table's order.
#[derive(Default)]
struct Firsts {
    postings: BTreeMap<Key, Posting>,
    bytes: usize,
    /// The first source that has been left out.
    cut: Option<Key>,
}

impl Firsts {
    fn extend(&mut self, postings: impl Iterator<Item = Posting>, limit: u32) {
        for posting in postings {
            let source = posting.source();
            if self.cut.as_ref().is_some_and(|cut| **cut <= *source) {
                continue;
            }
            let bytes = source.len();
            if self.postings.insert(source.into(), posting).is_none() {
                self.bytes += bytes;
            }
            while (self.postings.len() > limit as usize || self.bytes > MAX_BYTES_OF_CANDIDATES)
                && let Some((last, _)) = self.postings.pop_last()
            {
                self.bytes -= last.len();
                self.cut = Some(last);
            }
        }
    }
}
