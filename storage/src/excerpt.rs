//! Reading a table a stretch at a time, entry by entry, to compare it with another copy.

use quoit_model::Generation;
use quoit_model::data::{Direction, Merge, Reclaim, Run, RunBuilder};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_platform::Wait;

use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::sstable::Access;

/// A smaller partition is never cut, so that repair brings its writes whole.
const MAX_BYTES: usize = 256 << 10;
/// What passing over a stretch of deleted rows counts as.
const DELETED_ROWS_BYTES: usize = MAX_BYTES / 8;

#[derive(Clone, Copy, Debug)]
pub struct ExcerptOptions {
    /// It ends with the partition that takes it to this many entries.
    pub entries: usize,
    /// Values that expired by then are left out, as compaction may have done elsewhere.
    pub expired_by: u32,
    /// Whether to pass over damaged blocks, instead of failing.
    pub is_salvage: bool,
}

/// All of a table's entries in a first part of a range.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub run: Run,
    /// Where it stops, if that is short of the range's end.
    pub cut: Option<Key>,
}

impl Engine {
    pub fn excerpt(
        &self,
        generation: Generation,
        range: &KeyRange,
        options: ExcerptOptions,
    ) -> Result<Excerpt> {
        let version = self.version.load_full();
        // A damaged block's copy in the cache is about to be lost too.
        let access = match options.is_salvage {
            true => Access::Sampled,
            false => Access::Cached(&self.cache, Wait::Allowed),
        };
        let counts = |block: &Result<_>| {
            !(options.is_salvage && block.as_ref().is_err_and(StorageError::is_damage))
        };
        let sources = version.scan(generation, range, access).map(|blocks| blocks.filter(counts));
        let mut merge = Merge::new(sources, range, Direction::Forward);

        let expired_by = options.expired_by.min(self.clock.unix_seconds());
        let reclaim = Reclaim { expired_by, horizon: 0, oldest_elsewhere: i64::MIN };
        let (mut run, mut buffer) = (RunBuilder::default(), Vec::new());
        let (mut entries, mut passed_bytes, mut last_key) = (0, 0, range.start.clone());
        while let Some(entry) = merge.next_entry()? {
            let (token, is_full) = (token_of(entry.key), run.size() + passed_bytes >= MAX_BYTES);
            let cut = if token != token_of(&last_key) && (is_full || entries >= options.entries) {
                Some(Key::token(token))
            } else {
                (is_full && *entry.key != *last_key).then(|| entry.key.into())
            };
            if let Some(cut) = cut {
                return Ok(Excerpt {
                    run: run.split_before(&cut),
                    cut: Some(cut).filter(|it| *it < range.end),
                });
            }
            (entries, last_key) = (entries + 1, entry.key.into());
            match reclaim.apply(entry, &mut buffer) {
                Some(entry) => run.push(entry),
                None => passed_bytes += DELETED_ROWS_BYTES,
            }
        }
        Ok(Excerpt { run: run.finish(), cut: None })
    }
}
