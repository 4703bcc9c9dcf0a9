use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use quoit_gossip::{Gossip, GossipConfig, KnownMember, Peers};
use quoit_metadata::{ClusterState, NodeConfig};
use quoit_model::NodeId;
use quoit_platform::Platform;
use quoit_query::Engine;
use quoit_transport::{ClusterSecret, QuicConfig, QuicNetwork};
use tokio::net::TcpSocket;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::data_dir::DataDir;
use crate::{Core, CoreConfig, HttpConfig, StartError, http, native};

/// The code, its threads and its fixed buffers.
const PROGRAM_BYTES: usize = 24 << 20;
const CONNECTION_BACKLOG: u32 = 4096;

pub struct Config {
    pub data_dir: PathBuf,
    /// All ports are bound here. The addresses in `node` are the ones that others are told.
    pub listen: IpAddr,
    pub node: NodeConfig,
    pub http: Option<HttpConfig>,
    pub secret: Option<ClusterSecret>,
    pub memory_bytes: usize,
}

/// A running node. Dropping its runtime without [`Node::shutdown`] loses nothing, but looks to
/// its peers like a crash.
pub struct Node {
    network: Arc<QuicNetwork>,
    core: Core,
    gossip: Arc<Gossip>,
    stop_door: watch::Sender<bool>,
    door: JoinHandle<()>,
    http: Option<http::Door>,
    _data_dir: DataDir,
}

impl Node {
    /// Returns once clients are being served and the peers that are up know it, so that another
    /// node may then be stopped. A fresh node first waits for its seeds.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let Config { data_dir, listen, node, http, secret, memory_bytes } = config;
        let memory_bytes = memory_bytes.saturating_sub(PROGRAM_BYTES).max(memory_bytes / 2);
        let mut platform = Platform::real();
        let (data_dir, identity) = DataDir::open(&mut platform, &data_dir)?;
        let id = identity.id();

        // Bound now, to report a busy port at once; clients are refused until it listens.
        let cql_address = SocketAddr::new(listen, node.cql_address.port());
        let port_error = |error: io::Error| match error.kind() {
            io::ErrorKind::AddrInUse => StartError::PortInUse(cql_address),
            _ => StartError::Listen(cql_address, error),
        };
        let socket = bind(cql_address).map_err(port_error)?;
        let http = http.map(|http| open_http(listen, http, memory_bytes / 16)).transpose()?;
        let listen = SocketAddr::new(listen, node.cluster_address.port());
        let network =
            QuicNetwork::bind(QuicConfig { id, listen, secret }).map_err(StartError::Cluster)?;

        let config = CoreConfig {
            node: node.clone(),
            paths: data_dir.paths.clone(),
            storage: quoit_storage::Config::for_node(memory_bytes, data_dir.capacity),
            hint_bytes: data_dir.capacity / 20,
        };
        let peers = Peers::new();
        let core =
            Core::start(platform.clone(), network.clone(), peers.clone(), identity, config).await?;
        let listener = socket.listen(CONNECTION_BACKLOG).map_err(port_error)?;

        // Gossip starts last, so that a node that is said to be up can serve.
        let mut states = core.metadata.subscribe();
        let gossip = gossip_config(id, node, &states.borrow_and_update(), &platform);
        let gossip = Arc::new(Gossip::start(gossip, network.clone(), peers).await);
        let announcer = gossip.clone();
        tokio::spawn(async move {
            while states.changed().await.is_ok() {
                announcer.announce_schema(states.borrow_and_update().schema_epoch);
            }
        });

        // Storage leaves a quarter of the memory.
        let engine = Arc::new(Engine::new(core.coordinator.clone(), memory_bytes / 8));
        let stop_door = watch::Sender::new(false);
        let door = tokio::spawn(native::serve(
            listener,
            engine.clone(),
            core.coordinator.clone(),
            memory_bytes / 8,
            stop_door.subscribe(),
        ));
        gossip.roll_call().await;
        if let Some(http) = &http {
            http.start_serving(http::Backend { engine });
        }
        Ok(Self { network, core, gossip, stop_door, door, http, _data_dir: data_dir })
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
    pub async fn shutdown(self) {
        self.stop_door.send_replace(true);
        if let Some(http) = self.http {
            http.close().await;
        }
        _ = self.door.await;
        self.gossip.shutdown().await;
        self.core.shutdown().await;
        self.network.shutdown().await;
    }
}

fn open_http(ip: IpAddr, config: HttpConfig, memory: usize) -> Result<http::Door, StartError> {
    let address = SocketAddr::new(ip, config.port);
    let listener = bind(address).and_then(|socket| socket.listen(CONNECTION_BACKLOG));
    let listener = listener.map_err(|error| StartError::Http(address, error))?;
    Ok(http::Door::open(listener, config.hosts, memory))
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Otherwise connections that a killed node left behind would hold the port for a minute.
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

fn gossip_config(
    id: NodeId,
    node: NodeConfig,
    state: &ClusterState,
    platform: &Platform,
) -> GossipConfig {
    let members = state.members.iter().map(|(&id, member)| KnownMember {
        id,
        cluster_address: member.cluster_address,
        cql_address: member.cql_address,
    });
    GossipConfig {
        cluster_id: state.cluster_id,
        id,
        cluster_address: node.cluster_address,
        cql_address: node.cql_address,
        schema_epoch: state.schema_epoch,
        incarnation: platform.clock.unix_micros() as u64,
        seeds: node.seeds,
        members: members.collect(),
    }
}
