//! What openraft needs of us: types, settings, storage and a network.

mod client;
mod log;
mod machine;
mod runtime;

use std::sync::Arc;

use openraft::{Config, SnapshotPolicy};
use quoit_model::{NodeId, Origin};

use crate::proposal::{Outcome, Proposal};
pub(crate) use client::{AppendReply, Client};
pub(crate) use log::Log;
pub(crate) use machine::{Applied, Machine};
pub(crate) use runtime::on;

openraft::declare_raft_types!(
    pub(crate) Types: D = Proposal, R = Option<Outcome>, NodeId = RaftId, Node = NodeId,
    AsyncRuntime = runtime::Runtime
);

pub(crate) type Raft = openraft::Raft<Types, Machine>;

/// A member's [`Origin`].
pub(crate) type RaftId = u64;

pub(crate) fn raft_id(origin: Origin) -> RaftId {
    origin.0.into()
}

pub(crate) fn config() -> Arc<Config> {
    let config = Config {
        // Slow, so that an idle node sleeps and a busy one keeps its leader. Followers replace a
        // dead leader after the longest election timeout and one more: in 4 to 5 seconds.
        heartbeat_interval: 500,
        election_timeout_min: 1500,
        election_timeout_max: 2500,
        enable_pre_vote: Some(true),
        backoff: Some("10ms 20ms 40ms ...1s".into()),
        install_snapshot_timeout: 30_000,
        // Short, because the log is one file that is rewritten whole.
        snapshot_policy: SnapshotPolicy::LogsSinceLast(64),
        max_in_snapshot_log_to_keep: 16,
        // This many of the largest definitions fit in one message.
        max_payload_entries: 64,
        // A node whose volume was rolled back votes whether or not this is set. Unless it is, the
        // leader never sends it the entries that it has lost.
        allow_log_reversion: Some(true),
        api_channel_size: Some(1024),
        notification_channel_size: Some(1024),
        ..Config::default()
    };
    Arc::new(config.validate().expect("the settings are consistent"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use openraft::StorageError;
    use openraft::testing::log::{StoreBuilder, Suite};
    use quoit_model::ClusterId;
    use quoit_platform::simulated;

    use super::*;
    use crate::ClusterState;
    use crate::directory::Directory;
    use crate::published::Published;

    struct Builder;

    impl StoreBuilder<Types, Log, Machine, simulated::Machine> for Builder {
        async fn build(&self) -> Result<(simulated::Machine, Log, Machine), StorageError<Types>> {
            let (computer, path) = (simulated::Machine::new(0), Path::new("/data"));
            computer.platform().files.create_dir(path).unwrap();
            let directory = Directory::new(computer.platform(), path);
            let first = Arc::new(ClusterState::founded(ClusterId::default(), &[]));
            let published = Arc::new(Published::new(first.clone()));
            let council = Default::default();
            Log::create(&directory).await.unwrap();
            let log = Log::open(directory.clone(), council).await.unwrap();
            Ok((computer, log, Machine::open(directory, council, first, published).await.unwrap()))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_storage_passes_openrafts_suite() {
        let machine = simulated::Machine::new(0);
        on(&machine.platform(), Suite::test_all(Builder)).await.unwrap();
    }
}
