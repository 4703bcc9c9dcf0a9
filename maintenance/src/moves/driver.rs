//! Begins moves and takes them from step to step, while this node is Raft's leader.
//!
//! It keeps nothing. A new leader asks every node again, and a node's part can always be repeated.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use quoit_metadata::{ChangeError, ClusterState, RingRefusal};
use quoit_model::{Epoch, NodeId};
use tokio::time::{sleep, timeout};

use super::{RETRY, Stage};
use crate::{Maintenance, ROUND};

/// Nodes that start together join together, if each comes within this time of the last.
const GATHERING: Duration = Duration::from_secs(1);
/// A joiner that is still starting would fail the writes that a move sends it. One that takes longer
/// than this is waited for in the move, where that shows.
const STARTUP: Duration = Duration::from_secs(10);

impl Maintenance {
    pub(super) async fn drive(self: &Arc<Self>) {
        let metadata = self.coordinator.metadata();
        let mut states = metadata.subscribe();
        loop {
            let state = states.borrow_and_update().clone();
            let task = task_of(&state);
            let work = async {
                while !state.is_at_rest() {
                    self.while_leader(self.advance(&state).boxed()).await;
                    self.moves
                        .tell(|report| (report.awaited, report.hindrance) = Default::default());
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                _ = states.wait_for(|state| task_of(state) != task) => {}
                () = work => {}
            }
            self.moves.tell(|report| (report.awaited, report.hindrance) = Default::default());
        }
    }

    pub(super) fn is_leader(&self) -> bool {
        self.coordinator.metadata().leader() == Some(self.local)
    }

    /// Waits to be the leader, and then works for as long as it is.
    async fn while_leader(&self, work: impl Future<Output = ()>) {
        let until = |is_leader| async move {
            while self.is_leader() != is_leader {
                sleep(RETRY).await;
            }
        };
        until(true).await;
        tokio::select! {
            biased;
            () = until(false) => {}
            () = work => {}
        }
    }

    /// It ends only by being dropped, as it is once the cluster has come further.
    async fn advance(self: &Arc<Self>, state: &ClusterState) {
        let (metadata, stage) = (self.coordinator.metadata(), Stage::of(state));
        match stage {
            Some(stage) => {
                _ = join_all(state.involved().into_iter().map(|it| self.await_part(it, stage)))
                    .await
            }
            None => self.await_joiners(joiners(state)).await,
        }
        let mut pause = RETRY / 4;
        loop {
            let outcome = match (stage, self.state().obstacle()) {
                (None, None) => metadata.begin_move().boxed().await,
                (None, Some(obstacle)) => Err(obstacle.into()),
                (Some(Stage { began, step }), _) => metadata.finish_step(began, step).boxed().await,
            };
            self.note_outcome(outcome);
            sleep(pause).await;
            pause = (2 * pause).min(2 * ROUND);
        }
    }

    fn note_outcome(&self, outcome: Result<Epoch, ChangeError>) {
        let hindrance = match outcome {
            Ok(_) | Err(ChangeError::Ring(RingRefusal::Overtaken)) => None,
            Err(error) => Some(error.to_string()),
        };
        self.moves.tell(|report| {
            if let Some(cause) = hindrance.as_ref().filter(|_| report.hindrance != hindrance) {
                tracing::info!("the change of the ring has to wait: {cause}");
            }
            report.hindrance = hindrance;
        });
    }

    async fn await_joiners(&self, joiners: BTreeSet<NodeId>) {
        if joiners.is_empty() {
            return;
        }
        let started = join_all(joiners.into_iter().map(|node| async move {
            while self.ask_for_part(node, None).await.is_err() {
                sleep(RETRY).await;
            }
        }));
        _ = futures::join!(sleep(GATHERING), timeout(STARTUP, started));
    }

    async fn await_part(&self, node: NodeId, stage: Stage) {
        let name = self.coordinator.name_of(node);
        let tell = |why| self.moves.tell(|report| _ = report.awaited.insert(node, why));
        tell(format!("{name} has yet to answer"));
        loop {
            match self.ask_for_part(node, Some(stage)).await {
                Ok(Some(part)) if part.is_done => break,
                Ok(part) => match part.and_then(|it| it.waits_for) {
                    Some(cause) => tell(format!("{name} waits: {cause}")),
                    None => tell(format!("{name} is at work")),
                },
                Err(error) => tell(error.of(&name).to_string()),
            }
            sleep(RETRY).await;
        }
        self.moves.tell(|report| _ = report.awaited.remove(&node));
    }
}

fn joiners(state: &ClusterState) -> BTreeSet<NodeId> {
    let staying = state.members.iter().filter(|(_, member)| member.is_staying());
    staying.map(|(id, _)| *id).filter(|id| !state.is_on_ring(*id)).collect()
}

/// What the driver has to do, and for whom it waits. It starts afresh when that changes.
fn task_of(state: &ClusterState) -> (bool, Option<Stage>, BTreeSet<NodeId>) {
    let stage = Stage::of(state);
    (state.is_at_rest(), stage, if stage.is_some() { state.involved() } else { joiners(state) })
}
