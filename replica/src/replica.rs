use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use quoit_metadata::{ClusterState, Metadata};
use quoit_model::Generation;
use quoit_model::data::{Answer, Mutation, ReadRequest};
use quoit_platform::{Platform, Wait};
use quoit_storage::{Config, Retention, Storage, StorageError};
use quoit_transport::{Network, Service};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};

use crate::admin::AdminHandler;
use crate::data::DataHandler;
use crate::message::{Detail, Refusal, Reply};

/// How often storage is told what to keep, when that has not changed.
const REVIEW_INTERVAL: Duration = Duration::from_secs(60);

pub struct Replica {
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) storage: Arc<Storage>,
    pub(crate) started: Instant,
    pub(crate) platform: Platform,
    follower: AbortHandle,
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
        let mut states = metadata.subscribe();
        let kept = retention(&states.borrow_and_update());
        let (opener, path) = (platform.clone(), path.to_owned());
        let storage =
            Arc::new(platform.blocking(move || Storage::open(&opener, &path, config, kept)).await?);

        let follower = tokio::spawn({
            let storage = storage.clone();
            async move {
                while !matches!(timeout(REVIEW_INTERVAL, states.changed()).await, Ok(Err(_))) {
                    storage.retain(retention(&states.borrow_and_update()));
                }
            }
        });
        let follower = follower.abort_handle();
        let replica =
            Arc::new(Self { metadata, storage, started: Instant::now(), platform, follower });
        network.serve(Service::Data, Arc::new(DataHandler(replica.clone())));
        network.serve(Service::Admin, Arc::new(AdminHandler(replica.clone())));
        Ok(replica)
    }

    /// Calls `reply`, on any thread, once the mutation is durable or refused.
    pub fn write(&self, mutation: &Mutation, reply: impl FnOnce(Reply) + Send + 'static) {
        if let Err(refusal) = self.check_table(mutation.generation) {
            return reply(Reply::Refused(refusal));
        }
        self.storage.write(mutation, |outcome| {
            reply(outcome.map_or_else(|error| Reply::Refused(error.into()), |()| Reply::Written));
        });
    }

    /// Answers at once, or not at all if that would wait for the disk.
    pub fn read_from_memory(&self, request: &ReadRequest, detail: Detail) -> Option<Reply> {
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
            (Ok(answer), Detail::Digest) => Reply::Digest(answer.digest()),
            (Err(refusal), _) => Reply::Refused(refusal),
        }
    }

    fn check_table(&self, generation: Generation) -> Result<(), Refusal> {
        let state = self.metadata.state();
        state.placement(generation).map(drop).ok_or(Refusal::TableChanged(state.epoch))
    }

    /// Commits the writes that are waiting, and lets go of the data directory.
    pub async fn shutdown(&self) {
        self.follower.abort();
        self.storage.close().await;
    }
}

/// No table has a purge horizon, since nothing yet proves that every replica has a tombstone.
fn retention(state: &ClusterState) -> Retention {
    let horizons = state.schema.tables().map(|table| (table.generation, 0)).collect();
    Retention { horizons, next_generation: state.next_generation }
}

impl From<StorageError> for Refusal {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::Overloaded => Self::Overloaded,
            error => Self::Failed(error.to_string()),
        }
    }
}
