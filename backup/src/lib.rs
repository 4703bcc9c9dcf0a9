//! Snapshots of a cluster, in a directory or in S3, and bringing tables back.
//!
//! The node that is asked leads a `snapshot` or a `restore`, as one of its `jobs`. Every node does
//! its `part`, and moves its own data to or from the `repository`.

mod check;
mod dropped;
mod error;
mod fill;
mod jobs;
mod location;
mod lock;
mod manifest;
mod objects;
mod part;
mod prune;
mod release;
mod repository;
mod restore;
mod roles;
mod save;
mod snapshot;
mod tend;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use quoit_coordinator::Coordinator;
use quoit_metadata::Metadata;
use quoit_platform::{Platform, Task};
use quoit_replica::Replica;
use quoit_transport::Network;
use uuid::Uuid;

use crate::jobs::Parts;
use crate::save::Checksums;

pub use dropped::KEPT_FOR_SECONDS;
pub use error::Error;
pub use jobs::Progress;
pub use location::Location;
pub use manifest::{Holds, Summary};
pub use prune::{Deleted, Listing};
pub use restore::{RestoreOrder, Restored, Selection, TableName};
pub use snapshot::SnapshotOrder;

pub struct Backups {
    coordinator: Arc<Coordinator>,
    replica: Arc<Replica>,
    network: Arc<dyn Network>,
    /// Of the node's tables.
    path: PathBuf,
    led: Mutex<BTreeMap<Uuid, Progress>>,
    parts: Parts,
    checksums: Arc<Checksums>,
    tasks: Mutex<Vec<Task<()>>>,
}

impl Backups {
    pub fn start(coordinator: Arc<Coordinator>, replica: Arc<Replica>, path: &Path) -> Arc<Self> {
        let (led, parts, checksums, tasks) = Default::default();
        let (network, path) = (coordinator.network().clone(), path.to_owned());
        let this =
            Arc::new(Self { coordinator, replica, network, path, led, parts, checksums, tasks });
        this.serve_jobs();
        let (platform, tender) = (this.platform(), || this.clone());
        *this.tasks.lock() =
            vec![platform.spawn(tender().tend()), platform.spawn(tender().tend_undropped())];
        this
    }

    /// The jobs that this node leads.
    pub fn running(&self) -> Vec<Progress> {
        self.led.lock().values().cloned().collect()
    }

    pub fn shutdown(&self) {
        self.tasks.lock().iter().for_each(Task::abort);
        self.parts.forget_all();
    }

    fn platform(&self) -> &Platform {
        self.coordinator.platform()
    }

    fn metadata(&self) -> &Metadata {
        self.coordinator.metadata()
    }

    fn new_id(&self) -> Uuid {
        uuid::Builder::from_random_bytes(self.platform().random.bytes16()).into_uuid()
    }
}
