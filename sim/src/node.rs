//! One simulated machine, and the node that runs on it while it has power.

use std::net::SocketAddr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use quoit_gossip::Peers;
use quoit_metadata::{ClusterState, Identity, NodeConfig, Versions};
use quoit_platform::simulated::{Disk, Machine};
use quoit_platform::{FileFormat, FileSystem, Task};
use quoit_query::Engine;
use quoit_replica::{AdminRequest, NodeReport};
use quoit_server::{Core, CoreConfig, Paths, StartError};
use quoit_storage::Storage;
use quoit_transport::simulated::Hub;
use tokio::time::Instant;

use crate::history::PERIODIC_SYNC_WITHIN;
use crate::journal::{Event, Tally};
use crate::layout::{DATACENTERS, Layout, Site};

const QUERY_MEMORY_BYTES: usize = 64 << 20;

pub struct Node {
    pub machine: Machine,
    pub identity: Identity,
    pub config: CoreConfig,
    pub site: Site,
    /// If not, it is a spare with an empty disk.
    pub is_in_service: bool,
    life: Option<Life>,
}

struct Life {
    peers: Peers,
    /// Set once it has started, or failed to.
    core: Arc<OnceLock<Result<Arc<Core>, StartError>>>,
    engine: OnceLock<Arc<Engine>>,
    is_disk_failing: bool,
    is_stopping: bool,
    /// From when it was last frozen, to when it will have caught up with its periodic syncs.
    stall: Option<(Instant, Option<Instant>)>,
}

impl Node {
    pub fn new(layout: &Layout, index: usize, site: Site, seed: u64) -> Self {
        let node = NodeConfig {
            name: format!("node{index}"),
            datacenter: DATACENTERS[site.datacenter].into(),
            rack: format!("rack{}", site.rack),
            weight: 1.0,
            cluster_address: address(index),
            cql_address: address(index),
            versions: Versions::THIS_BUILD,
            seeds: (0..layout.sites.len()).map(address).collect(),
        };
        let (machine, paths) = (Machine::new(seed), Paths::under(Path::new("/data")));
        let identity = format(&machine, &paths);
        let Layout { storage, hint_bytes, .. } = *layout;
        let config = CoreConfig { node, paths, storage, hint_bytes };
        let is_in_service = index < layout.sites.len();
        Self { machine, identity, config, site, is_in_service, life: None }
    }

    /// Makes it a spare, with an empty disk. It must be off.
    pub fn wipe(&mut self) {
        let seed = u128::from_le_bytes(self.machine.platform().random.bytes16());
        self.machine.disk = Disk::new(seed as u64);
        self.identity = format(&self.machine, &self.config.paths);
        self.is_in_service = false;
    }

    /// Gives it an address, and as its seeds those of all the other machines.
    pub fn move_to(&mut self, own: SocketAddr, machines: usize) {
        let node = &mut self.config.node;
        (node.cluster_address, node.cql_address) = (own, own);
        node.seeds = (0..machines).map(address).filter(|seed| *seed != own).collect();
    }

    /// Begins to start, unless it has already.
    pub fn boot(&mut self, hub: &Hub) {
        if self.life.is_some() || !self.is_in_service {
            return;
        }
        let (platform, peers) = (self.machine.platform(), Peers::new());
        let network = hub.join_on(&platform, self.identity.id(), self.config.node.cluster_address);
        let start = Core::start(
            platform.clone(),
            network,
            peers.clone(),
            self.identity,
            self.config.clone(),
        );
        let core = Arc::new(OnceLock::new());
        self.life = Some(Life {
            peers,
            core: core.clone(),
            engine: OnceLock::new(),
            is_disk_failing: false,
            is_stopping: false,
            stall: None,
        });
        platform.spawn(start.map(move |outcome| {
            _ = core.set(outcome.map(Arc::new));
        }));
    }

    /// Begins a clean stop, if it has started. From then on it is down to clients.
    pub fn stop(&mut self) -> Option<Task<()>> {
        let core = self.core()?;
        self.life.as_mut()?.is_stopping = true;
        Some(self.machine.platform().spawn(async move { core.shutdown().await }))
    }

    /// If it was running, returns the time by which its writes were surely all synced.
    pub fn cut_power(&mut self, hub: &Hub) -> Option<Instant> {
        let ran_until = self.stalled_since().unwrap_or_else(Instant::now);
        let life = self.life.take()?;
        self.machine.power_cycle();
        hub.leave(self.identity.id());
        drop(life);
        Some(ran_until - PERIODIC_SYNC_WITHIN)
    }

    /// The disk dies after some changes, or else at its next sync. The node runs on without it.
    pub fn doom_disk(&mut self, changes: Option<u64>) {
        if let Some(life) = self.life.as_mut().filter(|life| !life.is_disk_failing) {
            life.is_disk_failing = true;
            match changes {
                Some(changes) => self.machine.disk.cut_power_after(changes),
                None => self.machine.disk.cut_power_at_next_sync(),
            }
        }
    }

    pub fn set_frozen(&mut self, is_frozen: bool) {
        let since = self.stalled_since().unwrap_or_else(Instant::now);
        if let Some(life) = &mut self.life {
            life.stall = Some((since, (!is_frozen).then(|| Instant::now() + PERIODIC_SYNC_WITHIN)));
            self.machine.set_frozen(is_frozen);
        }
    }

    fn stalled_since(&self) -> Option<Instant> {
        let (since, until) = self.life.as_ref()?.stall?;
        until.is_none_or(|until| Instant::now() < until).then_some(since)
    }

    pub fn is_running(&self) -> bool {
        let is_frozen = |life: &Life| matches!(life.stall, Some((_, None)));
        self.core().is_some() && !self.life.as_ref().is_some_and(is_frozen)
    }

    pub fn core(&self) -> Option<Arc<Core>> {
        let life = self.life.as_ref().filter(|life| !life.is_stopping)?;
        life.core.get()?.as_ref().ok().cloned()
    }

    pub fn state(&self) -> Option<Arc<ClusterState>> {
        Some(self.core()?.metadata.state().clone())
    }

    /// Whether it knows that it is no longer a member.
    pub fn has_departed(&self) -> bool {
        match self.life.as_ref().and_then(|life| life.core.get()) {
            Some(Ok(core)) => !core.metadata.state().members.contains_key(&self.identity.id()),
            Some(Err(StartError::Metadata(quoit_metadata::StartError::Departed))) => true,
            _ => false,
        }
    }

    pub fn engine(&self) -> Option<Arc<Engine>> {
        let coordinator = self.core()?.coordinator.clone();
        let start = || Arc::new(Engine::new(coordinator, QUERY_MEMORY_BYTES));
        Some(self.life.as_ref()?.engine.get_or_init(start).clone())
    }

    pub fn peers(&self) -> Option<&Peers> {
        self.life.as_ref().map(|life| &life.peers)
    }

    /// A panic, or a failure to start that no fault explains.
    pub fn defect(&self) -> Option<String> {
        let life = self.life.as_ref()?;
        let error = life.core.get().and_then(|it| it.as_ref().err());
        let error = error.filter(|_| !life.is_disk_failing && !self.has_departed());
        let panic = self.machine.panic().map(|text| format!("panicked: {text}"));
        panic.or(error.map(|error| format!("cannot start: {error:?}")))
    }

    pub fn report(&self) -> Option<NodeReport> {
        let report = self.core()?.replica.administer(AdminRequest::Report).now_or_never();
        report.expect("a report does not wait").ok()
    }

    /// What it has done since it started.
    pub fn tally(&self) -> Tally {
        let activity = self.report().map(|report| report.activity).unwrap_or_default();
        let mut tally = Tally::default();
        tally.add(Event::HintStored, activity.hints_stored);
        tally.add(Event::HintDelivered, activity.hints_delivered);
        tally.add(Event::HintDropped, activity.hints_dropped);
        tally.add(Event::SloppyWrite, activity.sloppy_writes);
        tally.add(Event::WriteRelayed, activity.writes_relayed);
        tally.add(Event::Hedge, activity.hedges);
        tally.add(Event::ReadRepair, activity.read_repairs);
        tally.add(Event::RowRepaired, activity.rows_repaired);
        tally.add(Event::FullComparison, activity.sweeps);
        tally.add(Event::RangeMended, activity.ranges_mended);
        tally.add(Event::TombstonePurged, activity.tombstones_purged);
        tally.add(Event::ActorTaken, activity.actors_taken);
        tally.add(Event::ProposalFinished, activity.proposals_finished);
        tally.add(Event::BatchReplayed, activity.batches_replayed);
        tally.add(Event::IndexBuilt, activity.indexes_built);
        tally.add(Event::RequestFenced, activity.requests_fenced);
        tally.add(Event::FilesCopied, activity.batches_moved_in);
        tally.add(Event::RangesDropped, activity.tables_trimmed);
        tally.add(Event::HintRedirected, activity.hints_redirected);
        tally
    }

    /// Removes the files of a folder that are `doomed`, and says whether there were any.
    pub fn destroy(&self, dir: &Path, doomed: impl Fn(&Path) -> bool) -> bool {
        let disk = &self.machine.disk;
        let mut files = disk.files_under(dir);
        files.retain(|path| doomed(path));
        files.iter().try_for_each(|path| disk.remove(path)).expect("the disk has power");
        disk.sync_dir(dir).expect("the disk has power");
        !files.is_empty()
    }

    /// The complete SSTables, oldest first, each with where its blocks and sections lie.
    pub fn sstables(&self) -> Vec<(PathBuf, Range<usize>)> {
        let disk = &self.machine.disk;
        let pages = |path: PathBuf| {
            path.extension().filter(|&extension| extension == "sst")?;
            let bytes = disk.read(&path).ok()?;
            // The footer says where the summary starts.
            let pages = FileFormat::HEADER_BYTES..u64::from_le_bytes(*bytes.last_chunk()?) as usize;
            (!pages.is_empty() && pages.end < bytes.len()).then_some((path, pages))
        };
        disk.files_under(&self.config.paths.tables).into_iter().filter_map(pages).collect()
    }
}

fn address(machine: usize) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, machine as u8 + 1], 7042))
}

fn format(machine: &Machine, paths: &Paths) -> Identity {
    let identity = Identity::load_or_create(&machine.platform(), &paths.metadata);
    Storage::create(&machine.platform(), &paths.tables).expect("a fresh disk");
    identity.expect("a fresh disk")
}
