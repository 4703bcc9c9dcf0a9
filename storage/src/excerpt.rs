//! Reading a table a stretch at a time, entry by entry, to compare it with another copy.

use std::cell::Cell;

use quoit_model::Generation;
use quoit_model::data::{Direction, Merge, Reclaim, Run, RunBuilder, Trim, qualifier_start};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_platform::Wait;

use crate::Layout;
use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::sources::TableSources;
use crate::sstable::{Access, SsTable};
use crate::tree::Layer;

/// A smaller partition is never cut, so that repair brings its writes whole.
const MAX_BYTES: usize = 256 << 10;
/// What passing over a stretch of deleted rows counts as.
const DELETED_ROWS_BYTES: usize = MAX_BYTES / 8;
/// And over a version that is trimmed, or an entry of a dropped column.
const TRIMMED_BYTES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct ExcerptOptions {
    /// It ends with the partition that takes it to this many entries.
    pub entries: usize,
    /// Values that expired or aged by then are left out, as compaction may have done elsewhere.
    pub expired_by: u32,
    /// If not, it holds only what the disk still does.
    pub may_use_cache: bool,
}

/// A table's entries in a first part of a range, but for those in damaged blocks.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub run: Run,
    /// Where it stops, if that is short of the range's end.
    pub cut: Option<Key>,
    /// If it met damage, the latest timestamp that a tombstone lost there can have.
    pub damage: Option<i64>,
}

impl Engine {
    pub fn excerpt(
        &self,
        generation: Generation,
        range: &KeyRange,
        options: ExcerptOptions,
    ) -> Result<Excerpt> {
        let version = self.version.load_full();
        let access = match options.may_use_cache {
            true => Access::Cached(&self.cache, Wait::Allowed),
            false => Access::Sampled,
        };
        let has_met_damage = Cell::new(false);
        let counts = |block: &Result<_>| {
            let is_damaged = block.as_ref().is_err_and(StorageError::is_damage);
            has_met_damage.update(|has| has || is_damaged);
            !is_damaged
        };
        let table = TableSources { version: &version, generation, focus: None, access };
        let sound = |range, wanted: &dyn Fn(&Layer) -> bool| {
            let sources = table.scan(range, wanted).map(|blocks| blocks.filter(counts));
            Merge::new(sources, range, Direction::Forward)
        };
        let expired_by = options.expired_by.min(self.platform.clock.unix_seconds());
        let retention = self.retention.load_full();
        let Layout { families, dropped, .. } = retention.layout(generation);
        let mut trim = Trim::new(families, expired_by);
        // A version is judged by the newer ones, wherever the excerpt starts.
        let newer = qualifier_start(&range.start)
            .map(|(start, family)| (KeyRange { start, end: range.start.clone() }, family));
        if let Some((newer, family)) = &newer {
            let mut merge = sound(newer, &|layer| layer.bears_on_older(*family, families));
            while let Some(entry) = merge.next_entry()?.filter(|_| !trim.is_exhausted()) {
                trim.shares(&entry);
            }
        }

        let mut merge = sound(range, &|_| true);
        let reclaim = Reclaim { expired_by, horizon: 0, oldest_elsewhere: i64::MIN };
        let (mut run, mut buffer, mut cut) = (RunBuilder::default(), Vec::new(), None);
        let (mut entries, mut passed_bytes, mut last_key) = (0, 0, range.start.clone());
        let mut undropped = Vec::new();
        while let Some(entry) = merge.next_entry()? {
            let (token, is_full) = (token_of(entry.key), run.size() + passed_bytes >= MAX_BYTES);
            cut = if token != token_of(&last_key) && (is_full || entries >= options.entries) {
                Some(Key::token(token))
            } else {
                (is_full && *entry.key != *last_key).then(|| entry.key.into())
            };
            if cut.is_some() {
                break;
            }
            (entries, last_key) = (entries + 1, entry.key.into());
            let Some(entry) = dropped.apply(entry, &mut undropped).filter(|it| trim.shares(it))
            else {
                passed_bytes += TRIMMED_BYTES;
                continue;
            };
            match reclaim.apply(entry, &mut buffer) {
                Some(entry) => run.push(entry),
                None => passed_bytes += DELETED_ROWS_BYTES,
            }
        }
        let files = version.layers(generation).iter().flat_map(|layer| &layer.files);
        let damaged = files.filter(|file| file.is_damaged()).map(|file| newest_tombstone(file));
        Ok(Excerpt {
            run: run.split_before(cut.as_ref().unwrap_or(&range.end)),
            cut: cut.filter(|cut| *cut < range.end),
            damage: has_met_damage.get().then(|| damaged.fold(i64::MIN, i64::max)),
        })
    }
}

fn newest_tombstone(file: &SsTable) -> i64 {
    if file.info.contents.is_mortal { file.info.contents.newest } else { i64::MIN }
}
