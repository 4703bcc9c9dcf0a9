//! Sends many writes to chosen replicas, as repairs and hints do, a bounded amount at a time.

use std::collections::BTreeSet;
use std::time::Duration;

use quoit_model::data::Mutation;
use quoit_model::{Epoch, NodeId};
use quoit_replica::index::{POSTING_BYTES_PER_PIECE, pieces};
use quoit_replica::message::{Purpose, Reply};
use quoit_transport::CallError;
use tokio::time::Instant;

use crate::Coordinator;
use crate::exchange::{Inbox, Response, is_table_changed, moved_by};

const WRITES_IN_FLIGHT: usize = 1024;

type Write = (NodeId, Mutation, Purpose);

impl Coordinator {
    /// Returns once every node has the mutations that are meant for it, or says which has not.
    /// Those of a table that is gone count as written.
    pub async fn write_all(
        &self,
        writes: &[Write],
        timeout: Duration,
    ) -> Result<(), (NodeId, Response)> {
        loop {
            let planned = self.metadata.state().epoch;
            let outcome = self.write_all_as_planned(planned, writes, timeout).await;
            // They rest on no plan: each receiver judges for itself whether a token is its own.
            match outcome.as_ref().err().and_then(|(_, response)| moved_by(response)) {
                Some(epoch) if epoch > planned && self.metadata.catch_up(epoch).await.is_ok() => {}
                _ => return outcome,
            }
        }
    }

    /// As [`Self::write_all`], but it fails if replicas have moved since the nodes were chosen.
    pub(crate) async fn write_all_as_planned(
        &self,
        planned: Epoch,
        writes: &[Write],
        timeout: Duration,
    ) -> Result<(), (NodeId, Response)> {
        for writes in self.in_waves(writes) {
            let (inbox, deadline) = (Inbox::default(), Instant::now() + timeout);
            for (number, (node, mutation, purpose)) in writes.iter().enumerate() {
                self.ask_to_write(
                    (*node, planned),
                    mutation,
                    *purpose,
                    timeout,
                    inbox.slot(number),
                );
            }
            let mut pending = BTreeSet::from_iter(0..writes.len());
            while let Some(&first) = pending.first() {
                let (number, response) =
                    inbox.next(deadline).await.unwrap_or((first, Err(CallError::TimedOut)));
                if response != Ok(Reply::Written) && !is_table_changed(&response) {
                    return Err((writes[number].0, response));
                }
                pending.remove(&number);
            }
        }
        Ok(())
    }

    /// Groups the writes that may be in flight together. One that no client could have made, as its
    /// postings are too large, is cut into pieces.
    fn in_waves(&self, writes: &[Write]) -> Vec<Vec<Write>> {
        let state = self.metadata.state();
        let (mut waves, mut wave, mut weight) = (Vec::new(), Vec::new(), 0);
        for &(node, Mutation { generation, ref run }, purpose) in writes {
            let policy = state.policy(generation).filter(|it| !it.table.indexes.is_empty());
            let pieces = policy.map_or_else(|| vec![(run.clone(), 0)], |it| pieces(&it.table, run));
            for (run, bytes) in pieces {
                if wave.len() == WRITES_IN_FLIGHT || weight > POSTING_BYTES_PER_PIECE {
                    waves.push(std::mem::take(&mut wave));
                    weight = 0;
                }
                wave.push((node, Mutation { generation, run }, purpose));
                weight += bytes;
            }
        }
        waves.push(wave);
        waves
    }
}
