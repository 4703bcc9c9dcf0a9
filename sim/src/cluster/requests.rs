//! Reads, writes and commands, each made through one node.

use std::sync::Arc;

use quoit_coordinator::RequestError;
use quoit_model::schema::SchemaChange;
use quoit_model::{Chore, Consistency, Generation};
use quoit_replica::AdminRequest;
use quoit_server::Core;
use tokio::time::timeout;

use super::{Cluster, PATIENCE};
use crate::client::Client;
use crate::grid::Spot;
use crate::history::WriteId;
use crate::journal::Event;
use crate::layout::names_of;
use crate::request::{Read, Write};

impl Cluster {
    pub async fn write(
        &self,
        through: usize,
        write: Write,
        level: Consistency,
    ) -> Result<WriteId, RequestError> {
        self.ask(through, |core| self.client(through, &core, write.table).write(write, level)).await
    }

    pub async fn read(
        &self,
        through: usize,
        read: Read,
        level: Consistency,
    ) -> Result<Vec<(Spot, WriteId)>, RequestError> {
        self.ask(through, |core| self.client(through, &core, read.table).read(read, level)).await
    }

    pub async fn change_schema(
        &self,
        through: usize,
        change: SchemaChange,
    ) -> Result<(), RequestError> {
        self.ask(through, |core| async move { core.coordinator.change_schema(change).await }).await
    }

    pub async fn truncate(&self, through: usize, table: usize) -> Result<(), RequestError> {
        let ended = self.subject(&*self.core(through)?, table).generation;
        let (keyspace, name) = names_of(table);
        self.journal.tell(format_args!("node{through} truncates table {table}"));
        self.change_schema(through, SchemaChange::Truncate { keyspace, name }).await?;
        self.journal.count(Event::Truncation);
        let mut truncated = self.truncated.borrow_mut();
        let latest = truncated.entry(table).or_insert(ended);
        *latest = ended.max(*latest);
        Ok(())
    }

    /// Has every node do a chore on every table. Those that are up do it even if others are not.
    pub async fn maintain(&self, through: usize, chore: Chore) -> Result<(), RequestError> {
        self.journal.tell(format_args!("node{through} asks for {chore:?}"));
        let maintain = |core: Arc<Core>| async move {
            core.coordinator.maintain(chore, generations(&core)).await
        };
        self.ask(through, maintain).await
    }

    /// Has one node, and no other, do a chore on every table.
    pub async fn maintain_one(&self, node: usize, chore: Chore) -> Result<(), RequestError> {
        let maintain = |core: Arc<Core>| async move {
            let request = AdminRequest::Chore(chore, generations(&core));
            core.replica.administer(request).await.map(drop).map_err(RequestError::Cluster)
        };
        self.ask(node, maintain).await
    }

    /// Runs a request on a node's own machine, so that it freezes and dies with the node.
    pub(super) async fn ask<T, F>(
        &self,
        node: usize,
        request: impl FnOnce(Arc<Core>) -> F,
    ) -> Result<T, RequestError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, RequestError>> + Send + 'static,
    {
        let request = request(self.core(node)?);
        let task = self.node(node).machine.platform().spawn(request);
        let outcome = timeout(PATIENCE, task).await.ok().and_then(Result::ok);
        outcome.unwrap_or_else(|| Err(RequestError::Cluster(format!("node{node} did not answer"))))
    }

    fn client(&self, node: usize, core: &Core, table: usize) -> Client {
        Client {
            node,
            datacenter: self.node(node).site.datacenter,
            metadata: core.metadata.clone(),
            coordinator: core.coordinator.clone(),
            subject: self.subject(core, table),
            history: self.history.clone(),
            journal: self.journal.clone(),
            clocks: self.clocks.clone(),
        }
    }
}

fn generations(core: &Core) -> Vec<Generation> {
    core.metadata.state().schema.tables().map(|table| table.generation).collect()
}
