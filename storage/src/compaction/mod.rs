//! The compactor: it merges layers, and removes the files of dropped tables.

mod job;
mod strategy;

use std::sync::Arc;

use futures::channel::oneshot;
use quoit_model::Generation;

use crate::engine::{Engine, RETRY_PAUSE};
use crate::error::{Result, StorageError};
use job::Compaction;
use strategy::LayerSize;

/// An operator's request to merge all of a table's layers.
pub struct Demand {
    pub generation: Generation,
    pub done: oneshot::Sender<Result<()>>,
}

struct Running {
    compaction: Compaction,
    input_bytes: u64,
    done: Option<oneshot::Sender<Result<()>>>,
}

pub struct Compactor {
    engine: Arc<Engine>,
    running: Vec<Running>,
}

impl Compactor {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, running: Vec::new() }
    }

    pub async fn run(mut self) {
        while self.engine.check_running().is_ok() {
            match self.step() {
                Ok(true) => self.engine.background.step().await,
                Ok(false) => self.engine.compaction_wanted.notified().await,
                Err(StorageError::Stopping) => {}
                Err(error) => {
                    tracing::error!("a compaction failed, and will be tried again: {error}");
                    self.engine.background.pause(RETRY_PAUSE).await;
                }
            }
        }
        self.engine.demands.lock().clear();
    }

    /// Does one file's worth of work, if there is any.
    fn step(&mut self) -> Result<bool> {
        let live = self.engine.live.load_full();
        if !self.engine.version.load().trees.keys().all(|&generation| live.contains(generation)) {
            self.engine.change_files(None, |_| {})?;
        }
        self.start_demanded();
        self.start_chosen();

        // The smallest goes first, so that flushes do not pile up behind a long compaction.
        let smallest = (0..self.running.len()).min_by_key(|&index| self.running[index].input_bytes);
        let Some(index) = smallest else { return Ok(false) };
        let outcome = self.running[index].compaction.step(&self.engine);
        if (outcome.is_err() || self.running[index].compaction.is_done())
            && let Some(done) = self.running.swap_remove(index).done
        {
            _ = done.send(outcome.clone());
        }
        outcome.map(|()| true)
    }

    fn start_demanded(&mut self) {
        let is_busy = |running: &[Running], demand: &Demand| {
            running
                .iter()
                .any(|it| it.compaction.generation == demand.generation && it.done.is_some())
        };
        let engine = self.engine.clone();
        let mut demands = engine.demands.lock();
        while let Some(index) = demands.iter().position(|demand| !is_busy(&self.running, demand)) {
            let Demand { generation, done } = demands.remove(index);
            // What a compaction has done so far stands, so it can simply be left off.
            self.running.retain(|it| it.compaction.generation != generation);
            self.start(generation, &self.idle_layers(generation), Some(done));
        }
    }

    fn start_chosen(&mut self) {
        for &generation in self.engine.version.load_full().trees.keys() {
            if let Some(tier) = strategy::choose(self.idle_layers(generation)) {
                self.start(generation, &tier, None);
            }
        }
    }

    fn start(
        &mut self,
        generation: Generation,
        inputs: &[LayerSize],
        done: Option<oneshot::Sender<Result<()>>>,
    ) {
        let compaction = Compaction::new(generation, inputs.iter().map(|layer| layer.id).collect());
        let input_bytes = inputs.iter().map(|layer| layer.bytes).sum();
        self.running.push(Running { compaction, input_bytes, done });
    }

    fn idle_layers(&self, generation: Generation) -> Vec<LayerSize> {
        let version = self.engine.version.load();
        let layers = version.trees.get(&generation).into_iter().flat_map(|tree| &tree.layers);
        let idle =
            layers.filter(|layer| !self.running.iter().any(|it| it.compaction.uses(layer.id)));
        idle.map(|layer| LayerSize { id: layer.id, bytes: layer.size() }).collect()
    }
}
