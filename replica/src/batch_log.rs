//! The logged batches that this node has promised to see through, should their coordinator fail.
//!
//! Each is a row of a local tree until it is finished, and has a [`Hold`] for as long.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use quoit_model::data::{
    Cell, Direction, Life, Mutation, MutationBuilder, MutationTooLarge, ReadRequest, Run, Stamp,
};
use quoit_model::key::{Key, KeyRange, RowKey};
use quoit_model::schema::{ColumnId, SyncMode};
use quoit_model::{Generation, Origin};
use quoit_platform::Wait;
use quoit_storage::{ExcerptOptions, StorageError};
use quoit_transport::Service;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::{Hold, Question, Refusal, Replica};

const ENTRIES_AT_ONCE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BatchId {
    /// In Unix seconds. All its writes count as accepted then.
    pub accepted_at: u32,
    pub nonce: [u8; 16],
}

#[derive(Serialize, Deserialize)]
pub enum BatchNote {
    /// It is answered once the batch is durable.
    Keep(BatchId, Arc<[Mutation]>),
    Forget(BatchId),
}

/// Each with the time since when this process has known of it.
#[derive(Default)]
pub(crate) struct OpenBatches(Mutex<BTreeMap<BatchId, (Instant, Hold)>>);

impl Question for BatchNote {
    const SERVICE: Service = Service::BatchLog;
    const IS_FENCED: bool = false;
    type Answer = ();

    fn name(&self) -> &'static str {
        "batch log note"
    }

    fn answer(
        self,
        replica: &Arc<Replica>,
        reply: impl FnOnce(Result<(), Refusal>) + Send + 'static,
    ) {
        let (row, sync) = match self {
            Self::Keep(id, mutations) => (replica.open_batch(id, &mutations), SyncMode::Always),
            // If a crash loses this, the batch is only written once more.
            Self::Forget(id) => (replica.close_batch(id), SyncMode::Periodic),
        };
        match row {
            Ok(row) => replica.log(&[row], sync, reply),
            Err(refusal) => reply(Err(refusal)),
        }
    }
}

impl Replica {
    fn open_batch(&self, id: BatchId, mutations: &[Mutation]) -> Result<Mutation, Refusal> {
        let row = id.row(Life::Forever, &postcard::to_stdvec(mutations).expect("a plain value"))?;
        let hold = self.holds().take(id.accepted_at).ok_or(Refusal::Stale)?;
        // Under the lock, so that none slips in once a leaver has found that it has none.
        let mut open = self.open_batches.0.lock();
        if self.is_departing() {
            return Err(Refusal::departing());
        }
        open.insert(id, (Instant::now(), hold));
        Ok(row)
    }

    fn close_batch(&self, id: BatchId) -> Result<Mutation, Refusal> {
        self.open_batches.0.lock().remove(&id);
        id.row(Life::Deleted { accepted_at: id.accepted_at }, &[])
    }

    /// Finds the batches that were open when the node stopped. It passes over damage, as another
    /// node has each too. It waits for the disk.
    pub fn reopen_batches(&self) -> Result<(), StorageError> {
        let options =
            ExcerptOptions { entries: ENTRIES_AT_ONCE, expired_by: 0, may_use_cache: false };
        let mut rest = KeyRange::all();
        loop {
            let excerpt = self.storage.excerpt(Generation::BATCH_LOG, &rest, options)?;
            for id in live_rows(&excerpt.run).filter_map(|(key, _)| BatchId::of(key)) {
                let hold = self.holds().restore(id.accepted_at);
                self.open_batches.0.lock().insert(id, (Instant::now(), hold));
            }
            match excerpt.cut {
                Some(cut) => rest.start = cut,
                None => return Ok(()),
            }
        }
    }

    /// Those that have been open since before `time`.
    pub fn batches_open_since(&self, time: Instant) -> Vec<BatchId> {
        let open = self.open_batches.0.lock();
        open.iter().filter(|(_, (since, _))| *since <= time).map(|(id, _)| *id).collect()
    }

    /// It has none if it has been finished, or could not be logged. It waits for the disk.
    pub fn batch_writes(&self, id: BatchId) -> Result<Vec<Mutation>, Refusal> {
        let request = ReadRequest {
            generation: Generation::BATCH_LOG,
            ranges: [KeyRange::only(id.key())].into(),
            direction: Direction::Forward,
            row_limit: 1,
            now: 0,
            focus: None,
        };
        let answer = self.storage.read(&request, Wait::Allowed)?;
        let value = answer.runs.iter().flat_map(live_rows).next();
        value
            .map_or(Ok(Vec::new()), |(_, it)| postcard::from_bytes(it).map_err(Refusal::unreadable))
    }
}

/// The key and the value of each open batch.
fn live_rows(run: &Run) -> impl Iterator<Item = (&[u8], &[u8])> {
    run.entries().filter_map(|entry| {
        Some((entry.key, entry.row()?.cells().find(|cell| cell.is_live(0))?.value))
    })
}

impl BatchId {
    fn key(self) -> Key {
        Key::partition(&postcard::to_stdvec(&self).expect("a plain value")).rows()
    }

    fn of(key: &[u8]) -> Option<Self> {
        postcard::from_bytes(RowKey::parse(key).ok()?.partition_key).ok()
    }

    /// Its tombstone has its own stamp, and so wins in whichever order the two arrive.
    fn row(self, life: Life, value: &[u8]) -> Result<Mutation, Refusal> {
        let stamp = Stamp { timestamp: self.accepted_at.into(), origin: Origin::CLIENT, life };
        let mut builder = MutationBuilder::default();
        let put = builder.put(&self.key(), [Cell { column: ColumnId::FIRST, stamp, value }]);
        put.map_err(|cause: MutationTooLarge| Refusal::Failed(cause.to_string()))?;
        Ok(builder.finish(Generation::BATCH_LOG))
    }
}
