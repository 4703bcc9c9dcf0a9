//! Removing token ranges. All layers lose them at one moment, so no crash can leave a row without
//! the tombstone that covered it.

use quoit_model::Generation;
use quoit_model::data::{Direction, Merge};
use quoit_model::key::KeyRange;

use crate::compaction::Errand;
use crate::engine::Engine;
use crate::error::Result;
use crate::sources::TableSources;
use crate::sstable::Access;
use crate::{Storage, TokenRanges};

impl Storage {
    /// Removes all that has been written to `ranges` of some trees, and returns once the space is
    /// back. Only a damaged file keeps its space, until it is mended.
    pub async fn drop_ranges(&self, trees: &[Generation], ranges: &TokenRanges) -> Result<()> {
        // Afterwards no log segment that would be replayed has anything in the ranges.
        self.flush_ranges(trees, ranges).await?;
        self.engine.run_errand(Errand::Drop { trees: trees.into(), ranges: ranges.clone() }).await
    }

    /// Whether a tree has any entry in `ranges`, a tombstone included, or damage that may hide one.
    pub async fn holds_any(&self, generation: Generation, ranges: &TokenRanges) -> Result<bool> {
        _ = self.sync().await;
        let ranges = ranges.clone();
        match self.engine.blocking(move |engine| engine.holds_any(generation, &ranges)).await {
            Err(error) if error.is_damage() => Ok(true),
            outcome => outcome,
        }
    }
}

impl Engine {
    fn holds_any(&self, generation: Generation, ranges: &TokenRanges) -> Result<bool> {
        let version = &self.version.load_full();
        let table = TableSources { version, generation, focus: None, access: Access::Sampled };
        for range in ranges.iter().map(|it| KeyRange::tokens(*it.start(), *it.end())) {
            let mut merge = Merge::new(table.scan(&range, |_| true), &range, Direction::Forward);
            if merge.next_entry()?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
