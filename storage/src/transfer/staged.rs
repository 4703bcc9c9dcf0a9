//! Files that have all arrived and been checked, and are not yet part of their table.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use quoit_model::Generation;
use quoit_model::data::{Answer, ReadRequest};

use super::ingest::{Ingest, State};
use crate::Storage;
use crate::compaction::Errand;
use crate::engine::Engine;
use crate::error::Result;
use crate::memtable::Memtable;
use crate::sstable::Access;
use crate::tree::Tree;
use crate::version::{Trees, Version};

pub struct Staged {
    ingest: Ingest,
    /// These files, and nothing else.
    version: Version,
}

impl Storage {
    /// Whether a [`Staged`] of a table exists, or is being adopted.
    pub fn has_staged(&self, generation: Generation) -> bool {
        self.engine.ingests.has_staged(generation)
    }
}

impl Staged {
    pub(super) fn new(ingest: Ingest) -> Self {
        let (mut tree, mut last) = (Tree::default(), None);
        for file in &ingest.0.files {
            let State::Checked(Some(written)) = &*file.state.lock() else { continue };
            let id = last
                .filter(|&(source, id)| {
                    source == file.described.layer
                        && tree.has_gap(id, &written.group, &written.file)
                })
                .map_or(written.file.info.number, |(_, id)| id);
            tree.insert(id, written.clone());
            last = Some((file.described.layer, id));
        }
        let version = Version {
            active: Arc::new(Memtable::new(0)),
            frozen: None,
            trees: Trees::unit(ingest.0.generation, Arc::new(tree)),
            file_bytes: 0,
            compaction_room: 0,
        };
        ingest.0.progress.staged.fetch_add(1, Ordering::SeqCst);
        Self { ingest, version }
    }

    pub fn generation(&self) -> Generation {
        self.ingest.0.generation
    }

    /// Reads the staged rows alone. It waits for the disk.
    pub fn read(&self, request: &ReadRequest) -> Result<Answer> {
        let clock = || self.ingest.0.engine.platform.clock.unix_seconds();
        self.version.read(request, clock, Access::Sampled)
    }

    /// Makes all of the files part of the table, durably and at one moment. If that leaves reads
    /// with too many layers to look in, it then waits for compaction.
    pub async fn adopt(self) -> Result<()> {
        let engine = self.ingest.0.engine.clone();
        engine.run_errand(Errand::Adopt(self)).await
    }

    /// The compactor's part. The layers that it is `merging` take in no files.
    pub(crate) fn enter(self, engine: &Engine, is_merging: impl Fn(u64) -> bool) -> Result<()> {
        // Even after an error, the manifest may list them.
        let take = |state: &mut State| std::mem::replace(state, State::Checked(None));
        let states =
            Vec::from_iter(self.ingest.0.files.iter().map(|it| take(&mut it.state.lock())));
        if !states.iter().any(|it| matches!(it, State::Checked(Some(_)))) {
            return Ok(());
        }
        engine.change_files(None, |trees| {
            let tree = Arc::make_mut(trees.entry(self.generation()).or_default());
            tree.adopt(self.version.layers(self.generation()), is_merging);
        })
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.ingest.0.progress.staged.fetch_sub(1, Ordering::SeqCst);
    }
}
