//! A node's steps in a restore. It takes its own ranges from every share: the merge does the rest.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::channel::oneshot;
use futures::{StreamExt, TryFutureExt, TryStreamExt, future, stream};
use quoit_metadata::{ClusterState, Restore};
use quoit_model::Generation;
use quoit_model::data::Mutation;
use quoit_model::schema::SyncMode;
use quoit_storage::{Cut, Description, Ingest, Scrutiny, StorageError, TokenRanges};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::Location;
use crate::error::{Error, Result, fail};
use crate::manifest::{Object, Share, decode_writes};
use crate::objects::{FILES_AT_ONCE, Source, pieces};
use crate::part::Part;
use crate::repository::Repository;

const PAUSE: Duration = Duration::from_millis(50);
const WAIT_FOR_ROOM: Duration = Duration::from_secs(15);
const WRITES_AT_ONCE: usize = 256;

/// By the generation of its source, each table that is being filled, with this node's ranges of it.
type Targets = BTreeMap<Generation, (Generation, TokenRanges)>;

impl Part {
    pub fn own_ranges(&self, state: &ClusterState, table: Generation) -> TokenRanges {
        state.stored_policy(table).map(|it| self.replica.written_ranges(it)).unwrap_or_default()
    }

    fn targets(&self) -> Result<Targets> {
        let state = self.coordinator.metadata().state();
        let Some(Restore { sources, .. }) =
            state.aside.restore.as_deref().filter(|it| it.id == self.job)
        else {
            fail!("the restore was given up");
        };
        Ok(sources.iter().map(|(&new, &old)| (old, (new, self.own_ranges(&state, new)))).collect())
    }

    pub async fn fill(&self, location: &Location, name: &str, snapshot: Uuid) -> Result {
        let repository = Repository::open(self.platform(), location).await?;
        let (targets, manifest) = (self.targets()?, repository.load(name).await);
        let manifest = match manifest {
            Ok(manifest) if manifest.id == snapshot => manifest,
            Ok(_) => fail!("{location} has another snapshot {name} here{}", location.advice()),
            Err(Error::Invalid(cause)) => fail!("{cause}{}", location.advice()),
            Err(error) => return Err(error),
        };
        let mut shares = manifest.shares;
        shares.retain(|share| share.bears_on(|table| targets.contains_key(&table)));
        let sizes = shares.iter().flat_map(Share::objects).map(|it| it.size);
        self.meter.total.store(sizes.fold(0, u64::saturating_add), Relaxed);
        for share in shares {
            match share {
                Share::Table { table, description, objects } => {
                    let ingest = self.ingest_given_room(&targets[&table], description).await?;
                    let fetch = |index| self.fetch(&repository, &ingest, index, objects[index]);
                    let fetches = stream::iter(0..objects.len()).map(fetch);
                    fetches.buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
                    self.replica.adopt(ingest.finish().await?).await.map_err(Error::failed)?;
                }
                Share::Writes(object) => self.apply_writes(&repository, object, &targets).await?,
            }
        }
        Ok(())
    }

    /// A refusal has dropped tables give way, if that would help: see `release`.
    async fn ingest_given_room(
        &self,
        (table, ranges): &(Generation, TokenRanges),
        description: Description,
    ) -> Result<Ingest> {
        let (storage, began) = (self.replica.storage(), Instant::now());
        loop {
            match storage.ingest(*table, ranges.clone(), description.clone(), Scrutiny::Everything)
            {
                Err(StorageError::NoRoom { .. }) if began.elapsed() < WAIT_FOR_ROOM => {
                    sleep(PAUSE).await
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    async fn fetch(
        &self,
        repository: &Repository,
        ingest: &Ingest,
        index: usize,
        object: Object,
    ) -> Result {
        if !ingest.wants(index) {
            self.meter.done.fetch_add(object.size, Relaxed);
            return Ok(());
        }
        self.download(repository, object, |at, bytes| ingest.write(index, at, bytes).err_into())
            .await??;
        let checked = self.paced(ingest.check(index)).await;
        checked.map_err(|cause| {
            repository.blame(&object.path(), &format!("cannot be loaded: {cause}"))
        })
    }

    async fn apply_writes(
        &self,
        repository: &Repository,
        object: Object,
        targets: &Targets,
    ) -> Result {
        let mut bytes = Vec::new();
        let gather = |_, piece: bytes::Bytes| {
            bytes.extend_from_slice(&piece);
            future::ok(())
        };
        self.download(repository, object, gather).await??;
        let unfit = |cause| repository.blame(&object.path(), &format!("is unfit: {cause}"));
        let own = |write: Mutation| {
            let (generation, ranges) = targets.get(&write.generation)?;
            ranges.contains(write.token()?).then_some(Mutation { generation: *generation, ..write })
        };
        let writes =
            Vec::from_iter(decode_writes(&bytes).map_err(unfit)?.into_iter().filter_map(own));
        for writes in writes.chunks(WRITES_AT_ONCE) {
            while let Err(error) = self.write(writes).await {
                match error {
                    StorageError::Overloaded => sleep(PAUSE).await,
                    error => return Err(error.into()),
                }
            }
        }
        Ok(())
    }

    async fn write(&self, writes: &[Mutation]) -> std::result::Result<(), StorageError> {
        let (sender, outcome) = oneshot::channel();
        self.replica.storage().write(writes, SyncMode::Always, |it| drop(sender.send(it)));
        outcome.await.unwrap_or(Err(StorageError::Stopping))
    }

    pub async fn copy_dropped(&self) -> Result {
        let storage = self.replica.storage();
        for (source, (table, ranges)) in self.targets()? {
            let export = storage.export(source, &ranges, Cut::WholeFiles).await?;
            // Only now, since files that were let go of would look like an empty table.
            if self.coordinator.metadata().state().aside.find_dropped(source).is_none() {
                fail!("the dropped table has just been released");
            }
            let description = export.description();
            self.meter.total.fetch_add(description.bytes(), Relaxed);
            let ingest = storage.ingest(table, ranges, description.clone(), Scrutiny::Checksums)?;
            for (index, file) in
                description.files.iter().enumerate().filter(|it| ingest.wants(it.0))
            {
                let source = Source::File(export.clone(), index);
                for range in pieces(file.size()) {
                    let (offset, bytes) = (range.start, source.read(range).await?);
                    self.meter.done.fetch_add(bytes.len() as u64, Relaxed);
                    self.paced(ingest.write(index, offset, bytes)).await?;
                }
                self.paced(ingest.check(index)).await?;
            }
            self.replica.adopt(ingest.finish().await?).await.map_err(Error::failed)?;
        }
        Ok(())
    }

    pub async fn await_indexes(&self, tables: &[Generation]) -> Result {
        let is_built = |state: &Arc<ClusterState>| {
            let tables = tables.iter().filter_map(|table| state.policy(*table));
            tables
                .flat_map(|it| &it.table.indexes)
                .all(|it| self.coordinator.has_built(it.generation))
        };
        while !is_built(&self.coordinator.metadata().state()) {
            sleep(PAUSE).await;
        }
        Ok(())
    }
}
