//! `quoit serve`: one node, until it is told to stop.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use quoit_server::{Config, HttpConfig, Node, NodeConfig, Versions};
use tokio::runtime::Runtime;

use super::init::Init;
use super::reporting::Reporting;
use super::security::SecurityFlags;
use super::{
    CLUSTER_PORT, CQL_PORT, DATACENTER, HTTP_PORT, RACK, address, resources, seeds, stop_signal,
};
use crate::misuse::Misuse;

#[derive(clap::Args)]
pub struct Args {
    /// Where this node keeps its data and its identity
    #[arg(long, env = "QUOIT_DATA_DIR", value_name = "DIR")]
    data_dir: PathBuf,
    /// The address to listen on, for clients and for other nodes
    #[arg(long, env = "QUOIT_LISTEN", value_name = "IP", default_value = "127.0.0.1")]
    listen: IpAddr,
    /// The address at which others reach this node [default: --listen, or the machine's only address]
    #[arg(long, env = "QUOIT_ADVERTISE", value_name = "IP")]
    advertise: Option<IpAddr>,
    /// The cluster's founders, or for a node that joins any members, as HOST or HOST:PORT, separated by commas [default: a cluster of one]
    #[arg(long, env = "QUOIT_SEEDS", value_delimiter = ',')]
    seeds: Vec<String>,
    /// The TCP port for CQL clients
    #[arg(long, env = "QUOIT_PORT", default_value_t = CQL_PORT, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// The TCP port for the HTTP API and the console, or 0 for none
    #[arg(long, env = "QUOIT_HTTP_PORT", default_value_t = HTTP_PORT)]
    http_port: u16,
    /// DNS names at which HTTP clients reach this node, separated by commas
    #[arg(long, env = "QUOIT_HTTP_HOSTS", value_name = "NAMES", value_delimiter = ',')]
    http_hosts: Vec<String>,
    /// The UDP port for other nodes
    #[arg(long, env = "QUOIT_CLUSTER_PORT", default_value_t = CLUSTER_PORT, value_parser = clap::value_parser!(u16).range(1..))]
    cluster_port: u16,
    /// What status and errors call this node. An empty node with a dead member's name replaces it [default: its first address]
    #[arg(long, env = "QUOIT_NODE_NAME", value_name = "NAME")]
    node_name: Option<String>,
    /// The datacentre that NetworkTopologyStrategy and the LOCAL levels take it to be in
    #[arg(long, env = "QUOIT_DATACENTER", default_value = DATACENTER)]
    datacenter: String,
    /// Replicas are put on different racks where they can be
    #[arg(long, env = "QUOIT_RACK", default_value = RACK)]
    rack: String,
    /// Its share of the data, relative to other nodes'
    #[arg(long, env = "QUOIT_WEIGHT", default_value_t = 1.0)]
    weight: f64,
    /// Such as 4GiB [default: 3/4 of the cgroup's limit, or else 1/4 of the machine's memory]
    #[arg(long, env = "QUOIT_MEMORY", value_name = "SIZE", value_parser = resources::parse_memory)]
    memory: Option<usize>,
    #[command(flatten)]
    init: Init,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    security: SecurityFlags,
}

/// How a node ceased to be a member.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Departure {
    /// Others have all its data.
    HandedOver,
    /// It may have the only copy of some.
    Removed,
}

pub fn run(args: Args) -> Result<()> {
    let (config, runtime) = args.prepare()?;
    runtime.block_on(async { until(config, stop_signal()?, |_| Ok(())).await })
}

/// It also ends when the node is no longer a member. `on_departure` is then called at once, since
/// shutting down takes seconds.
pub(crate) async fn until(
    config: Config,
    stop: impl Future<Output = ()>,
    on_departure: impl FnOnce(Departure) -> Result<()>,
) -> Result<()> {
    let mut stop = std::pin::pin!(stop);
    let address = config.node.cql_address;
    let http = config.http.as_ref().map(|http| SocketAddr::new(address.ip(), http.port));
    let scheme = if config.security.tls.is_some() { "https" } else { "http" };
    let node = tokio::select! {
        node = Node::start(config) => node?,
        () = &mut stop => return Ok(()),
    };
    let http = http.map(|http| format!(", and for HTTP at {scheme}://{http}/")).unwrap_or_default();
    let served = node.serve(|| tracing::info!("Ready for CQL clients at {address}{http}"));
    let departure = async {
        let mut served = std::pin::pin!(served);
        tokio::select! {
            biased;
            () = node.handover() => served.await.map(|()| Departure::HandedOver),
            outcome = &mut served => outcome.map(|()| Departure::Removed),
        }
    };
    let outcome = tokio::select! {
        outcome = departure => match outcome {
            Ok(how) => on_departure(how).map(|()| how.farewell()),
            Err(error) => Err(anyhow::Error::from(error)),
        },
        () = stop => Ok("stopping"),
    };
    let outcome = outcome.map(|reason| tracing::info!("{reason}"));
    node.shutdown().await;
    outcome
}

impl Departure {
    fn farewell(self) -> &'static str {
        match self {
            Self::HandedOver => {
                "this node is no longer in the cluster, and stops. Its data may be deleted"
            }
            Self::Removed => {
                "this node is no longer in the cluster, and stops. If it ever served clients, \
                 it may have data that no other has"
            }
        }
    }
}

impl Args {
    /// Sets this process up for a node.
    pub(crate) fn prepare(self) -> Result<(Config, Runtime)> {
        self.reporting.log_to_stderr();
        let config = self.into_config()?;
        super::keep_new_files_private();
        resources::raise_open_file_limit();
        resources::fit_allocator_to(config.memory_bytes);
        let runtime = resources::runtime(config.memory_bytes)?;
        Ok((config, runtime))
    }

    fn into_config(self) -> Result<Config> {
        ensure!(
            !self.data_dir.join("node1").is_dir(),
            "{} holds a `quoit dev` cluster: run that, or choose another --data-dir",
            self.data_dir.display()
        );
        let advertised = self.advertise.map_or_else(|| address::to_advertise(self.listen), Ok)?;
        let security = self.security.resolve(self.listen, &[advertised], &self.http_hosts)?;
        ensure!(
            !advertised.is_unspecified(),
            Misuse::new(format!(
                "others cannot reach this node at {advertised}: give --advertise IP"
            ))
        );

        let cluster_address = SocketAddr::new(advertised, self.cluster_port);
        let default_name = match self.cluster_port {
            CLUSTER_PORT => advertised.to_string(),
            _ => cluster_address.to_string(),
        };
        Ok(Config {
            data_dir: self.data_dir,
            listen: self.listen,
            node: NodeConfig {
                name: self.node_name.unwrap_or(default_name),
                datacenter: self.datacenter,
                rack: self.rack,
                weight: self.weight,
                cluster_address,
                cql_address: SocketAddr::new(advertised, self.port),
                versions: Versions::THIS_BUILD,
                seeds: seeds::resolve(&self.seeds, cluster_address)?,
            },
            http: (self.http_port > 0)
                .then_some(HttpConfig { port: self.http_port, hosts: self.http_hosts }),
            monitor: self.reporting.monitor()?,
            security,
            init: self.init.read()?,
            memory_bytes: self.memory.map_or_else(resources::default_memory, Ok)?,
        })
    }
}
