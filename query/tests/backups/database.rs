//! A cluster that takes statements in the keyspace `k`, and gives each row as one line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use quoit_backup::Backups;
use quoit_model::Consistency::{self, All, One};
use quoit_model::value::json::to_json;
use quoit_query::{Asker, Client, Engine, Error, Outcome, Parameters, Rows};
use tempfile::TempDir;

use crate::cluster::{Cluster, Setup};

pub const PLAIN: &str = "CREATE TABLE t (id int PRIMARY KEY, v text)";

pub struct Database {
    pub cluster: Cluster,
    pub backups: Vec<Arc<Backups>>,
    engines: Vec<Engine>,
}

impl Database {
    pub async fn empty(nodes: usize, seed: u64) -> Self {
        Self::of(Cluster::start(nodes, seed).await)
    }

    pub fn of(cluster: Cluster) -> Self {
        let start = |(node, replica): (&_, &_)| {
            Backups::start(Clone::clone(node), Clone::clone(replica), Path::new("/tables"))
        };
        let backups = Vec::from_iter(cluster.nodes.iter().zip(&cluster.replicas).map(start));
        let engine = |(node, backups): (&_, &_)| {
            Engine::new(Clone::clone(node), 64 << 20).with_backups(Clone::clone(backups))
        };
        let engines = cluster.nodes.iter().zip(&backups).map(engine).collect();
        cluster.mark_down(&[]);
        Self { cluster, backups, engines }
    }

    /// Three nodes, each of which is a replica.
    pub async fn with(setup: Setup, statements: &[&str]) -> Self {
        let database = Self::of(Cluster::start_with(3, 0, setup).await);
        let replication = "{'class': 'SimpleStrategy', 'replication_factor': 3}";
        database.run(&format!("CREATE KEYSPACE k WITH replication = {replication}")).await;
        for statement in statements {
            database.run(statement).await;
        }
        database
    }

    /// The table `t`, with the rows 1 and 2.
    pub async fn plain() -> Self {
        let rows = "UPDATE t SET v = 'old' WHERE id IN (1, 2)";
        Self::with(Setup::default(), &[PLAIN, rows]).await
    }

    pub async fn attempt(
        &self,
        node: usize,
        level: Consistency,
        text: &str,
    ) -> Result<Outcome, String> {
        self.attempt_as(Asker::Anyone, node, level, text).await.map_err(|it| it.to_string())
    }

    pub async fn attempt_as(
        &self,
        asker: Asker,
        node: usize,
        level: Consistency,
        text: &str,
    ) -> Result<Outcome, Error> {
        let client = Client { keyspace: Some("k"), ..Client::local(asker) };
        self.engines[node % self.engines.len()].query(text, &Parameters::new(level), client).await
    }

    pub async fn at(&self, node: usize, level: Consistency, text: &str) -> Vec<String> {
        lines(&self.attempt(node, level, text).await.expect(text))
    }

    /// At ALL, or on a lone node at ONE.
    pub async fn run(&self, text: &str) -> Vec<String> {
        self.at(0, if self.engines.len() == 1 { One } else { All }, text).await
    }

    /// One node of three, with the others down.
    pub async fn only_on(&self, node: usize, text: &str) -> Vec<String> {
        self.cluster.mark_down(&[(node + 1) % 3, (node + 2) % 3]);
        let lines = self.at(node, One, text).await;
        self.cluster.mark_down(&[]);
        lines
    }

    pub async fn refuses(&self, text: &str, saying: &str) {
        let refusal = self.attempt(0, One, text).await.expect_err(text);
        assert!(refusal.contains(saying), "{text}: {refusal}");
    }

    /// The name of each dropped table, and why it went.
    pub async fn kept(&self) -> Vec<String> {
        let lines = self.run("LIST DROPPED TABLES").await;
        lines.iter().map(|it| format!("{} {}", field(it, 1), field(it, 3))).collect()
    }

    /// How many trees have files, on each node.
    pub fn trees(&self) -> Vec<usize> {
        self.cluster.replicas.iter().map(|it| it.storage().table_stats().len()).collect()
    }
}

pub fn lines(outcome: &Outcome) -> Vec<String> {
    let Outcome::Rows(Rows { columns, count, values, .. }) = outcome.plain() else {
        return Vec::new();
    };
    let mut rest = &values[..];
    let mut next = || {
        let length = i32::from_be_bytes(rest.split_off(..4)?.try_into().unwrap());
        rest.split_off(..usize::try_from(length).ok()?)
    };
    let mut row =
        || Vec::from_iter(columns.specs.iter().map(|it| to_json(&it.kind, next()).unwrap()));
    (0..*count).map(|_| row().join(" | ").replace('"', "")).collect()
}

/// The value in a column of a line.
pub fn field(line: &str, column: usize) -> &str {
    line.split(" | ").nth(column).unwrap()
}

/// A directory for snapshots. It prints as its URL, in quotes.
pub struct Place(pub TempDir);

impl Place {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn under(&self, folder: &str) -> Vec<PathBuf> {
        let entries = self.0.path().join(folder).read_dir().into_iter().flatten();
        let mut paths = Vec::from_iter(entries.map(|it| it.unwrap().path()));
        paths.sort();
        paths
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "'file://{}'", self.0.path().display())
    }
}
