use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use quoit_gossip::{Gossip, GossipConfig, KnownMember, Peers};
use quoit_metadata::{ClusterState, NodeConfig};
use quoit_model::NodeId;
use quoit_monitor::{Monitor, MonitorConfig};
use quoit_platform::Platform;
use quoit_query::describe_progress;
use quoit_trace::{TracedNetwork, Tracer};
use quoit_transport::{QuicConfig, QuicNetwork};

use crate::data_dir::DataDir;
use crate::doors::Doors;
use crate::init::{InitStatement, Script};
use crate::security::Credentials;
use crate::{Core, CoreConfig, HttpConfig, Security, StartError};

/// The code, its threads and its fixed buffers.
const PROGRAM_BYTES: usize = 24 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub struct Config {
    pub data_dir: PathBuf,
    /// All ports are bound here. The addresses in `node` are the ones that others are told.
    pub listen: IpAddr,
    pub node: NodeConfig,
    pub http: Option<HttpConfig>,
    pub monitor: MonitorConfig,
    pub security: Security,
    pub memory_bytes: usize,
    pub init: Arc<[InitStatement]>,
}

/// A running node. Dropping its runtime without [`Node::shutdown`] loses nothing, but looks to
/// its peers like a crash.
pub struct Node {
    network: Arc<QuicNetwork>,
    core: Core,
    monitor: Arc<Monitor>,
    gossip: Arc<Gossip>,
    doors: Doors,
    init: Script,
    _data_dir: DataDir,
}

impl Node {
    /// Returns once it is a member that serves its peers. A fresh node first waits for its seeds.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let Config { data_dir, listen, node, http, monitor, security, memory_bytes, init } = config;
        let memory_bytes = memory_bytes.saturating_sub(PROGRAM_BYTES).max(memory_bytes / 2);
        let mut platform = Platform::real();
        let credentials = Credentials::load(security, &platform)?;
        let record = data_dir.join("init");
        let (data_dir, identity) = DataDir::open(&mut platform, &data_dir)?;
        let id = identity.id();

        // Bound now, to report a busy port at once; clients are refused until it listens.
        let address = SocketAddr::new(listen, node.cql_address.port());
        let doors = Doors::bind(address, http, &credentials, memory_bytes)?;
        let listen = SocketAddr::new(listen, node.cluster_address.port());
        let secret = credentials.secret();
        let network = QuicNetwork::bind(QuicConfig { id, listen, secret, versions: node.versions })
            .map_err(StartError::Cluster)?;
        credentials.pass_new_secrets_to(&network);

        let config = CoreConfig {
            node: node.clone(),
            paths: data_dir.paths.clone(),
            storage: quoit_storage::Config::for_node(memory_bytes, data_dir.capacity),
            hint_bytes: data_dir.capacity / 20,
        };
        let peers = Peers::new();
        let sampling = monitor.export.as_ref().map(|it| it.sampling).unwrap_or_default();
        let tracer = Tracer::new(platform.clone(), sampling);
        let traced = TracedNetwork::new(network.clone(), tracer.clone());
        let core = Core::start(platform.clone(), traced, peers.clone(), identity, config).await?;
        let (coordinator, replica) = (core.coordinator.clone(), core.replica.clone());
        let monitor = Monitor::start(coordinator, replica, tracer, doors.figures(), monitor);
        doors.show(&core, &monitor)?;
        let init = Script { statements: init, record, address };
        if core.metadata.state().is_on_ring(id) && !init.is_pending(&core.metadata) {
            doors.open(&core, &monitor)?;
        }

        // Gossip starts last, so that a node that is said to be up can serve.
        let mut states = core.metadata.subscribe();
        let mut seeds = node.seeds.clone();
        let gossip = gossip_config(id, node, &states.borrow_and_update(), &platform);
        let gossip = Arc::new(Gossip::start(gossip, network.clone(), peers).await);
        let announcer = gossip.clone();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Ok(()) = states.changed() => {
                        let state = states.borrow_and_update().clone();
                        announcer.announce_schema(state.schema_epoch);
                        announcer.set_members(known_members(&state));
                    }
                    Some(list) = seeds.next() => {
                        announcer.set_seeds(list.addresses.into_iter().collect())
                    }
                    else => return,
                }
            }
        });

        Ok(Self { network, core, monitor, gossip, doors, init, _data_dir: data_dir })
    }

    /// Serves clients, and returns when the node is no longer a member. It should then be shut down.
    ///
    /// A joiner first waits for its data, and so for its place on the ring. `on_ready` is called
    /// once the peers that are up know that it serves, so that another node may then be stopped.
    pub async fn serve(&self, on_ready: impl FnOnce()) -> Result<(), StartError> {
        let metadata = &self.core.metadata;
        let mut states = metadata.subscribe();
        let placed = async { _ = states.wait_for(|it| it.is_on_ring(metadata.local_id())).await };
        tokio::select! {
            biased;
            () = placed => {}
            () = metadata.departure() => return Ok(()),
            error = metadata.outgrown() => return Err(error.into()),
            () = self.log_progress() => {}
        }
        if self.init.is_pending(metadata) {
            self.init.run(&self.doors.engine(&self.core, &self.monitor)).await?;
        }
        self.doors.open(&self.core, &self.monitor)?;
        self.gossip.roll_call().await;
        self.doors.declare_ready();
        on_ready();
        tokio::select! {
            () = metadata.departure() => Ok(()),
            error = metadata.outgrown() => Err(error.into()),
        }
    }

    /// Returns once a decommission has given all this node's ranges to others. It never does for
    /// a node that is removed.
    pub async fn handover(&self) {
        let (mut states, id) = (self.core.metadata.subscribe(), self.core.metadata.local_id());
        _ = states.wait_for(|it| it.is_living(id) && it.is_departing(id)).await;
    }

    async fn log_progress(&self) {
        tracing::info!("this node is not on the ring, and serves no clients until it is");
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            tracing::info!("moving: {}", describe_progress(&self.core.coordinator).await);
        }
    }

    /// See [`Gossip::roll_call`].
    pub async fn roll_call(&self) -> usize {
        self.gossip.roll_call().await
    }

    /// Cuts the node off from its peers, or lets it back. Clients still reach it.
    pub fn set_isolated(&self, isolated: bool) {
        self.network.set_isolated(isolated);
    }

    /// Answers the requests that it has taken, tells its peers, and stops.
    pub async fn shutdown(&self) {
        self.doors.close().await;
        self.monitor.shutdown();
        self.gossip.shutdown().await;
        self.core.shutdown().await;
        self.network.shutdown().await;
    }
}

fn gossip_config(
    id: NodeId,
    node: NodeConfig,
    state: &ClusterState,
    platform: &Platform,
) -> GossipConfig {
    GossipConfig {
        cluster_id: state.cluster_id,
        id,
        origin: state.members.get(&id).map(|member| member.origin).unwrap_or_default(),
        cluster_address: node.cluster_address,
        cql_address: node.cql_address,
        schema_epoch: state.schema_epoch,
        incarnation: platform.clock.unix_micros() as u64,
        seeds: node.seeds.now().addresses.into_iter().collect(),
        members: known_members(state),
    }
}

fn known_members(state: &ClusterState) -> Vec<KnownMember> {
    let members = state.members.iter().map(|(&id, member)| KnownMember {
        id,
        cluster_address: member.cluster_address,
        cql_address: member.cql_address,
    });
    members.collect()
}
