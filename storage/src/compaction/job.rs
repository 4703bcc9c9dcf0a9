//! One compaction, which goes round the ring an output file at a time.
//!
//! Each step publishes its output and releases the inputs that it has passed, so a compaction
//! needs only a few files' worth of free disk, and a crash loses at most a step. Until then some
//! rows are in both an input and the output, which the merge does not mind.

use std::sync::Arc;

use quoit_model::data::{Direction, Entry, Item, Merge};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, Token};

use crate::engine::Engine;
use crate::error::Result;
use crate::sstable::{Access, SsTable};
use crate::tree::Tree;

/// An expired value is kept this much longer, for readers whose clocks are behind this one.
const CLOCK_SKEW_SECONDS: u32 = 60;

pub struct Compaction {
    pub generation: Generation,
    inputs: Vec<u64>,
    output: Option<u64>,
    /// The first token not yet merged, or `None` when all are.
    next_token: Option<Token>,
}

impl Compaction {
    pub fn new(generation: Generation, inputs: Vec<u64>) -> Self {
        Self { generation, inputs, output: None, next_token: Some(Token::MIN) }
    }

    pub fn is_done(&self) -> bool {
        self.next_token.is_none()
    }

    pub fn uses(&self, layer: u64) -> bool {
        self.inputs.contains(&layer) || self.output == Some(layer)
    }

    pub fn step(&mut self, engine: &Engine) -> Result<()> {
        let tree = engine.version.load().trees.get(&self.generation).cloned();
        let (Some(tree), Some(from)) = (tree, self.next_token) else {
            self.next_token = None;
            return Ok(());
        };
        let (file, next_token) = self.merge_one_file(engine, &tree, from)?;
        self.output = self.output.or(file.as_ref().map(|file| file.info.number));
        engine.change_files(None, |trees| {
            let tree = Arc::make_mut(trees.entry(self.generation).or_default());
            for input in tree.layers.iter_mut().filter(|layer| self.inputs.contains(&layer.id)) {
                input
                    .files
                    .retain(|file| next_token.is_some_and(|next| next <= file.info.last_token));
            }
            tree.layers.retain(|layer| !layer.files.is_empty());
            if let Some((layer, file)) = self.output.zip(file) {
                tree.append(layer, file);
            }
        })?;
        self.next_token = next_token;
        Ok(())
    }

    /// Returns the file, unless nothing was left to write, and the first token that it left out.
    fn merge_one_file(
        &self,
        engine: &Engine,
        tree: &Tree,
        from: Token,
    ) -> Result<(Option<Arc<SsTable>>, Option<Token>)> {
        let range = KeyRange::tokens(from, Token::MAX);
        let inputs = tree.layers.iter().filter(|layer| self.inputs.contains(&layer.id));
        let sources =
            inputs.map(|layer| layer.blocks(&range, Direction::Forward, Access::Streamed));
        let mut merge = Merge::new(sources, &range, Direction::Forward);
        let now = engine.clock.unix_seconds().saturating_sub(CLOCK_SKEW_SECONDS);

        let (mut output, mut next_token, mut expired_row) = (None, None, Vec::new());
        while let Some(entry) = merge.next_entry()? {
            let token = token_of(entry.key);
            if output.as_ref().is_some_and(|output| engine.ends_file(output, token)) {
                next_token = Some(token);
                break;
            }
            let item =
                entry.row().map_or(entry.item, |row| Item::Row(row.expire(now, &mut expired_row)));
            engine.write_entry(&mut output, Entry { item, ..entry })?;
        }
        Ok((output.map(|output| engine.finish_sstable(output)).transpose()?, next_token))
    }
}
