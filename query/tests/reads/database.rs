//! A cluster that takes statements through any node, and gives each value as JSON.

use std::cell::Cell;

use quoit_model::Consistency::{self, One, Quorum};
use quoit_model::value::json::to_json;
use quoit_query::{Asker, Client, Engine, Error, Outcome, Parameters, Rows};

use crate::cluster::Cluster;

pub struct Database {
    pub cluster: Cluster,
    pub engines: Vec<Engine>,
    timestamp: Cell<i64>,
}

impl Database {
    /// Every node is a replica.
    pub async fn with_table(nodes: usize, table: &str) -> Self {
        let cluster = Cluster::start(nodes, 0).await;
        let engines = cluster.nodes.iter().map(|node| Engine::new(node.clone(), 64 << 20));
        let database = Self { engines: engines.collect(), cluster, timestamp: 0.into() };
        let replication = format!("{{'class': 'SimpleStrategy', 'replication_factor': {nodes}}}");
        database
            .write(0, One, &format!("CREATE KEYSPACE k WITH replication = {replication}"))
            .await;
        database.write(0, One, &format!("CREATE TABLE {table}")).await;
        database
    }

    pub async fn run(
        &self,
        node: usize,
        text: &str,
        parameters: &Parameters<'_>,
    ) -> Result<Outcome, Error> {
        let client = Client { keyspace: Some("k"), ..Client::local(Asker::Anyone) };
        self.engines[node % self.engines.len()].query(text, parameters, client).await
    }

    /// Each write is later than the last, unless it says otherwise.
    pub async fn write(&self, node: usize, level: Consistency, text: &str) {
        self.timestamp.update(|timestamp| timestamp + 1);
        let parameters =
            Parameters { timestamp: Some(self.timestamp.get()), ..Parameters::new(level) };
        self.run(node, text, &parameters).await.expect(text);
    }

    /// On node 0 or 1 of three.
    pub async fn write_only_on(&self, node: usize, text: &str) {
        self.cluster.mark_down(&[1 - node, 2]);
        self.write(node, One, text).await;
    }

    pub async fn read(&self, node: usize, level: Consistency, text: &str) -> Vec<Vec<String>> {
        values(&self.run(node, text, &Parameters::new(level)).await.expect(text))
    }

    /// Every page, at QUORUM on nodes 0 and 1 of three, which take turns to give them.
    pub async fn read_from_pair(&self, text: &str, page_size: Option<u32>) -> Vec<Vec<String>> {
        self.cluster.mark_down(&[2]);
        let (mut all, mut state) = (Vec::new(), None::<Vec<u8>>);
        for node in [0, 1].into_iter().cycle() {
            let paging_state = state.as_deref();
            let parameters = Parameters { page_size, paging_state, ..Parameters::new(Quorum) };
            let outcome = self.run(node, text, &parameters).await.expect(text);
            all.extend(values(&outcome));
            state.clone_from(&rows(&outcome).paging_state);
            match state {
                Some(_) => assert_eq!(Some(rows(&outcome).count), page_size, "short: {text}"),
                None => break,
            }
        }
        all
    }
}

fn rows(outcome: &Outcome) -> &Rows {
    let Outcome::Rows(rows) = outcome.plain() else { panic!("{outcome:?}") };
    rows
}

pub fn values(outcome: &Outcome) -> Vec<Vec<String>> {
    let Rows { columns, count, values, .. } = rows(outcome);
    let mut rest = &values[..];
    let mut next = || {
        let length = i32::from_be_bytes(rest.split_off(..4)?.try_into().unwrap());
        rest.split_off(..usize::try_from(length).ok()?)
    };
    let mut row = || columns.specs.iter().map(|it| to_json(&it.kind, next()).unwrap()).collect();
    (0..*count).map(|_| row()).collect()
}
