//! Token ranges as files, for moves and backups.
//!
//! An `export` pins a table's files and gives their bytes. An `ingest` stages such bytes, checks
//! them, and has the compactor adopt them. `dropping` ranges takes one change to the manifest,
//! which hides them; the compactor then cuts them out of the files.

mod description;
mod dropping;
mod export;
mod ingest;
mod staged;

pub use description::{Description, ExportedFile};
pub use export::{Cut, Export, Pins};
pub use ingest::{Ingest, Ingests, Scrutiny};
pub use staged::Staged;

use std::sync::Arc;

use quoit_model::Generation;
use quoit_model::key::KeyRange;

use crate::directory::FileKind;
use crate::engine::Engine;
use crate::error::{AtPath, Result};
use crate::sstable::{Cutting, FileInfo, SYNC_BYTES, SsTable};
use crate::{Storage, TokenRanges};

const COPY_BYTES: usize = 1 << 20;

impl Storage {
    /// Returns once all that was written to `ranges` of some trees before the call is in SSTables.
    async fn flush_ranges(&self, trees: &[Generation], ranges: &TokenRanges) -> Result<()> {
        // A log that has failed takes no more writes, so there are none to wait for.
        _ = self.sync().await;
        let is_in_memory = self.engine.version.load().memtables().any(|memtable| {
            let mut ranges = ranges.iter().map(|it| KeyRange::tokens(*it.start(), *it.end()));
            ranges
                .any(|it| trees.iter().any(|&tree| memtable.partitions(tree, &it).next().is_some()))
        });
        if is_in_memory { self.flush().await } else { self.engine.check_running() }
    }
}

impl Engine {
    /// Makes a file of a cutting, and syncs its contents.
    pub fn write_cutting(&self, cutting: &Cutting) -> Result<SsTable> {
        let number = self.new_file_number();
        let path = self.directory.path_of(FileKind::SsTable, number);
        let file = self.directory.files.create(&path).at(&path)?;
        let write = || {
            for offset in (0..cutting.info.size).step_by(COPY_BYTES) {
                self.check_running()?;
                if offset > 0 && offset.is_multiple_of(SYNC_BYTES) {
                    file.sync().at(&path)?;
                }
                file.write_at(&cutting.read(offset, COPY_BYTES)?, offset).at(&path)?;
            }
            file.sync().at(&path)?;
            SsTable::open(&self.directory, FileInfo { number, ..cutting.info })
        };
        write().inspect_err(|_| self.discard_unless_stopped(number))
    }

    /// Once the engine has stopped, the number may be another's. The next start removes the file.
    fn discard_unless_stopped(&self, number: u64) {
        if self.check_running().is_ok() {
            self.directory.discard(FileKind::SsTable, number);
        }
    }

    /// Runs `work` where it may wait for the disk.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let engine = self.clone();
        self.platform.blocking(move || engine.check_running().and_then(|()| work(&engine))).await
    }
}
