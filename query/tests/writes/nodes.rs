//! A cluster with an engine on each node.

use futures::FutureExt;
use quoit_model::Consistency::{self, All};
use quoit_query::{
    Asker, BatchKind, Batched, Client, Engine, Error, Outcome, Parameters, Reference, Value,
    WriteKind,
};
use quoit_transport::Service;

use crate::cluster::Cluster;

pub struct Nodes {
    pub engines: Vec<Engine>,
    pub cluster: Cluster,
}

pub fn client() -> Client<'static> {
    Client { keyspace: Some("app"), ..Client::local(Asker::Anyone) }
}

pub fn text(text: &str) -> Batched<'_> {
    Batched { statement: Reference::Text(text), values: Vec::new() }
}

impl Nodes {
    pub async fn with(script: &str) -> Self {
        let cluster = Cluster::start(3, 0).boxed_local().await;
        let engines = cluster.nodes.iter().map(|node| Engine::new(node.clone(), 64 << 20));
        let nodes = Self { engines: engines.collect(), cluster };
        for text in script.split(';') {
            nodes.run(text).await;
        }
        nodes
    }

    pub async fn ask(
        &self,
        node: usize,
        text: &str,
        parameters: &Parameters<'_>,
    ) -> Result<Outcome, Error> {
        self.engines[node].query(text, parameters, client()).await
    }

    pub async fn at(&self, level: Consistency, text: &str) -> Result<Outcome, Error> {
        self.ask(0, text, &Parameters::new(level)).await
    }

    pub async fn bind(&self, text: &str, values: &[Value<'_>]) -> Result<Outcome, Error> {
        self.ask(0, text, &Parameters { values, ..Parameters::new(All) }).await
    }

    pub async fn run(&self, text: &str) -> Outcome {
        self.at(All, text).await.expect(text)
    }

    pub async fn batch_at(
        &self,
        level: Consistency,
        statements: &[Batched<'_>],
        kind: BatchKind,
    ) -> Result<Outcome, Error> {
        self.engines[0].batch(statements, kind, &Parameters::new(level), client()).await
    }

    pub async fn numbers(&self, select: &str) -> Vec<i64> {
        numbers(&self.run(select).await)
    }

    pub fn cut_from_first(&self, others: &[usize], service: Service) {
        for &other in others {
            self.cluster.hub.cut_service(self.cluster.id(0), self.cluster.id(other), service);
        }
    }

    pub fn isolate_first(&self) {
        (1..3).for_each(|other| self.cluster.hub.cut(self.cluster.id(0), self.cluster.id(other)));
    }
}

/// Row after row, without the nulls.
pub fn values(outcome: &Outcome) -> Vec<&[u8]> {
    let Outcome::Rows(rows) = outcome.plain() else { panic!("no rows in {outcome:?}") };
    let (mut rest, mut values) = (&rows.values[..], Vec::new());
    while let Some(length) = rest.split_off(..4) {
        let length = usize::try_from(i32::from_be_bytes(length.try_into().unwrap()));
        values.extend(length.ok().and_then(|length| rest.split_off(..length)));
    }
    values
}

/// Booleans and numbers that are not negative.
pub fn numbers(outcome: &Outcome) -> Vec<i64> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
    values(outcome).into_iter().map(number).collect()
}

#[track_caller]
pub fn kind_of(result: Result<Outcome, Error>) -> WriteKind {
    let Err(Error::Write { kind, .. }) = result else { panic!("{result:?}") };
    kind
}

#[track_caller]
pub fn assert_invalid(result: Result<Outcome, Error>, words: &str) {
    assert!(matches!(&result, Err(Error::Invalid(cause)) if cause.contains(words)), "{result:?}");
}
