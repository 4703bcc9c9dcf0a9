//! A cluster that takes CQL. A replica that misses a write gets it only by a read's repair.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use quoit_model::schema::Table;
use quoit_model::{Consistency, Generation};
use quoit_query::{Asker, Client, Engine, Error, Outcome, Parameters};
use quoit_replica::Marks;
use quoit_storage::{Storage, TableFile};

use crate::cluster::Cluster;

pub const SECOND: Duration = Duration::from_secs(1);

pub struct Database {
    pub cluster: Cluster,
    engines: Vec<Engine>,
    pub level: Consistency,
    /// The node that coordinates.
    pub through: usize,
}

impl Database {
    /// With three replicas, where there are as many nodes.
    pub async fn start(size: usize, seed: u64) -> Self {
        let level = if size == 1 { Consistency::One } else { Consistency::Quorum };
        let cluster = Cluster::start(size, seed).boxed_local().await;
        let mut database = Self { cluster, engines: Vec::new(), level, through: 0 };
        database.connect();
        database
    }

    fn connect(&mut self) {
        self.cluster.mark_down(&[]);
        self.engines =
            self.cluster.nodes.iter().map(|it| Engine::new(it.clone(), 64 << 20)).collect();
    }

    pub async fn power_cycle(&mut self) {
        self.cluster.power_cycle().boxed_local().await;
        self.connect();
    }

    /// Brings the purge horizon up to the clocks, as anti-entropy would.
    pub async fn raise_horizon(&self) {
        let now = self.cluster.machines[0].platform().clock.unix_seconds();
        for replica in &self.cluster.replicas {
            let marks = Marks { settled: now, horizon: now, ..replica.marks() };
            replica.raise_marks(marks).await.unwrap();
        }
    }

    async fn ask(&self, text: &str, parameters: &Parameters<'_>) -> Result<Outcome, Error> {
        let client = Client { keyspace: Some("app"), ..Client::local(Asker::Anyone) };
        self.engines[self.through].query(text, parameters, client).boxed_local().await
    }

    pub async fn try_run(&self, text: &str) -> Result<(), Error> {
        self.ask(text, &Parameters::new(self.level)).await.map(drop)
    }

    pub async fn run(&self, text: &str) {
        self.try_run(text).await.expect(text);
    }

    /// Every value of every page, each of which is a number or null.
    pub async fn try_read(&self, text: &str, page_size: Option<u32>) -> Result<Vec<i64>, Error> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
        let (mut numbers, mut state) = (Vec::new(), None::<Vec<u8>>);
        loop {
            let paging_state = state.as_deref();
            let parameters = Parameters { page_size, paging_state, ..Parameters::new(self.level) };
            let Outcome::Rows(page) = self.ask(text, &parameters).await? else { panic!("{text}") };
            let mut rest = &page.values[..];
            while let Some(length) = rest.split_off(..4) {
                numbers.push(rest.split_off(..number(length) as usize).map_or(-1, number));
            }
            state = page.paging_state;
            match state {
                Some(_) => assert_eq!(Some(page.count), page_size, "a short page of {text}"),
                None => return Ok(numbers),
            }
        }
    }

    pub async fn read(&self, text: &str) -> Vec<i64> {
        self.try_read(text, None).await.expect(text)
    }

    /// Makes the table `t`, with `partitions` of a hundred rows, whose `v` is their partition's key.
    pub async fn fill(&self, partitions: i64) {
        self.run("CREATE TABLE t (p int, c int, v int, PRIMARY KEY (p, c))").await;
        for p in 0..partitions {
            self.run(&format!("UPDATE t SET v = {p} WHERE p = {p} AND c IN ({})", list(0..100)))
                .await;
        }
    }

    pub async fn count(&self, filter: &str) -> i64 {
        self.read(&format!("SELECT count(*) FROM t WHERE {filter}")).await[0]
    }

    pub fn table(&self) -> Arc<Table> {
        self.cluster.nodes[0].metadata().state().schema.table("app", "t").unwrap().clone()
    }

    /// The tree of the first index of `t`.
    pub fn index(&self) -> Generation {
        self.table().indexes[0].generation
    }

    pub fn has_built(&self) -> bool {
        self.cluster.nodes[0].has_built(self.index())
    }

    pub async fn await_build(&self) {
        for _ in 0..10_000 {
            if self.has_built() {
                return;
            }
            tokio::time::sleep(SECOND / 1000).await;
        }
        panic!("the index is not built");
    }

    /// That of the first node, as are the files and figures below.
    pub fn storage(&self) -> &Storage {
        self.cluster.replicas[0].storage()
    }

    /// Leaves a tree with one file, if it holds anything.
    pub async fn compact(&self, tree: Generation) -> Option<TableFile> {
        self.storage().flush().await.unwrap();
        self.storage().compact(tree).await.unwrap();
        self.storage().files().into_iter().find(|file| file.generation == tree)
    }

    pub fn bytes_of(&self, tree: Generation) -> u64 {
        self.storage().table_stats().get(&tree).map_or(0, |it| it.bytes)
    }

    /// From the disk, since the node started.
    pub fn blocks_read(&self) -> u64 {
        self.storage().page_reads().blocks
    }
}

pub fn list(numbers: impl Iterator<Item = i64>) -> String {
    Vec::from_iter(numbers.map(|number| number.to_string())).join(", ")
}
