//! Takes the data where the cluster wants it, by the steps of [`quoit_metadata::Move`].
//!
//! The `driver`, on Raft's leader, ends a step when every node has done its `part`. For the copy, a
//! new replica first takes the `paxos` state of every old one. The old replicas catch up with one
//! another through their lists of arrivals, and any one of them can then `export` files that hold
//! all that they had. A gainer fetches those, by its `plan` and at the `pace` that requests allow,
//! and follows the lists for what came later. So nothing is read twice. In the end, each node will
//! `trim` away what is no longer its own.

mod copied;
mod driver;
mod export;
mod fetch;
mod message;
mod pace;
mod part;
mod paxos;
mod plan;
mod removal;
#[cfg(test)]
mod tests;
mod trim;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quoit_metadata::{ClusterState, Step};
use quoit_model::Epoch;
use quoit_replica::{MovePart, Moving};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::sleep_until;

pub use self::copied::Copied;
use self::export::Exports;
use self::pace::Pace;
use crate::Maintenance;
use crate::error::{Error, Result};

const RETRY: Duration = Duration::from_millis(200);

/// One step of one move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stage {
    began: Epoch,
    step: Step,
}

impl Stage {
    fn of(state: &ClusterState) -> Option<Self> {
        state.moving.as_ref().map(|it| Self { began: it.began, step: it.step })
    }

    fn of_part(part: &MovePart) -> Self {
        Self { began: part.began, step: part.step }
    }
}

#[derive(Default)]
pub struct Moves {
    report: watch::Sender<Moving>,
    /// The last move for which this node's files hold all that the other old replicas had.
    ready_to_give: watch::Sender<Option<Epoch>>,
    exports: Mutex<Exports>,
    pace: Mutex<Pace>,
    /// Held while files are taken in, and while ranges are dropped.
    filing: Arc<tokio::sync::Mutex<()>>,
}

impl Moves {
    pub fn report(&self) -> Moving {
        self.report.borrow().clone()
    }

    fn tell(&self, change: impl FnOnce(&mut Moving)) {
        self.report.send_modify(change);
    }

    fn tell_part(&self, change: impl FnOnce(&mut MovePart)) {
        self.tell(|report| _ = report.part.as_mut().map(change));
    }

    fn wait_for(&self, cause: Option<Error>) {
        self.tell_part(|part| part.waits_for = cause.map(|it| it.to_string()));
    }
}

impl Maintenance {
    pub(crate) async fn run_moves(self: &Arc<Self>) {
        futures::join!(self.do_parts(), self.drive(), self.remove_the_dead());
    }

    /// Lets requests come before this many bytes of a copy.
    async fn await_turn(&self, bytes: usize) {
        let turn = self.moves.pace.lock().turn(&self.replica, bytes);
        if let Some(turn) = turn {
            sleep_until(turn).await;
        }
    }

    /// Changes which ranges this node has files of. The work goes on if the caller does not, and the
    /// next such change waits for it: so no files can come in after the drop that should undo them.
    async fn refile<F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let (turn, work) = (self.moves.filing.clone().lock_owned().await, work(self.clone()));
        let task = self.platform.spawn(async move { (work.await, drop(turn)).0 });
        task.await.map_err(Error::other)?
    }
}
