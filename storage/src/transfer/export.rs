//! A table's files as they were at one moment, to be read from elsewhere.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use quoit_model::Generation;
use tokio::time::Instant;

use super::{Description, ExportedFile};
use crate::engine::{Engine, file_numbers};
use crate::error::{Result, StorageError};
use crate::sstable::Cutting;
use crate::tree::Layer;
use crate::{Storage, TokenRanges};

/// A file that compaction has replaced takes its space for as long as it is pinned.
const MAX_IDLE: Duration = Duration::from_secs(600);

/// What becomes of a file that has more than the ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Only the ranges travel.
    Exact,
    /// It travels as it is, under its own id, and the receiver cuts it.
    WholeFiles,
}

/// The files stay pinned until the last clone is dropped, or the export lapses.
#[derive(Clone)]
pub struct Export {
    engine: Arc<Engine>,
    description: Arc<Description>,
    pin: Arc<Mutex<Option<Pin>>>,
}

struct Pin {
    files: Vec<Arc<Pinned>>,
    used_at: Instant,
}

struct Pinned {
    cutting: Cutting,
    /// Those of the source's tokens that travel.
    sent: TokenRanges,
}

#[derive(Default)]
pub struct Pins(Mutex<Vec<Weak<Mutex<Option<Pin>>>>>);

impl Storage {
    /// Pins all that has been written to `ranges` of a table, flushing if need be.
    pub async fn export(
        &self,
        generation: Generation,
        ranges: &TokenRanges,
        cut: Cut,
    ) -> Result<Export> {
        self.flush_ranges(&[generation], ranges).await?;
        let ranges = ranges.clone();
        let files = self.engine.blocking(move |it| it.pin_files(generation, &ranges, cut)).await?;
        let (described, files) = files.into_iter().unzip();
        let pin = Arc::new(Mutex::new(Some(Pin { files, used_at: Instant::now() })));
        self.engine.pins.0.lock().push(Arc::downgrade(&pin));
        let description = Arc::new(Description { files: described });
        Ok(Export { engine: self.engine.clone(), description, pin })
    }

    /// About how much of a table's files lies in `ranges`. It reads nothing.
    pub fn bytes_in(&self, generation: Generation, ranges: &TokenRanges) -> u64 {
        let version = self.engine.version.load();
        let layers = version.layers(generation).iter();
        let files = layers.flat_map(Layer::with_each_file);
        files.map(|(layer, file)| file.bytes_in(&layer.counted_in(file, ranges))).sum()
    }
}

impl Export {
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Up to `length` bytes of one of the description's files. They are not checked.
    pub async fn read(&self, file: usize, offset: u64, length: usize) -> Result<Bytes> {
        let file = self.file(file)?;
        self.engine.blocking(move |_| file.cutting.read(offset, length)).await
    }

    /// Checks every checksum of a file. Damage that it meets is then mended, as any other is.
    pub async fn check(&self, file: usize) -> Result<()> {
        let file = self.file(file)?;
        self.engine.blocking(move |_| file.check()).await
    }

    fn file(&self, index: usize) -> Result<Arc<Pinned>> {
        let mut pin = self.pin.lock();
        let pin = pin.as_mut().ok_or(StorageError::Lapsed)?;
        pin.used_at = Instant::now();
        pin.files.get(index).cloned().ok_or(StorageError::BadTransfer("there is no such file"))
    }
}

impl Pinned {
    fn check(&self) -> Result<()> {
        self.cutting.source.check_pages(&self.sent)
    }
}

impl Engine {
    fn pin_files(
        &self,
        generation: Generation,
        ranges: &TokenRanges,
        cut: Cut,
    ) -> Result<Vec<(ExportedFile, Arc<Pinned>)>> {
        let mut layers = self.version.load().layers(generation).to_vec();
        layers.sort_by_key(|layer| layer.id);
        let mut files = Vec::new();
        for (layer, file) in layers.iter().flat_map(Layer::with_each_file) {
            self.check_running()?;
            let counted = layer.counted_in(file, ranges);
            let (cutting, ignored) = match cut {
                _ if counted.is_empty() => continue,
                Cut::Exact => (
                    Cutting::of(file, &counted, layer.group.compression, self.new_file_id())?,
                    TokenRanges::default(),
                ),
                Cut::WholeFiles => (
                    Some(Cutting::whole(file.clone())),
                    counted.complement().within(&file.info.tokens()),
                ),
            };
            let Some(cutting) = cutting else { continue };
            let (group, families) = (layer.group.clone(), layer.families.clone());
            let info = cutting.info;
            let sent = if cutting.is_whole() { TokenRanges::all() } else { counted };
            let pinned = Arc::new(Pinned { cutting, sent });
            if file.is_damaged() {
                pinned.check()?;
            }
            files.push((ExportedFile { layer: layer.id, group, families, info, ignored }, pinned));
        }
        Ok(files)
    }

    /// Ends the exports that nobody reads, and those that take space from a full disk.
    pub fn lapse_pins(&self) {
        let pins = {
            let mut pins = self.pins.0.lock();
            pins.retain(|pin| pin.strong_count() > 0);
            Vec::from_iter(pins.iter().filter_map(Weak::upgrade))
        };
        let is_full =
            !pins.is_empty() && matches!(self.check_room(0), Err(StorageError::DiskFull(_)));
        let live = is_full.then(|| file_numbers(&self.version.load().trees));
        let takes_space = |file: &Arc<Pinned>| {
            live.as_ref().is_some_and(|live| !live.contains(&file.cutting.source.info.number))
        };
        for pin in pins {
            let has_lapsed =
                |it: &mut Pin| it.used_at.elapsed() >= MAX_IDLE || it.files.iter().any(takes_space);
            // Closing a removed file is slow, so that is done outside the lock.
            let lapsed = pin.lock().take_if(has_lapsed);
            drop(lapsed);
        }
    }
}
