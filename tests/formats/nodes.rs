//! A sample's three nodes, which keep their names wherever they run.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use quoit::client::Client;
use scylla::deserialize::row::DeserializeRow;
use scylla::statement::Consistency;

use crate::cluster::{CLUSTER_PORT, Cluster, rows};
use crate::server::Server;
use crate::support::{Process, wait_until};

pub const ALL_NODES: [usize; 3] = [0, 1, 2];
const DATACENTERS: [&str; 3] = ["near", "near", "far"];

pub struct Nodes {
    /// First, so that they are killed before their files and addresses are given up.
    running: BTreeMap<usize, Process>,
    pub cluster: Cluster,
    pub cluster_port: u16,
    pub init: Option<PathBuf>,
}

impl Nodes {
    /// Starts nothing.
    pub fn new() -> Self {
        let cluster = Cluster::with_accounts(ALL_NODES.len());
        // Copies of a sample have the same ids, so only their secrets tell them apart.
        let secret = format!("a secret that only {} and its peers know", cluster.host(0));
        fs::write(cluster.path("cluster-secret"), secret).unwrap();
        Self { running: BTreeMap::new(), cluster, cluster_port: CLUSTER_PORT, init: None }
    }

    /// Where the data directories and the backup are.
    pub fn root(&self) -> PathBuf {
        self.cluster.path("sample")
    }

    pub fn data_dir(&self, node: usize) -> PathBuf {
        self.root().join(name(node))
    }

    pub fn spawn(&self, node: usize) -> Process {
        let port = self.cluster_port.to_string();
        let seeds = ALL_NODES.map(|seed| format!("{}:{port}", self.cluster.host(seed)));
        let mut command = self.cluster.command(node);
        command.env("QUOIT_CLUSTER_PORT", port).env("QUOIT_SEEDS", seeds.join(","));
        command.env("QUOIT_NODE_NAME", name(node)).env("QUOIT_DATACENTER", DATACENTERS[node]);
        command.env("QUOIT_DATA_DIR", self.data_dir(node));
        if let Some(script) = &self.init {
            command.env("QUOIT_INIT", script);
        }
        Process::spawn(&mut command)
    }

    pub async fn start(&mut self, nodes: &[usize]) {
        for &node in nodes {
            let process = self.spawn(node);
            self.running.insert(node, process);
        }
        for process in self.running.values_mut() {
            process.ready().await;
        }
        self.settle().await;
    }

    /// As `kill -9`.
    pub async fn kill(&mut self, nodes: &[usize]) {
        self.running.retain(|node, _| !nodes.contains(node));
        self.settle().await;
    }

    /// Waits until every running node knows which nodes are running.
    async fn settle(&self) {
        let expected = ALL_NODES.map(|node| (name(node), self.running.contains_key(&node)));
        for &node in self.running.keys() {
            self.wait_for(node, "SELECT name, up FROM system_views.nodes", &expected).await;
        }
    }

    pub async fn wait_for_indexes(&self) {
        for &node in self.running.keys() {
            let all = "SELECT keyspace_name, index_name FROM system_schema.indexes";
            let mut client = self.cluster.client(node).await;
            let all = sorted_rows::<(String, String)>(&mut client, all).await;
            let built = "SELECT table_name, index_name FROM system.\"IndexInfo\"";
            self.wait_for(node, built, &all).await;
        }
    }

    /// Waits until a query gives these rows, which are sorted.
    pub async fn wait_for<R>(&self, node: usize, query: &str, expected: &[R])
    where
        R: for<'a> DeserializeRow<'a, 'a> + Ord,
    {
        let mut client = self.cluster.client(node).await;
        wait_until(&format!("node {node} answers `{query}` as it should"), async || {
            sorted_rows::<R>(&mut client, query).await == expected
        })
        .await;
    }

    pub async fn execute(&self, node: usize, statement: &str) {
        self.cluster.client(node).await.execute(statement).await.expect(statement);
    }

    /// For scripts that run as `admin`.
    pub async fn server(&self, node: usize, keyspace: &str, level: Consistency) -> Server {
        for_scripts(self.cluster.client(node).await, keyspace, level).await
    }
}

pub async fn for_scripts(mut client: Client, keyspace: &str, level: Consistency) -> Server {
    client.consistency = level;
    client.execute(&format!("USE {keyspace}")).await.unwrap();
    Server::new(client, keyspace.to_owned(), true).unwrap()
}

async fn sorted_rows<R: for<'a> DeserializeRow<'a, 'a> + Ord>(
    client: &mut Client,
    query: &str,
) -> Vec<R> {
    let mut found = rows::<R>(client.execute(query).await.unwrap());
    found.sort();
    found
}

fn name(node: usize) -> String {
    format!("node{node}")
}
