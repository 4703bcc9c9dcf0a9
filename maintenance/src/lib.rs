//! Work that no client asked for. It keeps a node's data in step with its peers', with no operator.
//!
//! A node only ever pulls. It `follow`s each peer's list of arrivals, and where that has a write
//! that it has not `seen`, it `compare`s those rows and fetches what differs. Where the list has a
//! gap, and once a week anyway, it compares everything in a `sweep`. The `scrub` finds damaged
//! files, and `mend` makes them good. Out of all nodes' progress comes the purge `horizon`.

mod compare;
mod error;
mod follow;
mod horizon;
mod mend;
mod message;
mod progress;
mod repair;
mod scrub;
mod seen;
mod serve;
mod status;
mod sweep;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use quoit_coordinator::Coordinator;
use quoit_metadata::ClusterState;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_platform::{Platform, StateFileError, Task};
use quoit_replica::{Healer, Healing, Replica};
use quoit_storage::Storage;
use quoit_transport::{Network, Service};
use tokio::time::Instant;

use crate::follow::Peer;
use crate::progress::Progress;
use crate::seen::Seen;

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
    partners: Mutex<(Epoch, Arc<BTreeSet<NodeId>>)>,
    seen: Mutex<Seen>,
    /// Held while missed writes are fetched, so that they are not fetched from two peers at once.
    fetching: tokio::sync::Mutex<()>,
    mending: tokio::sync::Mutex<()>,
    /// Held during a repair that an operator asked for.
    repairing: tokio::sync::Mutex<()>,
    repair_progress: Mutex<Option<f64>>,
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
            partners: Mutex::default(),
            seen: Seen::new(replica.storage().arrivals_end(), memory_bytes).into(),
            fetching: Default::default(),
            mending: Default::default(),
            repairing: Default::default(),
            repair_progress: Mutex::default(),
            task: OnceLock::new(),
            coordinator,
            replica,
            network,
            platform,
        });
        this.network.serve(Service::Healing, Arc::new(serve::HealingHandler(this.clone())));
        this.replica.set_healer(Arc::downgrade(&this) as _);
        _ = this.task.set(this.platform.spawn(this.clone().run()));
        Ok(this)
    }

    async fn run(self: Arc<Self>) {
        futures::join!(self.follow_all(), self.keep_progress(), self.raise_marks(), self.scrub());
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

    /// The other nodes that hold some of the same data.
    fn partners(&self) -> Arc<BTreeSet<NodeId>> {
        let (state, mut known) = (self.state(), self.partners.lock());
        if known.0 != state.epoch {
            *known = (state.epoch, Arc::new(sweep::partners(&state, self.local)));
        }
        known.1.clone()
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
