//! Hints: writes that this node keeps for replicas that missed them.
//!
//! Most hints only save anti-entropy some work, and are dropped when there is no room. One that
//! counts toward a write's level may be that write's only copy: it is synced before it is
//! acknowledged, and it goes only once it is delivered or its table is gone.

mod delivery;
mod export;
mod files;
mod keeper;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use quoit_model::NodeId;
use quoit_platform::{Platform, StateFileError};
use quoit_replica::{Activity, Refusal, Replica};
use tokio::sync::Notify;

use crate::write::Accepted;
use files::{Directory, HintFile};

/// No more hints are taken while this much waits to be written.
const QUEUE_BYTES: u64 = 8 << 20;
/// A frame is also what is delivered at once.
const FRAME_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct HintConfig {
    pub path: PathBuf,
    /// The most disk that hints may take. A quarter is kept for those that count.
    pub max_bytes: u64,
}

type OnKept = Box<dyn FnOnce(Result<(), Refusal>) + Send>;

pub struct Hints {
    directory: Directory,
    max_bytes: u64,
    owner: Arc<Replica>,
    activity: Arc<Activity>,
    state: Mutex<State>,
    to_write: Notify,
    to_deliver: Notify,
}

#[derive(Default)]
struct State {
    queues: BTreeMap<NodeId, Queue>,
    /// For each replica, oldest first.
    files: BTreeMap<NodeId, VecDeque<HintFile>>,
    next_file: u64,
    queued_bytes: u64,
    file_bytes: u64,
    /// No hint of an earlier write is taken.
    floor: u32,
}

/// One replica's hints that are not yet written.
struct Queue {
    frames: Vec<Vec<u8>>,
    count: usize,
    oldest: u32,
    waiters: Vec<OnKept>,
}

impl Hints {
    /// It waits for the disk.
    pub(crate) fn open(
        platform: &Platform,
        config: HintConfig,
        owner: Arc<Replica>,
    ) -> Result<Self, StateFileError> {
        let directory = Directory { files: platform.files.clone(), path: config.path };
        let mut state = State { floor: owner.marks().drained, ..State::default() };
        for file in directory.list()? {
            state.next_file = file.number + 1;
            state.file_bytes += file.size;
            state.files.entry(file.replica).or_default().push_back(file);
        }
        let (to_write, to_deliver) = Default::default();
        Ok(Self {
            directory,
            max_bytes: config.max_bytes,
            activity: owner.activity().clone(),
            owner,
            state: state.into(),
            to_write,
            to_deliver,
        })
    }

    pub fn bytes(&self) -> u64 {
        let state = self.state.lock();
        state.file_bytes + state.queued_bytes
    }

    /// The nodes for which there are hints.
    pub(crate) fn addressees(&self) -> BTreeSet<NodeId> {
        let state = self.state.lock();
        let written = state.files.iter().filter(|(_, files)| !files.is_empty());
        written.map(|(node, _)| node).chain(state.queues.keys()).copied().collect()
    }

    /// Promises to take no more hints of writes before `time`. Returns a time before which there
    /// are none either.
    pub fn drain_to(&self, time: u32) -> u32 {
        let mut state = self.state.lock();
        state.floor = state.floor.max(time);
        let written = state.files.values().flatten().map(|file| file.oldest);
        written.chain(state.queues.values().map(|queue| queue.oldest)).fold(time, u32::min)
    }

    pub(crate) fn keep_if_room(&self, replica: NodeId, write: &Accepted) {
        if self.enqueue(replica, write, self.max_bytes / 4 * 3, &mut None).is_err() {
            self.activity.hints_dropped.add(1);
        }
    }

    /// Calls `on_kept` once the hint is durable or refused.
    pub(crate) fn keep(
        &self,
        replica: NodeId,
        write: &Accepted,
        on_kept: impl FnOnce(Result<(), Refusal>) + Send + 'static,
    ) {
        let mut waiter: Option<OnKept> = Some(Box::new(on_kept));
        let outcome = self.enqueue(replica, write, self.max_bytes, &mut waiter);
        waiter.into_iter().for_each(|refused| refused(outcome.clone()));
    }

    /// Takes the waiter along with the hint, unless that is refused.
    fn enqueue(
        &self,
        replica: NodeId,
        write: &Accepted,
        max_bytes: u64,
        waiter: &mut Option<OnKept>,
    ) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        if write.at < state.floor {
            return Err(Refusal::Stale);
        }
        // Under the lock, so that none slips in once a leaver has found that it has none.
        if self.owner.is_departing() {
            return Err(Refusal::departing());
        }
        if state.file_bytes + state.queued_bytes + write.mutation.run.bytes().len() as u64
            > max_bytes
        {
            let limit = bytesize::ByteSize(self.max_bytes);
            return Err(Refusal::Failed(format!("its hints have reached their limit of {limit}")));
        }
        if state.queued_bytes >= QUEUE_BYTES {
            return Err(Refusal::Overloaded);
        }
        let empty =
            || Queue { frames: Vec::new(), count: 0, oldest: u32::MAX, waiters: Vec::new() };
        let queue = state.queues.entry(replica).or_insert_with(empty);
        let mut frame = queue.frames.pop_if(|last| last.len() < FRAME_BYTES).unwrap_or_default();
        let before = frame.len();
        frame = postcard::to_extend(write, frame).expect("a plain value");
        let added = (frame.len() - before) as u64;
        queue.frames.push(frame);
        (queue.count, queue.oldest) = (queue.count + 1, queue.oldest.min(write.at));
        queue.waiters.extend(waiter.take());
        state.queued_bytes += added;
        drop(state);
        self.to_write.notify_one();
        Ok(())
    }
}
