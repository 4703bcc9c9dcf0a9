//! Asks every node that is up what it has seen. One that does not answer in time is left out.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use quoit_model::key::Key;
use quoit_model::{Generation, NodeId, Token};
use quoit_trace::{Record, Role};
use quoit_transport::{Destination, Service, decode_reply, encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Load, Monitor, Rates};

const TIMEOUT: Duration = Duration::from_secs(1);
const DISK_TIMEOUT: Duration = Duration::from_secs(8);
const LISTED: usize = 100;
const MAX_KEY_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partition {
    pub table: Generation,
    pub token: Token,
    /// What [`Key::partition`] gives, unless that is long.
    pub key: Option<Key>,
}

impl Partition {
    pub(crate) fn new(table: Generation, token: Token, key: Key) -> Self {
        Self { table, token, key: Some(key).filter(|key| key.len() <= MAX_KEY_BYTES) }
    }
}

#[derive(Serialize, Deserialize)]
enum Question {
    Load,
    HotPartitions,
    BusyClients,
    LargePartitions,
    /// Of some sessions, or of all.
    Requests(Option<Vec<Uuid>>),
    Spans(Option<Vec<Uuid>>),
}

impl Monitor {
    pub async fn loads(&self) -> Vec<(NodeId, Load)> {
        self.ask_all(Question::Load, TIMEOUT).await
    }

    pub async fn hot_partitions(&self) -> Vec<(Partition, Rates)> {
        busiest(self.ask_all(Question::HotPartitions, TIMEOUT).await)
    }

    pub async fn busy_clients(&self) -> Vec<(IpAddr, Rates)> {
        busiest(self.ask_all(Question::BusyClients, TIMEOUT).await)
    }

    /// With the most bytes that each takes on any replica.
    pub async fn large_partitions(&self) -> Vec<(Partition, u64)> {
        let mut sizes = BTreeMap::<Partition, u64>::new();
        for (_, (partition, bytes)) in self.ask_all(Question::LargePartitions, DISK_TIMEOUT).await {
            let size = sizes.entry(partition).or_default();
            *size = u64::max(*size, bytes);
        }
        greatest(sizes, |&bytes| bytes as f64)
    }

    /// The first span of each of some sessions, or of all.
    pub async fn requests(&self, sessions: Option<Vec<Uuid>>) -> Vec<(NodeId, Record)> {
        self.ask_all(Question::Requests(sessions), TIMEOUT).await
    }

    pub async fn spans(&self, sessions: Option<Vec<Uuid>>) -> Vec<(NodeId, Record)> {
        self.ask_all(Question::Spans(sessions), TIMEOUT).await
    }

    async fn ask_all<T: DeserializeOwned>(
        &self,
        question: Question,
        timeout: Duration,
    ) -> Vec<(NodeId, T)> {
        let (coordinator, question) = (&self.coordinator, &question);
        let ask = |node| async move {
            let items: Result<Vec<T>, _> = if node == coordinator.metadata().local_id() {
                decode_reply(&self.answer(question).await)
            } else {
                let (to, network) = (Destination::Node(node), coordinator.network());
                network.ask(to, Service::Survey, question, timeout).await
            };
            items.unwrap_or_default().into_iter().map(move |item| (node, item))
        };
        let nodes = Vec::from_iter(coordinator.metadata().state().members.keys().copied());
        let up = nodes.into_iter().filter(|&node| coordinator.peers().is_up(node));
        join_all(up.map(ask)).await.into_iter().flatten().collect()
    }

    pub(crate) fn serve_surveys(self: &Arc<Self>) {
        let answer = |this: Arc<Self>, _: NodeId, question: Question| async move {
            this.answer(&question).await
        };
        let (network, platform) = (self.coordinator.network(), self.coordinator.platform());
        network.serve_in_tasks(Service::Survey, platform, self, answer);
    }

    async fn answer(&self, question: &Question) -> Vec<u8> {
        match question {
            Question::Load => encode(self.history.lock().loads(&self.shards.totals())),
            Question::HotPartitions => encode(self.partitions.lock().rates()),
            Question::BusyClients => encode(self.clients.lock().rates()),
            Question::LargePartitions => encode(self.own_large_partitions().await),
            Question::Spans(sessions) => encode(self.tracer.spans(sessions.as_deref())),
            Question::Requests(sessions) => {
                let mut spans = self.tracer.spans(sessions.as_deref());
                spans.retain(|span| span.role == Role::Request);
                encode(spans)
            }
        }
    }

    async fn own_large_partitions(&self) -> Vec<(Partition, u64)> {
        let (storage, state) =
            (self.replica.storage().clone(), self.coordinator.metadata().state());
        let tables = Vec::from_iter(state.schema.tables().map(|table| table.generation));
        drop(state);
        let search = move || storage.large_partitions(&tables, LISTED);
        let found = self.coordinator.platform().blocking(search).await.into_iter();
        found.map(|it| (Partition::new(it.table, it.token, it.key), it.bytes)).collect()
    }
}

/// Each request has one coordinator, so the nodes' rates add up.
fn busiest<K: Ord>(parts: Vec<(NodeId, (K, Rates))>) -> Vec<(K, Rates)> {
    let mut sums = BTreeMap::<K, Rates>::new();
    for (_, (key, rates)) in parts {
        let sum = sums.entry(key).or_default();
        *sum = Rates { reads: sum.reads + rates.reads, writes: sum.writes + rates.writes };
    }
    greatest(sums, Rates::total)
}

fn greatest<K, V>(all: BTreeMap<K, V>, measure: impl Fn(&V) -> f64) -> Vec<(K, V)> {
    let mut all = Vec::from_iter(all);
    all.sort_by(|a, b| measure(&b.1).total_cmp(&measure(&a.1)));
    all.truncate(LISTED);
    all
}
