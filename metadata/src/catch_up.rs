//! Reaches an epoch that another node has, whether or not Raft has a leader.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use quoit_model::{Epoch, NodeId};
use tokio::time::{sleep, timeout};

use crate::directory::FETCHED;
use crate::discovery::{Standing, greet};
use crate::node::{Node, Request};
use crate::{CatchUpError, ClusterState};

const PATIENCE: Duration = Duration::from_secs(3);

/// Raft usually brings an epoch within this time, and far more cheaply than a whole state.
const HEAD_START: Duration = Duration::from_millis(50);

/// How often a node calls at the addresses of a few other members, in turn.
const LOOK_AROUND_EVERY: Duration = Duration::from_secs(1);
const LOOKS_AT_ONCE: usize = 3;

/// Raft tells nothing to a node that has been removed, or that has missed a new council. And a wiped
/// node that knows no seed but itself must hear that it has a cluster. If all the members have moved,
/// only the seeds say where to.
pub(crate) async fn look_around(node: Arc<Node>) {
    let ours = node.charter.cluster_id;
    for turn in 0.. {
        sleep(LOOK_AROUND_EVERY).await;
        let addresses = {
            let state = node.published.get();
            let others = state.members.iter().filter(|(id, _)| **id != node.local.id);
            let start = turn * LOOKS_AT_ONCE % others.clone().count().max(1);
            let few = others.cycle().skip(start).take(LOOKS_AT_ONCE);
            let mut seeds = node.local.config.other_seeds();
            state.members.values().for_each(|member| _ = seeds.remove(&member.cluster_address));
            let seed = seeds.iter().copied().nth(turn % seeds.len().max(1));
            few.map(|(_, member)| member.cluster_address).chain(seed).collect()
        };
        let mut answers = greet(&node.local, Some(ours), &addresses, LOOK_AROUND_EVERY);
        while let Some((address, answer)) = answers.next().await {
            if let Ok(Standing::Member { id, cluster, version, epoch }) = answer
                && cluster == ours
            {
                node.hear_of_version(version);
                node.local.network.set_address(id, address);
                _ = node.catch_up(epoch).await;
            }
        }
    }
}

impl Node {
    pub async fn catch_up(&self, wanted: Epoch) -> Result<(), CatchUpError> {
        if self.published.get().epoch >= wanted {
            return Ok(());
        }
        let fetch = async {
            loop {
                sleep(HEAD_START).await;
                let _only_one = self.fetching.lock().await;
                self.fetch_from_any(wanted).await;
            }
        };
        let either = async {
            tokio::select! {
                biased;
                () = self.published.reach(wanted) => {}
                never = fetch => never,
            }
        };
        let reached = timeout(PATIENCE, either).await;
        reached.map_err(|_| CatchUpError { wanted, reached: self.published.get().epoch })
    }

    async fn fetch_from_any(&self, wanted: Epoch) {
        let ask = |id| async move { (id, self.call::<Epoch>(id, &Request::Epoch).await) };
        let mut answers: FuturesUnordered<_> = self.other_members().into_iter().map(ask).collect();
        while let Some((id, epoch)) = answers.next().await {
            if epoch.is_ok_and(|epoch| epoch >= wanted) && self.fetch(id, wanted).await {
                return;
            }
        }
    }

    /// Takes the state of a member that has `wanted`. Says whether that worked.
    pub async fn fetch(&self, from: NodeId, wanted: Epoch) -> bool {
        let fetched = self.call::<Arc<ClusterState>>(from, &Request::State(wanted)).await;
        let Ok(state) = fetched else { return false };
        self.keep(state).await
    }

    /// Saves and publishes a state that has not come through the log. Says whether that worked.
    pub async fn keep(&self, state: Arc<ClusterState>) -> bool {
        let (published, epoch) = (self.published.clone(), state.epoch);
        // Published before another save can run, or an older state could take its place on disk.
        let kept = self.local.directory.save_with(FETCHED, state, move |state, save| {
            if state.epoch > published.get().epoch {
                save()?;
                published.advance(state.clone());
            }
            Ok(())
        });
        let kept = kept.await;
        kept.inspect_err(|error| tracing::error!("cannot keep the state of epoch {epoch}: {error}"))
            .is_ok()
    }
}
