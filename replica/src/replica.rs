//! A replica's parts, and how they start and stop.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use quoit_metadata::Metadata;
use quoit_platform::{Platform, Task};
use quoit_storage::{Config, Storage, StorageError};
use quoit_transport::{Network, Service};
use tokio::time::Instant;

use crate::authorship::Authorship;
use crate::batch_log::OpenBatches;
use crate::data::DataHandler;
use crate::index::Indexes;
use crate::modify::Unsynced;
use crate::paxos::Acceptor;
use crate::retention::Needs;
use crate::witness::Parked;
use crate::{Activity, Apply, BatchNote, Healer, Holds, Marks, marks};

pub struct Replica {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) storage: Arc<Storage>,
    pub(crate) started: Instant,
    pub(crate) platform: Platform,
    pub(crate) activity: Arc<Activity>,
    pub(crate) healer: OnceLock<Weak<dyn Healer>>,
    pub(crate) required_epoch: AtomicU64,
    pub(crate) was_read: AtomicBool,
    /// Those that requests are held to. They may be ahead of the saved ones.
    pub(crate) marks: ArcSwap<Marks>,
    pub(crate) marks_path: PathBuf,
    pub(crate) needs: Mutex<Needs>,
    holds: Arc<Holds>,
    pub(crate) unsynced: Unsynced,
    pub(crate) authorship: Authorship,
    pub(crate) parked: Parked,
    pub(crate) open_batches: OpenBatches,
    pub(crate) acceptor: Acceptor,
    pub(crate) indexes: Indexes,
    tasks: Mutex<Vec<Task<()>>>,
}

impl Replica {
    /// Opens the data at `path`, and starts answering other nodes.
    pub async fn start(
        platform: Platform,
        path: &Path,
        config: Config,
        metadata: Arc<Metadata>,
        network: &(dyn Network + 'static),
    ) -> Result<Arc<Self>, StorageError> {
        let marks_path = path.join(marks::FILE_NAME);
        let saved_marks = marks::FORMAT.load_or_default(&*platform.files, &marks_path)?;
        let needs = Needs { saved_marks, ..Needs::default() };
        let indexes = Indexes::open(&platform, path)?;
        let (opener, directory, kept) =
            (platform.clone(), path.to_owned(), needs.retention(&metadata.state()));
        let storage =
            platform.blocking(move || Storage::open(&opener, &directory, config, kept)).await?;
        let mut authorship = Authorship::open(&platform, path)?;
        authorship.resume(&metadata, network).await;

        let replica = Arc::new(Self {
            metadata,
            storage: Arc::new(storage),
            started: Instant::now(),
            platform,
            activity: Arc::default(),
            healer: OnceLock::new(),
            required_epoch: AtomicU64::new(0),
            was_read: AtomicBool::new(false),
            marks: ArcSwap::from_pointee(saved_marks),
            marks_path,
            needs: needs.into(),
            holds: Holds::new(saved_marks.drained),
            unsynced: Unsynced::default(),
            authorship,
            parked: Parked::default(),
            open_batches: OpenBatches::default(),
            acceptor: Acceptor::default(),
            indexes,
            tasks: Mutex::default(),
        });
        replica.run_until_shutdown(replica.clone().follow_schema());
        replica.start_acceptor(network);
        replica.start_indexes(network);
        network.serve(Service::Data, Arc::new(DataHandler(replica.clone())));
        replica.serve_admin(network);
        replica.serve::<Apply>(network);
        replica.serve::<BatchNote>(network);
        Ok(replica)
    }

    pub(crate) fn run_until_shutdown(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().push(self.platform.spawn(work));
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    pub fn holds(&self) -> &Arc<Holds> {
        &self.holds
    }

    pub fn activity(&self) -> &Arc<Activity> {
        &self.activity
    }

    /// Commits the writes that are waiting, and lets go of the data directory.
    pub async fn shutdown(&self) {
        self.tasks.lock().iter().for_each(Task::abort);
        self.storage.close().await;
    }
}
