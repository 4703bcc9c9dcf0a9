//! Answers requests about the node as a whole.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use quoit_model::schema::Table;
use quoit_model::{Chore, Epoch, Generation, NodeId};
use quoit_storage::TableStats;
use quoit_transport::{Destination, Network, Service, encode};
use serde::{Deserialize, Serialize};

use crate::authorship::ActorRecord;
use crate::{Activity, Healing, NodeReport, Replica};

const MAX_ERRORS_SHOWN: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AdminRequest {
    Report,
    /// Answered once the node has this epoch.
    Install(Epoch),
    /// Some node has missed this epoch, and must not serve clients by an earlier one.
    Insist(Epoch),
    Chore(Chore, Vec<Generation>),
    /// This node has stopped cleanly, and its actor file says this.
    ParkActor(NodeId, ActorRecord),
    /// It has started from that file. This is granted only once for each stop.
    ResumeActor(NodeId, ActorRecord),
    /// This node is starting, with this [`Marks::complete`](crate::Marks::complete). It is refused if
    /// tombstones may have been purged that the node lacks.
    Return(NodeId, u32),
}

impl AdminRequest {
    /// Asks another node. The outer error is that no reply came.
    pub async fn send(
        &self,
        network: &(dyn Network + 'static),
        node: NodeId,
        timeout: Duration,
    ) -> Result<AdminReply, String> {
        let reply = network.ask(Destination::Node(node), Service::Admin, self, timeout).await;
        reply.map_err(|error| error.to_string())
    }
}

/// Whatever was asked, a node that has done it reports on itself.
pub type AdminReply = Result<NodeReport, String>;

/// The part of a node that keeps its data in step with its peers'.
pub trait Healer: Send + Sync {
    fn report(&self) -> Healing;

    /// Does [`Chore::Repair`].
    fn repair(self: Arc<Self>, tables: Vec<Generation>) -> BoxFuture<'static, Result<(), String>>;
}

impl Replica {
    pub fn set_healer(&self, healer: Weak<dyn Healer>) {
        _ = self.healer.set(healer);
    }

    fn healer(&self) -> Option<Arc<dyn Healer>> {
        self.healer.get()?.upgrade()
    }

    pub(crate) fn serve_admin(self: &Arc<Self>, network: &(dyn Network + 'static)) {
        let answer = |this: Arc<Self>, _: NodeId, request: AdminRequest| async move {
            encode(this.administer(request).await)
        };
        network.serve_in_tasks(Service::Admin, &self.platform, self, answer);
    }

    pub async fn administer(&self, request: AdminRequest) -> AdminReply {
        let mut tables = BTreeMap::new();
        match request {
            AdminRequest::Report => tables = self.table_stats(),
            AdminRequest::Install(epoch) => {
                self.metadata.catch_up(epoch).await.map_err(|error| error.to_string())?
            }
            AdminRequest::Insist(epoch) => _ = self.required_epoch.fetch_max(epoch.0, Relaxed),
            AdminRequest::Chore(chore, tables) => self.do_chore(chore, tables).await?,
            AdminRequest::ParkActor(node, record) => self.parked.park(node, record),
            AdminRequest::ResumeActor(node, record) => {
                if !self.parked.resume(node, record) {
                    return Err("that actor is not parked here".into());
                }
            }
            AdminRequest::Return(node, complete) => {
                if self.has_purged_past(node, complete) {
                    return Err("tombstones have been purged since".into());
                }
            }
        }
        Ok(NodeReport {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            disk_bytes: self.storage.data_bytes(),
            uptime_seconds: self.started.elapsed().as_secs(),
            page_reads: self.storage.page_reads(),
            tables,
            activity: Activity {
                tombstones_purged: self.storage.purged_count(),
                ..self.activity.counts()
            },
            healing: self.healer().map(|healer| healer.report()).unwrap_or_default(),
        })
    }

    /// A table's include those of its local trees.
    fn table_stats(&self) -> BTreeMap<Generation, TableStats> {
        let (state, trees) = (self.metadata.state(), self.storage.table_stats());
        let total = |table: &Table| {
            let parts = trees_of(table).filter_map(|tree| trees.get(&tree).copied());
            let sum = |a: TableStats, b: TableStats| TableStats {
                bytes: a.bytes + b.bytes,
                files: a.files + b.files,
                damaged_files: a.damaged_files + b.damaged_files,
                backlog_bytes: a.backlog_bytes + b.backlog_bytes,
            };
            Some((table.generation, parts.reduce(sum)?))
        };
        state.schema.tables().filter_map(|table| total(table)).collect()
    }

    async fn do_chore(&self, chore: Chore, tables: Vec<Generation>) -> Result<(), String> {
        let (storage, state) = (self.storage.clone(), self.metadata.state().clone());
        let policies = tables.iter().filter_map(|&table| state.policy(table));
        let trees: Vec<_> =
            policies.flat_map(|it| trees_of(&it.table)).chain([Generation::BATCH_LOG]).collect();
        // The rest is still worth doing on a node that cannot flush.
        let mut errors = Vec::from_iter(storage.flush().await.err());
        match chore {
            Chore::Flush => {}
            Chore::Repair => {
                self.healer().ok_or("it is starting or stopping")?.repair(tables).await?
            }
            Chore::Compact => errors.extend(
                join_all(trees.iter().map(|&it| storage.compact(it)))
                    .await
                    .into_iter()
                    .filter_map(Result::err),
            ),
            Chore::Verify => {
                errors.extend(self.platform.blocking(move || storage.verify(&trees)).await)
            }
        }
        let errors: Vec<_> = errors.iter().map(ToString::to_string).collect();
        match errors.split_at_checked(MAX_ERRORS_SHOWN) {
            Some((shown, rest @ [_, ..])) => {
                Err(format!("{}; and {} more", shown.join("; "), rest.len()))
            }
            _ if errors.is_empty() => Ok(()),
            _ => Err(errors.join("; ")),
        }
    }
}

/// A table's own, and the local ones that serve it.
fn trees_of(table: &Table) -> impl Iterator<Item = Generation> {
    let indexes = table.indexes.iter().map(|index| index.generation);
    [table.generation, table.generation.paxos()].into_iter().chain(indexes)
}
