//! A node's steps in a snapshot.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use quoit_model::Generation;
use quoit_model::data::Mutation;
use quoit_storage::{Cut, Export, FileId};
use tokio::time::{Instant, sleep};

use crate::Location;
use crate::error::{Error, Result, fail};
use crate::manifest::{Object, Share, encode_writes};
use crate::objects::{FILES_AT_ONCE, Source};
use crate::part::{Done, Part};
use crate::repository::{Kind, Repository};

/// A file of writes ends once it has this much.
const WRITES_BYTES: usize = 4 << 20;
/// A pin that is not read lapses.
const TOUCH_PINS_EVERY: Duration = Duration::from_secs(60);

/// Of each table's files as of its last snapshot, so that the next need not read them again.
#[derive(Default)]
pub struct Checksums(Mutex<BTreeMap<Generation, BTreeMap<FileId, Object>>>);

impl Part {
    pub async fn find_lock(&self, location: &Location) -> Result {
        let repository = Repository::open(self.platform(), location).await?;
        if repository.find(&Kind::SAVING.path(&self.job.to_string())).await?.is_none() {
            fail!("{location} lacks what another node has just written{}", location.advice());
        }
        Ok(())
    }

    /// Its open batches too: those that are half applied are then whole in the snapshot.
    pub async fn save_hints(
        &self,
        location: &Location,
        tables: &[Generation],
        done: &mut Done,
    ) -> Result {
        let repository = Repository::open(self.platform(), location).await?;
        let mut hints = self.coordinator.hints().export();
        let mut batches = self.replica.batches_open_since(Instant::now());
        let (mut writes, mut bytes) = (Vec::new(), 0);
        loop {
            let replica = self.replica.clone();
            let read = move || {
                let more = match batches.pop() {
                    Some(batch) => replica.batch_writes(batch).map(Some).map_err(Error::failed),
                    None => {
                        hints.read().map_err(|it| Error::failed(format!("cannot read hints: {it}")))
                    }
                };
                (more, hints, batches)
            };
            let more;
            (more, hints, batches) = self.platform().blocking(read).await;
            let Some(mut more) = more? else { break };
            more.retain(|it| tables.binary_search(&it.generation).is_ok());
            bytes += more.iter().map(|it| it.run.bytes().len()).sum::<usize>();
            writes.extend(more);
            if bytes >= WRITES_BYTES {
                self.save_writes(&repository, std::mem::take(&mut writes), done).await?;
                bytes = 0;
            }
        }
        self.save_writes(&repository, writes, done).await
    }

    async fn save_writes(
        &self,
        repository: &Repository,
        writes: Vec<Mutation>,
        done: &mut Done,
    ) -> Result {
        if !writes.is_empty() {
            let source = Source::Memory(encode_writes(&writes).into());
            let object = self.identify(&source).await?;
            done.bytes_sent += self.upload(repository, object, &source).await?;
            done.shares.push(Share::Writes(object));
        }
        Ok(())
    }

    pub async fn pin(&self, tables: Vec<Generation>) -> Result {
        let (state, mut pinned) = (self.coordinator.metadata().state().clone(), Vec::new());
        self.checksums.0.lock().retain(|table, _| state.policy(*table).is_some());
        for table in tables {
            // What a move has yet to drop is no longer kept up to date, and others have it.
            let ranges = self.own_ranges(&state, table);
            pinned.push((
                table,
                self.replica.storage().export(table, &ranges, Cut::WholeFiles).await?,
            ));
        }
        *self.pinned.lock() = Some(pinned);
        Ok(())
    }

    pub async fn save_pinned(&self, location: &Location, done: &mut Done) -> Result {
        let Some(mut pinned) = self.pinned.lock().take() else { fail!("it has restarted") };
        pinned.retain(|(_, export)| !export.description().files.is_empty());
        self.meter
            .total
            .store(pinned.iter().map(|(_, it)| it.description().bytes()).sum(), Relaxed);
        let repository = Repository::open(self.platform(), location).await?;
        // Each table's pin ends once it is saved, so that compaction gets the space back.
        while let Some((table, export)) = pinned.pop() {
            let keep_the_rest = async {
                loop {
                    sleep(TOUCH_PINS_EVERY).await;
                    for (_, export) in &pinned {
                        export.read(0, 0, 1).await?;
                    }
                }
            };
            tokio::select! {
                biased;
                saved = self.save_table(&repository, table, export, done) => saved,
                lapse = keep_the_rest => lapse,
            }?;
        }
        Ok(())
    }

    async fn save_table(
        &self,
        repository: &Repository,
        table: Generation,
        export: Export,
        done: &mut Done,
    ) -> Result {
        let (description, export) = (export.description().clone(), &export);
        let known = &self.checksums.0.lock().get(&table).cloned().unwrap_or_default();
        let save = |index: usize| async move {
            let source = Source::File(export.clone(), index);
            let object = match known.get(&export.description().files[index].id()) {
                Some(object) => *object,
                None => {
                    self.paced(export.check(index)).await?;
                    self.identify(&source).await?
                }
            };
            let sent = self.upload(repository, object, &source).await?;
            self.meter.done.fetch_add(object.size, Relaxed);
            Ok::<_, Error>((object, sent))
        };
        let saves = stream::iter(0..description.files.len()).map(save).buffered(FILES_AT_ONCE);
        let (objects, sent): (Vec<_>, Vec<u64>) = saves.try_collect().await?;
        let ids = description.files.iter().map(|it| it.id());
        self.checksums.0.lock().insert(table, ids.zip(objects.iter().copied()).collect());
        done.bytes_sent += sent.iter().sum::<u64>();
        done.shares.push(Share::Table { table, description, objects });
        Ok(())
    }
}
