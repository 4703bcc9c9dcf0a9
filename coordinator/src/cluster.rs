//! Requests that go to every node.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use quoit_metadata::ChangeError;
use quoit_model::access::{RoleChange, RoleId};
use quoit_model::schema::SchemaChange;
use quoit_model::{Chore, Epoch, Generation, NodeId};
use quoit_replica::{AdminReply, AdminRequest, NodeReport};

use crate::{Coordinator, RequestError};

const REPORT_TIMEOUT: Duration = Duration::from_secs(1);
const INSTALL_TIMEOUT: Duration = Duration::from_secs(5);
const CHORE_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);

impl Coordinator {
    /// Returns once every node that is up has the change. One that is not learns of it from the
    /// first peer that it talks to.
    pub async fn change_schema(&self, change: SchemaChange) -> Result<(), RequestError> {
        self.change_schema_as(change, RoleId::ADMIN).await
    }

    /// The role gets every permission on a keyspace or a table that this creates.
    pub async fn change_schema_as(
        &self,
        change: SchemaChange,
        by: RoleId,
    ) -> Result<(), RequestError> {
        // A table that is dropped or truncated needs no insisting: its generation gives a node away.
        let is_alteration =
            matches!(change, SchemaChange::AlterTable { .. } | SchemaChange::AlterType { .. });
        let epoch = self.metadata.change_schema_as(change, by).await;
        let epoch = epoch.map_err(|error| match error {
            ChangeError::Schema(error) => RequestError::Schema(error),
            error => RequestError::Cluster(error.to_string()),
        })?;
        self.install(epoch, is_alteration).await;
        Ok(())
    }

    /// As [`Self::change_schema`]. Returns the names of the nodes that did not confirm it.
    pub async fn change_roles(
        &self,
        change: RoleChange,
        by: RoleId,
    ) -> Result<Vec<String>, ChangeError> {
        let epoch = self.metadata.change_roles(change, by).await?;
        let silent = self.install(epoch, true).await;
        Ok(silent.into_iter().map(|node| self.name_of(node)).collect())
    }

    /// Returns the nodes that missed the epoch. With `insist`, the others refuse them until they
    /// have caught up.
    async fn install(&self, epoch: Epoch, insist: bool) -> Vec<NodeId> {
        let replies = self.ask_all(AdminRequest::Install(epoch), INSTALL_TIMEOUT).await;
        let has_dead = self.metadata.state().members.values().any(|member| member.is_dead());
        let silent = Vec::from_iter(replies.iter().filter(|it| it.1.is_err()).map(|it| it.0));
        if insist && (has_dead || !silent.is_empty()) {
            self.ask_all(AdminRequest::Insist(epoch), REPORT_TIMEOUT).await;
        }
        silent
    }

    /// Has every node do a chore, and returns when all have. One that is down counts as failing.
    pub async fn maintain(
        &self,
        chore: Chore,
        tables: Vec<Generation>,
    ) -> Result<(), RequestError> {
        let replies = self.ask_all(AdminRequest::Chore(chore, tables), CHORE_TIMEOUT).await;
        let nodes = replies.len();
        let failure = |(node, reply): (NodeId, AdminReply)| {
            Some(format!("{}: {}", self.name_of(node), reply.err()?))
        };
        let mut failures: Vec<_> = replies.into_iter().filter_map(failure).collect();
        failures.sort();
        let chore = match chore {
            Chore::Flush => "the flush",
            Chore::Compact => "compaction",
            Chore::Verify => "verification",
            Chore::Repair => "repair",
        };
        let (failed, causes) = (failures.len(), failures.join(". On "));
        Err(RequestError::Cluster(match (failed, nodes) {
            (0, _) => return Ok(()),
            (_, 1) => format!("{chore} failed on {causes}"),
            _ => format!("{chore} failed on {failed} of {nodes} nodes. On {causes}"),
        }))
    }

    /// The reports of the nodes that answer.
    pub async fn reports(&self) -> BTreeMap<NodeId, NodeReport> {
        let replies = self.ask_all(AdminRequest::Report, REPORT_TIMEOUT).await;
        replies.into_iter().filter_map(|(node, reply)| Some((node, reply.ok()?))).collect()
    }

    /// For messages. A dead node is told from the one that took its name by the start of its id.
    pub fn name_of(&self, node: NodeId) -> String {
        let state = self.metadata.state();
        let Some(member) = state.members.get(&node) else { return node.to_string() };
        let mut others = state.members.iter().filter(|&(&id, _)| id != node);
        if member.is_dead() && others.any(|(_, other)| other.name == member.name) {
            format!("{} ({:.8})", member.name, node.to_string())
        } else {
            member.name.clone()
        }
    }

    /// It leaves out the dead, and those that die or leave meanwhile.
    async fn ask_all(&self, request: AdminRequest, timeout: Duration) -> Vec<(NodeId, AdminReply)> {
        let nodes: Vec<NodeId> = self.metadata.state().members.keys().copied().collect();
        let request = &request;
        let ask = |node| async move {
            let mut states = self.metadata.subscribe();
            let death = async { states.wait_for(|state| !state.is_living(node)).await.map(drop) };
            tokio::select! {
                biased;
                Ok(()) = death => None,
                reply = self.ask_admin(node, request, timeout) => Some((node, reply)),
            }
        };
        join_all(nodes.into_iter().map(ask)).await.into_iter().flatten().collect()
    }

    async fn ask_admin(
        &self,
        node: NodeId,
        request: &AdminRequest,
        timeout: Duration,
    ) -> AdminReply {
        if node == self.local.id {
            return self.replica.administer(request.clone()).await;
        }
        let mut views = self.peers.subscribe();
        let reply = tokio::select! {
            biased;
            _ = views.wait_for(|_| !self.peers.is_up(node)) => return Err("it is down".into()),
            reply = request.send(&*self.network, node, timeout) => reply,
        };
        reply?
    }
}
