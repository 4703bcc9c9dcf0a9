//! Does this node's part of each step, as soon as it has the step's epoch.
//!
//! Nothing asks it to: the driver only asks whether it is done. It starts again after a crash or
//! when a member dies, and stops wherever it is when the step is over.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use quoit_metadata::{ClusterState, Step};
use quoit_model::NodeId;
use quoit_replica::MovePart;
use tokio::time::sleep;

use super::export::Readiness;
use super::plan::{paxos_sources, peers_to_match};
use super::{RETRY, Stage};
use crate::Maintenance;
use crate::error::{Error, Result};

/// A leaver's clients need this long to learn that it is off the ring, and to turn elsewhere.
const FAREWELL: Duration = Duration::from_secs(3);
const MAX_PAUSE: Duration = Duration::from_secs(2);

impl Maintenance {
    pub(super) async fn do_parts(self: &Arc<Self>) {
        let mut states = self.coordinator.metadata().subscribe();
        // Whether it is known to hold nothing but what the layout in force gives it.
        let mut is_trim = false;
        loop {
            let state = states.borrow_and_update().clone();
            let (task, was_trim) = (task_of(&state, self.local), std::mem::take(&mut is_trim));
            self.begin_part(&state);
            let work = async {
                if state.is_living(self.local) {
                    is_trim = self.do_part(&state, was_trim).boxed().await;
                    self.moves.tell_part(|part| (part.is_done, part.waits_for) = (true, None));
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                _ = states.wait_for(|state| task_of(state, self.local) != task) => {}
                () = work => {}
            }
        }
    }

    fn begin_part(&self, state: &ClusterState) {
        let stage = Stage::of(state);
        let copied = stage.map_or(0, |it| self.progress.lock().copied.bytes_in(it.began));
        self.moves.exports.lock().clear();
        self.moves.tell(|report| {
            let earlier = report.part.as_ref().map(Stage::of_part);
            match stage {
                _ if stage == earlier => {}
                Some(Stage { began, step }) => {
                    tracing::info!("move {}: {}", began.0, words(state, step))
                }
                None => tracing::info!("the move is over"),
            }
            report.part = stage.map(|Stage { began, step }| MovePart {
                began,
                step,
                is_done: false,
                bytes_done: copied,
                bytes_total: copied,
                waits_for: None,
            });
        });
    }

    /// Returns whether it leaves the node trim.
    async fn do_part(self: &Arc<Self>, state: &ClusterState, was_trim: bool) -> bool {
        let Some(Stage { began, step }) = Stage::of(state) else {
            self.persist(|| self.trim()).await;
            return true;
        };
        let peers = peers_to_match(state, self.local, step);
        let catch_up = || async {
            self.match_with(&peers, |cause| self.moves.wait_for(Some(cause))).await;
            self.moves.wait_for(None);
            self.persist(|| self.save_progress()).await;
        };
        // Paxos state comes first, since one that is closed vouches for the rows that it wrote.
        let take_all = || async {
            self.copy_paxos(paxos_sources(state, self.local)).await;
            catch_up().await;
        };
        match step {
            Step::WriteBoth => {
                // One that was given up for dead may have missed a drop. Whatever this takes of the
                // move's own writes, the files will bring. That holds only until the step ends, which
                // it may at any time once this node has said that it is done.
                if !was_trim && !self.progress.lock().copied.is_of(began) {
                    self.persist(|| self.trim()).await;
                }
                self.progress.lock().copied.of(began);
                self.unless_full(catch_up()).await;
                self.persist(|| self.save_progress()).await;
                if !state.is_on_ring(self.local) {
                    self.persist(|| async { Ok(self.raise_marks().await?) }).await;
                }
            }
            Step::Copy => {
                let is_current = self.unless_full(take_all()).await;
                self.moves.ready_to_give.send_replace(Some(Readiness { began, is_current }));
                self.copy_files(began).await;
            }
            Step::CatchUp => {
                if !self.unless_full(take_all()).await {
                    self.take_essentials(state).await;
                }
            }
            Step::ReadBoth | Step::Switch => {}
            Step::Drop => {
                self.note_lost_sources(state, began);
                self.persist(|| self.trim()).await;
                self.persist(|| self.save_progress()).await;
                if state.is_departing(self.local) {
                    sleep(FAREWELL).await;
                    self.persist(|| async {
                        self.coordinator.hand_over().await.map_err(Error::Other)
                    })
                    .await;
                }
            }
        }
        step == Step::Drop
    }

    /// Tries until it works.
    pub(super) async fn persist<F: Future<Output = Result<()>>>(&self, attempt: impl Fn() -> F) {
        let mut patience = self.patience();
        while let Err(error) = attempt().await {
            patience.wait(error).await;
        }
    }

    pub(super) fn patience(&self) -> Patience<'_> {
        Patience { node: self, pause: None }
    }
}

/// Pauses between attempts, and shows why until it is dropped.
pub struct Patience<'a> {
    node: &'a Maintenance,
    pause: Option<Duration>,
}

impl Patience<'_> {
    pub async fn wait(&mut self, cause: Error) {
        let pause = self.pause.map_or(RETRY / 2, |it| (2 * it).min(MAX_PAUSE));
        if self.pause.replace(pause) != Some(pause) && pause == MAX_PAUSE {
            tracing::warn!("moving data has to wait: {cause}");
        }
        self.node.moves.wait_for(Some(cause));
        sleep(pause).await;
    }
}

impl Drop for Patience<'_> {
    fn drop(&mut self) {
        if self.pause.is_some() {
            self.node.moves.wait_for(None);
        }
    }
}

/// All that a part depends on.
fn task_of(state: &ClusterState, local: NodeId) -> impl PartialEq + use<> {
    let dead = state.members.iter().filter(|(_, member)| member.is_dead()).map(|(id, _)| *id);
    (Stage::of(state), state.placed_at, Vec::from_iter(dead), state.is_departing(local))
}

fn words(state: &ClusterState, step: Step) -> &'static str {
    match step {
        Step::WriteBoth => "writes now go to the old replicas and to the new",
        Step::Copy => "the new replicas copy their data",
        Step::ReadBoth => "reads now go to the old replicas and to the new",
        Step::CatchUp => "the new replicas catch up",
        Step::Switch if state.moving.as_ref().is_some_and(|it| it.is_abandoned) => {
            "it is given up, and requests go to the old replicas alone"
        }
        Step::Switch => "requests now go to the new replicas alone",
        Step::Drop => "nodes drop what is not theirs",
    }
}
