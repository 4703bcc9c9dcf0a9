//! The parts of a node that hold and replicate its data. A simulator starts just these.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use quoit_backup::Backups;
use quoit_coordinator::{Coordinator, HintConfig};
use quoit_gossip::Peers;
use quoit_maintenance::Maintenance;
use quoit_metadata::{Identity, Metadata, NodeConfig};
use quoit_platform::Platform;
use quoit_replica::Replica;
use quoit_transport::Network;

use crate::StartError;

/// The folders of a data directory.
#[derive(Clone, Debug)]
pub struct Paths {
    pub metadata: PathBuf,
    pub tables: PathBuf,
    pub hints: PathBuf,
}

impl Paths {
    pub fn under(root: &Path) -> Self {
        Self {
            metadata: root.join("metadata"),
            tables: root.join("tables"),
            hints: root.join("hints"),
        }
    }

    /// Whether a node has joined a cluster with them.
    pub fn hold_a_member(&self) -> bool {
        Identity::is_in_cluster(&Platform::real(), &self.metadata)
    }
}

#[derive(Clone, Debug)]
pub struct CoreConfig {
    pub node: NodeConfig,
    pub paths: Paths,
    pub storage: quoit_storage::Config,
    /// The most disk that hints may take.
    pub hint_bytes: u64,
}

pub struct Core {
    pub metadata: Arc<Metadata>,
    pub replica: Arc<Replica>,
    pub coordinator: Arc<Coordinator>,
    pub maintenance: Arc<Maintenance>,
    pub backups: Arc<Backups>,
}

impl Core {
    /// A fresh node first waits for its seeds.
    pub async fn start(
        platform: Platform,
        network: Arc<dyn Network>,
        peers: Peers,
        identity: Identity,
        config: CoreConfig,
    ) -> Result<Self, StartError> {
        let CoreConfig { node, paths, storage, hint_bytes } = config;
        let metadata =
            Metadata::start(platform.clone(), &paths.metadata, identity, network.clone(), node)
                .await?;
        Replica::refuse_old_copy(&platform, &paths.tables, &metadata, &*network).await?;
        let replica =
            Replica::start(platform.clone(), &paths.tables, storage, metadata.clone(), &*network)
                .await?;
        let hints = HintConfig { path: paths.hints, max_bytes: hint_bytes };
        let coordinator = Coordinator::start(
            platform,
            network.clone(),
            metadata.clone(),
            peers,
            replica.clone(),
            hints,
        )
        .await?;
        let memory_bytes = storage.cache_bytes / 12;
        let maintenance = Maintenance::start(
            coordinator.clone(),
            replica.clone(),
            network,
            &paths.tables,
            memory_bytes,
        )?;
        let backups = Backups::start(coordinator.clone(), replica.clone(), &paths.tables);
        Ok(Self { metadata, replica, coordinator, maintenance, backups })
    }

    /// Commits the writes that are waiting, and lets go of the data directory.
    pub async fn shutdown(&self) {
        self.backups.shutdown();
        self.maintenance.shutdown();
        self.coordinator.shutdown();
        self.metadata.shutdown().await;
        self.replica.shutdown().await;
        self.replica.park_actor(&**self.coordinator.network()).await;
    }
}
