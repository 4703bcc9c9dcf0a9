//! A logged batch: in the end, all of its writes are applied or none is.
//!
//! Two nodes log it before any write is sent. If it is not finished soon, each of them writes it all
//! again, which is harmless. Once a write is on any replica, anti-entropy takes it to the others.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future, stream};
use quoit_model::data::Mutation;
use quoit_model::{Consistency, Generation, NodeId};
use quoit_replica::{BatchId, BatchNote, Hold};
use tokio::time::{Instant, sleep};

use crate::exchange::{Inbox, Letdown, Operation, WRITE_TIMEOUT};
use crate::plan::is_settled;
use crate::write::PATIENCE;
use crate::{Coordinator, RequestError, Shortfall};

const COPIES: usize = 2;
const WRITES_AT_ONCE: usize = 256;
/// By then a coordinator that lives has finished, or given up.
const REPLAY_AFTER: Duration = WRITE_TIMEOUT.saturating_mul(2);
const REPLAYS_AT_ONCE: usize = 16;
const REPLAY_INTERVAL: Duration = Duration::from_secs(1);

impl Coordinator {
    pub async fn write_logged(
        &self,
        mut mutations: Vec<Mutation>,
        consistency: Consistency,
    ) -> Result<(), RequestError> {
        mutations.retain(|mutation| !mutation.run.is_empty());
        if mutations.len() < 2 {
            let Some(only) = mutations.pop() else { return Ok(()) };
            return self.write(only, consistency).await;
        }
        for mutation in &mutations {
            let token = mutation.token().expect("a mutation that is not empty");
            self.plan_feasible_write(mutation.generation, token, consistency)?;
        }
        let deletes = mutations.iter().filter_map(|it| it.run.first_accepted_delete());
        let accepted_at = deletes.fold(self.acceptance_time(), u32::min);
        let id = BatchId { accepted_at, nonce: self.platform.random.bytes16() };
        let mutations = Arc::from(mutations);

        let begun = |error: RequestError| {
            error.once_begun(Shortfall { consistency, received: 0, required: 1 })
        };
        let keepers = self.log_batch(id, &mutations, consistency).await.map_err(begun)?;
        let is_whole = self.write_batch(id, &mutations, consistency).await.map_err(begun)?;
        keepers.into_iter().for_each(|keeper| self.forget_batch(keeper, id));
        if is_whole {
            return Ok(());
        }
        Err(self.explain_table_change(mutations.iter().map(|it| it.generation), consistency))
    }

    /// The error of a batch, logged or not, that met a table that is gone. It may be planned again
    /// only if all that it may have written to are gone: others would get appends twice.
    pub fn explain_table_change(
        &self,
        written: impl IntoIterator<Item = Generation>,
        consistency: Consistency,
    ) -> RequestError {
        let state = self.metadata.state();
        if written.into_iter().all(|table| state.policy(table).is_none()) {
            return RequestError::TableChanged;
        }
        let cause = "a table was truncated or replaced during the batch, which may have been \
                     applied to its other tables";
        let shortfall = Shortfall { consistency, received: 0, required: 1 };
        RequestError::WriteFailure { shortfall, failures: 1, cause: cause.into() }
    }

    /// Returns the nodes that were asked, once enough have it. One more is asked for each that fails
    /// or is slow.
    async fn log_batch(
        &self,
        id: BatchId,
        mutations: &Arc<[Mutation]>,
        consistency: Consistency,
    ) -> Result<Vec<NodeId>, RequestError> {
        let (mut keepers, inbox, started) = (self.keepers(), Inbox::default(), Instant::now());
        let required = COPIES.min(keepers.len());
        if required == 0 {
            return Err(RequestError::Unavailable {
                consistency,
                required: 1,
                alive: 0,
                datacenter: None,
            });
        }
        let epoch = self.metadata.state().epoch;
        let (mut asked, mut wanted, mut kept, mut failures) = (0, required, 0, 0);
        let mut wait = PATIENCE;
        while kept < required {
            while asked < wanted.min(keepers.len()) {
                let note = BatchNote::Keep(id, mutations.clone());
                self.ask((keepers[asked], epoch), note, WRITE_TIMEOUT, inbox.slot(asked));
                asked += 1;
            }
            let shortfall =
                Shortfall { consistency, received: kept as u32, required: required as u32 };
            match inbox.next(started + wait).await {
                Some((_, Ok(()))) => kept += 1,
                Some((index, Err(response))) => {
                    (failures, wanted) = (failures + 1, wanted + 1);
                    if keepers.len() - (failures as usize) < required {
                        let letdown =
                            Letdown { node: keepers[index], response, failures, shortfall };
                        return Err(self.explain(Operation::Write, letdown).await);
                    }
                }
                None if wait >= WRITE_TIMEOUT => return Err(RequestError::WriteTimeout(shortfall)),
                None => (wait, wanted) = (wait + PATIENCE, wanted + 1),
            }
        }
        keepers.truncate(asked);
        Ok(keepers)
    }

    /// The nodes that are up: this one, then those that are near but would not fail with it. Those
    /// that are joining or leaving serve only if there is no other.
    fn keepers(&self) -> Vec<NodeId> {
        let (state, local) = (self.metadata.state(), self.local.id);
        let rack = state.members.get(&local).map(|own| &own.rack);
        let mut members = Vec::from_iter(&state.members);
        members.retain(|(id, _)| state.is_living(**id) && self.is_up(**id));
        if members.iter().any(|(id, _)| is_settled(&state, **id)) {
            members.retain(|(id, _)| is_settled(&state, **id));
        }
        members.sort_by_cached_key(|&(&id, member)| {
            let place = (*member.datacenter != *self.local.datacenter, Some(&member.rack) == rack);
            let turn = id.0.as_u128().wrapping_sub(local.0.as_u128());
            (id != local, self.latencies.is_slow(id), place, turn)
        });
        members.into_iter().map(|(id, _)| *id).collect()
    }

    /// Writes to the tables that are not gone, and says whether that was all of them.
    async fn write_batch(
        &self,
        id: BatchId,
        mutations: &[Mutation],
        consistency: Consistency,
    ) -> Result<bool, RequestError> {
        let write = |index: usize| async move {
            match self.write_at(mutations[index].clone(), id.accepted_at, consistency).await {
                Err(RequestError::TableChanged) => Ok(false),
                outcome => outcome.map(|()| true),
            }
        };
        stream::iter(0..mutations.len())
            .map(write)
            .buffer_unordered(WRITES_AT_ONCE)
            .try_fold(true, |is_whole, is_written| future::ok(is_whole && is_written))
            .await
    }

    fn forget_batch(&self, keeper: NodeId, id: BatchId) {
        self.ask((keeper, self.metadata.state().epoch), BatchNote::Forget(id), WRITE_TIMEOUT, drop);
    }

    /// `search` keeps the marks still until the batches on the disk have their own holds.
    pub(crate) async fn replay_batches(self: Arc<Self>, search: Hold) {
        loop {
            let replica = self.replica.clone();
            match self.platform.blocking(move || replica.reopen_batches()).await {
                Ok(()) => break drop(search),
                Err(error) => tracing::warn!("cannot read the batch log: {error}"),
            }
            sleep(REPLAY_AFTER).await;
        }
        self.knows_its_batches.store(true, Release);
        loop {
            sleep(REPLAY_INTERVAL).await;
            let Some(time) = Instant::now().checked_sub(REPLAY_AFTER) else { continue };
            let overdue = stream::iter(self.replica.batches_open_since(time));
            let mut replays =
                overdue.map(|id| self.replay_batch(id)).buffer_unordered(REPLAYS_AT_ONCE);
            while let Some(outcome) = replays.next().await {
                if let Err(error) = outcome {
                    tracing::debug!("a logged batch cannot be finished yet: {error}");
                }
            }
        }
    }

    async fn replay_batch(&self, id: BatchId) -> Result<(), RequestError> {
        // The marks pass a batch only once it is finished. A crash has lost the note of that.
        if id.accepted_at >= self.replica.marks().drained {
            let replica = self.replica.clone();
            let mutations = self.platform.blocking(move || replica.batch_writes(id)).await;
            let mutations = mutations.map_err(|cause| RequestError::Cluster(cause.to_string()))?;
            // For a table that is gone, it is as if the batch had come just before.
            self.write_batch(id, &mutations, Consistency::One).await?;
            self.replica.activity().batches_replayed.add((!mutations.is_empty()).into());
        }
        self.forget_batch(self.local.id, id);
        Ok(())
    }
}
