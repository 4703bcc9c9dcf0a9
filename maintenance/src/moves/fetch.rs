//! Fetches the files of the ranges that this node gains.
//!
//! It goes in batches, each of one table from one source. A batch is taken in whole or not at all,
//! and is then noted, so a crash costs only those that were under way.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::{join_all, try_join};
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use quoit_metadata::Step;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_storage::{Description, Ingest, Scrutiny, TokenRanges};

use super::Stage;
use super::export::Ticket;
use super::message::Request;
use super::plan::{Parts, file_sources, split};
use crate::Maintenance;
use crate::error::{Error, Result};

const BATCH_BYTES: u64 = 512 << 20;
pub const BATCHES_AT_ONCE: usize = 4;
pub const CHUNK_BYTES: usize = 256 << 10;
/// Of each batch. So a copy holds 8 MiB, at most.
const CHUNKS_AT_ONCE: usize = 8;

struct Batch {
    source: NodeId,
    table: Generation,
    ranges: TokenRanges,
    /// An estimate.
    bytes: u64,
}

impl Maintenance {
    pub(super) fn is_copying(&self, began: Epoch) -> bool {
        Stage::of(&self.state()) == Some(Stage { began, step: Step::Copy })
    }

    /// What a source fails to give is planned again, for another if there is one.
    pub(super) async fn copy_files(self: &Arc<Self>, began: Epoch) {
        let (mut failures, mut patience) = (BTreeMap::<NodeId, u32>::new(), self.patience());
        loop {
            let copied = self.progress.lock().copied.of(began).parts.clone();
            let disfavour = |source| {
                failures.get(&source).unwrap_or(&0) + 2 * u32::from(!self.coordinator.is_up(source))
            };
            let plan = file_sources(&self.state(), self.local, &copied, disfavour);
            if plan.is_empty() {
                break;
            }
            let mut failed = self.fetch_all(began, plan).await;
            failed.keys().for_each(|&source| *failures.entry(source).or_default() += 1);
            if let Some((_, error)) = failed.pop_first() {
                patience.wait(error).await;
            }
        }
        self.persist(|| self.save_progress()).await;
    }

    /// Returns the first failure with each source.
    async fn fetch_all(
        self: &Arc<Self>,
        began: Epoch,
        plan: BTreeMap<NodeId, Parts>,
    ) -> BTreeMap<NodeId, Error> {
        let failed = &Mutex::new(BTreeMap::new());
        let fail = |source, error| {
            let name = self.coordinator.name_of(source);
            let error = match error {
                Error::Storage(error) => {
                    Error::Other(format!("it cannot take in {name}'s files: {error}"))
                }
                error => error.of(name),
            };
            failed.lock().entry(source).or_insert(error);
        };
        let measured = join_all(plan.into_iter().map(|(source, parts)| async move {
            self.batches(source, parts).await.unwrap_or_else(|error| {
                fail(source, error);
                Vec::new()
            })
        }));
        // The sources take turns, so that those at work differ.
        let mut batches =
            Vec::from_iter(measured.await.into_iter().flat_map(|it| it.into_iter().enumerate()));
        batches.sort_by_key(|(turn, _)| *turn);

        let done = self.progress.lock().copied.bytes_in(began);
        let total = done + batches.iter().map(|(_, batch)| batch.bytes).sum::<u64>();
        self.moves.tell_part(|part| (part.bytes_done, part.bytes_total) = (done, total));
        let fetch = |(_, batch): (usize, Batch)| async move {
            if !failed.lock().contains_key(&batch.source)
                && let Err(error) = self.fetch(began, &batch).boxed().await
            {
                fail(batch.source, error);
            }
        };
        stream::iter(batches).for_each_concurrent(BATCHES_AT_ONCE, fetch).await;
        std::mem::take(&mut failed.lock())
    }

    async fn batches(&self, source: NodeId, parts: Parts) -> Result<Vec<Batch>> {
        let sizes: BTreeMap<Generation, u64> =
            self.ask(source, Request::Measure(parts.clone())).await?;
        let batches = parts.into_iter().flat_map(|(table, ranges)| {
            let size = sizes.get(&table).copied().unwrap_or(0);
            let count = size.div_ceil(BATCH_BYTES).max(1);
            let batch = move |ranges| Batch { source, table, ranges, bytes: size / count };
            split(&ranges, count).into_iter().map(batch)
        });
        Ok(batches.collect())
    }

    async fn fetch(self: &Arc<Self>, began: Epoch, batch: &Batch) -> Result<()> {
        let &Batch { source, table, ref ranges, .. } = batch;
        let (ticket, description): (Ticket, Description) = loop {
            match self.ask(source, Request::Export { began, table, ranges: ranges.clone() }).await?
            {
                Some(offer) => break offer,
                None => self.moves.wait_for(Some(Error::Other(format!(
                    "{} is catching up with the other replicas",
                    self.coordinator.name_of(source)
                )))),
            }
        };
        let bytes = description.bytes();
        self.moves.tell_part(|part| {
            part.bytes_total = (part.bytes_total + bytes).saturating_sub(batch.bytes);
            part.waits_for = None;
        });
        if !description.files.is_empty() {
            let outcome = self.take_in(began, batch, ticket, description).await;
            let was_damaged = matches!(&outcome, Err(Error::Storage(error)) if error.is_damage());
            let this = self.clone();
            // If this is lost, the source lets go when the step ends.
            self.platform.spawn(async move {
                _ = this.ask::<()>(source, Request::Release { ticket, was_damaged }).await;
            });
            outcome?;
            self.replica.activity().batches_moved_in.add(1);
        }
        self.progress.lock().copied.of(began).add(source, table, ranges, bytes);
        if bytes > 0 { self.save_progress().await } else { Ok(()) }
    }

    async fn take_in(
        self: &Arc<Self>,
        began: Epoch,
        batch: &Batch,
        ticket: Ticket,
        description: Description,
    ) -> Result<()> {
        let sizes = Vec::from_iter(description.files.iter().map(|file| file.size()));
        let ranges = batch.ranges.clone();
        let ingest =
            self.storage().ingest(batch.table, ranges, description, Scrutiny::Checksums)?;

        // One file is checked while the next flows.
        let (mut whole, mut unchecked) = futures::channel::mpsc::channel(1);
        let receive = async {
            for (file, size) in sizes.into_iter().enumerate().filter(|it| ingest.wants(it.0)) {
                self.receive(batch.source, ticket, &ingest, file, size).await?;
                whole.send(file).await.map_err(Error::other)?;
            }
            whole.close_channel();
            Ok(())
        };
        let check = async {
            while let Some(file) = unchecked.next().await {
                ingest.check(file).await?;
            }
            Ok::<_, Error>(())
        };
        try_join(receive, check).await?;

        let staged = ingest.finish().await?;
        self.refile(|this| async move {
            match this.is_copying(began) {
                true => this.replica.adopt(staged).await.map_err(Error::from),
                false => Err(Error::other("the copy is over")),
            }
        })
        .await
    }

    async fn receive(
        &self,
        source: NodeId,
        ticket: Ticket,
        ingest: &Ingest,
        file: usize,
        size: u64,
    ) -> Result<()> {
        let chunk = |offset: u64| async move {
            let length = (size - offset).min(CHUNK_BYTES as u64) as usize;
            self.await_turn(length).await;
            let bytes: Bytes =
                self.ask(source, Request::Read { ticket, file, offset, length }).await?;
            if bytes.len() != length {
                return Err(Error::other("it gave less of a file than it had offered"));
            }
            ingest.write(file, offset, bytes).await?;
            self.replica.activity().bytes_moved_in.add(length);
            self.moves.tell_part(|part| part.bytes_done += length as u64);
            Ok(())
        };
        let offsets = stream::iter((0..size).step_by(CHUNK_BYTES));
        offsets.map(Ok).try_for_each_concurrent(CHUNKS_AT_ONCE, chunk).await
    }
}
