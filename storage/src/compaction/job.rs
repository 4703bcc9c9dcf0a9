//! One compaction, which goes round the ring an output file at a time.
//!
//! Each step's output takes the place of its inputs up to the token that it reached. So a
//! compaction needs only a few files' worth of free disk, and a crash loses at most a step.

use std::sync::atomic::Ordering;

use quoit_model::data::{Direction, Merge};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, Token};

use super::reclaimer::Reclaimer;
use crate::engine::Engine;
use crate::error::Result;
use crate::output::{Output, Written};
use crate::sstable::Access;
use crate::tree::{Layer, Tree};
use crate::version::Version;

pub struct Compaction {
    inputs: Vec<u64>,
    output: Option<u64>,
    /// The first token not yet merged, or `None` when all are.
    next_token: Option<Token>,
    pub input_bytes: u64,
    /// An estimate, from how far round the ring it is.
    pub done_bytes: u64,
}

impl Compaction {
    pub fn new<'a>(inputs: impl Iterator<Item = &'a Layer> + Clone) -> Self {
        Self {
            inputs: inputs.clone().map(|layer| layer.id).collect(),
            output: None,
            next_token: Some(Token::MIN),
            input_bytes: inputs.map(Layer::size).sum(),
            done_bytes: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.next_token.is_none()
    }

    pub fn uses(&self, layer: u64) -> bool {
        self.inputs.contains(&layer) || self.output == Some(layer)
    }

    /// Writes the next file of each group that has anything left there.
    pub fn step(
        &mut self,
        engine: &Engine,
        version: &Version,
        generation: Generation,
    ) -> Result<Step> {
        let range = KeyRange::tokens(self.next_token.unwrap_or(Token::MAX), Token::MAX);
        let inputs =
            version.layers(generation).iter().filter(|layer| self.inputs.contains(&layer.id));
        let sources = inputs.clone().map(|layer| layer.scan(&range, Access::Streamed));
        let mut merge = Merge::new(sources, &range, Direction::Forward);
        let retention = engine.retention.load_full();
        let layout = retention.layout(generation);
        let mut reclaimer = Reclaimer::new(engine, version, generation, &self.inputs);
        let now = engine.platform.clock.unix_seconds();
        let (mut trim, mut undropped) = (reclaimer.trim(layout), Vec::new());

        let (mut output, mut next_token, mut buffer) =
            (Output::new(engine, layout), None, Vec::new());
        while let Some(entry) = merge.next_entry()? {
            let token = token_of(entry.key);
            if output.ends_before(token) {
                next_token = Some(token);
                break;
            }
            let Some(entry) = layout.dropped.apply(entry, &mut undropped) else { continue };
            let is_tombstone = || !entry.is_mark() && entry.row().is_none_or(|it| !it.is_live(now));
            match trim.reclaim(entry, &reclaimer.at(token)?, &mut buffer) {
                Some(entry) => output.push(entry)?,
                None => _ = engine.purged.fetch_add(is_tombstone().into(), Ordering::Relaxed),
            }
        }
        let written = output.finish()?;

        let files = inputs.flat_map(|layer| &layer.files);
        let left: u64 =
            files.map(|file| next_token.map_or(0, |token| file.info.bytes_from(token))).sum();
        self.done_bytes = self.input_bytes.saturating_sub(left);
        self.output = self.output.or(written.first().map(|it| it.file.info.number));
        self.next_token = next_token;
        Ok(Step {
            inputs: self.inputs.clone(),
            below: next_token,
            output: self.output.map(|layer| (layer, written)),
        })
    }
}

/// What one step changes in its table's files.
pub struct Step {
    inputs: Vec<u64>,
    below: Option<Token>,
    output: Option<(u64, Vec<Written>)>,
}

impl Step {
    pub fn apply(&self, tree: &mut Tree) {
        tree.release(&self.inputs, self.below);
        if let Some((layer, files)) = &self.output {
            files.iter().for_each(|file| tree.append(*layer, file.clone()));
        }
    }
}
