use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use quoit_metadata::Metadata;
use quoit_model::data::{Answer, Mutation, ReadRequest};
use quoit_model::schema::SyncMode;
use quoit_model::{Epoch, Generation};
use quoit_platform::{Platform, Task, Wait};
use quoit_storage::{Config, Sequence, Storage, StorageError};
use quoit_transport::{Network, Service};
use tokio::time::{Instant, timeout};

use crate::admin::AdminHandler;
use crate::authorship::Authorship;
use crate::batch_log::OpenBatches;
use crate::data::DataHandler;
use crate::index::Indexes;
use crate::message::{Detail, Purpose, Refusal, Reply};
use crate::modify::Unsynced;
use crate::paxos::Acceptor;
use crate::retention::Needs;
use crate::{Activity, Apply, BatchNote, Healer, Holds, Marks, marks};

/// How often storage is told what to keep, when that has not changed.
const REVIEW_INTERVAL: Duration = Duration::from_secs(60);
/// How often the log is synced for tables that do not wait for it.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub struct Replica {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) storage: Arc<Storage>,
    pub(crate) started: Instant,
    pub(crate) platform: Platform,
    pub(crate) activity: Arc<Activity>,
    pub(crate) healer: OnceLock<Weak<dyn Healer>>,
    pub(crate) required_epoch: AtomicU64,
    was_read: AtomicBool,
    /// Those that requests are held to. They may be ahead of the saved ones.
    marks: ArcSwap<Marks>,
    marks_path: PathBuf,
    needs: Mutex<Needs>,
    holds: Arc<Holds>,
    pub(crate) unsynced: Unsynced,
    pub(crate) authorship: Authorship,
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
        network: &dyn Network,
    ) -> Result<Arc<Self>, StorageError> {
        let marks_path = path.join("marks");
        let saved_marks = marks::FORMAT.load_or_default(&*platform.files, &marks_path)?;
        let needs = Needs { saved_marks, ..Needs::default() };
        let (acceptor, indexes) =
            (Acceptor::open(&platform, path)?, Indexes::open(&platform, path)?);
        let (opener, directory, kept) =
            (platform.clone(), path.to_owned(), needs.retention(&metadata.state()));
        let storage =
            platform.blocking(move || Storage::open(&opener, &directory, config, kept)).await?;
        let authorship = Authorship::open(&platform, path)?;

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
            open_batches: OpenBatches::default(),
            acceptor,
            indexes,
            tasks: Mutex::default(),
        });
        replica.run_until_shutdown(replica.clone().follow_schema());
        replica.start_acceptor(network);
        replica.start_indexes(network);
        network.serve(Service::Data, Arc::new(DataHandler(replica.clone())));
        network.serve(Service::Admin, Arc::new(AdminHandler(replica.clone())));
        replica.serve::<Apply>(network);
        replica.serve::<BatchNote>(network);
        Ok(replica)
    }

    pub fn run_until_shutdown(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().push(self.platform.spawn(work));
    }

    async fn follow_schema(self: Arc<Self>) {
        let mut states = self.metadata.subscribe();
        loop {
            self.tell_storage(|_| {});
            let state = states.borrow_and_update().clone();
            let is_lazy = state.policies().iter().any(|(_, it)| it.sync == SyncMode::Periodic);
            let interval = if is_lazy { SYNC_INTERVAL } else { REVIEW_INTERVAL };
            if let Ok(Err(_)) = timeout(interval, states.changed()).await {
                return;
            }
            if is_lazy {
                _ = self.storage.sync().await;
            }
        }
    }

    fn tell_storage(&self, change: impl FnOnce(&mut Needs)) {
        let mut needs = self.needs.lock();
        change(&mut needs);
        self.storage.retain(needs.retention(&self.metadata.state()));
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

    /// The marks that this node holds itself and others to.
    #[inline]
    pub fn marks(&self) -> Marks {
        **self.marks.load()
    }

    /// The marks that it will keep to after a crash too. Only these may be told to others.
    pub fn saved_marks(&self) -> Marks {
        self.needs.lock().saved_marks
    }

    pub async fn raise_marks(&self, marks: Marks) -> Result<(), StorageError> {
        self.marks.store(Arc::new(marks));
        // What the old marks let in is then among the arrivals, and is durable.
        self.storage.sync().await?;
        let (files, path) = (self.platform.files.clone(), self.marks_path.clone());
        self.platform.blocking(move || marks::FORMAT.save(&*files, &path, &marks)).await?;
        self.tell_storage(|needs| needs.saved_marks = marks);
        Ok(())
    }

    /// Lets go of the list of arrivals before `sequence`.
    pub fn keep_arrivals_from(&self, sequence: Sequence) {
        self.tell_storage(|needs| needs.arrivals_from = sequence);
    }

    /// Calls `reply`, on any thread, once the mutation is durable or refused.
    pub fn write(
        &self,
        mutation: &Mutation,
        purpose: Purpose,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        // A client's write is planned. Others may have waited while their range moved away.
        let is_placed = match purpose {
            Purpose::Client { .. } => Ok(()),
            _ => mutation
                .token()
                .map_or(Ok(()), |it| self.check_written_here(mutation.generation, it)),
        };
        match is_placed.and_then(|()| self.admit(mutation.generation, purpose)) {
            Ok(sync) => self.log(std::slice::from_ref(mutation), sync, |outcome| {
                reply(outcome.map_or_else(Reply::Refused, |()| Reply::Written));
            }),
            Err(refusal) => reply(Reply::Refused(refusal)),
        }
    }

    /// The one way into storage. Nothing is checked, and a crash keeps all of the mutations or none.
    #[inline]
    pub(crate) fn log(
        &self,
        mutations: &[Mutation],
        sync: SyncMode,
        done: impl FnOnce(Result<(), Refusal>) + Send + 'static,
    ) {
        self.with_index_entries(mutations, |all| {
            self.storage.write(all, sync, |outcome| done(outcome.map_err(Refusal::from)));
        });
    }

    /// Refuses a write to a table that is gone, or one that the marks have passed.
    pub(crate) fn admit(
        &self,
        generation: Generation,
        purpose: Purpose,
    ) -> Result<SyncMode, Refusal> {
        let state = self.metadata.state();
        let policy = match purpose {
            // A move also carries the tables that are only kept.
            Purpose::Repair { .. } => state.stored_policy(generation),
            _ => state.policy(generation),
        };
        let policy = policy.ok_or(Refusal::TableChanged(state.epoch))?;
        match purpose {
            _ if !self.marks.load().admit(purpose) => Err(Refusal::Stale),
            Purpose::Client { .. } => Ok(policy.sync),
            Purpose::Hint { .. } => {
                self.activity.hints_received.add(1);
                Ok(SyncMode::Always)
            }
            Purpose::Repair { .. } => Ok(SyncMode::Always),
        }
    }

    /// Whether a read has come since the last call.
    pub fn take_was_read(&self) -> bool {
        self.was_read.swap(false, Ordering::Relaxed)
    }

    /// Answers at once, or not at all if that would wait for the disk.
    pub fn read_from_memory(&self, request: &ReadRequest, detail: Detail) -> Option<Reply> {
        // Hardly any read stores to it, so the cores do not contend.
        if !self.was_read.load(Ordering::Relaxed) {
            self.was_read.store(true, Ordering::Relaxed);
        }
        match self.storage.read(request, Wait::Never) {
            Err(error) if error.would_block() => None,
            outcome => Some(self.reply_to_read(request, detail, outcome)),
        }
    }

    /// Calls `reply` from a thread that may wait for the disk.
    pub fn read_from_disk(
        self: &Arc<Self>,
        request: ReadRequest,
        detail: Detail,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        let replica = self.clone();
        self.platform.background.run_blocking(Box::new(move || {
            let outcome = replica.storage.read(&request, Wait::Allowed);
            reply(replica.reply_to_read(&request, detail, outcome));
        }));
    }

    fn reply_to_read(
        &self,
        request: &ReadRequest,
        detail: Detail,
        outcome: Result<Answer, StorageError>,
    ) -> Reply {
        // Checked after reading, so that a table whose files have just gone never looks empty.
        let answer = self.check_table(request.generation).and_then(|()| Ok(outcome?));
        match (answer, detail) {
            (Ok(answer), Detail::Full) => Reply::Answer(answer),
            (Ok(answer), Detail::Digest { horizon }) => Reply::Digest(answer.digest_at(horizon)),
            (Err(refusal), _) => Reply::Refused(refusal),
        }
    }

    /// Refuses a client's request from a node that has missed an ALTER, and may misname columns.
    pub fn check_epoch(&self, senders: Epoch) -> Result<(), Refusal> {
        let required = Epoch(self.required_epoch.load(Ordering::Relaxed));
        if senders < required { Err(Refusal::Outdated(required)) } else { Ok(()) }
    }

    pub(crate) fn check_table(&self, generation: Generation) -> Result<(), Refusal> {
        let state = self.metadata.state();
        state.placement(generation).map(drop).ok_or(Refusal::TableChanged(state.epoch))
    }

    /// Commits the writes that are waiting, and lets go of the data directory.
    pub async fn shutdown(&self) {
        self.tasks.lock().iter().for_each(Task::abort);
        self.storage.close().await;
    }
}

impl From<StorageError> for Refusal {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::Overloaded => Self::Overloaded,
            error => Self::Failed(error.to_string()),
        }
    }
}
