//! Which compactions take their next step now. On a large machine several do so side by side, so
//! that a table's tiers, and different tables, do not share one core.

use quoit_model::Generation;
use quoit_platform::Lane;

use super::MAX_BATCH;
use super::job::{Compaction, Step};
use crate::engine::Engine;
use crate::error::Result;
use crate::version::Version;

pub struct Turn<'a> {
    generation: Generation,
    /// Among those of its table.
    index: usize,
    compaction: &'a mut Compaction,
    step: Option<Result<Step>>,
}

impl<'a> Turn<'a> {
    pub fn new(generation: Generation, index: usize, compaction: &'a mut Compaction) -> Self {
        Self { generation, index, compaction, step: None }
    }
}

/// The smallest go first, so that flushes do not pile up behind a long one. A lane does about a
/// file's worth of work, and stops at a failure.
pub fn take_turns(
    engine: &Engine,
    version: &Version,
    mut turns: Vec<Turn<'_>>,
) -> Result<Vec<(Generation, usize, Result<Step>)>> {
    turns.sort_by_key(|turn| turn.compaction.input_bytes);
    turns.truncate(MAX_BATCH);
    let mut bytes = 0;
    let fills_lane = |turn: &Turn| {
        bytes += turn.compaction.input_bytes;
        let is_full = bytes > engine.config.file_bytes / 2;
        bytes = if is_full { 0 } else { bytes };
        is_full
    };
    let lanes = turns.split_inclusive_mut(fills_lane).take(width(engine)?).map(|lane| {
        Box::new(move || {
            for Turn { generation, compaction, step, .. } in lane {
                if step.insert(compaction.step(engine, version, *generation)).is_err() {
                    return;
                }
            }
        }) as Lane
    });
    engine.platform.background.run_lanes(lanes.collect());
    Ok(turns.into_iter().filter_map(|it| Some((it.generation, it.index, it.step?))).collect())
}

/// Each lane past the first needs disk for a file of its own, and a few MiB of buffers.
fn width(engine: &Engine) -> Result<usize> {
    let file_bytes = engine.config.file_bytes.max(1);
    let room = engine.spare_bytes()?.min(2 * engine.config.memtable_bytes as u64);
    Ok(engine.platform.background.lanes().min(1 + (room / file_bytes) as usize))
}
