//! Finding what a damaged file has lost, and replacing it with the rest of itself.

use std::path::Path;
use std::sync::Arc;

use quoit_model::Generation;
use quoit_model::data::{Block, Direction};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::Compression;

use crate::Layout;
use crate::directory::FileKind;
use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::output::Output;
use crate::sstable::{Access, SsTable};
use crate::version::Trees;

/// One of a table's files.
#[derive(Clone)]
pub struct TableFile {
    pub generation: Generation,
    pub(crate) file: Arc<SsTable>,
    pub(crate) compression: Option<Compression>,
}

impl TableFile {
    /// Later files have higher numbers.
    pub fn number(&self) -> u64 {
        self.file.info.number
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn size(&self) -> u64 {
        self.file.info.size
    }

    /// The latest timestamp of anything in it.
    pub fn newest_timestamp(&self) -> i64 {
        self.file.info.contents.newest
    }

    /// Whether a read has met damage in it.
    pub fn is_damaged(&self) -> bool {
        self.file.is_damaged()
    }

    /// Reads and checks every page. It waits for the disk.
    pub fn verify(&self) -> Result<()> {
        self.file.verify()
    }

    /// Ranges that include every key that can no longer be read. It waits for the disk.
    pub fn lost_ranges(&self) -> Result<Vec<KeyRange>> {
        self.salvage(|_| Ok(()))
    }

    /// Gives `keep` each block that is sound, and returns the ranges between which are not.
    fn salvage(&self, mut keep: impl FnMut(&Block) -> Result<()>) -> Result<Vec<KeyRange>> {
        let whole = KeyRange::tokens(self.file.info.first_token, self.file.info.last_token);
        let everything = KeyRange::all();
        let mut blocks = self.file.blocks(&everything, Direction::Forward, Access::Sampled);
        let (mut lost, mut reached, mut is_in_gap) = (Vec::new(), whole.start, false);
        while let Some(block) = blocks.next_in(&everything).transpose() {
            if block.as_ref().is_err_and(StorageError::is_damage) {
                is_in_gap = true;
                continue;
            }
            let block = block?;
            let (Some(first), Some(last)) = (block.entries().next(), block.entries().next_back())
            else {
                continue;
            };
            if std::mem::take(&mut is_in_gap) {
                lost.push(KeyRange { start: reached, end: first.key.into() });
            }
            reached = Key::from(last.key);
            keep(&block)?;
        }
        lost.extend(is_in_gap.then_some(KeyRange { start: reached, end: whole.end }));
        Ok(lost)
    }
}

impl Engine {
    /// Returns false, and changes nothing, unless `mended` is just what the file has lost.
    pub fn replace_damaged(&self, damaged: &TableFile, mended: &[KeyRange]) -> Result<bool> {
        let layout = Layout::default();
        let mut output = Output::new(self, &layout).compressing(damaged.compression);
        let lost = damaged.salvage(|block| block.entries().try_for_each(|it| output.push(it)))?;
        if lost != mended {
            return Ok(false);
        }
        let mut rest = output.finish()?.pop().map(|written| written.file);
        // Ranges may have been dropped from it since it was read.
        let mut in_place_of = |old: &SsTable| {
            rest.take().map(|rest| Arc::new(rest.hiding(old.dropped.within(&rest.info.tokens()))))
        };
        let replace = |trees: &mut Trees| {
            if let Some(tree) = trees.get_mut(&damaged.generation) {
                Arc::make_mut(tree).replace(damaged.number(), &mut in_place_of);
            }
        };
        self.change_files(None, replace)?;
        // The damaged file had gone already.
        rest.inspect(|unused| self.directory.discard(FileKind::SsTable, unused.info.number));
        self.compaction_wanted.notify_one();
        Ok(true)
    }
}
