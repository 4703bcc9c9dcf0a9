//! Adopting files and dropping ranges. The compactor does both between two steps, so that no merge
//! is ever saved that was made without knowing of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::channel::oneshot;
use quoit_model::Generation;
use tokio::time::Instant;

use super::schedule::{PAUSE_AFTER_FAILURE, answer};
use super::{Compactor, MAX_BATCH, Waiter};
use crate::directory::FileKind;
use crate::engine::Engine;
use crate::error::{Result, StorageError};
use crate::sstable::{Cutting, SsTable};
use crate::tree::Layer;
use crate::version::Version;
use crate::{Staged, TokenRanges};

/// An adoption is not over while its table has more layers than this, and they are being merged.
const MAX_LAYERS: usize = 32;

pub enum Errand {
    Adopt(Staged),
    Drop { trees: Vec<Generation>, ranges: TokenRanges },
}

/// What the sender of an errand waits for, once the manifest has it.
pub enum Aftermath {
    FewLayers(Generation),
    SpaceBack(Vec<Generation>),
}

/// What is left of a file without its dropped ranges.
pub struct Remainder {
    pub generation: Generation,
    pub of: u64,
    pub file: Option<Arc<SsTable>>,
}

impl Engine {
    pub async fn run_errand(&self, errand: Errand) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        {
            let mut errands = self.errands.lock();
            self.check_running()?;
            errands.push((errand, done));
        }
        self.compaction_wanted.notify_one();
        outcome.await.unwrap_or(Err(StorageError::Stopping))
    }

    pub fn take_errands(&self) -> Vec<(Errand, Waiter)> {
        std::mem::take(&mut self.errands.lock())
    }
}

impl Compactor {
    pub(super) fn run_errands(&mut self) {
        for (errand, waiter) in self.engine.take_errands() {
            // Its sender may since have asked for the opposite.
            if waiter.is_canceled() {
                continue;
            }
            let outcome = match errand {
                Errand::Adopt(staged) => self.adopt(staged),
                Errand::Drop { trees, ranges } => self.hide(trees, &ranges),
            };
            match outcome {
                Ok(aftermath) => self.waiting.push((aftermath, waiter)),
                Err(error) => answer([waiter], Err(error)),
            }
        }
    }

    fn adopt(&self, staged: Staged) -> Result<Aftermath> {
        let generation = staged.generation();
        let running = self.schedules.get(&generation).map_or(&[][..], |it| &it.running);
        staged.enter(&self.engine, |layer| running.iter().any(|it| it.compaction.uses(layer)))?;
        Ok(Aftermath::FewLayers(generation))
    }

    fn hide(&mut self, trees: Vec<Generation>, ranges: &TokenRanges) -> Result<Aftermath> {
        let version = self.engine.version.load_full();
        let mut files =
            trees.iter().filter_map(|it| version.trees.get(it)).flat_map(|it| it.files());
        if files.any(|file| ranges.meets(&file.info.tokens())) {
            self.engine.change_files(None, |all| {
                for generation in &trees {
                    all.get_mut(generation)
                        .into_iter()
                        .for_each(|it| Arc::make_mut(it).hide(ranges));
                }
            })?;
        }
        self.cut_failed_at = None;
        Ok(Aftermath::SpaceBack(trees))
    }

    /// Answers the errands that have nothing more to wait for.
    pub(super) fn end_errands(&mut self) {
        let version = self.engine.version.load();
        let is_over = |(aftermath, _): &mut (Aftermath, Waiter)| match aftermath {
            Aftermath::SpaceBack(trees) => {
                trees.iter().all(|&it| uncut_files(&version, it).next().is_none())
            }
            Aftermath::FewLayers(table) => {
                BTreeSet::from_iter(version.layers(*table).iter().map(|it| it.id)).len()
                    <= MAX_LAYERS
                    || self.schedules.get(table).is_none_or(|it| it.running.is_empty())
            }
        };
        answer(self.waiting.extract_if(.., is_over).map(|(_, waiter)| waiter), Ok(()));
    }

    /// Cuts the dropped ranges out of about one file's worth of files, if any have some.
    pub(super) fn cut_dropped(&mut self) -> Result<bool> {
        if self.cut_failed_at.is_some_and(|time| time.elapsed() < PAUSE_AFTER_FAILURE) {
            return Ok(false);
        }
        let version = self.engine.version.load_full();
        let uncut = version.trees.keys().flat_map(|&generation| {
            uncut_files(&version, generation).map(move |(layer, file)| (generation, layer, file))
        });
        let (mut budget, mut did_work) = (self.engine.config.file_bytes / 2, false);
        for (generation, layer, file) in uncut.take(MAX_BATCH) {
            did_work = true;
            match self.cut(layer, file) {
                Ok(rest) => {
                    self.remainders.push(Remainder { generation, of: file.info.number, file: rest })
                }
                Err(error) if error.is_damage() && file.is_damaged() => {}
                Err(error) => {
                    self.engine.check_running()?;
                    tracing::error!("the space of dropped ranges is not yet free: {error}");
                    let failed =
                        self.waiting.extract_if(.., |it| matches!(it.0, Aftermath::SpaceBack(_)));
                    answer(failed.map(|(_, waiter)| waiter), Err(error));
                    self.cut_failed_at = Some(Instant::now());
                    break;
                }
            }
            let Some(left) = budget.checked_sub(file.info.size) else { break };
            budget = left;
        }
        Ok(did_work)
    }

    /// The file that one was cut from may have gone meanwhile, with its table or to be mended.
    pub(super) fn discard_unused_remainders(&mut self) {
        let version = self.engine.version.load();
        for Remainder { generation, of, file } in self.remainders.drain(..) {
            let mut live = version.layers(generation).iter().flat_map(|layer| &layer.files);
            let new = file.map(|file| file.info.number).filter(|&number| number != of);
            if let Some(number) = new.filter(|&new| !live.any(|file| file.info.number == new)) {
                self.engine.directory.discard(FileKind::SsTable, number);
            }
        }
    }

    fn cut(&self, layer: &Layer, file: &Arc<SsTable>) -> Result<Option<Arc<SsTable>>> {
        let (kept, id) = (layer.counted_in(file, &TokenRanges::all()), self.engine.new_file_id());
        let rest = match Cutting::of(file, &kept, layer.group.compression, id)? {
            None => return Ok(None),
            Some(cutting) if cutting.is_whole() => file.hiding(TokenRanges::default()),
            Some(cutting) => self.engine.write_cutting(&cutting)?,
        };
        Ok(Some(Arc::new(rest)))
    }
}

fn uncut_files(
    version: &Version,
    generation: Generation,
) -> impl Iterator<Item = (&Layer, &Arc<SsTable>)> {
    let layers = version.layers(generation).iter();
    let files = layers.flat_map(Layer::with_each_file);
    files.filter(|(_, file)| !file.dropped.is_empty() && !file.is_damaged())
}
