//! `quoit serve` processes, on loopback addresses that no other test has.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::process::Command;

use quoit::client::{Access, Client, Failure, Login};
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::deserialize::row::DeserializeRow;
use scylla::response::query_result::QueryResult;
use tempfile::TempDir;

use crate::support::{ADMIN_PASSWORD, Process, quoit, wait_until, write_secrets};

pub const CQL_PORT: u16 = 9042;
pub const CLUSTER_PORT: u16 = 7042;

/// Nodes are numbered from 0.
pub struct Cluster {
    /// First, so that they are killed before their files and addresses are given up.
    nodes: Vec<Option<Process>>,
    dir: TempDir,
    /// Bound to the last address of the cluster's /24, which keeps other clusters out of it.
    claim: UdpSocket,
    has_accounts: bool,
    has_tls: bool,
}

impl Cluster {
    /// Starts nothing.
    pub fn new(size: usize) -> Self {
        let subnets = (100..200).flat_map(|x| (0..=255).map(move |y| [127, x, y, 254]));
        let mut claims = subnets.flat_map(|ip| UdpSocket::bind((Ipv4Addr::from(ip), CQL_PORT)));
        Self {
            nodes: (0..size).map(|_| None).collect(),
            dir: TempDir::new().unwrap(),
            claim: claims.next().expect("a free loopback subnet"),
            has_accounts: false,
            has_tls: false,
        }
    }

    /// Starts nothing. It has accounts and a cluster secret, and its clients log in as `admin`.
    /// The files of [`write_secrets`] are at [`path`](Self::path).
    pub fn with_accounts(size: usize) -> Self {
        let cluster = Self { has_accounts: true, ..Self::new(size) };
        write_secrets(cluster.dir.path());
        cluster
    }

    /// As [`with_accounts`](Self::with_accounts), and with TLS.
    pub fn secured(size: usize) -> Self {
        Self { has_tls: true, ..Self::with_accounts(size) }
    }

    /// A running cluster with the keyspace `test`, and these tables in it.
    pub async fn with_tables(size: usize, replication: usize, tables: &[&str]) -> Self {
        let mut cluster = Self::new(size);
        cluster.start_all().await;
        let mut client = cluster.client(0).await;
        client.execute(&create_keyspace(replication)).await.unwrap();
        for table in tables {
            client.execute(&format!("CREATE TABLE test.{table}")).await.unwrap();
        }
        cluster
    }

    pub fn host(&self, node: usize) -> String {
        let claimed = self.claim.local_addr().unwrap().ip().to_string();
        format!("{}.{}", claimed.strip_suffix(".254").unwrap(), node + 1)
    }

    pub fn address(&self, node: usize) -> SocketAddr {
        SocketAddr::new(self.host(node).parse().unwrap(), CQL_PORT)
    }

    /// A path in a directory that lasts as long as the cluster.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn data_dir(&self, node: usize) -> PathBuf {
        self.path(&format!("node{node}"))
    }

    /// Settings are in the environment, so that a test can override one with a flag.
    pub fn command(&self, node: usize) -> Command {
        // A node that is its own only seed would listen for a cluster first.
        let count = if (node, self.nodes.len()) == (0, 1) { 0 } else { self.nodes.len() };
        let seeds: Vec<_> = (0..count).map(|seed| self.host(seed)).collect();
        let mut command = quoit(&["serve"]);
        command.env("QUOIT_LISTEN", self.host(node)).env("QUOIT_SEEDS", seeds.join(","));
        command.env("QUOIT_DATA_DIR", self.data_dir(node)).env("QUOIT_MEMORY", "64MiB");
        if self.has_accounts {
            command.env("QUOIT_CLUSTER_SECRET_FILE", self.path("cluster-secret"));
            command.env("QUOIT_ADMIN_PASSWORD_FILE", self.path("admin-password"));
        }
        if self.has_tls {
            command.env("QUOIT_TLS_CA_CERT", self.path("ca.crt"));
            command.env("QUOIT_TLS_CA_KEY", self.path("ca.key"));
        }
        command
    }

    pub async fn start_all(&mut self) {
        self.start(&Vec::from_iter(0..self.nodes.len())).await;
    }

    pub async fn start(&mut self, nodes: &[usize]) {
        for &node in nodes {
            self.nodes[node] = Some(Process::spawn(&mut self.command(node)));
        }
        for process in self.nodes.iter_mut().flatten() {
            process.ready().await;
        }
        self.settle().await;
    }

    /// Starts one more node, whose seeds are the others, and does not wait for it.
    pub fn spawn_joiner(&self, node: usize) -> Process {
        assert!(node >= self.nodes.len());
        Process::spawn(&mut self.command(node))
    }

    /// Waits until every running node knows which nodes are running.
    pub async fn settle(&self) {
        let running = || (0..self.nodes.len()).filter(|&node| self.nodes[node].is_some());
        let expected: Vec<_> = running().map(|node| self.host(node)).collect();
        for node in running() {
            let mut client = self.client(node).await;
            wait_until(&format!("node {node} sees only {expected:?} up"), async || {
                let result = client.execute("SELECT name, up FROM system_views.nodes").await;
                let mut members = rows::<(String, bool)>(result.unwrap());
                members.sort();
                members.iter().filter(|(_, up)| *up).map(|(name, _)| name).eq(&expected)
            })
            .await;
        }
    }

    /// Hands over a node's process.
    pub fn take(&mut self, node: usize) -> Process {
        self.nodes[node].take().expect("the node is running")
    }

    /// As `kill -9`.
    pub fn kill(&mut self, nodes: &[usize]) {
        for &node in nodes {
            drop(self.take(node));
        }
    }

    /// Sends everything through one node, at QUORUM until told otherwise, and retries nothing.
    pub async fn client(&self, node: usize) -> Client {
        Client::log_in(vec![self.address(node)], self.access()).await.unwrap()
    }

    pub async fn client_as(
        &self,
        node: usize,
        user: &str,
        password: &str,
    ) -> Result<Client, Failure> {
        Client::log_in(vec![self.address(node)], self.access_as(user, password)).await
    }

    fn access(&self) -> Access {
        if self.has_accounts { self.access_as("admin", ADMIN_PASSWORD) } else { Access::default() }
    }

    pub fn access_as(&self, user: &str, password: &str) -> Access {
        let trusting = self.has_tls.then(|| Access::trusting(&self.path("ca.crt")).unwrap());
        let mut access = trusting.unwrap_or_default();
        access.login = Some(Login { user: user.into(), password: password.into() });
        access
    }

    /// `shell`, `admin`, `import` or `bench`, for node 0. Its login is in the environment.
    pub fn tool(&self, name: &str) -> Command {
        let mut command = quoit(&[name, "--host", &self.host(0)]);
        if self.has_accounts {
            command.env("QUOIT_USER", "admin").env("QUOIT_PASSWORD", ADMIN_PASSWORD);
        }
        if self.has_tls {
            command.env("QUOIT_TLS_CA", self.path("ca.crt"));
        }
        command
    }

    pub fn admin(&self, words: &[&str]) -> Process {
        Process::spawn(self.tool("admin").args(words))
    }

    pub async fn status(&self) -> serde_json::Value {
        serde_json::from_str(&self.admin(&["status", "--json"]).success().await).unwrap()
    }

    /// The Rust driver, with its default settings.
    pub async fn driver(&self) -> Session {
        self.access()
            .apply(SessionBuilder::new())
            .known_node_addr(self.address(0))
            .build()
            .await
            .unwrap()
    }
}

pub fn create_keyspace(replication: usize) -> String {
    format!(
        "CREATE KEYSPACE test WITH replication = \
         {{'class': 'SimpleStrategy', 'replication_factor': {replication}}}"
    )
}

pub fn rows<R: for<'a> DeserializeRow<'a, 'a>>(result: QueryResult) -> Vec<R> {
    result.into_rows_result().unwrap().rows().unwrap().map(Result::unwrap).collect()
}

/// The sorted values of a query's one column, which is an `int`.
pub async fn numbers(client: &mut Client, query: &str) -> Vec<i32> {
    let rows = rows::<(i32,)>(client.execute(query).await.unwrap());
    let mut numbers: Vec<_> = rows.into_iter().map(|(number,)| number).collect();
    numbers.sort();
    numbers
}
