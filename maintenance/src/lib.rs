//! Work that no client asked for. It keeps a node's data in step with its peers', with no operator.
//!
//! A node only ever pulls. It `follow`s each peer's list of arrivals, and where that has a write
//! that it has not `seen`, it `compare`s those rows and fetches what differs. Where the list has a
//! gap, and once a week anyway, it compares everything in a `sweep`. The `scrub` finds damaged
//! files, and `mend` makes them good. Out of all nodes' progress comes the purge `horizon`.
//! When the ring changes, `moves` take the data where it is wanted.

mod compare;
mod error;
mod follow;
mod horizon;
mod hurry;
mod mend;
mod message;
mod moves;
mod progress;
mod repair;
mod scrub;
mod seen;
mod serve;
mod sharing;
mod status;
mod sweep;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use quoit_coordinator::Coordinator;
use quoit_metadata::ClusterState;
use quoit_model::{Generation, NodeId};
use quoit_platform::{Platform, StateFileError, Task};
use quoit_replica::{Healer, Healing, Replica};
use quoit_storage::Storage;
use quoit_transport::{Network, Service};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::follow::Peer;
use crate::moves::Moves;
use crate::progress::Progress;
use crate::seen::Seen;
use crate::sharing::Sharing;

/// How often each of the loops here looks for work.
const ROUND: Duration = Duration::from_secs(1);

pub struct Maintenance {
    coordinator: Arc<Coordinator>,
    replica: Arc<Replica>,
    network: Arc<dyn Network>,
    platform: Platform,
    local: NodeId,
    started: Instant,
    progress_path: PathBuf,
    progress: Mutex<Progress>,
    saved_progress: Mutex<Progress>,
    peers: Mutex<BTreeMap<NodeId, Peer>>,
    /// Counts the times that this node has been in a hurry to match some of its peers.
    hurries: Mutex<u64>,
    /// Unlike a `watch`, it wakes the followers in a fixed order, so that a simulation replays.
    hurried: Notify,
    sharing: Mutex<Arc<Sharing>>,
    seen: Mutex<Seen>,
    /// Held while missed writes are fetched, so that they are not fetched from two peers at once.
    fetching: tokio::sync::Mutex<()>,
    mending: tokio::sync::Mutex<()>,
    /// Held during a repair that an operator asked for.
    repairing: tokio::sync::Mutex<()>,
    repair_progress: Mutex<Option<f64>>,
    /// Held while the marks are raised.
    raising: tokio::sync::Mutex<()>,
    /// Held while the progress is saved.
    saving: Arc<tokio::sync::Mutex<()>>,
    moves: Moves,
    task: OnceLock<Task<()>>,
}

impl Maintenance {
    /// Keeps its file in the directory `path`, and takes about `memory_bytes` at most.
    pub fn start(
        coordinator: Arc<Coordinator>,
        replica: Arc<Replica>,
        network: Arc<dyn Network>,
        path: &Path,
        memory_bytes: usize,
    ) -> Result<Arc<Self>, StateFileError> {
        let (platform, progress_path) = (coordinator.platform().clone(), path.join("progress"));
        let progress: Progress =
            progress::FORMAT.load_or_default(&*platform.files, &progress_path)?;
        let this = Arc::new(Self {
            local: network.local_id(),
            started: Instant::now(),
            progress_path,
            saved_progress: progress.clone().into(),
            progress: progress.into(),
            peers: Mutex::default(),
            hurries: Default::default(),
            hurried: Notify::new(),
            sharing: Mutex::default(),
            seen: Seen::new(replica.storage().arrivals_end(), memory_bytes).into(),
            fetching: Default::default(),
            mending: Default::default(),
            repairing: Default::default(),
            repair_progress: Mutex::default(),
            raising: Default::default(),
            saving: Default::default(),
            moves: Moves::default(),
            task: OnceLock::new(),
            coordinator,
            replica,
            network,
            platform,
        });
        this.serve(Service::Healing, |this, asker, request| Box::pin(this.answer(asker, request)));
        this.serve_moves();
        this.replica.set_healer(Arc::downgrade(&this) as _);
        _ = this.task.set(this.platform.spawn(this.clone().run()));
        Ok(this)
    }

    async fn run(self: Arc<Self>) {
        futures::join!(
            self.follow_all(),
            self.keep_progress(),
            self.keep_raising_marks(),
            self.scrub(),
            self.run_moves()
        );
    }

    pub fn shutdown(&self) {
        self.task.get().into_iter().for_each(Task::abort);
    }

    fn state(&self) -> Arc<ClusterState> {
        self.coordinator.metadata().state().clone()
    }

    fn storage(&self) -> &Storage {
        self.replica.storage()
    }

    fn now(&self) -> u32 {
        self.platform.clock.unix_seconds()
    }

    /// Runs `work`, which may wait for the disk, away from the threads that serve requests.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let this = self.clone();
        self.platform.blocking(move || work(&this)).await
    }

    /// The other members.
    fn others(&self) -> Vec<NodeId> {
        self.state().members.keys().copied().filter(|&node| node != self.local).collect()
    }

    fn sharing(&self) -> Arc<Sharing> {
        let mut known = self.sharing.lock();
        let state = self.state();
        if known.epoch != state.epoch {
            *known = Arc::new(Sharing::of(&state, self.local));
        }
        known.clone()
    }

    fn is_living(&self, node: NodeId) -> bool {
        self.state().is_living(node)
    }
}

impl Healer for Maintenance {
    fn report(&self) -> Healing {
        self.healing()
    }

    fn repair(self: Arc<Self>, tables: Vec<Generation>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move { self.repair_now(tables).await })
    }
}
