//! One request across its replicas. Any node can coordinate any request.
//!
//! Who must answer, and what to do next, are decided by plain values that are fed with replies
//! (`quorum`, `read_tally`, `write_tally`). `read` and `write` do the sending and the waiting.

mod batch;
mod bulk;
mod cluster;
mod errand;
mod error;
mod exchange;
mod hints;
mod index;
mod inspect;
mod latency;
mod leave;
mod level;
mod paxos;
mod plan;
mod quorum;
mod read;
mod read_tally;
mod repair;
mod routes;
mod scan;
mod timestamps;
mod update;
mod write;
mod write_tally;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64};

use parking_lot::Mutex;
use quoit_gossip::Peers;
use quoit_metadata::Metadata;
use quoit_model::Origin;
use quoit_platform::{Platform, StateFileError, Task};
use quoit_replica::Replica;
use quoit_transport::Network;

use crate::latency::Latencies;
use crate::paxos::Proposer;

pub use error::{RequestError, Shortfall};
pub use hints::{HintConfig, Hints};
pub use index::{Candidates, Lookup, Wanted, check_indexed_values, check_wanted_value};
pub use paxos::Ballot;
pub use quoit_replica::{NodeReport, TableStats};
pub use timestamps::MAX_MICROS_AHEAD;

pub struct Coordinator {
    platform: Platform,
    network: Arc<dyn Network>,
    metadata: Arc<Metadata>,
    peers: Peers,
    replica: Arc<Replica>,
    local: quoit_ring::Replica,
    origin: Origin,
    last_timestamp: AtomicI64,
    latencies: Latencies,
    hints: Arc<Hints>,
    proposer: Proposer,
    /// Whether the batches that were open when the node stopped have been found.
    knows_its_batches: AtomicBool,
    tasks: Mutex<Vec<Task<()>>>,
}

impl Coordinator {
    /// Opens the node's hints, and starts to deliver them.
    pub async fn start(
        platform: Platform,
        network: Arc<dyn Network>,
        metadata: Arc<Metadata>,
        peers: Peers,
        replica: Arc<Replica>,
        hints: HintConfig,
    ) -> Result<Arc<Self>, StateFileError> {
        let (opener, owner) = (platform.clone(), replica.clone());
        let hints = platform.blocking(move || Hints::open(&opener, hints, owner)).await?;
        let (id, state) = (metadata.local_id(), metadata.state());
        // A node that was removed while it started is about to stop.
        let member = state.members.get(&id);
        let datacenter = member.map_or("", |it| &it.datacenter).into();
        let this = Arc::new(Self {
            local: quoit_ring::Replica { id, datacenter },
            origin: member.map_or(Origin::CLIENT, |it| it.origin),
            last_timestamp: AtomicI64::new(0),
            latencies: Latencies::new(),
            hints: Arc::new(hints),
            proposer: Proposer::default(),
            knows_its_batches: AtomicBool::new(false),
            tasks: Mutex::default(),
            platform,
            network,
            metadata,
            peers,
            replica,
        });
        this.run_until_shutdown(this.clone().keep_hints());
        this.run_until_shutdown(this.clone().deliver_hints());
        this.run_until_shutdown(this.clone().replay_batches(this.replica.holds().restore(0)));
        this.start_proposer();
        this.serve_errands();
        Ok(this)
    }

    fn run_until_shutdown(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().push(self.platform.spawn(work));
    }

    /// Hints that nobody waits for, and that are not yet written, are left to anti-entropy.
    pub fn shutdown(&self) {
        self.tasks.lock().iter().for_each(Task::abort);
    }

    pub fn hints(&self) -> &Hints {
        &self.hints
    }

    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    pub fn network(&self) -> &Arc<dyn Network> {
        &self.network
    }

    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    pub fn platform(&self) -> &Platform {
        &self.platform
    }
}
