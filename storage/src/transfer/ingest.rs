//! Receiving files. Until they are adopted the manifest does not list them, so a crash leaves none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use quoit_model::Generation;
use quoit_platform::File;

use super::{Description, ExportedFile, Staged};
use crate::directory::FileKind;
use crate::engine::Engine;
use crate::error::{AtPath, Result, StorageError};
use crate::output::Written;
use crate::sstable::{Cutting, FileInfo, SYNC_BYTES, SsTable};
use crate::{Storage, TokenRanges};

/// How far incoming files are trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrutiny {
    /// For a peer's: the checksums, and the indexes.
    Checksums,
    /// For a backup's: every entry that is kept, too.
    Everything,
}

/// Dropping the last clone removes the files that have not been adopted.
#[derive(Clone)]
pub struct Ingest(pub(super) Arc<Staging>);

pub(super) struct Staging {
    pub engine: Arc<Engine>,
    pub generation: Generation,
    pub files: Vec<Incoming>,
    pub progress: Arc<Progress>,
    scrutiny: Scrutiny,
}

pub(super) struct Incoming {
    pub described: ExportedFile,
    wanted: TokenRanges,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) enum State {
    #[default]
    Awaited,
    Arriving {
        number: u64,
        file: Arc<dyn File>,
        unsynced: u64,
    },
    /// With what it has in the ranges, if anything.
    Checked(Option<Written>),
}

/// What others need to know of an open ingest.
#[derive(Default)]
pub(super) struct Progress {
    /// The disk that it has been promised, and has not yet taken.
    promised: AtomicU64,
    /// How many [`Staged`] there are of it.
    pub staged: AtomicU64,
}

#[derive(Default)]
pub struct Ingests {
    open: Mutex<Vec<(Generation, Arc<Progress>)>>,
    refused: Mutex<Option<(Generation, u64)>>,
}

impl Ingests {
    pub fn has_open(&self, generation: Generation) -> bool {
        self.open.lock().iter().any(|it| it.0 == generation)
    }

    pub fn has_staged(&self, generation: Generation) -> bool {
        self.open
            .lock()
            .iter()
            .any(|it| it.0 == generation && it.1.staged.load(Ordering::SeqCst) > 0)
    }
}

impl Storage {
    /// Prepares to add to a table what some files hold in `ranges`, if there is room for that.
    pub fn ingest(
        &self,
        generation: Generation,
        ranges: TokenRanges,
        description: Description,
        scrutiny: Scrutiny,
    ) -> Result<Ingest> {
        if description.files.iter().any(|file| file.info.tokens().is_empty()) {
            return Err(StorageError::BadTransfer("a file's first token is past its last"));
        }
        let files = Vec::from_iter(description.files.into_iter().map(|described| {
            let wanted = described.counted_in(&ranges);
            let state = if wanted.is_empty() { State::Checked(None) } else { State::Awaited };
            Incoming { described, wanted, state: state.into() }
        }));
        let (engine, needed) = (self.engine.clone(), room_for(&files, scrutiny));
        let progress = Arc::new(Progress { promised: needed.into(), ..Progress::default() });
        let mut open = self.engine.ingests.open.lock();
        let promised = open.iter().map(|it| it.1.promised.load(Ordering::Relaxed)).sum::<u64>();
        let spare = engine.spare_bytes()?.saturating_sub(promised);
        if needed > spare {
            *engine.ingests.refused.lock() = Some((generation, needed.saturating_add(promised)));
            return Err(StorageError::NoRoom { needed, spare });
        }
        open.push((generation, progress.clone()));
        Ok(Ingest(Arc::new(Staging { engine, generation, files, progress, scrutiny })))
    }

    /// The last ingest that lacked room since this was last called: its table, and how much
    /// [`Self::check_room`] must allow for it.
    pub fn take_refused_ingest(&self) -> Option<(Generation, u64)> {
        self.engine.ingests.refused.lock().take()
    }
}

/// What will be kept, and one file for each layer: to cut it, and later to compact it.
fn room_for(files: &[Incoming], scrutiny: Scrutiny) -> u64 {
    let (mut kept, mut largest) = (0.0, BTreeMap::new());
    for Incoming { described, wanted, .. } in files.iter().filter(|it| !it.wanted.is_empty()) {
        // A peer sends only what is wanted, so its files have gaps.
        let is_cut = scrutiny == Scrutiny::Checksums;
        let share = if is_cut { 1.0 } else { wanted.share_of(&described.info.tokens()) };
        kept += described.size() as f64 * share;
        let size = largest.entry(described.layer).or_insert(0);
        *size = described.size().max(*size);
    }
    (kept + largest.values().map(|&size| size as f64).sum::<f64>()) as u64
}

impl Ingest {
    /// Whether one of the description's files may have anything in the ranges.
    pub fn wants(&self, file: usize) -> bool {
        self.0.files.get(file).is_some_and(|it| !it.wanted.is_empty())
    }

    /// Stores some bytes of a file, in any order. After an error the file must be sent afresh.
    pub async fn write(&self, file: usize, offset: u64, bytes: Bytes) -> Result<()> {
        self.with(file, move |staging, file, state| staging.write(file, state, offset, &bytes))
            .await
    }

    /// Syncs and checks a file that is all written, and cuts it to the ranges.
    pub async fn check(&self, file: usize) -> Result<()> {
        self.with(file, Staging::check).await
    }

    /// Checks the files that have not been.
    pub async fn finish(self) -> Result<Staged> {
        for file in 0..self.0.files.len() {
            self.check(file).await?;
        }
        Ok(Staged::new(self))
    }

    async fn with(
        &self,
        index: usize,
        work: impl FnOnce(&Staging, &Incoming, &mut State) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let staging = self.0.clone();
        let work = move |_: &Engine| {
            let file = staging.files.get(index);
            let file = file.ok_or(StorageError::BadTransfer("there is no such file"))?;
            let mut state = file.state.lock();
            let outcome = work(&staging, file, &mut state);
            // A sync that has failed would seem to succeed the next time.
            if outcome.is_err() && matches!(*state, State::Arriving { .. }) {
                staging.discard(&mut state);
            }
            outcome
        };
        self.0.engine.blocking(work).await
    }
}

impl Staging {
    fn write(&self, to: &Incoming, state: &mut State, offset: u64, bytes: &[u8]) -> Result<()> {
        let (directory, length) = (&self.engine.directory, bytes.len() as u64);
        if offset.saturating_add(length) > to.described.size() {
            return Err(StorageError::BadTransfer("a file is longer than its description says"));
        }
        self.engine.check_room(length)?;
        if matches!(state, State::Awaited) {
            let number = self.engine.new_file_number();
            let path = directory.path_of(FileKind::SsTable, number);
            let file = directory.files.create(&path).at(&path)?;
            *state = State::Arriving { number, file, unsynced: 0 };
        }
        let State::Arriving { number, file, unsynced } = state else {
            return Err(StorageError::BadTransfer("no more of that file is wanted"));
        };
        let path = directory.path_of(FileKind::SsTable, *number);
        file.write_at(bytes, offset).at(&path)?;
        let less = |promised: u64| Some(promised.saturating_sub(length));
        _ = self.progress.promised.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less);
        *unsynced += length;
        if *unsynced >= SYNC_BYTES {
            *unsynced = 0;
            file.sync().at(&path)?;
        }
        Ok(())
    }

    fn check(&self, incoming: &Incoming, state: &mut State) -> Result<()> {
        let (engine, Incoming { described, wanted, .. }) = (&self.engine, incoming);
        let (number, file) = match state {
            State::Checked(_) => return Ok(()),
            State::Awaited => return Err(StorageError::BadTransfer("a file has not been sent")),
            State::Arriving { number, file, .. } => (*number, file.clone()),
        };
        let path = engine.directory.path_of(FileKind::SsTable, number);
        if file.size().at(&path)? != described.size() {
            return Err(StorageError::BadTransfer("a file is shorter than its description says"));
        }
        let info = FileInfo { number, id: engine.new_file_id(), ..described.info };
        let whole = Arc::new(SsTable::open(&engine.directory, info)?);
        whole.check_pages(&TokenRanges::all())?;

        let (group, mut families) = (described.group.clone(), described.families.clone());
        let Some(cutting) = Cutting::of(&whole, wanted, group.compression, engine.new_file_id())?
        else {
            self.discard(state);
            *state = State::Checked(None);
            return Ok(());
        };
        let mut kept = if cutting.is_whole() {
            file.sync().at(&path).map(|()| SsTable::clone(&whole))?
        } else {
            engine.check_room(cutting.info.size)?;
            let cut = engine.write_cutting(&cutting)?;
            self.discard(state);
            *state = State::Arriving { number: cut.info.number, file, unsynced: 0 };
            cut
        };
        if self.scrutiny == Scrutiny::Everything {
            (kept.info.contents, families) = kept.check_entries()?;
        }
        *state = State::Checked(Some(Written { group, families, file: Arc::new(kept) }));
        Ok(())
    }

    fn discard(&self, state: &mut State) {
        let number = match std::mem::take(state) {
            State::Arriving { number, .. } => number,
            State::Checked(Some(written)) => written.file.info.number,
            State::Awaited | State::Checked(None) => return,
        };
        self.engine.discard_unless_stopped(number);
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.files.iter().for_each(|file| self.discard(&mut file.state.lock()));
        self.engine.ingests.open.lock().retain(|it| !Arc::ptr_eq(&it.1, &self.progress));
    }
}
