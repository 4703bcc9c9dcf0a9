//! The flusher: it writes the frozen memtable to one new layer for each table.
//!
//! All tables are flushed together. So one replay floor serves them all, and a quiet table cannot
//! keep alive a segment that holds another's deleted rows.

use std::sync::Arc;

use quoit_model::Generation;
use quoit_model::key::{KeyRange, token_of};

use crate::directory::FileKind;
use crate::engine::{Engine, RETRY_PAUSE};
use crate::error::{Result, StorageError};
use crate::memtable::Memtable;
use crate::sstable::{SsTable, SsTableWriter};

type Outputs = Vec<(Generation, Arc<SsTable>)>;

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
                engine.background.pause(RETRY_PAUSE).await;
            }
        }
    }
    _ = engine.flush_outcome.send_replace(Err(StorageError::Stopping));
}

async fn flush(engine: &Engine, memtable: &Memtable, kept: &mut Option<Outputs>) -> Result<()> {
    let outputs = match kept {
        Some(outputs) => outputs,
        None => kept.insert(write_all(engine, memtable).await?),
    };
    engine.arrivals.save_through(memtable.segment, engine.retention.load().arrivals_from);
    engine.change_files(Some(memtable.segment), |trees| {
        for layer in outputs.chunk_by(|a, b| a.0 == b.0) {
            let (generation, first) = &layer[0];
            let tree = Arc::make_mut(trees.entry(*generation).or_default());
            for (_, file) in layer {
                tree.flushed_bytes += file.info.size;
                tree.append(first.info.number, file.clone());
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
        engine.background.step().await;
        if let Err(error) = write_table(engine, memtable, generation, &mut outputs) {
            for (_, file) in outputs {
                engine.directory.discard(FileKind::SsTable, file.info.number);
            }
            return Err(error);
        }
    }
    Ok(outputs)
}

fn write_table(
    engine: &Engine,
    memtable: &Memtable,
    generation: Generation,
    outputs: &mut Outputs,
) -> Result<()> {
    let mut output: Option<SsTableWriter> = None;
    for run in memtable.scan(generation, &KeyRange::all()) {
        for entry in run.entries() {
            if let Some(full) = output.take_if(|it| engine.ends_file(it, token_of(entry.key))) {
                outputs.push((generation, engine.finish_sstable(full)?));
            }
            engine.write_entry(&mut output, entry)?;
        }
    }
    if let Some(last) = output {
        outputs.push((generation, engine.finish_sstable(last)?));
    }
    Ok(())
}
