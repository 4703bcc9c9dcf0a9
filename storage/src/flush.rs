//! The flusher: it writes the frozen memtable to one new layer for each table, or each of its groups.
//!
//! All tables are flushed together. So one replay floor serves them all, and a quiet table cannot
//! keep alive a segment that holds another's deleted rows.

use std::sync::Arc;

use quoit_model::data::{Direction, Run};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, Token};
use quoit_platform::Lane;
use tokio::sync::watch;

use crate::engine::{Engine, RETRY_PAUSE};
use crate::error::{Result, StorageError};
use crate::memtable::Memtable;
use crate::output::{Output, Written};

/// Sets how many partitions are worth a lane: 32,768, where files have their usual size.
const FILE_BYTES_PER_LANE_PARTITION: u64 = 2 << 10;

type Outputs = Vec<(Generation, Written)>;

pub async fn run(engine: Arc<Engine>) {
    // Kept when only the manifest could not be saved.
    let mut outputs = None;
    while engine.check_running().is_ok() {
        let Some(memtable) = engine.version.load().frozen.clone() else {
            engine.flush_wanted.notified().await;
            continue;
        };
        let outcome = flush(&engine, &memtable, &mut outputs).await;
        _ = engine.flush_outcome.send_replace(outcome.clone());
        match outcome {
            Ok(()) => engine.compaction_wanted.notify_one(),
            Err(StorageError::Stopping) => {}
            Err(error) => {
                tracing::error!("a flush failed, and will be tried again: {error}");
                engine.platform.background.pause(RETRY_PAUSE).await;
            }
        }
    }
    _ = engine.flush_outcome.send_replace(Err(StorageError::Stopping));
}

impl Engine {
    /// Waits until the memtable of `segment` is in SSTables, or a flush has failed.
    pub async fn flushed(&self, segment: u64) -> Result<()> {
        let is_frozen =
            || self.version.load().frozen.as_ref().is_some_and(|it| it.segment <= segment);
        wait_while(is_frozen, self.flush_outcome.subscribe()).await
    }
}

async fn wait_while(
    is_frozen: impl Fn() -> bool,
    mut outcomes: watch::Receiver<Result<()>>,
) -> Result<()> {
    loop {
        // Taken first, so that a flush which ends just after the check still counts as news.
        let outcome = outcomes.borrow_and_update().clone();
        if !is_frozen() {
            return Ok(());
        }
        outcome?;
        outcomes.changed().await.map_err(|_| StorageError::Stopping)?;
    }
}

async fn flush(engine: &Engine, memtable: &Memtable, kept: &mut Option<Outputs>) -> Result<()> {
    let outputs = match kept {
        Some(outputs) => outputs,
        None => kept.insert(write_all(engine, memtable).await?),
    };
    engine.arrivals.save_through(memtable.segment, engine.retention.load().arrivals_from);
    engine.refresh_rows(memtable);
    engine.change_files(Some(memtable.segment), |trees| {
        for layer in outputs.chunk_by(|a, b| a.0 == b.0) {
            let (generation, first) = &layer[0];
            let tree = Arc::make_mut(trees.entry(*generation).or_default());
            for (_, written) in layer {
                tree.flushed_bytes += written.file.info.size;
                tree.append(first.file.info.number, written.clone());
            }
        }
    })?;
    *kept = None;
    Ok(())
}

async fn write_all(engine: &Engine, memtable: &Memtable) -> Result<Outputs> {
    let mut outputs = Outputs::new();
    let retention = engine.retention.load_full();
    for generation in memtable.generations().into_iter().filter(|&it| retention.keeps(it)) {
        engine.platform.background.step().await;
        if let Err(error) = write_table(engine, memtable, generation, &mut outputs) {
            outputs.iter().for_each(|(_, written)| written.discard(engine));
            return Err(error);
        }
    }
    Ok(outputs)
}

/// On a large machine, a table with many partitions is written in several stretches side by side.
fn write_table(
    engine: &Engine,
    memtable: &Memtable,
    generation: Generation,
    outputs: &mut Outputs,
) -> Result<()> {
    let lane_partitions = (engine.config.file_bytes / FILE_BYTES_PER_LANE_PARTITION).max(1);
    let wanted = memtable.partition_count(generation) / lane_partitions as usize;
    let width = wanted.clamp(1, engine.platform.background.lanes());
    let mut shares = Vec::from_iter((0..width).map(|_| (Outputs::new(), Ok(()))));
    let lanes = shares.iter_mut().enumerate().map(|(index, (files, outcome))| {
        let range = stretch(index, width);
        Box::new(move || *outcome = write_stretch(engine, memtable, (generation, &range), files))
            as Lane
    });
    engine.platform.background.run_lanes(lanes.collect());
    let (files, outcomes): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
    outputs.extend(files.into_iter().flatten());
    outcomes.into_iter().collect()
}

/// One of `count` equal parts of the ring.
fn stretch(index: usize, count: usize) -> KeyRange {
    let start = |index: usize| ((index as u128) << 64) / count as u128;
    let [first, last] =
        [start(index), start(index + 1) - 1].map(|it| Token::from_offset(it as u64));
    KeyRange::tokens(first, last)
}

fn write_stretch(
    engine: &Engine,
    memtable: &Memtable,
    (generation, range): (Generation, &KeyRange),
    outputs: &mut Outputs,
) -> Result<()> {
    let retention = engine.retention.load_full();
    let layout = retention.layout(generation);
    let (mut output, mut buffer) = (Output::new(engine, layout), Vec::new());
    let mut finish = |output: &mut Output| {
        output.finish().map(|files| outputs.extend(files.into_iter().map(|it| (generation, it))))
    };
    let partitions = memtable.partitions(generation, range);
    let mut runs = partitions.flat_map(|partition| partition.runs(range, Direction::Forward));
    while let Some(batch) = next_fetched(&mut runs) {
        for entry in batch.iter().flat_map(Run::entries) {
            let Some(entry) = layout.dropped.apply(entry, &mut buffer) else { continue };
            if output.ends_before(token_of(entry.key)) {
                finish(&mut output)?;
            }
            output.push(entry)?;
        }
    }
    finish(&mut output)
}

/// The next few runs, brought into the processor's cache. They lie all over memory, and these loads
/// overlap, whereas decoding them would wait for one line after another.
fn next_fetched(runs: &mut impl Iterator<Item = Run>) -> Option<Vec<Run>> {
    let batch = Vec::from_iter(runs.take(32));
    let lines = batch.iter().flat_map(|run| run.bytes().iter().step_by(64).take(8));
    std::hint::black_box(lines.fold(0, |all, byte| all ^ byte));
    (!batch.is_empty()).then_some(batch)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_flush_that_ends_while_its_waiter_looks_is_not_missed() {
        let (outcomes, is_frozen) = (watch::Sender::new(Ok(())), Cell::new(true));
        let look = || {
            let was_frozen = is_frozen.replace(false);
            _ = outcomes.send_replace(Ok(()));
            was_frozen
        };
        assert!(matches!(wait_while(look, outcomes.subscribe()).now_or_never(), Some(Ok(()))));
    }
}
