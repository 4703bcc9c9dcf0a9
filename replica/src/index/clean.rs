//! Finds stale postings, and the deletions that remove them.
//!
//! A deletion spans the whole gap between the postings that stay, so it also takes the place of the
//! older deletions there, and a value that many rows pass through leaves no trail.

use quoit_model::data::{Deletion, Item, Mutation, RunBuilder};
use quoit_model::key::{Key, KeyRange};
use quoit_platform::Wait;
use quoit_storage::{ExcerptOptions, Storage, StorageError};

use super::indexer::Indexer;
use super::posting::{Posting, rows_of};

const POSTINGS_PER_PIECE: u32 = 1024;
/// How many of a piece's postings are checked before all are, so a sound index is cheap to sweep.
const SAMPLES: usize = 32;

/// Whether enough of some postings are stale for cleaning to be worth its cost.
pub fn is_littered(stale: usize, checked: usize) -> bool {
    stale > 0 && stale * 16 >= checked
}

#[derive(Default)]
pub struct Cleaned {
    pub deletions: Vec<Mutation>,
    /// How many postings stay.
    pub kept: u64,
    /// Where it stopped, if that is short of the range's end.
    pub cut: Option<Key>,
}

/// Cleans a first part of `range`, of the postings of eras up to `ended`. It waits for the disk.
pub fn clean(
    indexer: Indexer,
    storage: &Storage,
    range: KeyRange,
    ended: i64,
) -> Result<Cleaned, StorageError> {
    let mut scan = indexer.scan_index(range.clone());
    let run = scan.next(storage, POSTINGS_PER_PIECE, Wait::Allowed)?;
    let postings: Vec<_> = run.entries().filter_map(Posting::of).collect();
    let is_stale = |(posting, era): &(Posting, i64)| {
        let only = KeyRange::only(posting.key.clone());
        *era <= ended && indexer.disowns(posting.source(), &only, storage, Wait::Allowed)
    };
    let mut cleaned =
        Cleaned { deletions: Vec::new(), kept: postings.len() as u64, cut: scan.cut() };
    let samples = postings.iter().step_by((postings.len() / SAMPLES).max(1));
    if !is_littered(samples.clone().filter(|it| is_stale(it)).count(), samples.len()) {
        return Ok(cleaned);
    }

    // No other node has the tree, so nothing has to wait for these to be purged.
    let deletion = Some(Deletion { timestamp: ended, accepted_at: 0 });
    let end = scan.cut().unwrap_or(range.end);
    for postings in postings.chunk_by(|a, b| a.0.token() == b.0.token()) {
        let token = KeyRange::under(rows_of(postings[0].0.token()));
        let (mut run, mut gap) = (RunBuilder::default(), token.start.max(range.start.clone()));
        for posting in postings {
            if is_stale(posting) {
                run.cover_from(&gap, deletion);
                cleaned.kept -= 1;
            } else {
                run.cover_from(&posting.0.key, None);
                gap = posting.0.key.after();
            }
        }
        run.cover_from(&token.end.min(end.clone()), None);
        let mutation = Mutation { generation: indexer.index.generation, run: run.finish() };
        cleaned.deletions.extend(Some(mutation).filter(|it| !it.run.is_empty()));
    }
    Ok(cleaned)
}

/// The era of an index's newest deletion, or 0. It waits for the disk.
pub fn newest_deletion(indexer: Indexer, storage: &Storage) -> Result<i64, StorageError> {
    let options = ExcerptOptions { entries: usize::MAX, expired_by: 0, may_use_cache: false };
    let (mut rest, mut newest) = (Some(KeyRange::all()), 0);
    while let Some(range) = rest {
        let excerpt = storage.excerpt(indexer.index.generation, &range, options)?;
        for entry in excerpt.run.entries() {
            if let Item::Boundary { above: Some(deletion), .. } = entry.item {
                newest = newest.max(deletion.timestamp);
            }
        }
        rest = excerpt.cut.map(|start| KeyRange { start, ..range });
    }
    Ok(newest)
}
