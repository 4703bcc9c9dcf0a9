//! One node's part in a snapshot or a restore. Each step may be repeated.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use quoit_coordinator::Coordinator;
use quoit_model::{Epoch, Generation};
use quoit_platform::Platform;
use quoit_replica::Replica;
use quoit_storage::Export;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::error::Result;
use crate::jobs::Meter;
use crate::manifest::Share;
use crate::save::Checksums;
use crate::{Backups, Location};

#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    /// Shows that the node reaches the same repository as the one that leads.
    FindLock(Location),
    SaveHints(Location, Vec<Generation>),
    Pin(Vec<Generation>),
    SavePinned(Location),
    Fill {
        location: Location,
        name: String,
        snapshot: Uuid,
    },
    CopyDropped,
    AwaitIndexes(Vec<Generation>),
    /// As every step begins by doing, it gets the epoch of the node that leads.
    CatchUp,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Done {
    /// The node's, at the end of the step.
    pub epoch: Epoch,
    pub shares: Vec<Share>,
    pub bytes_sent: u64,
}

pub struct Part {
    pub job: Uuid,
    pub coordinator: Arc<Coordinator>,
    pub replica: Arc<Replica>,
    pub checksums: Arc<Checksums>,
    pub meter: Meter,
    pub pinned: Mutex<Option<Vec<(Generation, Export)>>>,
    turn: tokio::sync::Mutex<()>,
}

impl Step {
    pub fn stage(&self) -> &'static str {
        match self {
            Self::FindLock(_) | Self::CatchUp => "preparing",
            Self::SaveHints(..) => "saving hints",
            Self::Pin(_) => "flushing",
            Self::SavePinned(_) => "saving tables",
            Self::Fill { .. } => "checking and loading",
            Self::CopyDropped => "copying",
            Self::AwaitIndexes(_) => "building indexes",
        }
    }
}

impl Part {
    pub fn new(backups: &Backups, job: Uuid) -> Arc<Self> {
        let (coordinator, replica) = (backups.coordinator.clone(), backups.replica.clone());
        let (checksums, (meter, pinned, turn)) = (backups.checksums.clone(), Default::default());
        Arc::new(Self { job, coordinator, replica, checksums, meter, pinned, turn })
    }

    pub async fn take_step(self: Arc<Self>, epoch: Epoch, step: Step) -> Result<Done> {
        let (metadata, mut done) = (self.coordinator.metadata(), Done::default());
        metadata.catch_up(epoch).await?;
        [&self.meter.done, &self.meter.total].iter().for_each(|it| it.store(0, Relaxed));
        match step {
            Step::FindLock(location) => self.find_lock(&location).await,
            Step::SaveHints(location, tables) => {
                self.save_hints(&location, &tables, &mut done).await
            }
            Step::Pin(tables) => self.pin(tables).await,
            Step::SavePinned(location) => self.save_pinned(&location, &mut done).await,
            Step::Fill { location, name, snapshot } => self.fill(&location, &name, snapshot).await,
            Step::CopyDropped => self.copy_dropped().await,
            Step::AwaitIndexes(tables) => self.await_indexes(&tables).await,
            Step::CatchUp => Ok(()),
        }?;
        Ok(Done { epoch: metadata.state().epoch, ..done })
    }

    pub fn platform(&self) -> &Platform {
        self.coordinator.platform()
    }

    /// Does one piece of this node's own work at a time, and rests for as long as that took. So
    /// the busier that requests keep the disk and the processor, the more time they get.
    pub async fn paced<T>(&self, work: impl Future<Output = T>) -> T {
        let _turn = self.turn.lock().await;
        let started = Instant::now();
        let outcome = work.await;
        sleep(started.elapsed()).await;
        outcome
    }
}
